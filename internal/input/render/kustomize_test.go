package render

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

type files = map[string]string

// checkout writes files into a new git checkout, and makes it the working folder.
func checkout(t *testing.T, content files) {
	t.Helper()
	top := filepath.Join(t.TempDir(), "checkout")
	content[".git/config"] = "token = CANARY"
	content["../outside/kustomization.yaml"] = "resources: [map.yaml]"
	content["../outside/map.yaml"] = configMap
	for name, text := range content {
		path := filepath.Join(top, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(top)
}

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"

func kustomize(t *testing.T, allowRemote bool) (Output, error) {
	tree, err := Find(".", &Options{AllowRemote: allowRemote})
	if err != nil {
		return Output{}, err
	}
	return tree.Kustomizations[0].Render(t.Context())
}

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("the error is %v, want one with %q and no secret", err, part)
	}
}

// Each case also runs with the flag, which shows that kustomize does fetch by that route.
func TestNoRouteFetchesAnAddressUnlessThatIsAllowed(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, configMap)
	}))
	defer server.Close()
	plugin := func(kind, settings string) string {
		return "{apiVersion: builtin, kind: " + kind + ", metadata: {name: p}, " + settings + "}"
	}
	routes := []files{
		{"kustomization.yaml": "resources: [base]", "base/Kustomization": "resources: ['URL']"},
		{"kustomization.yaml": "components: [c]", "c/kustomization.yml": "kind: Component\npatches: [{path: 'URL'}]"},
		{"kustomization.yaml": "transformers: [t.yaml]", "t.yaml": plugin("PatchTransformer", "PATH: 'URL'")},
		{"kustomization.yaml": "validators: [t.yaml]", "t.yaml": plugin("PatchStrategicMergeTransformer", "paths: ['URL']")},
		{"kustomization.yaml": "transformers: [t.yaml]", "t.yaml": plugin("ReplacementTransformer", "replacements: [{path: 'URL'}]")},
		{"kustomization.yaml": "transformers: [t.yaml]", "t.yaml": plugin("ValueAddTransformer", "targetFilePath: 'URL'")},
		{
			"kustomization.yaml": "generators: [g]", "g/kustomization.yaml": "resources: [g.yaml]",
			"g/g.yaml": "{apiVersion: v1, kind: List, items: [" + plugin("SecretGenerator", "envs: ['URL']") + "]}",
		},
		{
			"kustomization.yaml":   "transformers: [t]",
			"t/kustomization.yaml": `{resources: [t.yaml], patches: [{target: {name: p}, patch: '- {op: add, path: /path, value: "URL"}'}]}`,
			"t/t.yaml":             plugin("PatchTransformer", "path: local.yaml"),
		},
	}
	for _, text := range []string{
		"resources: ['URL']", "Resources: ['URL']", "bases: ['URL']", "crds: ['URL']", "configurations: ['URL']", "openapi: {path: 'URL'}",
		"patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']", "patchesJson6902: [{path: 'URL', target: {name: a}}]",
		"replacements: [{path: 'URL'}]", "generators: ['URL']", "transformers: ['URL']", "validators: ['URL']",
		"configMapGenerator: [{name: a, files: ['key=URL']}]", "configMapGenerator: [{name: a, env: 'URL'}]",
		"secretGenerator: [{name: a, envs: ['URL']}]", `generators: ["` + plugin("ConfigMapGenerator", "files: ['URL']") + `"]`,
	} {
		routes = append(routes, files{"kustomization.yaml": text})
	}
	address := strings.Replace(server.URL, "http://", "HTTP://user:CANARY@", 1) + "/file"
	for _, route := range routes {
		for name, text := range route {
			route[name] = strings.ReplaceAll(text, "URL", address)
		}
		checkout(t, route)
		requests.Store(0)
		_, err := kustomize(t, false)
		expectError(t, err, "--allow-remote-bases")
		refused := requests.Load()
		_, _ = kustomize(t, true)
		if allowed := requests.Load(); refused != 0 || allowed == 0 {
			t.Errorf("%v made %d requests, and %d with the flag", route, refused, allowed)
		}
	}
}

func TestEveryFormOfRepositoryIsRefusedBeforeKustomizeRuns(t *testing.T) {
	for _, base := range []string{
		"github.com/a/b", "GitHub.com:a/b", "gİthub.com/a/b", "git@example.invalid:a/b", "ssh://example.invalid/a/b",
		"git::https://example.invalid/a/b?token=CANARY", "file:///a/b",
	} {
		checkout(t, files{"kustomization.yaml": "components: ['" + base + "']"})
		_, err := Find(".", &Options{})
		expectError(t, err, "kustomization.yaml:1: ")
		expectError(t, err, "is remote")
	}
}

func TestWhatAKustomizationMayNotDo(t *testing.T) {
	for _, c := range []struct {
		want  string
		files files
	}{
		{"--enable-helm", files{"kustomization.yaml": "helmCharts: [{name: a}]"}},
		{"--enable-helm", files{"kustomization.yaml": "helmChartInflationGenerator: [{chartName: a}]"}},
		{"would run a program", files{"kustomization.yaml": "generators: ['{apiVersion: a/v1, kind: Exec, metadata: {name: a}}']"}},
		{"leads outside", files{"kustomization.yaml": "resources: [../outside]"}},
		{"leads outside", files{"kustomization.yaml": "resources: [link]", "link": "-> ../outside"}},
		{"or below", files{"kustomization.yaml": "configMapGenerator: [{name: a, files: [link]}]", "link": "-> ../outside/map.yaml"}},
		{"leads into .git", files{"kustomization.yaml": "configMapGenerator: [{name: a, files: [.git/config]}]"}},
		{"kustomization.yaml:2: absent.yaml: no such file", files{"kustomization.yaml": "resources:\n- absent.yaml"}},
		{"invalid literal", files{"kustomization.yaml": "secretGenerator: [{name: a, literals: [CANARY]}]"}},
		{"cannot render", files{"kustomization.yaml": `patches: [{patch: "stringData: {key: CANARY}"}]`}},
		{"cannot render", files{"kustomization.yaml": "resources: [s.yaml]", "s.yaml": "stringData: {key: CANARY}"}},
		{"s.yaml:2: invalid YAML", files{"kustomization.yaml": "resources: [s.yaml]", "s.yaml": "kind: Secret\nkey: *CANARY"}},
		{"berth's limit", files{"kustomization.yaml": "resources: [bomb.yaml]", "bomb.yaml": aliasBomb()}},
	} {
		checkout(t, c.files)
		_, err := kustomize(t, false)
		expectError(t, err, c.want)
	}
}

func aliasBomb() string {
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\na0: &a0 [x, x]\n"
	for i := range 40 {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}
