//go:build integration

package host

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// shared gives a container a folder of the box, as $SHARED, under either runtime.
func shared(b *box) (containerFields, podFields string) {
	return fmt.Sprintf("env: [{name: SHARED, value: %q}], volumeMounts: [{name: box, mountPath: %[1]q}]", b.dir),
		fmt.Sprintf("volumes: [{name: box, hostPath: {path: %q}}]", b.dir)
}

func job(name, fields, container, podFields string) string {
	return fmt.Sprintf("---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: %s}\nspec: {%s, template: {spec: {containers: [%s], %s}}}\n", name, fields, container, podFields)
}

func TestAdoptionAfterAKill(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		mount, volume := shared(b)
		web := "echo $HOSTNAME >>$SHARED/starts; trap 'echo $HOSTNAME >>$SHARED/stops; exit' TERM; sleep 1000 & wait"
		task := "echo ran >>$SHARED/runs; until [ -e $SHARED/go ]; do sleep 0.2; done; touch $SHARED/done"
		b.write("files/all.yaml", deployment("web", 2, container("app", web, mount), volume)+
			job("task", "completions: 1", container("app", task, mount), "restartPolicy: Never, "+volume))
		first := b.up()
		first.awaitReady("task", "")
		names := first.awaitReady("web", "", "").names("web")

		refusal, err := b.upCommand().CombinedOutput()
		b.contains(string(refusal), fmt.Sprintf("another berth up (process %d) is using", first.process.Process.Pid))
		if err == nil {
			b.Fatal("two shared a state folder")
		}
		// A copy has its own lock, and names the same cgroup.
		b.write(".copy/state.json", b.read(".berth/state.json"))
		refusal, _ = b.upCommand("--state-dir", ".copy").CombinedOutput()
		b.contains(string(refusal), "is a copy of a state folder that another berth up is using")
		first.kill()
		// The Job ends while nothing watches, and the files ask for one more replica.
		b.write("go", "")
		b.awaitFile("done", "")
		b.edit("files/all.yaml", "replicas: 2", "replicas: 3")

		second := b.up()
		second.awaitLog("adopted 3 replicas", "Job default/task is complete")
		s := second.awaitReady("web", "", "", "")
		for _, name := range s.names("web") {
			b.awaitFile("starts", name)
		}
		now := s.names("web")
		if !slices.Contains(now, names[0]) || !slices.Contains(now, names[1]) || len(strings.Fields(b.read("starts"))) != 3 ||
			b.read("runs") != "ran\n" || b.read("stops") != "" || len(s.Events) > 0 {
			b.Fatalf("%q became %q, with starts %q, runs %q and events %+v", names, now, b.read("starts"), b.read("runs"), s.Events)
		}
		if used := second.metrics("container_memory_working_set_bytes", ""); len(used) != 3 || slices.Min(used) == 0 {
			b.Fatalf("the working sets are %v", used)
		}
		if b.runtime == "docker" {
			rig.Eventually(b.T, "one container for each replica", func() error {
				if containers := second.containers(); len(containers) != 3 {
					return fmt.Errorf("there are %q", containers)
				}
				return nil
			})
		}
		must(b.T, second.process.Process.Signal(syscall.SIGTERM))
		second.awaitExit()
		b.contains(b.read("stops"), now...)
	})
}

func TestAdoptionOfReplicasThatTheFilesNoLongerDescribe(t *testing.T) {
	b := processBox(t)
	b.write("files/all.yaml", pool(1, "cpu: 1, memory: 512Mi")+deployment("web", 1, container("app", idle, "resources: {requests: {cpu: 600m}}"), ""))
	b.write("files/gone.yaml", deployment("gone", 1, container("app", idle, ""), ""))
	first := b.up()
	first.awaitReady("gone", "")
	old := first.awaitReady("web", "").names("web")
	first.kill()
	must(t, os.Remove(b.path("files/gone.yaml")))
	b.edit("files/all.yaml", "600m", "500m")
	// The old replica's 600m is known only from the state, and leaves no room for its successor.
	u := b.up()
	u.awaitLog("it is no longer in the files", "web keeps its old replicas, since its update cannot be placed: 0/1 nodes are available: 1 Insufficient cpu.")
	u.await("only the old replica to run", func(s *status) bool {
		return len(s.Replicas) == 1 && s.Replicas[0].Name == old[0] && s.Replicas[0].Ready
	})
	b.edit("files/all.yaml", "500m", "400m")
	u.awaitReady("web", "node-1")
}

