//go:build integration

package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// specChanges holds a service's fields before and after a deploy, and whether Swarm replaces its task.
var specChanges = []struct {
	name, from, to string
	replaces       bool
}{
	{"network", `networks: [front]`, `networks: [back]`, true},
	{"alias", `networks: [front]`, `networks: {front: {aliases: [www]}}`, true},
	{"network-order", `networks: [front, back]`, `networks: [back, front]`, false},
	{"secret-target", `secrets: [key]`, `secrets: [{source: key, target: other}]`, true},
	{"secret-spelt-out", `secrets: [key]`, `secrets: [{source: key, target: key, uid: "0", mode: 0444}]`, false},
	{"config-mode", `configs: [site]`, `configs: [{source: site, mode: 0400}]`, true},
	{"credentials", `credential_spec: {config: site}`, `credential_spec: {file: spec}`, true},
	{"dns-search", `dns_search: [a.example]`, `dns_search: [b.example]`, true},
	{"endpoint-mode", `deploy: {<<: *waits}`, `deploy: {<<: *waits, endpoint_mode: dnsrr}`, true},
	{"endpoint-default", `deploy: {<<: *waits}`, `deploy: {<<: *waits, endpoint_mode: vip}`, false},
	{"port", `ports: [{mode: host, target: 80}]`, `ports: [{mode: host, target: 81}]`, true},
	{"mount-order", `volumes: ["data:/a", "/srv:/b"]`, `volumes: ["/srv:/b", "data:/a"]`, true},
	{"nocopy", `volumes: ["data:/a"]`, `volumes: ["data:/a:nocopy"]`, true},
	{"propagation", `volumes: ["/srv:/a:rprivate"]`, `volumes: ["/srv:/a"]`, true},
	{"consistency", `volumes: ["/srv:/a"]`, `volumes: [{type: bind, source: /srv, target: /a, consistency: cached}]`, false},
	{"tmpfs", `volumes: [{type: tmpfs, target: /a, tmpfs: {size: 1}}]`, `volumes: [{type: tmpfs, target: /a, tmpfs: {size: 2}}]`, true},
	{"host-order", `extra_hosts: ["a:192.0.2.1", "b:192.0.2.2"]`, `extra_hosts: ["b:192.0.2.2", "a:192.0.2.1"]`, true},
	{"variable-order", `environment: [A=1, B=2]`, `environment: {B: 2, A: 1}`, false},
	{"init", `tty: false`, `init: false`, true},
	{"grace-default", `tty: false`, `stop_grace_period: 10s`, true},
	{"restart-default", `restart: always`, `tty: false`, true},
	{"empty-limits", `deploy: {<<: *waits}`, `deploy: {<<: *waits, resources: {limits: {memory: "0"}}}`, true},
	{"isolation", `tty: false`, `isolation: default`, false},
	{"service-label", `deploy: {<<: *waits}`, `deploy: {<<: *waits, labels: [a=b]}`, false},
	{"digest", `image: "app:latest@sha256:` + digestA + `"`, `image: "app:latest@sha256:` + digestB + `"`, true},
	{"image-in-full", `image: "app:1"`, `image: "docker.io/library/app:1"`, false},
	// Docker 20.10 does not know this field.
	{"oom-score", `tty: false`, `oom_score_adj: 100`, false},
}

const (
	digestA = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	digestB = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

// testSwarmSpecChanges keeps every task waiting. Swarm judges those as it does any, and they need no container or network.
func testSwarmSpecChanges(t *testing.T, swarm *rig.Swarm) {
	head := fmt.Sprintf(`version: "3.13"
x-waits: &waits {placement: {constraints: [node.role == absent]}}
x-service: &service {image: %q, deploy: *waits}
volumes: {data: {}}
secrets: {key: {file: %[2]q}}
configs: {site: {file: %[2]q}}
networks: {default: {external: true, name: host}, front: {}, back: {}}
services:
`, rig.Image, rig.WriteFile(t, "content", "{}"))
	from, to := head, head
	for _, c := range specChanges {
		from += fmt.Sprintf("  %s: {<<: *service, %s}\n", c.name, c.from)
		to += fmt.Sprintf("  %s: {<<: *service, %s}\n", c.name, c.to)
	}
	same, changed := rig.WriteFile(t, "from.yaml", from), rig.WriteFile(t, "to.yaml", to)
	deploy := func(file string) {
		swarm.Docker(t, "stack", "deploy", "--resolve-image", "never", "--compose-file", file, "spec")
		swarm.Settle(t)
	}
	deploy(same)

	live := []string{"-H", swarm.Host()}
	for view, cluster := range map[string][]string{"live": live, "dump": each("-c", swarm.Dump(t)...), "snapshot": {"-c", saveSnapshot(t, live...)}} {
		again := berthPlan(t, slices.Concat(cluster, []string{"--stack", "spec", "-f", same})...)
		after := berthPlan(t, slices.Concat(cluster, []string{"--stack", "spec", "-f", changed})...)
		for _, c := range specChanges {
			if again.workload(t, "spec_"+c.name).Rollout.State != "" {
				t.Errorf("%s, %s: the same stack again shows a rollout", view, c.name)
			}
			if shown := after.workload(t, "spec_"+c.name).Rollout.State != ""; shown != c.replaces {
				t.Errorf("%s, %s: berth shows a rollout: %t", view, c.name, shown)
			}
		}
	}

	before := map[string]string{}
	for _, c := range specChanges {
		before[c.name] = swarm.Tasks(t, "spec_"+c.name)[0].ID
	}
	deploy(changed)
	for _, c := range specChanges {
		kept := slices.ContainsFunc(swarm.Tasks(t, "spec_"+c.name), func(task rig.Task) bool { return task.ID == before[c.name] })
		if kept == c.replaces {
			t.Errorf("%s: Swarm kept the task: %t", c.name, kept)
		}
	}
	swarm.Remove(t, "spec")
}
