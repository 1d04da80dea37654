package stackfile

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// spellings holds, for each field of a service, ways to write it.
var spellings = [][]string{
	{`image: "app:${TAG}"`, `image: other`},
	{`command: run it`, `command: [a, b]`, `command: []`},
	{`entrypoint: /start`, `entrypoint: [sh]`},
	{`environment: [A=1, B, C=x=y]`, `environment: {A: 2, D: "", B: null}`, `environment: {C: "no", D: d}`, `environment: [A=, B=2]`},
	{`labels: [a=1, b]`, `labels: {a: "2", c: x}`, `labels: {a: ""}`},
	{`sysctls: [net.a=1]`, `sysctls: {net.a: 2, net.b: 0}`},
	{
		`ports: ["80:80", "53:53/udp", "53:53"]`, `ports: ["${PORT}:80", 9000, 9001]`,
		`ports: [{published: 80, target: 81, mode: host}]`, `ports: ["${P:-81}:22", "22:22"]`,
	},
	{`volumes: ["data:/data", /tmp]`, `volumes: ["./here:/data:ro"]`, `volumes: [{type: tmpfs, target: /tmp}]`},
	{`secrets: [key]`, `secrets: [{source: key, target: other, mode: 0440}, cert]`},
	{`configs: [conf]`, `configs: [{source: conf, target: /etc/c}]`},
	{
		`networks: [front, back]`, `networks: {front: {aliases: [a]}}`,
		`networks: {front: {aliases: [b], ipv4_address: 192.0.2.1}, back: null}`, `networks: {front: {}}`,
	},
	{`dns: 192.0.2.1`, `dns: [192.0.2.2]`},
	{`tmpfs: /run`, `tmpfs: [/a, /b]`},
	{`cap_add: [NET_ADMIN]`, `cap_add: [NET_ADMIN, SYS_TIME]`},
	{`extra_hosts: ["a:192.0.2.1"]`, `extra_hosts: {b: 192.0.2.2, a: 192.0.2.3}`},
	{`read_only: true`, `read_only: false`},
	{`init: true`, `init: false`},
	{`user: "0"`, `user: ""`, `user: app`},
	{`stop_grace_period: 5s`, `stop_grace_period: 0s`},
	{`ulimits: {nofile: 10, nproc: 5}`, `ulimits: {nofile: {soft: 1, hard: 2}}`},
	{
		`logging: {driver: syslog, options: {a: "1"}}`, `logging: {driver: local}`, `logging: {options: {a: "2", b: "3"}}`,
		`logging: {options: {a: ""}}`,
	},
	{
		`healthcheck: {test: check, retries: 3, interval: 5s}`, `healthcheck: {test: [CMD, x], retries: 0}`,
		`healthcheck: {disable: true, interval: 1s}`,
	},
	{
		`deploy: {replicas: 3, labels: [a=1], placement: {constraints: [node.role == worker], max_replicas_per_node: 2}}`,
		`deploy: {replicas: 0, labels: {b: "2"}, placement: {constraints: [node.labels.a == b], ` +
			`max_replicas_per_node: 0, preferences: [{spread: node.labels.z}]}}`,
		`deploy: {mode: global, resources: {limits: {memory: 1G}, reservations: {cpus: "1"}}, update_config: ` +
			`{parallelism: 2, order: start-first, delay: 5s}}`,
		`deploy: {replicas: "${N}", resources: {limits: {cpus: "2"}}, update_config: {parallelism: 0}, ` +
			`restart_policy: {max_attempts: 3, delay: 1s}}`,
		`deploy: {restart_policy: {condition: none, max_attempts: 0}, placement: {constraints: []}}`,
	},
}

func randomStackFile(random modeltest.Random) string {
	text := "version: \"3.8\"\nservices:\n"
	for _, name := range []string{"a", modeltest.Pick(random, "b", "c")} {
		text += "  " + name + ":\n    hostname: h\n"
		for _, ways := range spellings {
			if random.OneIn(2) {
				text += "    " + modeltest.Pick(random, ways...) + "\n"
			}
		}
	}
	return text + modeltest.Pick(random, "", "volumes: {data: {driver: local, labels: [a=1]}}\n",
		"volumes: {data: null, more: {}}\n", "volumes: {data: {external: true}}\n") +
		modeltest.Pick(random, "", "networks: {front: {driver: overlay, attachable: true}}\n",
			"networks: {front: {internal: true}, back: null}\n")
}

// MergeOverrides holds its result to Docker's loader, and fails where they differ.
func merged(t *testing.T, files ...string) (string, error) {
	set := NewSet(nil)
	reader := document.Reader{Visit: func(doc *document.Document) error { return set.Add(doc, "", false) }}
	for i, text := range files {
		if err := reader.Read(strings.Repeat("x", i+1)+".yaml", strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	e := document.Edit(set.Named("").Documents()[0])
	if err := set.Named("").MergeOverrides(e); err != nil {
		return "", err
	}
	return e.Text()
}

func TestFilesMergeAsDockerMergesThem(t *testing.T) {
	for seed := range 80 {
		random := modeltest.NewRandom(seed)
		files := []string{randomStackFile(random), randomStackFile(random), randomStackFile(random)}[:2+seed%2]
		if _, err := merged(t, files...); err != nil {
			t.Errorf("seed %d: %v, from\n%s", seed, err, strings.Join(files, "---\n"))
		}
	}
}

func TestAMergeThatDockerWouldReadOtherwiseIsRefused(t *testing.T) {
	// Docker compares each port of a range, and so drops the base's 81.
	_, err := merged(t, `services: {a: {image: i, ports: ["80-81:80-81"]}}`, `services: {a: {ports: ["81:90"]}}`)
	if err == nil || !strings.Contains(err.Error(), "services.a.ports") {
		t.Errorf("got %v", err)
	}
}
