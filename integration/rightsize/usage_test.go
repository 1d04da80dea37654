//go:build integration

package rightsize

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func shop(t *testing.T) string {
	return manifests(t, deployment("shop", "web", generous), deployment("shop", "web-cache", generous))
}

func expectShop(t *testing.T, a answer) {
	t.Helper()
	web := a.expect(t, "web", "app", "220m/ 640Mi/640Mi")
	near(t, "the 90th percentile", web.Usage.CPUP90, 0.22)
	near(t, "the 95th percentile", web.Usage.CPUP95, 0.23)
	if web.Usage.MemoryPeak != 512*mi || web.Data.Replicas != 3 || web.Data.MatchedByName || len(web.Notes) > 0 || web.Current.String() != "1/2 1Gi/2Gi" {
		t.Errorf("want a peak of 512Mi over 3 replicas, found by their owners, and no notes: %+v", web)
	}
	a.expect(t, "web-cache", "app", "50m/ 2Gi/2Gi")
}

func TestKnownValuesComeThroughRevisionsDuplicatesAndResets(t *testing.T) {
	expectShop(t, ask(t, 0, "-f", shop(t)))
}

func TestEachFigureIsAFlag(t *testing.T) {
	file := shop(t)
	ask(t, 0, "-f", file, "--percentile", "40", "--margin", "50").expect(t, "web", "app", "100m/ 768Mi/768Mi")
	ask(t, 0, "-f", file, "--min-cpu", "300m", "--min-memory", "1Gi").expect(t, "web", "app", "300m/ 1Gi/1Gi")
	ask(t, 0, "-f", file, "--window", "3d").expect(t, "web", "app", "220m/ 384Mi/384Mi")
	ask(t, 0, "-f", file, "--window", "2d", "--until", weekEnds.Add(-5*24*time.Hour).Format(time.RFC3339)).expect(t, "web", "app", "220m/ 640Mi/640Mi")
	// A month of these is more points than Prometheus gives for one series.
	ask(t, 0, "-f", file, "--rate-interval", "2m", "--window", "30d").expect(t, "web", "app", "220m/ 640Mi/640Mi", "of the 30d window")
	if a := ask(t, 0, "-f", file, "deploy/web-cache"); len(a.Recommendations) != 1 || a.Recommendations[0].Workload != "web-cache" {
		t.Errorf("want only web-cache: %+v", a.Recommendations)
	}
}

