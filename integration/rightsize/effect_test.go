//go:build integration

package rightsize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

func limitRange(namespace, item string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: %s}, spec: {limits: [{type: Container, %s}]}}", namespace, item)
}

func quota(namespace, hard string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: %s}, spec: {hard: %s}}", namespace, hard)
}

const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 10,
    metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]}}`

func TestACPULimitStaysOnlyWhereSomethingNeedsOne(t *testing.T) {
	// It uses 100m, but for an hour at 900m.
	spiky := func(resources string) string { return workload("StatefulSet", "troubles", "spiky", resources) }
	const modest, fixed = "{requests: {cpu: 500m}, limits: {cpu: 500m, memory: 1Gi}}", "{limits: {cpu: 1500m, memory: 1Gi}}"
	for _, c := range []struct{ resources, rule, cpu, note string }{
		{generous, quota("troubles", "{requests.cpu: 8}"), "100m/", ""},
		{generous, quota("troubles", "{limits.cpu: 8}"), "100m/2", "because of ResourceQuota budget"},
		{modest, limitRange("troubles", "default: {cpu: 50m}"), "100m/1150m", "because of LimitRange bounds"},
		{modest, limitRange("troubles", "max: {cpu: 1}, min: {cpu: 150m}"), "150m/1", "raised to 150m"},
		{generous, limitRange("troubles", "maxLimitRequestRatio: {cpu: 3}"), "300m/900m", "within the ratio"},
	} {
		ask(t, 0, "-f", manifests(t, spiky(c.resources), c.rule)).expect(t, "spiky", "app", c.cpu+" 160Mi/160Mi", c.note)
	}
	file := manifests(t, spiky(fixed))
	ask(t, 0, "-f", file).expect(t, "spiky", "app", "100m/ 160Mi/160Mi", "from Guaranteed to Burstable")
	if r := ask(t, 0, "-f", file, "--keep-guaranteed").expect(t, "spiky", "app", "900m/900m 160Mi/160Mi"); r.QoS.Recommended != "Guaranteed" {
		t.Errorf("its class becomes %s", r.QoS.Recommended)
	}
	ask(t, 0, "-f", manifests(t, spiky("{}"))).expect(t, "spiky", "app", "100m/ 160Mi/160Mi", "from BestEffort to Burstable")
}

func TestTheNewValuesArePlanned(t *testing.T) {
	a := ask(t, 0, "-f", shop(t), "-f", manifests(t, nodePool(2, "{cpu: 4, memory: 4Gi}")))
	if p := a.Plan; p.Fits == nil || !*p.Fits || p.Freed.CPU != 3.46 || p.Freed.Memory != (4*1024-2*640-2*2048)*mi {
		t.Errorf("want a fit that frees 3.46 cores and takes 1280Mi more: %+v", p)
	}
	if p := ask(t, 0, "-f", shop(t)).Plan; p.Fits != nil || p.Freed.CPU != 3.46 {
		t.Errorf("with no nodes, want the same totals and no word on the fit: %+v", p)
	}
	small := deployment("shop", "web-cache", "{limits: {memory: 1Gi}}")
	for obstacle, reason := range map[string]string{
		nodePool(2, "{cpu: 4, memory: 1536Mi}"):     "Insufficient memory",
		quota("shop", "{requests.memory: 3Gi}"):     "exceeded quota",
		limitRange("shop", "max: {memory: 1536Mi}"): "maximum memory usage",
	} {
		p := ask(t, 1, "-f", manifests(t, small, obstacle)).Plan
		if p.Fits == nil || *p.Fits || len(p.Worse) != 1 || !strings.Contains(p.Worse[0].Reason, reason) {
			t.Errorf("want %q: %+v", reason, p)
		}
	}
}

// The real control plane has the last word on the rollout, on the bounds and on the command.
func TestAdviceForALiveClusterComesTrue(t *testing.T) {
	cluster, err := rig.StartKubernetes()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Stop() })
	cluster.CreateNodes(t, rig.Node{Name: "n1", CPU: "8", Memory: "5Gi"})
	cluster.Apply(t, manifests(t, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", limitRange("shop", "maxLimitRequestRatio: {cpu: 3}")))
	cluster.Apply(t, shop(t), manifests(t, autoscaler))
	live := []string{"--kubeconfig", cluster.Kubeconfig()}
	apply := func(r recommendation) {
		rig.Shell(t, r.Command, "KUBECONFIG="+cluster.Kubeconfig())
		cluster.Settle(t)
	}
	updated := func(name string) string {
		return cluster.Kubectl(t, "get", "deployment", name, "-n", "shop", "-o", "jsonpath={.status.updatedReplicas}/{.status.replicas}")
	}

	snapshot := rig.WriteFile(t, "snapshot.json", "")
	rig.Berth(t, berthBinary, append([]string{"snapshot", "--to", snapshot}, live...)...)
	var web, cache recommendation
	for _, inputs := range [][]string{{"-c", snapshot}, live} {
		fitting := ask(t, 0, append(inputs, "web")...)
		stuck := ask(t, 1, append(inputs, "web-cache")...)
		web, cache = fitting.expect(t, "web", "app", "1/2 640Mi/640Mi", "HorizontalPodAutoscaler web"), stuck.expect(t, "web-cache", "app", "50m/150m 2Gi/2Gi")
		if one, other := fitting.Plan.Workloads[0].Rollout.State, stuck.Plan.Workloads[0].Rollout.State; one != "complete" || other != "stuck" {
			t.Errorf("%v: the rollouts are %q and %q, want complete and stuck", inputs, one, other)
		}
	}
	// What web frees is still too little for a surge of web-cache.
	apply(web)
	apply(cache)
	if one, other := updated("web"), updated("web-cache"); one != "2/2" || other != "1/3" {
		t.Errorf("the cluster has updated %s and %s replicas, want 2/2 and 1/3", one, other)
	}
	if again := ask(t, 0, append(live, "web")...).expect(t, "web", "app", "1/2 640Mi/640Mi"); again.Command != "" || again.Current != *again.Recommended {
		t.Errorf("it should have those values now: %+v", again)
	}
}
