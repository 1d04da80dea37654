//go:build integration

package rightsize

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

const handwritten = `# The shop.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - name: app
          image: app
          resources: &usual
            requests:
              cpu: "1"    # a guess
              memory: 1Gi

            limits:
              cpu: 2
              memory: 2Gi
              ephemeral-storage: 1Gi
        - {name: sidecar, image: proxy, resources: *usual}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-cache, namespace: shop}
spec:
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      containers:
        - name: app
          image: app
          resources: {limits: {memory: 2048Mi}}`

var rightsized = strings.NewReplacer(
	`cpu: "1" `, `cpu: "220m" `, "  memory: 1Gi", "  memory: 640Mi", "cpu: 2\n              memory: 2Gi", "memory: 640Mi",
	"*usual", `{requests: {cpu: "1", memory: 1Gi}, limits: {cpu: 2, memory: 2Gi, ephemeral-storage: 1Gi}}`,
	"2048Mi}}", "2048Mi}, requests: {cpu: 50m, memory: 2Gi}}",
).Replace(handwritten)

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s (%v) holds\n%s\nwant\n%s", path, err, got, want)
	}
}

func TestWriteChangesOnlyThoseValuesAndTheDiffIsTheSame(t *testing.T) {
	onWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, save := range []func(string) string{strings.Clone, onWindows} {
		patched := rig.WriteFile(t, "my shop.yaml", save(handwritten))
		written := rig.WriteFile(t, "shop.yaml", save(handwritten))
		patch, _ := berth(t, filepath.Dir(patched), 0, "-f", patched, "--diff")
		expectFile(t, patched, save(handwritten))
		git := exec.CommandContext(t.Context(), "git", "apply")
		git.Dir = filepath.Dir(patched)
		git.Env = rig.Environment(t.TempDir())
		git.Stdin = strings.NewReader(patch)
		if printed, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s\n%s", err, printed, patch)
		}
		expectFile(t, patched, save(rightsized))

		link := filepath.Join(t.TempDir(), "link.yaml")
		if err := os.Symlink(written, link); err != nil {
			t.Fatal(err)
		}
		berth(t, "", 0, "-f", link, "--write")
		expectFile(t, written, save(rightsized))
		if info, err := os.Stat(written); err != nil || info.Mode() != 0o600 {
			t.Errorf("its mode is now %v (%v)", info.Mode(), err)
		}
		_, stderr := berth(t, "", 0, "-f", link, "--write")
		rig.ExpectMentions(t, stderr, "No file needs a change")
	}
}

func TestNothingIsWrittenUnlessAllCanBe(t *testing.T) {
	before := deployment("shop", "web-cache", "{limits: {memory: 1Gi}}")
	file, nodes := manifests(t, before), manifests(t, nodePool(2, "{cpu: 4, memory: 1536Mi}"))
	_, stderr := berth(t, "", 1, "-f", file, "-f", nodes, "--write")
	rig.ExpectMentions(t, stderr, "Nothing was written")
	expectFile(t, file, before)

	locked := manifests(t, deployment("shop", "web", generous))
	if err := os.Chmod(locked, 0o400); err != nil {
		t.Fatal(err)
	}
	_, stderr = berth(t, "", 2, "-f", file, "-f", locked, "--write")
	rig.ExpectMentions(t, stderr, "read-only")
	expectFile(t, file, before)

	overridden := strings.Replace(before, "1Gi}}}", "1Gi}}, <<: {resources: {}}}", 1)
	_, stderr = berth(t, "", 2, "-f", manifests(t, overridden), "--write")
	rig.ExpectMentions(t, stderr, "put the << first")

	berth(t, "", 1, "-f", file, "-f", nodes, "--write", "--force")
	expectFile(t, file, deployment("shop", "web-cache", "{limits: {memory: 2Gi}, requests: {cpu: 50m, memory: 2Gi}}"))
}

func TestAStackIsSizedFromServiceLabels(t *testing.T) {
	const base = `version: "3.9"
x-deploy: &deploy
  replicas: 2
  resources:
    limits: {cpus: '2', memory: 1G}
services:
  api.v1:
    image: api:${TAG:-1}
    deploy: *deploy
  worker:
    image: worker
    deploy:
      resources:
        limits:
          cpus: '1'   # plenty
          memory: ${MEMORY:-1G}
  idle:
    image: idle
    deploy: *deploy
`
	const override = "version: '3.9'\nservices:\n  worker:\n    deploy:\n      resources:\n        limits: {cpus: '0.5', pids: 10}\n"
	first := rig.WriteFile(t, "stack.yaml", base)
	second := rig.WriteFile(t, "prod.yaml", override)
	inputs := []string{"-f", first, "-f", second, "-f", manifests(t, nodePool(2, "{cpu: 1, memory: 1Gi}"))}
	ask(t, 2, inputs...).expect(t, "worker", "worker", "none", "add --stack shop")

	a := ask(t, 0, append(inputs, "--stack", "shop", "--write")...)
	a.expect(t, "shop_api.v1", "shop_api.v1", "250m/ 320Mi/320Mi")
	a.expect(t, "shop_worker", "shop_worker", "50m/ 80Mi/80Mi", "variable MEMORY")
	a.expect(t, "shop_idle", "shop_idle", "none", "no data")
	// Another stack may share the first file.
	expectFile(t, first, base)
	expectFile(t, second, `version: '3.9'
services:
  worker:
    deploy:
      resources:
        limits: {cpus: '0', pids: 10, memory: 80M}
        reservations:
          cpus: "0.05"
          memory: 80M
  api.v1:
    deploy:
      resources:
        reservations:
          cpus: "0.25"
          memory: 320M
        limits:
          memory: 320M
          cpus: "0"
`)
	_, stderr := berth(t, "", 0, append(inputs, "--stack", "shop", "--write")...)
	rig.ExpectMentions(t, stderr, "No file needs a change")

	berth(t, "", 0, "-f", first, "--stack", "shop", "--write")
	expectFile(t, first, strings.NewReplacer(
		"1}\n    deploy: *deploy\n", "1}\n    deploy:\n      replicas: 2\n      resources:\n        limits: {memory: 320M}\n"+
			"        reservations:\n          cpus: \"0.25\"\n          memory: 320M\n",
		"cpus: '1'   # plenty\n          memory: ${MEMORY:-1G}", "memory: 80M\n        reservations:\n          cpus: \"0.05\"\n          memory: 80M",
	).Replace(base))
}

