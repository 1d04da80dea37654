package apply

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/input/document"
)

var deployment = reflect.TypeFor[appsv1.Deployment]()

func fromYAML(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return converted
}

func withSpec(t *testing.T, metadata, spec string) []byte {
	t.Helper()
	return fromYAML(t, fmt.Sprintf("{kind: Deployment, metadata: {name: web, %s}, spec: %s}", metadata, spec))
}

func lastApplied(t *testing.T, spec string) string {
	t.Helper()
	return fmt.Sprintf("annotations: {%s: %q}", corev1.LastAppliedConfigAnnotation, withSpec(t, "", spec))
}

// managers takes a name, an operation and the fields of the spec, for each.
func managers(entries ...string) string {
	var all []string
	for entry := range slices.Chunk(entries, 3) {
		all = append(all, fmt.Sprintf(`{manager: %s, operation: %s, fieldsV1: {"f:spec": %s}}`, entry[0], entry[1], entry[2]))
	}
	return "managedFields: [" + strings.Join(all, ", ") + "]"
}

func inPod(spec string) string { return "{template: {spec: " + spec + "}}" }

func ownsInPod(fields string) string { return `{"f:template": {"f:spec": ` + fields + "}}" }

func TestMerge(t *testing.T) {
	const replicas, both = `{"f:replicas": {}}`, `{"f:replicas": {}, "f:minReadySeconds": {}}`
	const dns = `{"f:containers": {'k:{"name":"a"}': {".": {}, "f:name": {}, "f:ports": {
		'k:{"containerPort":53,"protocol":"TCP"}': {".": {}}, 'k:{"containerPort":53,"protocol":"UDP"}': {".": {}}}}}}`
	for _, c := range []struct{ name, metadata, live, file, want, conflict string }{
		{"a field that the file drops goes", lastApplied(t, "{replicas: 2}"), "{replicas: 6, paused: true}", "{}", "{paused: true}", ""},
		{"a count that no file had stays", lastApplied(t, "{}"), "{replicas: 6}", "{}", "{replicas: 6}", ""},
		{"null removes what was set by hand", lastApplied(t, "{}"), "{paused: true}", "{paused: null}", "{}", ""},
		{"a newer cluster's fields merge", lastApplied(t, "{}"), "{later: {a: [1]}}", "{later: {b: 2}}", "{later: {a: [1], b: 2}}", ""},
		{"Recreate takes the limits with it", lastApplied(t, "{}"), "{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}",
			"{strategy: {type: Recreate}}", "{strategy: {type: Recreate}}", ""},
		{
			"an object that was never applied loses nothing", `resourceVersion: "1"`,
			"{minReadySeconds: 5}", "{}", "{minReadySeconds: 5}", "",
		},
		{"with no record, only what commands set stays", "", "{replicas: 6, minReadySeconds: 5}", "{}", "{replicas: 6}", ""},
		{"Helm removes what its chart drops", `resourceVersion: "1", labels: {app.kubernetes.io/managed-by: Helm}`,
			"{replicas: 6, minReadySeconds: 5}", "{}", "{replicas: 6}", ""},
		{"Helm 3 removes what it owns", managers("helm", "Update", both, "by-hand", "Update", `{"f:paused": {}}`),
			"{replicas: 6, minReadySeconds: 5, paused: true}", "{}", "{paused: true}", ""},
		{"Helm 3 has no conflicts", managers("helm", "Update", both, "scaler",
			"Update", replicas), "{replicas: 6}", "{replicas: 2}", "{replicas: 2}", ""},
		{"server-side, a shared field stays", managers("kubectl", "Apply", both, "scaler", "Update", replicas),
			"{replicas: 6, minReadySeconds: 5}", "{}", "{replicas: 6}", ""},
		{"server-side, another's field conflicts", managers("kubectl", "Apply", "{}", "scaler", "Update", replicas),
			"{replicas: 6}", "{replicas: 2}", "{replicas: 2}", "spec.replicas"},
		{"Flux forces conflicts", managers("kustomize-controller", "Apply", "{}", "scaler",
			"Update", replicas), "{replicas: 6}", "{replicas: 2}", "{replicas: 2}", ""},
		{"an operator that applies one field does not deploy the object",
			lastApplied(t, "{replicas: 2}") + ", " + managers("operator", "Apply", `{"f:paused": {}}`, clientSideManager, "Update", both),
			"{replicas: 2, paused: true}", "{}", "{paused: true}", ""},
		{"server-side, ports merge by protocol too", managers("kubectl", "Apply", ownsInPod(dns)),
			inPod("{containers: [{name: a, ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]}]}"),
			inPod("{containers: [{name: a, ports: [{containerPort: 53}]}]}"), inPod(
				"{containers: [{name: a, ports: [{containerPort: 53, protocol: TCP}]}]}"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, err := Merge(withSpec(t, c.metadata, c.live), withSpec(t, "", c.file), deployment)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := encode(parse(result.JSON)["spec"]), fromYAML(t, c.want); string(got) != string(want) {
				t.Errorf("the spec is %s, want %s", got, want)
			}
			conflicts := ""
			for _, conflict := range result.Conflicts {
				conflicts += conflict.Field
			}
			if conflicts != c.conflict {
				t.Errorf("the conflicts are %q, want %q", conflicts, c.conflict)
			}
		})
	}
}

