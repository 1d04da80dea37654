//go:build integration

package histories

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/integration/rig"
)

const (
	probeNamespace = "probe"
	// shortestRound outlasts the scheduler's back-off, its look at a pod's volumes and the Job controller's batching, a second each.
	shortestRound = 1100 * time.Millisecond
	quietRounds   = 2
	// mostRounds only keeps a history that never rests from hanging the test. It outlasts a Job's first back-offs.
	mostRounds = 100
)

// settle waits until nothing more will happen to the histories, and returns why for those that never come to rest.
//
// Quiet alone proves nothing on a busy machine, or while a controller backs off. So each round wakes every
// controller that lacks pods, and then waits for a probe to pass through the same queues behind them. A history
// has settled once such rounds change nothing, and its state shows no work that a timer would pick up.
func (c *cluster) settle(t *testing.T, histories []*history) map[string]error {
	quiet, fingerprints, unsettled := map[string]int{}, map[string]string{}, map[string]error{}
	for range mostRounds {
		next := time.After(shortestRound)
		clear(unsettled)
		states := c.mirror.read()
		for _, h := range histories {
			s := states[h.namespace]
			fingerprint := s.fingerprint()
			quiet[h.namespace]++
			if fingerprint != fingerprints[h.namespace] {
				fingerprints[h.namespace], quiet[h.namespace] = fingerprint, 0
			}
			err := s.workLeft()
			switch {
			case err != nil && quiet[h.namespace] > quietRounds:
				c.recountQuotas(t, s)
			case err == nil && quiet[h.namespace] < quietRounds:
				err = errors.New("it keeps changing")
				c.wakeControllers(t, s)
			}
			if err != nil {
				unsettled[h.namespace] = err
			}
		}
		if len(unsettled) == 0 {
			break
		}
		c.probe(t)
		<-next
	}
	return unsettled
}

// fingerprint covers what controllers decide, and not their statuses or the annotation that wakes them.
func (s state) fingerprint() string {
	var lines []string
	add := func(object metav1.Object, value any) { lines = append(lines, fmt.Sprint(object.GetUID(), " ", value)) }
	for _, pod := range s.Pods {
		add(pod, pod.ResourceVersion)
	}
	for _, set := range s.ReplicaSets {
		add(set, fmt.Sprint(set.Generation, set.Status.AvailableReplicas))
	}
	for _, d := range s.Deployments {
		add(d, *d.Spec.Replicas)
	}
	for _, set := range s.StatefulSets {
		add(set, set.Generation)
	}
	for _, claim := range s.Claims {
		add(claim, claim.ResourceVersion)
	}
	// A round in which a quota catches up, for one, is not yet a quiet one.
	lines = append(lines, fmt.Sprint(s.workLeft() == nil))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func (s state) workLeft() error {
	for _, pod := range s.Pods {
		answered := len(pod.Status.ContainerStatuses) > 0 || pod.Spec.NodeName == "" && unschedulable(pod) && pod.Status.NominatedNodeName == ""
		if !answered || pod.DeletionTimestamp != nil {
			return fmt.Errorf("pod %s is on its way", pod.Name)
		}
	}
	for _, c := range s.Claims {
		due := *c.Spec.StorageClassName == "shared" || c.Annotations[selectedNode] != ""
		if due && c.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("claim %s is not bound yet", c.Name)
		}
	}
	for _, j := range s.Jobs {
		refused := slices.ContainsFunc(s.FailedCreates, func(e *corev1.Event) bool { return e.InvolvedObject.UID == j.UID })
		if pods := len(s.podsOf(j)); int(j.Status.Active) != pods || pods != wantedPods(j) && !refused && !failed(j) {
			return fmt.Errorf("job %s has %d pods", j.Name, pods)
		}
	}
	for _, a := range s.Autoscalers {
		if count := s.replicasOf(a.Spec.ScaleTargetRef.Name); count != 0 && (count < *a.Spec.MinReplicas || count > a.Spec.MaxReplicas) {
			return fmt.Errorf("autoscaler %s has yet to act", a.Name)
		}
	}
	for _, b := range s.Budgets {
		if b.Status.ObservedGeneration != b.Generation && len(b.Status.Conditions) == 0 {
			return fmt.Errorf("budget %s has no status yet", b.Name)
		}
	}
	return s.admissionLags()
}

func failed(j *batchv1.Job) bool {
	return slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == batchv1.JobFailed })
}

func (s state) replicasOf(name string) int32 {
	if d := named(s.Deployments, name); d != nil {
		return *d.Spec.Replicas
	}
	if set := named(s.StatefulSets, name); set != nil {
		return *set.Spec.Replicas
	}
	return 0
}

// admissionLags fails while the API server would admit pods by figures that are out of date.
func (s state) admissionLags() error {
	if named(s.Accounts, "default") == nil || named(s.ConfigMaps, "kube-root-ca.crt") == nil {
		return errors.New("the namespace is not ready")
	}
	for _, q := range s.Quotas {
		if !equality.Semantic.DeepEqual(q.Status, corev1.ResourceQuotaStatus{Hard: q.Spec.Hard, Used: s.usage(q)}) {
			return fmt.Errorf("quota %s is out of date", q.Name)
		}
	}
	return nil
}

