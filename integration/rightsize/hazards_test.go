//go:build integration

package rightsize

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// noon is high for some minutes of each day.
func noon(usual, high float64, minutes int) curve {
	return func(minute int) float64 {
		if since := minute%day - 12*hour; since >= 0 && since < minutes {
			return high
		}
		return usual
	}
}

// writeHazards has containers whose percentile and peak say less than they need. Each is a StatefulSet's.
func writeHazards(s series) {
	usual, small := flat(0.1), flat(128*mi)
	s.pod("plain-0").uses(usual, small)
	s.with(`pod="plain-0",container="proxy"`).uses(flat(0.09), small)

	s.pod("blind-0").cpu(usual).memory(small)
	s.pod("restarted-0").cpu(usual).memory(small).restarts(stepUp(0, 1, week-day))
	redeployed := s.pod("explained-0").cpu(usual).memory(small).restarts(stepUp(0, 1, week-day))
	redeployed.with(`reason="Error"`).during(week-day, week).gauge("kube_pod_container_status_last_terminated_reason", flat(1))
	sigkilled := s.pod("sigkilled-0").cpu(usual).memory(small).restarts(stepUp(0, 1, week-day)).during(week-day, week)
	sigkilled.gauge("kube_pod_container_status_last_terminated_exitcode", flat(137))
	sigkilled.with(`reason="Error"`).gauge("kube_pod_container_status_last_terminated_reason", flat(1))
	// Its cgroup went before a scrape saw the OOM counter rise.
	s.pod("replaced-0").with(`id="/first"`).during(s.from, week-day+16).cpu(usual).memory(small).neverKilled()
	s.pod("replaced-0").with(`id="/second"`).during(week-day+18, week).cpu(usual).memory(small).neverKilled()

	idle := func(pod string) series { return s.pod(pod).cpu(flat(0.002)).memory(flat(12 * mi)) }
	everyFiveMinutes := func(minute int) float64 { return float64(minute / 5) }
	idle("looping-0").restarts(everyFiveMinutes)
	idle("neighbour-0").restarts(flat(0))
	s.with(`pod="neighbour-0",container="proxy"`).restarts(everyFiveMinutes)
	idle("backoff-0").with(`reason="CrashLoopBackOff"`).gauge("kube_pod_container_status_waiting_reason", flat(1))
	idle("mended-0").restarts(func(minute int) float64 { return everyFiveMinutes(min(minute, week-3*hour)) })
	idle("starved-0").restarts(everyFiveMinutes).gauge("container_spec_memory_limit_bytes", flat(1024*mi)).
		with(`reason="OOMKilled"`).gauge("kube_pod_container_status_last_terminated_reason", flat(1))
	// Only cAdvisor sees this one.
	s.pod("resetting-0").neverKilled().memory(flat(12*mi)).gauge("container_cpu_usage_seconds_total", func(minute int) float64 { return float64(minute % 4) })

	s.pod("rush-0").uses(noon(0.05, 0.5, 2*hour), small).throttled(noon(0, 0.95, 2*hour)).cpuLimit(0.5)
	s.pod("brief-0").uses(noon(0.05, 0.3, 30), small).throttled(noon(0, 0.5, 30))

	whole := s.during(0, week)
	leak := func(minute int) float64 { return (100 + 60*float64(minute)/day) * mi }
	whole.pod("leak-0").uses(usual, leak)
	s.pod("overshadowed-0").uses(usual, leak)
	s.pod("overshadowed-1").uses(usual, flat(600*mi))
	whole.pod("cycle-0").uses(usual, func(minute int) float64 { return (192 + 64*math.Sin(2*math.Pi*float64(minute)/day)) * mi })

	// Each start takes two cores for three minutes. That of old was before anything on record.
	started := s.during(week-2*day+hour, week)
	started.pod("slow-0").uses(stepUp(2, 0.04, started.from+3), small)
	s.pod("old-0").memory(small).restarts(flat(0)).gauge("container_cpu_usage_seconds_total", func(minute int) float64 { return 1e5 + 6*float64(minute) })

	s.pod("scaled-0").uses(usual, small)
	scaler := s.with(`horizontalpodautoscaler="elsewhere"`)
	scaler.with(`scaletargetref_kind="StatefulSet",scaletargetref_name="scaled"`).gauge("kube_horizontalpodautoscaler_info", flat(1))
	scaler.with(`metric_name="cpu",metric_target_type="utilization"`).gauge("kube_horizontalpodautoscaler_spec_target_metric", flat(60))
}

