package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// These tests need no helm. Those that do are among the integration tests.

const chartYAML = "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: redis, alias: cache}]}"

func open(t *testing.T, content files, o Options) (*Chart, error) {
	t.Helper()
	content["Chart.yaml"] = chartYAML
	checkout(t, content)
	tree, err := Find(".", &o)
	if err != nil {
		return nil, err
	}
	return tree.Charts[0], nil
}

func mustOpen(t *testing.T, content files, o Options) *Chart {
	t.Helper()
	c, err := open(t, content, o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func pack(t *testing.T, content files) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	var err error
	for name, text := range content {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
		fmt.Fprint(archive, text)
	}
	if err := errors.Join(err, archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestHelmIsGivenOnlyWhatTheChartMayRead(t *testing.T) {
	c := mustOpen(t, files{"a.txt": "a", "files/b.txt": "-> ../a.txt", ".helmignore": "env/", "env/python": "-> ../../outside"}, Options{})
	if string(c.files["files/b.txt"]) != "a" || c.files[".git/config"] != nil {
		t.Errorf("the copy holds %q", c.files)
	}
	expectError(t, c.CheckHelm(), "the helm program is not on PATH")
	for target, want := range map[string]string{"../outside/map.yaml": "leads outside", ".git/config": "leads into .git", ".": "holds it"} {
		_, err := open(t, files{"link": "-> " + target}, Options{})
		expectError(t, err, want)
	}
}

func TestASchemaThatRefersElsewhereIsFoundWhereverItIs(t *testing.T) {
	for schema, want := range map[string]bool{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"$ref": "#/$defs/a"}}}`: false,
		`{"allOf": [{"\u0024ref": "https://example.invalid/a.json"}]}`:                                       true,
		`{"$ref": "file:///etc/passwd", "$ref": "#"}`:                                                        true,
		`{"$schema": "https://example.invalid/meta"}`:                                                        true,
		`{"$dynamicRef": "other.json"}`:                                                                      true,
	} {
		inner := pack(t, files{"common/values.schema.json": schema})
		for _, content := range []files{{"values.schema.json": schema}, {"charts/a.tgz": pack(t, files{"a/charts/b.tgz": inner})}} {
			if got := mustOpen(t, content, Options{}).schemaRefersElsewhere(); got != want {
				t.Errorf("%s refers elsewhere: %v, want %v", schema, got, want)
			}
		}
	}
}

const webTemplate = `{{- if .Values.stateful }}
kind: StatefulSet
{{- else }}
kind: Deployment
{{- end }}
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  template:
    spec:
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
      - name: proxy
        resources:
          requests:
            cpu: {{ mul .Values.cores 100 }}m
      - name: {{ .Chart.Name }}
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
`

const webRendered = `{kind: Deployment, metadata: {name: r}, spec: {replicas: 2, template: {spec: {tolerations: [{key: a}], containers: [
  {name: proxy, resources: {requests: {cpu: 100m}}}, {name: shop, resources: {requests: {cpu: 2}, limits: {cpu: 3}}}]}}}}`

func TestARenderedFieldLeadsToItsLineAndItsValue(t *testing.T) {
	c := mustOpen(t, files{
		"templates/web.yaml":     webTemplate,
		"charts/redis-1.0.0.tgz": pack(t, files{"redis/Chart.yaml": "name: redis", "redis/templates/web.yaml": webTemplate}),
	}, Options{})
	originOf := func(source string) *origin {
		objects, err := c.objectsIn([]byte("---\n# Source: " + source + "\n" + webRendered))
		if err != nil {
			t.Fatal(err)
		}
		return c.originOf(objects[0], map[string][]*field{})
	}
	own, packed := originOf("shop/templates/web.yaml"), originOf("shop/charts/cache/templates/web.yaml")
	const pod = "/spec/template/spec"
	for pointer, line := range map[string]int{
		"": 2, "/spec/replicas": 9, pod + "/tolerations/0/key": 13,
		pod + "/containers/0/resources/requests/cpu": 20, pod + "/containers/1/resources/requests/cpu": 22,
	} {
		if got := own.locate(pointer).String(); got != fmt.Sprint("templates/web.yaml:", line) {
			t.Errorf("%s is at %s, want line %d", pointer, got, line)
		}
	}
	if got := packed.locate("/spec/replicas").String(); got != "charts/redis-1.0.0.tgz" {
		t.Errorf("a packed template is at %s", got)
	}
	for _, edit := range []struct {
		of             *origin
		from, to, want string
	}{
		{own, "cpu: 2", "cpu: 1500m", `in the chart's values, set resources.requests.cpu to "1500m"`},
		{own, ", limits: {cpu: 3}", "", `in the chart's values, remove resources.limits.cpu`},
		{own, "{key: a}", "{key: b}", `in the chart's values, set tolerations to [{"key": "b"}]`},
		{packed, "replicas: 2", "replicas: 1", `in the chart's values, set cache.replicas to 1`},
		{own, "100m", "50m", `in templates/web.yaml:20 or the values behind it, ` +
			`set spec.template.spec.containers[proxy].resources.requests.cpu to "50m"`},
	} {
		if got := edit.of.adviseAll(strings.Replace(webRendered, edit.from, edit.to, 1)); got != edit.want {
			t.Errorf("got  %s\nwant %s", got, edit.want)
		}
	}
}

func TestAnyTwoRendersSettleAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	render := func() []object {
		const text = "kind: Job\nmetadata:\n  name: shop2-migrate-%x\n" +
			"  annotations: {at: '2026-01-%d', same: volatile}\ndata:\n  key: k%x # new\n"
		objects, err := (&Chart{}).objectsIn(fmt.Appendf(nil, text, random.Uint32(), random.Uint32(), random.Uint64()))
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	want := strings.ReplaceAll(`{"kind": "Job", "metadata": {"name": "shop2-migrate-?", "annotations": {"at": "?", "same": "volatile"}}, `+
		`"data": {"key": "?"}}`, "?", document.Varying)
	var memory Memory
	var firstExact string
	for range 50 {
		first := render()
		settled, unsettled, err := settle(first, render())
		if err != nil || unsettled != "" || decode(settled[0].doc.JSON).String() != want {
			t.Fatalf("got %s, %q and %v, want %s", settled[0].doc.JSON, unsettled, err, want)
		}
		exact := string(memory.recall("chart", settled, first)[0].doc.JSON)
		if firstExact == "" {
			firstExact = string(first[0].doc.JSON)
		}
		if exact != firstExact {
			t.Fatalf("the memory gives %s, want the first render", exact)
		}
	}
	one, _ := (&Chart{}).objectsIn([]byte("{kind: Job, spec: {parallelism: 1}}"))
	two, _ := (&Chart{}).objectsIn([]byte("{kind: Job, spec: {parallelism: 2}}"))
	if _, unsettled, _ := settle(one, two); unsettled == "" {
		t.Error("a count that varies went unseen")
	}
}

func TestTheBaseOfADiffHasItsOwnValues(t *testing.T) {
	checkout(t, files{
		"new/chart/Chart.yaml": chartYAML, "new/prod.yaml": "cpu: 2", "new/chart/added.yaml": "a: 1", "new/unknown.yaml": "b: 1",
		"old/chart/Chart.yaml": chartYAML, "old/prod.yaml": "cpu: 1",
	})
	values, err := ReadValues([]string{"new/prod.yaml", "new/chart/added.yaml", "new/unknown.yaml"}, nil)
	options := &Options{Values: values}
	before, beforeErr := Find("old", options)
	after, afterErr := Find("new", options)
	if err := errors.Join(err, beforeErr, afterErr); err != nil {
		t.Fatal(err)
	}
	base := before.Charts[0]
	notes, err := base.TakeValuesBefore(after.Charts, nil)
	if got := base.options.Values; err != nil || len(got) != 2 || string(got[0].content) != "cpu: 1" || len(options.Values) != 3 {
		t.Errorf("the base has %v, and the error is %v", got, err)
	}
	if len(notes) != 1 || notes[0].ID != "base-values-unknown" {
		t.Errorf("the notes are %v", notes)
	}
}