func (s state) usage(q *corev1.ResourceQuota) corev1.ResourceList {
	all := corev1.ResourceList{}
	add := func(prefix corev1.ResourceName, amounts corev1.ResourceList) {
		for name, amount := range amounts {
			sum := all[prefix+name]
			sum.Add(amount)
			all[prefix+name] = sum
		}
	}
	for _, pod := range s.Pods {
		add("requests.", resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
		add("limits.", resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}))
	}
	for _, c := range s.Claims {
		add("requests.", c.Spec.Resources.Requests)
	}
	for name, count := range map[corev1.ResourceName]int{
		"pods": len(s.Pods), "count/pods": len(s.Pods), "persistentvolumeclaims": len(s.Claims), "count/configmaps": len(s.ConfigMaps),
		"count/deployments.apps": len(s.Deployments), "count/replicasets.apps": len(s.ReplicaSets), "count/controllerrevisions.apps": len(s.Revisions),
	} {
		all[name] = *resource.NewQuantity(int64(count), resource.DecimalSI)
	}
	used := corev1.ResourceList{}
	for name := range q.Spec.Hard {
		used[name] = all[name]
	}
	return used
}

// recountQuotas does at once what the quota controller does every five minutes. Until then a quota
// stays charged for an object that was admitted and then not stored, as when a controller creates it twice.
func (c *cluster) recountQuotas(t *testing.T, s state) {
	for _, q := range s.Quotas {
		counted := equality.Semantic.DeepEqual(q.Status.Hard, q.Spec.Hard)
		if used := s.usage(q); counted && !equality.Semantic.DeepEqual(used, q.Status.Used) {
			t.Logf("%s: quota %s says that %s is used, and it is %s", q.Namespace, q.Name, amounts(q.Status.Used), amounts(used))
			q = q.DeepCopy()
			q.Status.Used = used
			_, err := c.Client.CoreV1().ResourceQuotas(q.Namespace).UpdateStatus(t.Context(), q, metav1.UpdateOptions{})
			if !apierrors.IsConflict(err) {
				check(t, err)
			}
		}
	}
}

func amounts(list corev1.ResourceList) string {
	text, _ := json.Marshal(list) // quantities can always be encoded
	return string(text)
}

// wakeControllers ends the back-off of those that have something left to do.
func (c *cluster) wakeControllers(t *testing.T, s state) {
	wake := func(kind string, object metav1.Object, done bool) {
		if !done {
			touch := fmt.Sprintf("metadata: {annotations: {woken: %q}}", object.GetResourceVersion())
			check(t, edit{http.MethodPatch, pathOf(kind, object.GetNamespace()) + "/" + object.GetName(), touch}.send(t.Context(), c.Client))
		}
	}
	for _, d := range s.Deployments {
		refused := slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ReplicaSetCreateError" })
		wake(deployment, d, !refused)
	}
	for _, set := range s.ReplicaSets {
		wake("ReplicaSet", set, len(s.podsOf(set)) == int(*set.Spec.Replicas))
	}
	for _, set := range s.StatefulSets {
		wake(statefulSet, set, set.Status.ObservedGeneration == set.Generation && set.Status.UpdatedReplicas == *set.Spec.Replicas)
	}
	for _, set := range s.DaemonSets {
		wake(daemonSet, set, set.Status.ObservedGeneration == set.Generation && set.Status.UpdatedNumberScheduled == set.Status.DesiredNumberScheduled)
	}
	for _, j := range s.Jobs {
		wake(job, j, len(s.podsOf(j)) == wantedPods(j))
	}
}

// probe gives each controller and the scheduler one more thing to do, and waits until they have done it.
// Its pods suit no node, and have the lowest priority, so the scheduler comes to them last.
func (c *cluster) probe(t *testing.T) {
	c.probes++
	name := fmt.Sprint("probe-", c.probes)
	template := fmt.Sprintf(`template: {metadata: {labels: {app: %s}},
  spec: {nodeSelector: {%s: none}, priorityClassName: lowest, containers: [{name: app, image: none}]}}`, name, ownLabel)
	selector := fill("selector: {matchLabels: {app: %s}}", name)
	for kind, spec := range map[string]string{
		deployment:  join(selector, template),
		statefulSet: join(selector, template, "replicas: 0"),
		daemonSet:   join(selector, template),
		job:         "suspend: true, " + strings.Replace(template, "spec: {", "spec: {restartPolicy: Never, ", 1),
	} {
		body := fmt.Sprintf("{kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
		check(t, edit{http.MethodPost, pathOf(kind, probeNamespace), body}.send(t.Context(), c.Client))
	}
	rig.Eventually(t, "the controllers and the scheduler to answer "+name, func() error {
		s := c.mirror.read()[probeNamespace]
		d, set, daemons, j := named(s.Deployments, name), named(s.StatefulSets, name), named(s.DaemonSets, name), named(s.Jobs, name)
		if d == nil || d.Status.Replicas == 0 || set == nil || set.Status.ObservedGeneration == 0 ||
			daemons == nil || daemons.Status.ObservedGeneration == 0 || j == nil || len(j.Status.Conditions) == 0 {
			return errors.New("a controller has not")
		}
		if !slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Labels["app"] == name && unschedulable(pod) }) {
			return errors.New("the scheduler has not")
		}
		return nil
	})
}