func writeSwarmHazards(s series) {
	usual, small := flat(0.1), flat(128*mi)
	s.task("hazards_plain", 1).cpu(usual).memory(small).neverKilled()
	s.task("hazards_blind", 1).cpu(usual).memory(small)
	s.during(s.from, week-day).task("hazards_replaced", 1).cpu(usual).memory(small).neverKilled()
	s.during(week-day, week).task("hazards_replaced", 2).cpu(usual).memory(small).neverKilled()
	s.task("hazards_slow", 1).cpu(stepUp(2, 0.04, s.from+3)).memory(small).neverKilled()
	s.task("hazards_rush", 1).cpu(noon(0.05, 0.5, 2*hour)).memory(small).neverKilled().throttled(noon(0, 0.95, 2*hour)).cpuLimit(0.5)
	for from := s.from; from < week; from += 15 {
		s.during(from, from+14).task("hazards_looping", from).cpu(flat(0.002)).memory(flat(12 * mi)).neverKilled()
	}
}

const roomy = `{requests: {cpu: "1", memory: 2Gi}, limits: {cpu: "2", memory: 2Gi}}`

// hazard returns a StatefulSet with roomy resources, and perhaps more fields in its container.
func hazard(name string, fields ...string) string {
	return workload("StatefulSet", "hazards", name, strings.Join(append([]string{roomy}, fields...), ", "))
}

func hazardStack(t *testing.T, service, fields string) string {
	return rig.WriteFile(t, "stack.yaml", fmt.Sprintf(`version: "3.9"
services:
  %s:
    image: app
    deploy:
      resources: {reservations: {cpus: "1", memory: 2G}, limits: {cpus: "2", memory: 2G}}
    %s
`, service, fields))
}

// runningService returns a service with a limit of 2Gi, and its one task.
func runningService(name, variable, labels string) string {
	task := fmt.Sprintf(`{"ContainerSpec": {"Image": "app", "Env": [%q]}, "Resources": {"Limits": {"MemoryBytes": 2147483648}}}`, variable)
	return fmt.Sprintf(`{"ID": %[1]q, "Spec": {"Name": %[1]q, "Labels": {%s}, "Mode": {"Replicated": {"Replicas": 1}}, "TaskTemplate": %s}},
{"ID": "t%[1]s", "ServiceID": %[1]q, "NodeID": "n1", "Slot": 1, "DesiredState": "running", "Spec": %[3]s, "Status": {"State": "running"}}`, name, labels, task)
}

func runningSwarm(t *testing.T, services ...string) string {
	return rig.WriteFile(t, "swarm.json", `[{"ID": "n1", "Spec": {"Role": "manager", "Availability": "active"}, "Status": {"State": "ready"},
  "Description": {"Hostname": "one", "Resources": {"NanoCPUs": 8000000000, "MemoryBytes": 17179869184}}},`+strings.Join(services, ",")+"]")
}

// settle writes the advice into a file, and checks that a second run finds nothing to change.
func settle(t *testing.T, file string, args ...string) answer {
	t.Helper()
	args = append([]string{"-f", file, "--write"}, args...)
	first := ask(t, 0, args...)
	written, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range ask(t, 0, args...).Recommendations {
		if want := first.Recommendations[i].Recommended; want != nil && r.Current != *want {
			t.Errorf("%s has %s after --write, want %s", r.Workload, &r.Current, want)
		}
	}
	expectFile(t, file, string(written))
	return first
}

