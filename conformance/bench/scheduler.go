package main

import (
	"context"
	"fmt"
	"runtime"
	"syscall"
	"time"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth-scheduler/berth/conformance/upstream"
)

// withoutDefaultSpread is the only kind of profile in which opportunistic batching engages.
var withoutDefaultSpread = &configv1.KubeSchedulerConfiguration{Profiles: []configv1.KubeSchedulerProfile{{
	PluginConfig: []configv1.PluginConfig{{
		Name: names.PodTopologySpread,
		Args: kuberuntime.RawExtension{Object: &configv1.PodTopologySpreadArgs{DefaultingType: configv1.ListDefaulting}},
	}},
}}}

const schedulerRuns = 3

// measureScheduler returns the fastest of a few runs, since whatever disturbs one only slows it down. They have one thread:
// with more, the scheduler's workers pass their memory between cores, which costs CPU time whenever another core happens to be free.
func measureScheduler(
	ctx context.Context, config *configv1.KubeSchedulerConfiguration, in *inputs,
) (best throughput, batched int, err error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for run := range schedulerRuns {
		pace, batchedInRun, err := runScheduler(ctx, config, in)
		if err != nil {
			return best, 0, err
		}
		if run == 0 || pace.cpu < best.cpu {
			best, batched = pace, batchedInRun
		}
	}
	return best, batched, nil
}

// runScheduler times the scheduling cycles alone: no decoding, informers,
// queueing or binding. It also counts the pods that batching placed.
func runScheduler(ctx context.Context, config *configv1.KubeSchedulerConfiguration, in *inputs) (pace throughput, batched int, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	scheduler, err := upstream.NewScheduler(ctx, config, in.objects)
	if err == nil {
		err = scheduler.AwaitDevices(ctx)
	}
	if err != nil {
		return pace, 0, err
	}
	for _, pod := range in.waiting {
		scheduler.Enqueue(ctx, pod)
	}
	runtime.GC() // so that the garbage of setting up is not charged to the cycles
	start := ownCPU()
	for range in.waiting {
		hinted, err := scheduler.ScheduleNext(ctx)
		if err != nil {
			return pace, 0, fmt.Errorf("kube-scheduler: %w", err)
		}
		if hinted {
			batched++
		}
	}
	return throughput{len(in.waiting), ownCPU() - start}, batched, nil
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	// This fails only for a bad argument.
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
