//go:build integration

package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
)

func TestSwarmLab(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		must(b.T, os.CopyFS(b.path("files"), os.DirFS("../../examples/swarm-lab")))
		u := b.up()
		u.awaitLog("not provided: overlay networks", "Service report has 1 replica waiting: no suitable node (scheduling constraints not satisfied on 3 nodes)")
		web := u.awaitReady("web", "manager-1", "manager-1", "manager-2", "manager-2").names("web")
		if series := u.metrics("container_memory_working_set_bytes", `container_label_com_docker_swarm_service_name="web"`); len(series) != 4 {
			b.Fatalf("web has the working sets %v", series)
		}
		b.edit("files/nodes.json", `"zone": "b"`, `"zone": "c"`)
		if after := u.awaitReady("report", "manager-3").names("web"); !slices.Equal(after, web) {
			b.Fatalf("%q became %q", web, after)
		}
		b.edit("files/nodes.json", `"r2"}, "Role": "manager", "Availability": "active"`, `"r2"}, "Role": "manager", "Availability": "drain"`)
		u.awaitLog("on manager-2: its node is drained")
		u.awaitReady("web", "manager-1", "manager-1", "manager-1", "manager-1")
	})
}

func node(name, labels, spec string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Node\nmetadata: {name: %s, labels: {%s}}\nspec: {%s}\n"+
		"status: {allocatable: {cpu: 1, memory: 256Mi, pods: 10}}\n", name, labels, spec)
}

func TestFollowingNodes(t *testing.T) {
	b := processBox(t)
	b.write("files/nodes.yaml", node("a", "disk: hdd", "")+node("b", "disk: ssd", "unschedulable: true"))
	b.write("files/web.yaml", deployment("web", 2, container("app", idle, ""), "nodeSelector: {disk: ssd}")+workload("DaemonSet", "agent", "", container("app", idle, ""), ""))
	u := b.up()
	u.awaitLog("web has 2 replicas waiting: 0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) were unschedulable.")
	waiting := u.awaitReady("agent", "a", "b").names("web")
	b.edit("files/nodes.yaml", "hdd", "ssd")
	if started := u.awaitReady("web", "a", "a").names("web"); !slices.Equal(started, waiting) {
		t.Fatalf("%q waited, and %q started", waiting, started)
	}
	b.write("files/nodes.yaml", node("a", "disk: ssd", "taints: [{key: drain, effect: NoExecute}]")+node("b", "disk: ssd", ""))
	u.awaitReady("web", "b", "b")
	u.awaitReady("agent", "b")
	b.write("files/nodes.yaml", node("c", "disk: ssd", ""))
	u.awaitReady("web", "c", "c")
	u.awaitReady("agent", "c")
}

func TestABadEditChangesNothing(t *testing.T) {
	b := processBox(t)
	app := container("app", idle, "resources: {requests: {cpu: 10m}}")
	good := deployment("rolling", 4, app, "") + workload("Deployment", "recreate", "strategy: {type: Recreate}", app, "") +
		workload("StatefulSet", "db", "replicas: 2", app, "") + workload("DaemonSet", "agent", "", app, "") + pod("bare", app, "")
	b.write("files/nodes.yaml", pool(1, "cpu: 1, memory: 512Mi"))
	b.write("files/all.yaml", good)
	u := b.up()
	allReady := func(s *status) bool {
		return len(s.Replicas) == 9 && !slices.ContainsFunc(s.Replicas, func(r api.LiveReplica) bool { return !r.Ready || r.Outdated })
	}
	u.await("all to be ready", allReady)
	for _, edit := range [][2]string{
		{good + "kind: [", "all stays as it was: files/all.yaml:"},
		{"", "files/all.yaml is empty"},
		{"Error: the template failed\n", "files/all.yaml holds no object that berth can read"},
		{strings.Replace(good, "replicas: 4", "replicas: 4000", 1), "more than 1000 replicas"},
		{strings.ReplaceAll(good, "cpu: 10m}", "cpu: 10m}, limits: {cpu: 5m}"), "must be less than or equal to cpu limit"},
		{strings.ReplaceAll(good, "10m", "2"), "Pod default/bare keeps its old replicas, since its update cannot be placed: 0/1 nodes are available: 1 Insufficient cpu."},
	} {
		b.write("files/all.yaml", edit[0])
		u.awaitLog(edit[1])
	}
	if s := u.await("the alerts", func(s *status) bool { return len(s.Alerts) == 5 }); strings.Contains(u.log(), "stopping") || s.Workloads[0].Pending == 0 {
		t.Fatalf("something stopped, or nothing waits: %+v", s)
	}
	b.write("files/all.yaml", strings.ReplaceAll(good, "10m", "20m"))
	u.await("all to be replaced", func(s *status) bool { return allReady(s) && len(s.Alerts) == 0 })
	if log := u.log(); strings.Count(log, "its spec has changed") != 9 || strings.Index(log, "stopping db-1") > strings.Index(log, "stopping db-0") {
		t.Fatal("not each was replaced once, from the highest ordinal down")
	}
}