func TestAnInterruptLeavesEveryFileWrittenAndNoOther(t *testing.T) {
	dir := t.TempDir()
	for i := range crowd {
		name := fmt.Sprintf("app%03d", i)
		if err := os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(workload("StatefulSet", "crowd", name, generous)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// The first file that appears in the folder shows that the writing has begun.
	watch, err := syscall.InotifyInit()
	if err != nil {
		t.Fatal(err)
	}
	events := os.NewFile(uintptr(watch), "inotify")
	defer events.Close()
	if _, err := syscall.InotifyAddWatch(watch, dir, syscall.IN_CREATE); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), berthBinary, "rightsize", "--prometheus", prometheus.URL, "-f", dir, "--min-data", "30m", "--write")
	command.Env = rig.Environment(t.TempDir())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		if _, err := events.Read(make([]byte, 4096)); err == nil {
			_ = command.Process.Signal(os.Interrupt) // it may have finished
		}
	}()
	_ = command.Wait() // a late signal ends it after the writing

	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != crowd {
		t.Fatalf("the folder has %d files (%v), want %d", len(entries), err, crowd)
	}
	for _, entry := range entries {
		if text, err := os.ReadFile(filepath.Join(dir, entry.Name())); !strings.Contains(string(text), "160Mi") {
			t.Fatalf("%s was not written (%v)", entry.Name(), err)
		}
	}
}

func TestARunningServiceThatWasKilledGetsACommand(t *testing.T) {
	const task = `{"ContainerSpec": {"Image": "worker"}, "Resources": {"Limits": {"MemoryBytes": 134217728}}}`
	swarm := rig.WriteFile(t, "swarm.json", `[
{"ID": "n1", "Spec": {"Role": "manager", "Availability": "active"}, "Status": {"State": "ready"},
 "Description": {"Hostname": "one", "Resources": {"NanoCPUs": 1000000000, "MemoryBytes": 1073741824}}},
{"ID": "s1", "Spec": {"Name": "shop_worker", "TaskTemplate": `+task+`, "Mode": {"Replicated": {"Replicas": 1}}}},
{"ID": "t1", "ServiceID": "s1", "NodeID": "n1", "Slot": 1, "DesiredState": "shutdown", "Spec": `+task+`, "Status": {"State": "failed", "Err": "task: non-zero exit (137)"}},
{"ID": "t2", "ServiceID": "s1", "NodeID": "n1", "Slot": 1, "DesiredState": "running", "Spec": `+task+`, "Status": {"State": "running"}}]`)
	a := ask(t, 0, "-c", swarm)
	r := a.expect(t, "shop_worker", "shop_worker", "50m/ 160Mi/160Mi", "exit 137")
	if want := "docker service update --reserve-cpu=0.05 --reserve-memory=160M --limit-memory=160M --limit-cpu=0 -- shop_worker"; r.Command != want {
		t.Errorf("got %s, want %s", r.Command, want)
	}
	if state := a.Plan.Workloads[0].Rollout.State; state != "complete" {
		t.Errorf("its rollout is %q", state)
	}
}

func TestReportsShowUseAgainstRequestAndLimit(t *testing.T) {
	file := manifests(t, deployment("shop", "web", generous), strings.Replace(deployment("shop", "other", generous), "name: app", `name: "<b>\e[2J"`, 1))
	text, _ := berth(t, "", 0, "-f", file)
	rig.ExpectMentions(t, text, "p90 220m, p95 230m", "1 → 220m", "2 → none", "peak 512Mi", "2Gi → 640Mi", "▄▄▄▅▅▅", "no nodes", "frees 1.56", `<b>\x1b[2J`)
	page, _ := berth(t, "", 0, "-f", file, "-o", "html")
	rig.ExpectMentions(t, page, "new request 220m", "new request = limit 640Mi", "limit 2Gi", `&lt;b&gt;\x1b[2J`)
	if charts := strings.Count(page, "<svg"); charts != 2 {
		t.Errorf("the page has %d charts, want 2", charts)
	}
}

func TestAGapStopsTheWritingUntilItIsAccepted(t *testing.T) {
	before := deployment("few", "web", generous)
	file := manifests(t, before)
	operated := manifests(t, "{apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: few}, spec: {replicas: 3}}", nodePool(2, "{cpu: 4, memory: 4Gi}"))
	_, stderr := berth(t, "", 2, "-f", file, "-f", operated, "--write")
	rig.ExpectMentions(t, stderr, "Nothing was written")
	expectFile(t, file, before)

	berth(t, "", 0, "-f", file, "-f", operated, "--write", "--assume", "operator-pods")
	expectFile(t, file, deployment("few", "web", `{requests: {cpu: "100m", memory: 160Mi}, limits: {memory: 160Mi}}`))
}
