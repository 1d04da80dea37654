//go:build integration

package rig

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const demoStack = `version: "3.8"
x-sleeper: &sleeper
  image: ` + Image + `
  command: [sleep, "3600"]
  stop_signal: SIGKILL
services:
  web:
    <<: *sleeper
    deploy: {replicas: 2}
  db:
    <<: *sleeper
    deploy:
      placement: {constraints: [node.labels.disk == ssd]}
  huge:
    <<: *sleeper
    deploy:
      resources: {reservations: {memory: 3G}}
`

func TestSwarmRunsWhatFitsAndLeavesNothingBehind(t *testing.T) {
	var swarm *Swarm
	// Clean-ups run last first, so this one follows the Swarm's own.
	t.Cleanup(func() {
		if swarm != nil {
			expectNoTrace(t, swarm)
		}
	})
	swarm = StartSwarm(t,
		SwarmNode{Name: "small", CPUs: 1, MemoryMiB: 1024},
		SwarmNode{Name: "medium", CPUs: 2, MemoryMiB: 2048},
		SwarmNode{Name: "large", CPUs: 2, MemoryMiB: 4096, Manager: true},
	)
	sizes := swarm.Docker(t, "node", "inspect", "small", "medium", "large", "--format",
		"{{.Spec.Role}} {{.Description.Resources.NanoCPUs}} {{.Description.Resources.MemoryBytes}}")
	if want := "manager 1000000000 1073741824\nworker 2000000000 2147483648\nmanager 2000000000 4294967296\n"; sizes != want {
		t.Errorf("the nodes are\n%swant\n%s", sizes, want)
	}
	swarm.SetLabels(t, "medium", "disk=ssd")
	swarm.Docker(t, "node", "update", "large", "--availability", "drain")
	stack := WriteFile(t, "stack.yaml", demoStack)
	swarm.Deploy(t, "demo", stack)

	for service, want := range map[string]map[string]int{"demo_web": {"small": 1, "medium": 1}, "demo_db": {"medium": 1}} {
		if got := swarm.Running(t, service); !maps.Equal(got, want) {
			t.Errorf("%s runs on %v, want %v", service, got, want)
		}
	}
	const reason = "no suitable node (insufficient resources on 2 nodes; 1 node not available for new tasks)"
	if tasks := swarm.Tasks(t, "demo_huge"); len(tasks) != 1 || tasks[0].State != "pending" || tasks[0].Error != reason {
		t.Errorf("demo_huge has %+v, want one task pending with %q", tasks, reason)
	}
	if got, want := countObjects(t, swarm.Dump(t)), map[string]int{"nodes.json": 3, "services.json": 3, "tasks.json": 4}; !maps.Equal(got, want) {
		t.Errorf("the dump holds %v, want %v", got, want)
	}

	// The second stack stays, so that stopping has containers to deal with.
	swarm.Remove(t, "demo")
	if containers := swarm.Docker(t, "ps", "--quiet"); containers != "" {
		t.Errorf("containers outlived their stack: %s", containers)
	}
	swarm.Deploy(t, "again", stack)
}

func countObjects(t *testing.T, paths []string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		check(t, err)
		var objects []json.RawMessage
		check(t, json.Unmarshal(content, &objects))
		counts[filepath.Base(path)] = len(objects)
	}
	return counts
}

// expectNoTrace looks for the Swarm's unique name, which is in the arguments of its daemons,
// the cgroups of its containers and the paths of its mounts. Namespaces end with those.
func expectNoTrace(t *testing.T, swarm *Swarm) {
	name := filepath.Base(swarm.dir)
	for _, pattern := range []string{"/proc/[0-9]*/cmdline", "/proc/[0-9]*/cgroup", "/proc/self/mountinfo"} {
		paths, err := filepath.Glob(pattern)
		check(t, err)
		for _, path := range paths {
			if content, err := os.ReadFile(path); err == nil && strings.Contains(string(content), name) {
				t.Errorf("%s still mentions %s", path, name)
			}
		}
	}
	for _, path := range []string{swarm.dir, swarm.network} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
	// Other programs' groups come and go during the walk, so errors mean nothing.
	check(t, filepath.WalkDir(cgroupRoot, func(path string, _ os.DirEntry, _ error) error {
		if filepath.Base(path) == name {
			t.Errorf("the cgroup %s is still there", path)
		}
		return nil
	}))
}