func TestInitContainersSidecarsAndProbes(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		mount, volume := shared(b)
		note := func(word string) string { return "echo " + word + " >>$SHARED/order; " }
		noteEnd := func(word string) string { return "trap '" + note(word) + "exit' TERM; " }
		probe := func(kind, file string) string {
			return fmt.Sprintf(", %sProbe: {exec: {command: [sh, -c, 'test -e $SHARED/%s']}, periodSeconds: 1, timeoutSeconds: 60, failureThreshold: %d}",
				kind, file, map[string]int{"startup": 600, "liveness": 2, "readiness": 1}[kind])
		}
		inits := container("flaky", note("init")+"test -e $SHARED/tried || { touch $SHARED/tried; exit 3; }", mount) + ", " +
			container("side", noteEnd("side-ends")+"sleep 1; "+note("side")+"touch $SHARED/side; sleep 1000 & wait", mount+", restartPolicy: Always"+probe("startup", "side"))
		app := container("app", noteEnd("app-ends")+note("app")+"touch $SHARED/alive; echo hello; sleep 1000 & wait",
			mount+probe("startup", "alive")+probe("liveness", "alive")+probe("readiness", "ready"))
		b.write("files/all.yaml", pod("web", app, "initContainers: ["+inits+"], "+volume))
		u := b.up()
		u.awaitLog("web/flaky: exited with code 3; restarting", "web/app | hello")
		u.await("it to run, and not be ready", func(s *status) bool { return s.Replicas[0].Containers[2].State == "Running" && !s.Replicas[0].Ready })
		b.write("ready", "")
		u.awaitReady("web", "")
		must(b.T, os.Remove(b.path("alive")))
		u.awaitLog("web/app: failed its liveness probe 2 times")
		s := u.awaitReady("web", "")
		if app := s.Replicas[0].Containers[2]; app.Restarts != 1 || app.LastReason != "ProbeFailed" || s.Events[0].Kind != string(model.Crashed) || s.Events[1].Kind != string(model.LivenessFailed) {
			b.Fatalf("got %+v", s.Machine)
		}
		must(b.T, u.process.Process.Signal(syscall.SIGINT))
		u.awaitExit()
		if order := strings.Join(strings.Fields(b.read("order")), " "); order != "init init side app app-ends app app-ends side-ends" {
			b.Fatalf("the order was %s", order)
		}
	})
}

func TestJobs(t *testing.T) {
	b := processBox(t)
	b.write("files/all.yaml",
		job("indexed", "completions: 3, parallelism: 2, completionMode: Indexed", container("app", "echo index $JOB_COMPLETION_INDEX", ""), "restartPolicy: Never")+
			job("hopeless", "backoffLimit: 0", container("app", "exit 4", ""), "restartPolicy: Never")+
			job("retried", "backoffLimit: 1", container("app", "exit 5", ""), "restartPolicy: OnFailure")+
			pod("missing", "{name: app, image: none, command: [no-such-program]}", ""))
	u := b.up()
	u.awaitLog("| index 0", "| index 1", "| index 2", "Job default/indexed is complete", "Job default/hopeless has failed", "Job default/retried has failed",
		"missing: cannot start: no-such-program is not on the PATH")
	u.await("the Jobs to be over", func(s *status) bool { return len(s.of("retried")) == 1 && s.of("retried")[0].Phase == "Failed" })
	if starts := strings.Count(u.log(), "berth: starting "); starts != 6 {
		t.Fatalf("%d replicas started, want 6", starts)
	}
}

