// Package stack holds berth's conversion of stack files to that of Docker's client.
package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/docker/cli/cli/compose/convert"
	"github.com/docker/cli/cli/compose/loader"
	compose "github.com/docker/cli/cli/compose/types"
	"github.com/google/go-cmp/cmp"
	api "github.com/moby/moby/api/types/swarm"
	"github.com/moby/moby/client"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

const stackObjects = `
networks:
  front: {}
  back: {name: a-named-network}
  outside: {external: true}
  hostnet: {external: true, name: host}
volumes:
  plain: {}
  named: {name: data, labels: {backup: daily}}
  nfs: {driver_opts: {type: nfs, o: addr=192.0.2.1, device: ":/export"}}
  plugin: {driver: shared}
  outside: {external: true}
secrets:
  key: {external: true}
  cert: {name: cert-2, file: ./cert}
  token: {file: ./token}
configs:
  site: {external: true}
  rules: {name: rules-2, file: ./rules}
  account: {file: ./account}
`

// serviceValues holds ways to write each key of a service, and wrongValues some that Docker refuses.
var serviceValues = map[string][]string{
	"cap_add": {`[net_admin, CAP_CHOWN]`, `[ALL]`}, "cap_drop": {`[chown, MKNOD]`, `[all]`},
	"command": {`sleep "1 2"`, `[a, ""]`}, "entrypoint": {`/bin/sh -c`, `[]`},
	"configs":         {`[site]`, `[{source: rules, target: /etc/rules, uid: "7", gid: "8", mode: 0400}, site]`},
	"secrets":         {`[token, key]`, `[{source: cert, target: tls.crt, mode: 0}]`},
	"credential_spec": {`{file: spec.json}`, `{registry: spec}`, `{config: account}`},
	"dns":             {`192.0.2.53`, `[192.0.2.2, nonsense, 192.0.2.1]`}, "dns_search": {`example.com`, `[b.example, a.example]`},
	"environment": {`[B=2, A=1, UNSET]`, `{EMPTY: "", N: 1}`},
	"extra_hosts": {`["z:192.0.2.1", "a=192.0.2.2", "six:[::1]"]`, `{b: 192.0.2.3, a: 192.0.2.4}`},
	"healthcheck": {`{disable: true}`, `{test: "true", interval: 1s, timeout: 2s, retries: 3, start_period: 4s, start_interval: 5s}`, `{}`},
	"hostname":    {`"{{.Node.Hostname}}"`}, "init": {`true`, `false`}, "isolation": {`default`, `hyperv`},
	"labels":  {`[a=b, c]`, `{com.docker.stack.namespace: other}`},
	"logging": {`{driver: syslog, options: {tag: web}}`, `{options: {max-size: 1m}}`},
	"networks": {`[front, back]`, `[hostnet]`, `[default, outside]`,
		`{front: {aliases: [www, api], driver_opts: {a: b}}, back: null}`},
	"oom_score_adj": {`-500`}, "read_only": {`true`}, "stdin_open": {`true`}, "tty": {`true`}, "user": {`"1:2"`}, "working_dir": {`/srv`},
	"ports":             {`["9090:90/udp", "8080-8081:80-81", 70]`, `[{target: 80, published: 80, mode: host}]`},
	"restart":           {`always`, `unless-stopped`, `"no"`, `on-failure`, `on-failure:3`},
	"stop_grace_period": {`10s`, `0s`}, "stop_signal": {`SIGINT`}, "sysctls": {`[net.core.somaxconn=1024]`},
	"ulimits": {`{nproc: 10, nofile: {soft: 1, hard: 2}}`},
	"volumes": {`["plain:/b", "named:/a:ro", /anonymous]`, `["nfs:/n:nocopy", "plugin:/p", "outside:/o"]`, `["/srv:/srv:rshared", "/etc:/host:ro"]`,
		`[{type: tmpfs, target: /t, tmpfs: {size: 1024}}, {type: bind, source: /a, target: /a, consistency: cached}]`,
		`[{type: cluster, source: plain, target: /c}, {type: cluster, source: "group:g", target: /g}]`,
		`[{type: volume, source: plain, target: /s, volume: {subpath: part}}, {type: npipe, source: pipe, target: /p}]`},
	"deploy": {`{mode: global, labels: {a: b}, endpoint_mode: dnsrr}`, `{mode: global-job}`, `{mode: replicated-job, replicas: 2}`,
		`{replicas: 0, restart_policy: {}, update_config: {}, resources: {limits: {}}}`,
		`{restart_policy: {condition: none, delay: 1s, max_attempts: 2, window: 3s}, rollback_config: {parallelism: 0, order: start-first}}`,
		`{update_config: {parallelism: 2, delay: 1s, failure_action: rollback, monitor: 2s, max_failure_ratio: 0.5}}`,
		`{placement: {constraints: [node.role==worker], preferences: [{spread: node.labels.zone}], max_replicas_per_node: 2}}`,
		`{resources: {limits: {cpus: "1.5", memory: 1G, pids: 9}, reservations: {cpus: "0.1", memory: 5M,
          generic_resources: [{discrete_resource_spec: {kind: gpu, value: 1}}]}}}`},
}

