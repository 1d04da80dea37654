//go:build integration

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/berth-scheduler/berth/integration/rig"
)

// contender is a scheduler. One with no start stands for the API server's own ceiling.
type contender struct {
	name, schedulerName string
	start               func(dir string, k *rig.Kubernetes) (*rig.Process, error)
}

func berth(binary string) contender {
	return contender{"berth", "berth", func(dir string, k *rig.Kubernetes) (*rig.Process, error) {
		return rig.StartProcess(dir, binary, "schedule", "--kubeconfig", k.Kubeconfig(), "--kube-api-qps", strconv.Itoa(clientQPS), "--listen", "127.0.0.1:0")
	}}
}

var (
	nobody        = contender{name: "none: only bindings", schedulerName: "nobody"}
	kubeScheduler = contender{"kube-scheduler", corev1.DefaultSchedulerName, func(dir string, k *rig.Kubernetes) (*rig.Process, error) {
		const config = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: %d, burst: %d}
leaderElection: {leaderElect: false}
`
		path := filepath.Join(dir, "scheduler.yaml")
		if err := os.WriteFile(path, fmt.Appendf(nil, config, k.Kubeconfig(), clientQPS, 2*clientQPS), 0o600); err != nil {
			return nil, err
		}
		return rig.StartProcess(dir, "kube-scheduler", "--config="+path, "--secure-port=0")
	}}
)

// result counts its rates from the first binding: to the last, and to the last event.
// CPU, in seconds, and peak memory, in bytes, are the whole process's until then.
type result struct {
	rate, rateWithEvents float64
	cpu, peak            float64
	events               int
}

// measure gives each run a new control plane, with all the pods already waiting.
func measure(dir string, w workload, c contender) (r result, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	k, err := rig.StartKubernetesWith(rig.Parts{})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, k.Stop()) }()
	if err := w.fill(ctx, k, c.schedulerName); err != nil {
		return r, err
	}
	pods := k.Client.CoreV1().Pods(metav1.NamespaceDefault)
	list, err := pods.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return r, err
	}
	// The server ends a watch that falls behind.
	bound, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = "spec.nodeName!="
			return pods.Watch(ctx, options)
		},
	})
	if err != nil {
		return r, err
	}
	defer bound.Stop()
	if c.start == nil {
		go func() {
			if err := inParallel(*podCount, func(i int) error {
				return pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: podName(i)}, Target: corev1.ObjectReference{Name: nodeName(i)}}, metav1.CreateOptions{})
			}); err != nil && ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "bench:", err)
				cancel()
			}
		}()
		first, err := awaitBindings(bound)
		return result{rate: rateSince(first, time.Now())}, err
	}
	process, err := c.start(dir, k)
	if err != nil {
		return r, err
	}
	defer process.Kill()
	first, err := awaitBindings(bound)
	r.rate = rateSince(first, time.Now())
	if err != nil {
		return r, errors.Join(err, process.Alive())
	}
	var lastEvent time.Time
	r.events, lastEvent, err = awaitEvents(ctx, k)
	if err != nil {
		return r, err
	}
	r.rateWithEvents = rateSince(first, lastEvent)
	r.cpu, r.peak, err = usageOf(process.PID())
	return r, errors.Join(err, w.verify(ctx, k))
}

func rateSince(start, end time.Time) float64 { return float64(*podCount) / end.Sub(start).Seconds() }

func awaitBindings(bound watch.Interface) (first time.Time, err error) {
	seen := 0
	for event := range bound.ResultChan() {
		if event.Type != watch.Added {
			continue
		}
		seen++
		if seen == 1 {
			first = time.Now()
		}
		if seen == *podCount {
			return first, nil
		}
	}
	return first, fmt.Errorf("the watch ended after %d bindings", seen)
}

// awaitEvents waits for one for each pod, or until no more come, as a scheduler may drop some.
func awaitEvents(ctx context.Context, k *rig.Kubernetes) (count int, last time.Time, err error) {
	for last = time.Now(); count < *podCount && time.Since(last) < 3*time.Second; time.Sleep(100 * time.Millisecond) {
		list, err := k.Client.CoreV1().Events(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return count, last, err
		}
		if now := len(list.Items) + int(*cmp.Or(list.RemainingItemCount, new(int64))); now > count {
			count, last = now, time.Now()
		}
	}
	return count, last, nil
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func usageOf(pid int) (cpu, peak float64, err error) {
	stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err := errors.Join(statErr, statusErr); err != nil {
		return 0, 0, err
	}
	const userField, systemField, ticksPerSecond = 13, 14, 100
	var user, system, kibibytes float64
	fields := strings.Fields(string(stat))
	_, err = fmt.Sscan(fields[userField]+" "+fields[systemField]+" "+string(peakLine.FindSubmatch(status)[1]), &user, &system, &kibibytes)
	return (user + system) / ticksPerSecond, kibibytes * 1024, err
}
