//go:build integration

package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// addSilentNode adds a healthy node whose pods keep the status that the test gives them.
func (c *cluster) addSilentNode(name string) {
	c.addNode(name, "8")
	c.KillNodes(c.t, name)
	c.kubectl("taint", "node", name, corev1.TaintNodeUnreachable+"-")
}

func (c *cluster) setStatus(name string, edit func(*corev1.PodStatus)) {
	c.t.Helper()
	pod := c.pod(name)
	edit(&pod.Status)
	_, err := c.pods().UpdateStatus(c.t.Context(), pod, metav1.UpdateOptions{})
	c.check(err)
}

func fiveMinutesAgo() metav1.Time { return metav1.NewTime(time.Now().Add(-5 * time.Minute)) }

// addStuckPod is as a kubelet leaves a pod whose container waits. event is the reason and message of its warning, if any.
func (c *cluster) addStuckPod(name string, waiting corev1.ContainerStateWaiting, event ...string) {
	c.t.Helper()
	c.addPod(name, "10m", on("silent"))
	c.setStatus(name, func(status *corev1.PodStatus) {
		status.StartTime = new(fiveMinutesAgo())
		status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: &waiting}}}
	})
	if event == nil {
		return
	}
	_, err := c.Client.CoreV1().Events(c.namespace).Create(c.t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.EventTypeWarning, Reason: event[0], Message: event[1], LastTimestamp: metav1.Now(),
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: c.namespace, Name: name, UID: c.pod(name).UID},
	}, metav1.CreateOptions{})
	c.check(err)
}

// awaitWorkloads waits until each workload's part of /plan.json has all of its words.
func (b *berth) awaitWorkloads(want map[string][]string) {
	b.t.Helper()
	rig.Eventually(b.t, "the workloads in /plan.json", func() error {
		text, err := b.get("/plan.json")
		var plan struct{ Workloads []json.RawMessage }
		if err := errors.Join(err, json.Unmarshal([]byte(text), &plan)); err != nil {
			return errors.Join(b.Alive(), err)
		}
		shown := map[string]string{}
		for _, workload := range plan.Workloads {
			var identity struct{ Kind, Name string }
			err = errors.Join(err, json.Unmarshal(workload, &identity))
			shown[identity.Kind+"/"+identity.Name] = string(workload)
		}
		for name, parts := range want {
			if missing := rig.Mentions(shown[name], parts...); missing != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, missing))
			}
		}
		return err
	})
}

const ownerWithoutAccount = `
---
apiVersion: %s
kind: %s
metadata: {name: refused}
spec:
  %s
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {serviceAccountName: absent, restartPolicy: %[4]s, nodeName: common, containers: [{name: app, image: app}]}`

func TestTheClustersWordReachesThePage(t *testing.T) {
	c := newCluster(t)
	c.addSilentNode("silent")
	for _, node := range []string{"common", "failing", "doomed"} {
		c.addNode(node, "8")
		c.addPod("on-"+node, "10m", on(node))
	}
	policy := rig.WriteFile(t, "policy.yaml", "{apiVersion: berth/v1, kind: Policy, metadata: {name: p}, spec: {tenants: [{name: acme, namespaces: [acme]}]}}")
	both := []*berth{
		c.launch("berth", passThrough, "schedule", "-f", policy),
		c.launch("berth-dry-run", passThrough, "schedule", "--dry-run", "-f", policy),
	}
	// This one has the role of an earlier release.
	unprivileged := c.launch("berth-dry-run", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/events") {
			http.Error(w, "not in the role", http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	}, "schedule", "--dry-run")
	for _, b := range append(both, unprivileged) {
		b.awaitReady().awaitPlan("ok", false)
	}
	unprivileged.awaitServed("/plan.json", `"id": "not-watched"`, "cannot watch events")

	creating := corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	c.addStuckPod("unattached", creating, "FailedAttachVolume", `Multi-Attach error for volume "pvc-1"`)
	for _, b := range both {
		b.awaitPlan("bad", false)
	}
	c.addStuckPod("unplugged", creating, "FailedCreatePodSandBox", "failed to assign an IP address <to> container")
	c.addStuckPod("unpulled", corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "Back-off pulling image app"})
	c.addPod("marked", "10m", scheduledBy("volcano"))
	c.setStatus("marked", func(status *corev1.PodStatus) {
		status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "its queue is over quota", LastTransitionTime: fiveMinutesAgo(),
		}}
	})
	c.addNode("acmes", "8", "node-restriction.kubernetes.io/tenant=acme")
	c.addPod("trespasser", "10m", on("acmes"), scheduledBy("default-scheduler"))
	var owners strings.Builder
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		fmt.Fprintf(&owners, ownerWithoutAccount, "apps/v1", kind, "selector: {matchLabels: {app: "+kind+"}}", "Always")
	}
	fmt.Fprintf(&owners, ownerWithoutAccount, "v1", "ReplicationController", "replicas: 2", "Always")
	fmt.Fprintf(&owners, ownerWithoutAccount, "batch/v1", "Job", "parallelism: 3", "Never")
	c.apply(owners.String())
	c.kubectl("patch", "node", "failing", "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)
	c.kubectl("patch", "node", "common", "--subresource=status", "-p", `{"status": {"conditions": [{"type": "MemoryPressure", "status": "True"}]}}`)
	c.check(c.Client.CoreV1().Nodes().Delete(t.Context(), "doomed", metav1.DeleteOptions{}))

	const noAccount = `serviceaccount \"absent\" not found`
	for _, b := range both {
		b.awaitWorkloads(map[string][]string{
			"Pod/unattached":                {"not been starting for 5 minutes", "Multi-Attach error"},
			"Pod/unplugged":                 {"not been starting for 5 minutes", "failed to assign an IP address"},
			"Pod/unpulled":                  {"not been starting for 5 minutes", "Back-off pulling image app"},
			"Pod/marked":                    {"marked unschedulable for 5 minutes", "its queue is over quota"},
			"Pod/trespasser":                {`"crossesLine"`},
			"Pod/on-failing":                {`"nodeFailed"`},
			"Pod/on-doomed":                 {`"nodeDeleted"`},
			"Deployment/refused":            {noAccount, `"rejected": 1`},
			"StatefulSet/refused":           {noAccount, `"rejected": 1`},
			"DaemonSet/refused":             {noAccount},
			"ReplicationController/refused": {noAccount, `"rejected": 2`},
			"Job/refused":                   {noAccount, `"rejected": 3`},
		})
		page := b.awaitServed("/", `<header class="bad">`, "MemoryPressure on 1 node: common", "its queue is over quota", "IP address &lt;to&gt; container")
		if strings.Contains(page, "waiting for its scheduler") {
			t.Errorf("the page blames a scheduler that has answered:\n%s", page)
		}
	}

	// Once the causes have gone, the events that are left change nothing.
	c.kubectl("delete", "deployment,statefulset,daemonset,rc,job", "--all", "--wait=false")
	c.check(c.pods().DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
	c.addPod("unattached", "10m", on("common"))
	for _, b := range both {
		b.awaitPlan("ok", false)
	}
}