var wrongValues = []string{
	`networks: [absent]`, `secrets: [absent]`, `configs: [absent]`, `volumes: ["absent:/a"]`, `restart: often`, `restart: "on-failure:-1"`,
	`healthcheck: {disable: true, test: "true"}`, `credential_spec: {file: a, registry: b}`, `deploy: {mode: global, replicas: 1}`, `deploy: {mode: daily}`,
	`volumes: [{type: tmpfs, source: a, target: /a}]`, `volumes: [{type: bind, target: /a}]`, `volumes: [{type: floppy, target: /a}]`,
	`volumes: [{type: volume, source: plain, target: /a, bind: {propagation: shared}}]`, `volumes: [{type: bind, source: /a, target: /a, tmpfs: {size: 1}}]`,
}

func TestServiceSpecsAreDockers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var keys []string
	for key := range reflect.TypeFor[compose.ServiceConfig]().Fields() {
		name, _, _ := strings.Cut(key.Tag.Get("json"), ",")
		keys = append(keys, name)
	}
	for key, values := range serviceValues {
		for _, value := range values {
			compareSpecs(t, false, key+": "+value)
		}
	}
	for range 200 {
		var lines []string
		for _, key := range keys {
			if values := serviceValues[key]; values != nil && random.IntN(2) == 0 {
				lines = append(lines, key+": "+values[random.IntN(len(values))])
			}
		}
		compareSpecs(t, false, lines...)
	}
	for _, line := range wrongValues {
		compareSpecs(t, true, line)
	}
}

func compareSpecs(t *testing.T, refused bool, lines ...string) {
	t.Helper()
	stack := "services:\n  web:\n    image: web:1\n    " + strings.Join(lines, "\n    ") + stackObjects
	want, wantErr := dockersSpec(t, stack)
	got, err := berthsSpec(stack)
	if (wantErr != nil) != refused || (err != nil) != refused {
		t.Fatalf("%s\nDocker's error is %v, and berth's %v", lines, wantErr, err)
	}
	if !refused {
		if difference := cmp.Diff(asJSON(t, want), asJSON(t, got)); difference != "" {
			t.Fatalf("%s\n-Docker +berth:\n%s", lines, difference)
		}
	}
}

func asJSON(t *testing.T, spec *api.ServiceSpec) []string {
	text, err := json.MarshalIndent(spec, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(text), "\n")
}

func berthsSpec(stack string) (*api.ServiceSpec, error) {
	inputs := stackfile.NewSet(nil)
	reader := document.Reader{Visit: func(doc *document.Document) error {
		return inputs.Add(doc, "shop", false)
	}}
	if err := reader.Read("stack.yaml", strings.NewReader(stack)); err != nil {
		return nil, err
	}
	services, err := inputs.Named("shop").Services()
	if err != nil {
		return nil, err
	}
	return services[0].Spec, nil
}

func dockersSpec(t *testing.T, stack string) (*api.ServiceSpec, error) {
	parsed, err := loader.ParseYAML([]byte(stack))
	if err != nil {
		t.Fatal(err)
	}
	config, err := loader.Load(compose.ConfigDetails{WorkingDir: "/", ConfigFiles: []compose.ConfigFile{{Config: parsed}}})
	if err != nil {
		return nil, fmt.Errorf("loading: %w", err)
	}
	specs, err := convert.Services(t.Context(), convert.NewNamespace("shop"), config, namesAsIDs{})
	if err != nil {
		return nil, err
	}
	spec := specs["web"]
	for _, secret := range spec.TaskTemplate.ContainerSpec.Secrets {
		secret.SecretID = ""
	}
	for _, config := range spec.TaskTemplate.ContainerSpec.Configs {
		config.ConfigID = ""
	}
	return &spec, nil
}

// namesAsIDs is a swarm that has every secret and config, each with its name for an ID.
type namesAsIDs struct{ client.APIClient }

func (namesAsIDs) SecretList(_ context.Context, options client.SecretListOptions) (result client.SecretListResult, _ error) {
	for name := range options.Filters["name"] {
		result.Items = append(result.Items, api.Secret{ID: name, Spec: api.SecretSpec{Annotations: api.Annotations{Name: name}}})
	}
	return result, nil
}

func (namesAsIDs) ConfigList(_ context.Context, options client.ConfigListOptions) (result client.ConfigListResult, _ error) {
	for name := range options.Filters["name"] {
		result.Items = append(result.Items, api.Config{ID: name, Spec: api.ConfigSpec{Annotations: api.Annotations{Name: name}}})
	}
	return result, nil
}