func TestWithoutOwnerMetricsNamesDecideAndAreNotConfused(t *testing.T) {
	const nightly = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: web, namespace: unowned}, spec: {schedule: "0 1 * * *",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}}}`
	daemon := func(name string) string {
		return strings.Replace(workload("DaemonSet", "unowned", name, generous), "  replicas: 2\n", "", 1)
	}
	// Each is alone in the inputs, so none is told apart by its neighbours.
	for _, c := range []struct{ manifest, name, want string }{
		{deployment("unowned", "web", generous), "web", "100m/ 160Mi/160Mi"},
		{deployment("unowned", "web-cache", generous), "web-cache", "100m/ 1280Mi/1280Mi"},
		{daemon("web-cache"), "web-cache", "100m/ 2560Mi/2560Mi"},
		{workload("StatefulSet", "unowned", "web", generous), "web", "100m/ 320Mi/320Mi"},
		{nightly, "web", "500m/ 640Mi/640Mi"},
	} {
		ask(t, 0, "-f", manifests(t, c.manifest)).expect(t, c.name, "app", c.want, "matched by name")
	}
	ask(t, 2, "-f", manifests(t, daemon("web"))).expect(t, "web", "app", "none", "no data")
}

func troubled(name, limits string) string {
	return workload("StatefulSet", "troubles", name, "{requests: {cpu: 50m, memory: 64Mi}, limits: "+limits+"}")
}

func TestAnOOMKillHidesThePeak(t *testing.T) {
	const killedPod = `{apiVersion: v1, kind: Pod,
  metadata: {name: listed-0, namespace: troubles, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: listed, uid: "1", controller: true}]},
  spec: {nodeName: n1, containers: [{name: app, image: app, resources: {limits: {memory: 1Gi}}}]},
  status: {phase: Running, containerStatuses: [{name: app, restartCount: 1, ready: true, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]}}`
	file := manifests(t, troubled("reported", "{memory: 2Gi}"), troubled("counted", "{memory: 128Mi}"),
		troubled("unlimited", "{memory: 128Mi}"), troubled("listed", "{memory: 128Mi}"), troubled("healed", "{memory: 1Gi}"))
	a := settle(t, file, "-c", manifests(t, killedPod))
	for _, c := range []struct {
		name, memory, note string
		kills              int
	}{
		{"reported", "320Mi/2Gi", "once at a limit of 256Mi", 1},
		{"counted", "640Mi/640Mi", "2 times at a limit of 512Mi", 2},
		{"unlimited", "160Mi/160Mi", "a limit that is not on record", 1},
		{"listed", "1280Mi/1280Mi", "once at a limit of 1Gi", 1},
		{"healed", "160Mi/160Mi", "", 0},
	} {
		if r := a.expect(t, c.name, "app", "100m/ "+c.memory, c.note); r.Usage.OOMKills != c.kills {
			t.Errorf("%s was killed %d times, want %d", c.name, r.Usage.OOMKills, c.kills)
		}
	}
}

func TestThrottlingIsReportedAndPinnedUseRaisesTheRequest(t *testing.T) {
	// The manifest of pinned has lost its limit already, and only that of capped says what its limit was.
	a := settle(t, manifests(t, troubled("pinned", "{}"), troubled("capped", "{cpu: 400m}"), troubled("bursty", "{cpu: 100m}")))
	pinned := a.expect(t, "pinned", "app", "250m/ 160Mi/160Mi", "throttled in 80%", "latency", "pinned at the limit of 200m")
	near(t, "the throttled ratio", pinned.Usage.ThrottledRatio, 0.8)
	a.expect(t, "capped", "app", "500m/ 160Mi/160Mi", "pinned at the limit of 400m")
	a.expect(t, "bursty", "app", "100m/ 160Mi/160Mi", "throttled in 40%", "latency")
}

func TestThinMissingOrPartialDataGivesNoRecommendation(t *testing.T) {
	reasons := map[string]string{
		"absent": "no data for it", "new": "too little data", "cpu-only": "no container_memory_working_set_bytes",
		"memory-only": "no rate of container_cpu_usage_seconds_total", "patchy": "memory use is known for only 1d1h",
		"lopsided": "no memory use for lopsided-1", "renamed": "there is data for the pod renamed-one",
	}
	documents := []string{workload("StatefulSet", "thin", "stopped", generous)}
	for name := range reasons {
		documents = append(documents, workload("StatefulSet", "thin", name, generous))
	}
	file := manifests(t, documents...)
	a := ask(t, 0, "-f", file)
	for name, reason := range reasons {
		a.expect(t, name, "app", "none", reason)
	}
	a.expect(t, "stopped", "app", "100m/ 160Mi/160Mi", "covers only 2d14h", "ends 9h before")
	ask(t, 0, "-f", file, "--min-data", "1h").expect(t, "new", "app", "100m/ 160Mi/160Mi")
	ask(t, 2, "-f", manifests(t, deployment("elsewhere", "web", generous))).expect(t, "web", "app", "none", "nor for anything in namespace elsewhere")
}

func TestReplicasThatAreUnevenOrUnseenAreNamed(t *testing.T) {
	running := func(name string, ordinals ...int) (documents []string) {
		for _, ordinal := range ordinals {
			documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: n1, containers: [{name: app, image: app}]},
  metadata: {name: %s-%d, namespace: thin, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: %[1]s, uid: "1", controller: true}]}}`, name, ordinal))
		}
		return documents
	}
	a := ask(t, 0, "-c", manifests(t, append(running("uneven", 0, 1, 11), running("stopped", 0, 1, 2)...)...))
	a.expect(t, "uneven", "app", "100m/ 160Mi/", "lack its environment", "uneven-0 would need a CPU request of 1", "1 of its 3 running replicas (uneven-11)", "not in the plan")
	a.expect(t, "stopped", "app", "none", "partial", "2 of its 3 running replicas")
}

func TestClustersAreNotMixedAndNamesAreEscaped(t *testing.T) {
	file := manifests(t, deployment("fleet", "web", generous))
	ask(t, 2, "-f", file).expect(t, "web", "app", "none", "several clusters")
	ask(t, 0, "-f", file, "--prometheus-selector", "cluster=staging").expect(t, "web", "app", "100m/ 160Mi/160Mi")
	ask(t, 0, "-f", file, "--prometheus-selector", `"cluster"="staging"`).expect(t, "web", "app", "100m/ 160Mi/160Mi")
	ask(t, 0, "-f", file, "--prometheus-selector", `{cluster='prod "eu"\1'}`).expect(t, "web", "app", "400m/ 160Mi/160Mi")
	ask(t, 2, "-f", manifests(t, deployment(`'shop"}$range\'`, "web", generous))).expect(t, "web", "app", "none", "no data")
}
