//go:build integration

package drains

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
)

// drainAll drains every case's nodes in turn, and returns how each ended.
//
// kubectl asks again for a refused eviction every five seconds, and only a timeout would end that. So that no clock decides
// the outcome, it is stopped once every pod has had an answer, and started again when the cluster has settled.
// A node is blocked when a whole such round evicts nothing.
func drainAll(t *testing.T, k *rig.Kubernetes, cases []*drainCase) map[*drainCase][]api.StepState {
	states, home := map[*drainCase][]api.StepState{}, t.TempDir()
	for {
		rounds := map[*drainCase]*round{}
		for _, c := range cases {
			if done := len(states[c]); done < len(c.drained) {
				rounds[c] = startRound(t, k, home, c.drained[done], c.force)
			}
		}
		if len(rounds) == 0 {
			return states
		}
		for _, r := range rounds {
			r.finish(t, k)
		}
		settle(t, k)
		for c, r := range rounds {
			switch left := len(podsToEvict(t, k, r.node)); left {
			case 0:
				states[c] = append(states[c], api.Drained)
			case r.podsBefore:
				states[c] = append(states[c], api.Blocked)
			}
		}
	}
}

// round is one run of kubectl drain.
type round struct {
	node, log  string
	podsBefore int
	stop       context.CancelFunc
	exited     chan struct{}
}

func startRound(t *testing.T, k *rig.Kubernetes, home, node string, force bool) *round {
	ctx, stop := context.WithCancel(t.Context())
	r := &round{
		node: node, log: filepath.Join(home, node), podsBefore: len(podsToEvict(t, k, node)), stop: stop, exited: make(chan struct{}),
	}
	log, err := os.Create(r.log)
	check(t, err)
	defer log.Close()
	args := []string{"drain", node, "--ignore-daemonsets", "--delete-emptydir-data", fmt.Sprint("--force=", force)}
	command := exec.CommandContext(ctx, "kubectl", args...)
	command.Env, command.Stderr = rig.Environment(home, "KUBECONFIG="+k.Kubeconfig()), log
	check(t, command.Start())
	go func() {
		// It fails for a node that is blocked. The pods that are left tell the same.
		_ = command.Wait()
		close(r.exited)
	}()
	return r
}

func (r *round) finish(t *testing.T, k *rig.Kubernetes) {
	rig.Eventually(t, "an answer for every pod of "+r.node, func() error {
		exited := false
		select {
		case <-r.exited:
			exited = true
		default:
		}
		printed, err := os.ReadFile(r.log)
		check(t, err)
		if exited && strings.Contains(string(printed), "declare no controller") {
			return nil
		}
		pods := podsToEvict(t, k, r.node)
		// kubectl names a pod that has two budgets only when it exits, which a spent budget keeps it from doing.
		waitsForBudget := strings.Contains(string(printed), "will retry")
		for _, pod := range pods {
			named := strings.Contains(string(printed), fmt.Sprintf("error when evicting pods/%q", pod.Name))
			if !named && (!waitsForBudget || !hasSeveralBudgets(t, k, pod)) {
				return fmt.Errorf("%s has had none; kubectl said:\n%s", pod.Name, printed)
			}
		}
		return nil
	})
	r.stop()
	<-r.exited
}

func hasSeveralBudgets(t *testing.T, k *rig.Kubernetes, pod corev1.Pod) bool {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	}
	err := k.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(t.Context()).Error()
	return err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget")
}

func podsToEvict(t *testing.T, k *rig.Kubernetes, node string) []corev1.Pod {
	pods, err := k.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	check(t, err)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner != nil && owner.Kind == "DaemonSet"
	})
}

// awaitCordons waits until the scheduler has seen the last cordon, and so all of them: it then refuses a pod for that node.
func awaitCordons(t *testing.T, k *rig.Kubernetes, nodes []string) {
	pods := k.Client.CoreV1().Pods(metav1.NamespaceDefault)
	for scheduled := true; scheduled; {
		probe, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
			Spec: corev1.PodSpec{
				NodeSelector: map[string]string{corev1.LabelHostname: nodes[len(nodes)-1]},
				Containers:   []corev1.Container{{Name: "app", Image: "app"}},
			},
		}, metav1.CreateOptions{})
		check(t, err)
		rig.Eventually(t, "the scheduler's answer", func() error {
			now, err := pods.Get(t.Context(), probe.Name, metav1.GetOptions{})
			if err == nil && len(now.Status.Conditions) == 0 {
				return fmt.Errorf("%s has none", probe.Name)
			}
			scheduled = err != nil || now.Spec.NodeName != ""
			return err
		})
		check(t, pods.Delete(t.Context(), probe.Name, *metav1.NewDeleteOptions(0)))
	}
}

// settle also waits until each budget's status counts the pods that there are now.
func settle(t *testing.T, k *rig.Kubernetes) {
	k.Settle(t)
	pods, err := k.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
	check(t, err)
	rig.Eventually(t, "the budgets to settle", func() error {
		budgets, err := k.Client.PolicyV1().PodDisruptionBudgets("").List(t.Context(), metav1.ListOptions{})
		check(t, err)
		for _, b := range budgets.Items {
			if len(b.Status.DisruptedPods) > 0 {
				// The controller can take a StatefulSet's new pod for the evicted one of its name, and then waits two minutes.
				b.Status.DisruptedPods = nil
				_, err := k.Client.PolicyV1().PodDisruptionBudgets(b.Namespace).UpdateStatus(t.Context(), &b, metav1.UpdateOptions{})
				if !apierrors.IsConflict(err) {
					check(t, err)
				}
				return fmt.Errorf("%s/%s counts an evicted pod", b.Namespace, b.Name)
			}
			selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
			check(t, err)
			var healthy int32
			for _, pod := range pods.Items {
				if pod.Namespace == b.Namespace && selector.Matches(labels.Set(pod.Labels)) {
					healthy++
				}
			}
			fails := slices.ContainsFunc(b.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == policyv1.SyncFailedReason })
			if !fails && (b.Status.ObservedGeneration != b.Generation || b.Status.CurrentHealthy != healthy) {
				// A change to a pod that has two budgets wakes the controller for only one. A change to the other wakes it for that.
				patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"nudged": %q}}}`, b.ResourceVersion)
				_, err := k.Client.PolicyV1().PodDisruptionBudgets(b.Namespace).
					Patch(t.Context(), b.Name, types.MergePatchType, patch, metav1.PatchOptions{})
				check(t, err)
				return fmt.Errorf("%s/%s has %d healthy pods, and the status %+v", b.Namespace, b.Name, healthy, b.Status)
			}
		}
		return nil
	})
}