type expectation struct{ name, want, note string }

// expectAll sizes some of the hazards in one file.
func expectAll(t *testing.T, fields string, cases ...expectation) {
	t.Helper()
	var documents []string
	for _, c := range cases {
		documents = append(documents, hazard(c.name, fields))
	}
	a := settle(t, manifests(t, documents...))
	for _, c := range cases {
		a.expect(t, c.name, "app", c.want, c.note)
	}
}

func expectService(t *testing.T, fields string, c expectation) {
	t.Helper()
	a := settle(t, hazardStack(t, c.name, fields), "--stack", "hazards")
	a.expect(t, "hazards_"+c.name, "hazards_"+c.name, c.want, c.note)
}

const ordinary = "100m/ 160Mi/160Mi"

func hazardPod(name, containers, status string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: n1, containers: [%s]}, status: {phase: Running, containerStatuses: [%s]},
  metadata: {name: %s-0, namespace: hazards, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: %[3]s, uid: "1", controller: true}]}}`,
		containers, status, name)
}

func TestMemoryIsCutOnlyWhereAKillWouldHaveShown(t *testing.T) {
	expectAll(t, "",
		expectation{"plain", ordinary, ""},
		expectation{"explained", ordinary, ""},
		expectation{"blind", "100m/ 2Gi/2Gi", "cannot see whether it was OOM-killed"},
		expectation{"restarted", "100m/ 2Gi/2Gi", "restarted-0 restarted, and nothing on record rules out"},
		expectation{"sigkilled", "100m/ 2Gi/2Gi", "nothing on record rules out"},
		expectation{"replaced", "100m/ 2Gi/2Gi", "nothing on record rules out"},
	)
	expectService(t, "", expectation{"plain", ordinary, ""})
	expectService(t, "", expectation{"blind", "100m/ 2Gi/2Gi", "add its tasks"})
	expectService(t, "", expectation{"replaced", "100m/ 2Gi/2Gi", "some of its tasks have ended"})

	pod := manifests(t, hazardPod("blind", "{name: app, image: app}", "{name: app, ready: true}"))
	ask(t, 0, "-c", pod, "-f", manifests(t, hazard("blind"))).expect(t, "blind", "app", ordinary)
	tight := workload("StatefulSet", "hazards", "blind", "{limits: {memory: 130Mi}}")
	settle(t, manifests(t, tight)).expect(t, "blind", "app", ordinary)
}

func TestACrashLoopIsNotSizedAsHealthy(t *testing.T) {
	expectAll(t, "",
		expectation{"plain", ordinary, ""},
		expectation{"looping", "none", "crash-looping"},
		expectation{"neighbour", "none", "proxy in neighbour-0 kept restarting"},
		expectation{"backoff", "none", "crash-looping"},
		expectation{"resetting", "none", "crash-looping"},
		expectation{"mended", "none", "choose a --window"},
		expectation{"starved", "1/ 2Gi/2Gi", "it keeps restarting"},
	)
	starved := workload("StatefulSet", "hazards", "starved", "{requests: {cpu: 500m}, limits: {memory: 1Gi}}")
	settle(t, manifests(t, starved)).expect(t, "starved", "app", "500m/ 1280Mi/1280Mi", "OOM-killed")

	const failing = "{name: app, restartCount: 40, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, reason: Error}}}"
	pod := manifests(t, hazardPod("plain", "{name: app, image: app}", failing))
	ask(t, 2, "-c", pod, "-f", manifests(t, hazard("plain"))).expect(t, "plain", "app", "none", "restarted 40 times")
	ask(t, 2, "-f", hazardStack(t, "looping", ""), "--stack", "hazards").expect(t, "hazards_looping", "hazards_looping", "none", "crash-looping")
}

func TestAProgramsOwnSettingsAreRespected(t *testing.T) {
	const secret = "hunter2-hunter2"
	sources := manifests(t,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: tuning, namespace: hazards}, data: {NODE_OPTIONS: --max-old-space-size=1024}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: hazards}, stringData: {options: -Xmx1g -Dkey="+secret+"}}")
	for _, c := range []struct{ fields, want, note string }{
		{`env: [{name: PASSWORD, value: ` + secret + `}], envFrom: [{secretRef: {name: absent}}]`, ordinary, ""},
		{`env: [{name: JAVA_TOOL_OPTIONS, value: "-Dkey=` + secret + ` -Xmx1g"}]`, "100m/2 1280Mi/1280Mi", "-Xmx"},
		{`command: [sh, -c, "exec java -XX:MaxHeapSize=1900m -jar a.jar"]`, "100m/2 2Gi/2Gi", "-XX:MaxHeapSize"},
		{`args: ["-XX:MaxRAMPercentage=75"]`, "100m/2 2Gi/2Gi", "a share of the memory limit"},
		{`env: [{name: GOMEMLIMIT, value: 512MiB}, {name: GOMAXPROCS, value: "2"}]`, "100m/ 640Mi/640Mi", "GOMEMLIMIT"},
		{`envFrom: [{configMapRef: {name: tuning}}]`, "100m/ 1280Mi/1280Mi", "--max-old-space-size"},
		{`envFrom: [{configMapRef: {name: absent}}]`, "100m/ 2Gi/2Gi", "ConfigMap absent"},
		{`env: [{name: X, valueFrom: {secretKeyRef: {name: keys, key: options}}}]`, "100m/2 1280Mi/1280Mi", "-Xmx"},
		{`env: [{name: NODE_OPTIONS, valueFrom: {configMapKeyRef: {name: absent, key: a}}}]`, "100m/ 2Gi/2Gi", "not in the inputs"},
		{`env: [{name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]`, "100m/2 160Mi/160Mi", "GOMAXPROCS reads it"},
		{`env: [{name: THREADS, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}]`, "1/ 160Mi/160Mi", "THREADS reads it"},
		{`env: [{name: CACHE, valueFrom: {resourceFieldRef: {resource: limits.memory}}}]`, "100m/ 2Gi/2Gi", "CACHE reads it"},
	} {
		a := settle(t, manifests(t, hazard("plain", c.fields)), "-f", sources)
		if r := a.expect(t, "plain", "app", c.want, c.note); strings.Contains(fmt.Sprint(r), secret) {
			t.Errorf("the secret is in %+v", r)
		}
	}
	expectService(t, "environment: [JAVA_OPTS=-Xmx1g]", expectation{"plain", "100m/2 1280Mi/1280Mi", "-Xmx"})
	expectService(t, "command: node --max-old-space-size=512 a.js", expectation{"plain", "100m/ 640Mi/640Mi", "--max-old-space-size"})

	expectService(t, "volumes: [{type: tmpfs, target: /tmp, tmpfs: {size: 100663296}}]", expectation{"plain", "100m/ 256Mi/256Mi", "volumes in memory"})
	shared := hazard("plain", "volumeMounts: [{name: shm, mountPath: /dev/shm}]") + "\n      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 96Mi}}]"
	settle(t, manifests(t, shared)).expect(t, "plain", "app", "100m/ 256Mi/256Mi", "volumes in memory")

	service := runningSwarm(t, runningService("hazards_plain", "GOMEMLIMIT=1GiB", ""))
	ask(t, 0, "-c", service).expect(t, "hazards_plain", "hazards_plain", "100m/ 1280Mi/1280Mi", "GOMEMLIMIT")
}

func TestAStartThatAProbeWaitsForKeepsItsCPU(t *testing.T) {
	const kept, cut = "1/ 160Mi/160Mi", "40m/ 160Mi/160Mi"
	expectAll(t, "startupProbe: {tcpSocket: {port: 80}, failureThreshold: 24}",
		expectation{"slow", kept, "2 CPU while it starts"},
		expectation{"old", kept, "has no start"},
		expectation{"plain", ordinary, ""},
	)
	expectAll(t, "livenessProbe: {tcpSocket: {port: 80}}", expectation{"slow", kept, "while it starts"}, expectation{"old", ordinary, ""})
	expectAll(t, "", expectation{"slow", cut, ""})
	expectService(t, "healthcheck: {test: [CMD, ping]}", expectation{"slow", kept, "while it starts"})
	expectService(t, "healthcheck: {disable: true}", expectation{"slow", cut, ""})
}

func TestThrottlingForPartOfTheDayIsSeen(t *testing.T) {
	expectAll(t, "",
		expectation{"rush", "1/ 160Mi/160Mi", "throttled for about 2h"},
		expectation{"brief", "1/ 160Mi/160Mi", "throttled for about"},
	)
	expectService(t, "", expectation{"rush", "1/ 160Mi/160Mi", "throttled for about 2h"})
	pinned := workload("StatefulSet", "hazards", "rush", "{limits: {cpu: 500m, memory: 1Gi}}")
	settle(t, manifests(t, pinned)).expect(t, "rush", "app", "650m/ 160Mi/160Mi", "pinned at the limit of 500m")
}

func TestGrowingMemoryGetsRoomForAnotherWindow(t *testing.T) {
	// The leak is at 520Mi and gains 420Mi a week.
	expectAll(t, "",
		expectation{"leak", "100m/ 1216Mi/1216Mi", "keeps growing"},
		expectation{"overshadowed", "100m/ 1216Mi/1216Mi", "keeps growing"},
		expectation{"cycle", "100m/ 320Mi/320Mi", ""},
	)
}

func TestWholeGuaranteedCoresStayWhole(t *testing.T) {
	// It uses 100m, but for an hour at 900m.
	for cores, want := range map[string]string{"8": "2/2", "1": "1/1", "1500m": "100m/"} {
		file := manifests(t, workload("StatefulSet", "troubles", "spiky", "{limits: {memory: 1Gi, cpu: "+cores+"}}"))
		settle(t, file).expect(t, "spiky", "app", want+" 160Mi/160Mi")
	}
	withProxy := workload("StatefulSet", "hazards", "plain", "{limits: {memory: 1Gi, cpu: 4}}") +
		"\n        - {name: proxy, image: proxy, resources: {limits: {memory: 1Gi, cpu: 500m}}}"
	a := settle(t, manifests(t, withProxy))
	a.expect(t, "plain", "app", "1/1 160Mi/160Mi", "whole cores")
	if r := a.expect(t, "plain", "proxy", "90m/90m 160Mi/160Mi"); r.QoS.Recommended != "Guaranteed" {
		t.Errorf("its class becomes %s", r.QoS.Recommended)
	}
}

func TestASnapshotKeepsWhatProtectsAContainerButNotItsSettings(t *testing.T) {
	saved := func(dump string) answer {
		snapshot := rig.WriteFile(t, "snapshot.json", "")
		rig.Berth(t, berthBinary, "snapshot", "-c", dump, "--to", snapshot)
		if text, err := os.ReadFile(snapshot); err != nil || strings.Contains(string(text), "777M") {
			t.Errorf("the snapshot (%v) holds a variable's value", err)
		}
		return ask(t, 0, "-c", snapshot)
	}

	a := saved(manifests(t, nodePool(2, "{cpu: 16, memory: 32Gi}"), annotated("berth/min-cpu: 300m"), hazard("cycle", "env: [{name: GOMEMLIMIT, value: 777MiB}]")))
	a.expect(t, "plain", "app", "300m/ 160Mi/160Mi")
	a.expect(t, "cycle", "app", "100m/2 2Gi/2Gi", "give its manifest with -f")

	a = saved(runningSwarm(t, runningService("hazards_plain", "A=b", `"berth/min-cpu": "0.3"`), runningService("hazards_slow", "GOMEMLIMIT=777MiB", "")))
	a.expect(t, "hazards_plain", "hazards_plain", "300m/ 160Mi/160Mi")
	a.expect(t, "hazards_slow", "hazards_slow", "40m/ 160Mi/2Gi", "give its manifest with -f")
}