func TestInFileFollowsEntriesThatMove(t *testing.T) {
	live := withSpec(t, lastApplied(t, inPod("{containers: [{name: app}]}")), inPod("{containers: [{name: debug}, {name: app}]}"))
	result, err := Merge(live, withSpec(t, "", inPod("{containers: [{name: app, image: a}]}")), deployment)
	if err != nil {
		t.Fatal(err)
	}
	const containers = "/spec/template/spec/containers/"
	for merged, want := range map[string]string{"1/image": "0/image", "0/image": "-/image"} {
		if got := result.InFile(containers + merged); got != containers+want {
			t.Errorf("%s is at %s in the file, want %s", merged, got, want)
		}
	}
}

// randomSpec draws each optional field with a chance of a half.
func randomSpec(random *rand.Rand, containers ...string) string {
	some := func(fields ...string) string {
		fields = slices.DeleteFunc(fields, func(string) bool { return random.IntN(2) == 0 })
		return strings.ReplaceAll(strings.Join(fields, ", "), "#", fmt.Sprint(random.IntN(2)+1))
	}
	var entries []string
	for _, name := range containers {
		entries = append(entries, fmt.Sprintf("{name: %s, %s}", name, some("image: v#", "resources: {requests: {cpu: #}}")))
	}
	return inPod(fmt.Sprintf("{containers: [%s], %s}", strings.Join(entries, ", "),
		some("nodeSelector: {disk#: ssd}", "tolerations: [{key: k#}, {key: other}]", "priorityClassName: p#")))
}

func TestCarriedFileGivesWhatIsWanted(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		live := withSpec(t, lastApplied(t, randomSpec(random, "app")), randomSpec(random, "debug", "app"))
		file := withSpec(t, "", randomSpec(random, "app"))
		result, err := Merge(live, file, deployment)
		if err != nil {
			t.Fatal(err)
		}
		wanted := withSpec(t, "", randomSpec(random, "debug", "app"))
		editor := document.Edit(&document.Document{JSON: file})
		result.Carry(wanted, editor)
		text, err := editor.Text()
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		again, err := Merge(live, fromYAML(t, text), deployment)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, want := podOf(t, again.JSON), podOf(t, wanted); got != want {
			t.Fatalf("seed %d: the file\n%s\ngives %s, want %s", seed, text, got, want)
		}
	}
}

// podOf makes no difference between an empty map and none, or between orders of containers.
func podOf(t *testing.T, text []byte) string {
	t.Helper()
	var object appsv1.Deployment
	if err := yaml.Unmarshal(text, &object); err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(object.Spec.Template.Spec.Containers, func(a, b corev1.Container) int { return strings.Compare(a.Name, b.Name) })
	return string(encode(object.Spec.Template.Spec))
}

func TestSavedRecordMergesAsTheLiveObjectDoes(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		spec := randomSpec(random, "debug", "app")
		file := withSpec(t, "", randomSpec(random, "app"))
		live := withSpec(t, lastApplied(t, randomSpec(random, "app")), spec)
		record := RecordOf(live, deployment).Within(withSpec(t, "", spec))
		saved := withSpec(t, fmt.Sprintf("annotations: {%s: %q}", RecordAnnotation, record.Annotation()), spec)
		fromLive, liveErr := Merge(live, file, deployment)
		fromSaved, savedErr := Merge(saved, file, deployment)
		if liveErr != nil || savedErr != nil {
			t.Fatalf("seed %d: %v, %v", seed, liveErr, savedErr)
		}
		if got, want := podOf(t, fromSaved.JSON), podOf(t, fromLive.JSON); got != want {
			t.Fatalf("seed %d: the saved record gives %s, want %s", seed, got, want)
		}
	}
}