func TestAnUpdateWaitsForReadiness(t *testing.T) {
	b := processBox(t)
	b.write("v1", "")
	b.write("files/stack.yaml", fmt.Sprintf(`services:
  web:
    image: %s
    command: [sh, -c, %q]
    healthcheck: {test: "test -e %s", interval: 200ms, timeout: 1m, start_period: 1h}
    deploy: {replicas: 3, placement: {constraints: [node.role==manager]}}
`, image, idle, b.path("v1")))
	u := b.up()
	before := u.awaitReady("web", "", "", "").names("web")
	b.edit("files/stack.yaml", "==manager", "==worker")
	u.awaitLog("Service web keeps its old replicas, since its update cannot be placed: no suitable node")
	b.edit("files/stack.yaml", "==worker", "!=worker")
	if after := u.awaitReady("web", "", "", "").names("web"); !slices.Equal(after, before) {
		t.Fatalf("a constraint that they meet replaced %q with %q", before, after)
	}
	b.edit("files/stack.yaml", "/v1", "/v2")
	u.await("one task to be replaced", func(s *status) bool {
		return slices.ContainsFunc(s.Replicas, func(r api.LiveReplica) bool {
			return !r.Outdated && r.Containers[0].Use != nil && !r.Ready && r.Containers[0].Use.Memory > 0
		})
	})
	if stopped := strings.Count(u.log(), "stopping web"); stopped != 1 {
		t.Fatalf("%d tasks were stopped before the first new one was healthy", stopped)
	}
	b.write("v2", "")
	for slot, name := range u.awaitReady("web", "", "", "").names("web") {
		b.contains(name, fmt.Sprintf("web.%d.", slot+1))
	}
}

func TestAdmissionAndPreemption(t *testing.T) {
	b := processBox(t)
	b.write("files/all.yaml", pool(1, "cpu: 1, memory: 512Mi")+priorities+`---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec: {limits: [{type: Container, default: {cpu: 400m, memory: 32Mi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: two}
spec: {hard: {pods: 2}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}}
`+deployment("batch", 3, container("app", idle, ""), "priorityClassName: low"))
	u := b.up()
	u.awaitLog("batch is refused: ", "exceeded quota: two")
	u.await("two to run", func(s *status) bool { return len(s.Replicas) == 2 && s.Replicas[0].Ready && s.Replicas[1].Ready })
	if limits := u.metrics("container_spec_memory_limit_bytes", ""); !slices.Equal(limits, []float64{32 * mebibyte, 32 * mebibyte}) {
		t.Fatalf("the limits are %v", limits)
	}
	b.write("files/urgent.yaml", pod("urgent", container("app", idle, ""), "priorityClassName: high"))
	u.awaitReady("urgent", "node-1")
	if preempted := strings.Count(u.log(), "preempted by Pod default/urgent"); preempted != 1 {
		t.Fatalf("%d were preempted, want 1", preempted)
	}
}