func TestAStacksRestartPolicies(t *testing.T) {
	b := processBox(t)
	b.write("files/stack.yaml", `services:
  thrice: {image: none, command: [sh, -c, "exit 3"], deploy: {restart_policy: {condition: on-failure, delay: 100ms, max_attempts: 2}}}
  once: {image: none, command: [sh, -c, "ulimit -n"], ulimits: {nofile: 55}, deploy: {mode: replicated-job, replicas: 2}}
  sick:
    image: none
    command: [sh, -c, "trap '' TERM; sleep 1000"]
    stop_grace_period: 100ms
    healthcheck: {test: [CMD, "false"], interval: 100ms, retries: 2}
    deploy: {restart_policy: {condition: none}, resources: {limits: {memory: 32M}}}
`)
	u := b.up()
	s := u.await("all to have ended", func(s *status) bool {
		return len(s.Replicas) == 4 && !slices.ContainsFunc(s.Replicas, func(r api.LiveReplica) bool { return r.Phase == "Running" })
	})
	b.contains(u.log(), "| 55", "exited with code 3; restarting in 100ms", "failed its health check 2 times (exit status 1); it is not restarted")
	// The kill at the end of its grace is exit 137 under a memory limit, and still no OOM kill.
	thrice, sick := s.of("thrice")[0], s.of("sick")[0]
	if thrice.Phase != "Failed" || thrice.Containers[0].Restarts != 2 || sick.Containers[0].LastReason != "ProbeFailed" ||
		s.of("once")[1].Phase != "Succeeded" || strings.Count(u.log(), "berth: starting ") != 4 {
		t.Fatalf("got %+v", s.Replicas)
	}
}

func TestSecretsReachTheContainerAndNothingElse(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		const secret = "correct-horse"
		script := `[ "$0" = "<$PASSWORD>" ] && [ "$PASSWORD" = "$(cat ${BERTH_VOLUME_KEYS:-/keys}/password)" ] && echo "$MODE ${#PASSWORD} $WHERE"; ` + idle
		b.write("files/all.yaml", pool(1, "cpu: 1, memory: 512Mi")+"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {MODE: fast}\n"+
			deployment("web", 1, container("app", script, `args: ["<$(PASSWORD)>"], envFrom: [{configMapRef: {name: settings}}], volumeMounts: [{name: keys, mountPath: /keys}],
      env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: keys, key: password}}}, {name: WHERE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]`),
				"volumes: [{name: keys, secret: {secretName: keys}}]"))
		u := b.up()
		u.awaitLog("cannot start: the Secret keys is not in the files")
		// A runtime that refuses a program or a variable quotes it.
		variable := func(key string) string {
			return "env: [{name: KEY, valueFrom: {secretKeyRef: {name: keys, key: " + key + "}}}]"
		}
		b.write("files/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData: {password: "+secret+", binary: \""+secret+"\\0\"}\n"+
			pod("unsplit", "{name: app, image: '"+image+"', command: ['login -p$(KEY)'], "+variable("password")+"}", "")+
			pod("binary", container("app", idle, variable("binary")), ""))
		u.awaitLog("| fast 13 node-1", "login -p$(KEY)", "binary: cannot start: its variable KEY holds a zero byte")
		u.awaitReady("web", "")
		kept := u.log()
		for _, route := range []string{"", "plan.json", "metrics"} {
			text, err := u.get(route)
			must(b.T, err)
			kept += text
		}
		must(b.T, filepath.WalkDir(b.path(".berth"), func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			kept += string(content)
			return nil
		}))
		b.contains(kept, `"kind": "UpState"`)
		if strings.Contains(kept, secret) {
			b.Fatal("the secret was kept")
		}
	})
}
