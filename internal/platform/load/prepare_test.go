package load

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

const healthyPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web-1","namespace":"shop","uid":"u","resourceVersion":"1",
"creationTimestamp":"2026-01-05T09:00:00Z","labels":{"app":"web"},
"annotations":{"cni.projectcalico.org/podIP":"10.0.0.1","controller.kubernetes.io/pod-deletion-cost":"5","k8s.ovn.org/inject":"true"},
"ownerReferences":[{"apiVersion":"apps/v1","controller":true,"kind":"DaemonSet","name":"web"}]},
"spec":{"nodeName":"n1","affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[
{"matchFields":[{"key":"metadata.name","operator":"In","values":["n1"]}]}]}}},
"containers":[{"name":"app","image":"web:1","resources":{"requests":{"cpu":"1"}},"volumeMounts":[{"name":"kube-api-access-a"}]}],
"volumes":[{"name":"kube-api-access-a","projected":{}},{"name":"data","persistentVolumeClaim":{"claimName":"data"}}]},
"status":{"phase":"Running","startTime":"2026-01-05T09:00:01Z","podIP":"10.0.0.1",
"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-05T09:00:02Z"}],
"initContainerStatuses":[{"name":"init","ready":true,"state":{"terminated":{"exitCode":0,"finishedAt":"2026-01-05T09:00:02Z"}}}],
"containerStatuses":[{"name":"app","containerID":"c","restartCount":0,"state":{"running":{"startedAt":"2026-01-05T09:00:02Z"}}}]}}`

// podVariants are changes to what a run of siblings has in common.
var podVariants = [][2]string{
	{"", ""}, {`"DaemonSet"`, `"ReplicaSet"`}, {`"restartCount":0`, `"restartCount":1`}, {`"True"`, `"False"`}, {`"Running"`, `"Pending"`},
	{`"controller":true`, `"controller":false`}, {`"projected":{}`, `"hostPath":{}`}, {`"projected":{}`, `"ephemeral":{}`},
	{`"nodeName":"n1"`, `"newField":1,"nodeName":"n1"`}, {`-a"}]}]`, `-a","bindMountOptions":["x"]}]}]`},
	{`"uid":"u"`, `"deletionTimestamp":"2026-01-05T10:00:00Z"`}, {`["n1"]`, `["n1","n2"]`},
	{`"DaemonSet"`, `"StatefulSet"`}, {`"Running"`, `"Succeeded"`}, {`"Running"`, `"Failed","reason":"OutOfcpu"`},
	{`"namespace":"shop",`, ``}, {`"restartCount":0`, `"resources":{"requests":{"cpu":"2"}}`},
}

var stringValue = regexp.MustCompile(`[:\[]"[^"]*"`)

// withOtherStrings changes a few of the strings in some JSON.
func withOtherStrings(r randomObjects, text string, count int) string {
	for range count {
		all := stringValue.FindAllStringIndex(text, -1)
		at := all[2+r.IntN(len(all)-2)]
		value := r.pick("7", "8", "false", r.rarely(4, ""), "kube-api-access-b")
		if old := text[at[0]+2:]; strings.HasPrefix(old, "2026-") && r.IntN(20) > 0 {
			value = fmt.Sprintf("2026-01-0%dT00:00:00Z", 1+r.IntN(9))
		} else if strings.HasPrefix(old, `1"`) {
			value = "2"
		}
		text = text[:at[0]+2] + value + text[at[1]-1:]
	}
	return text
}

// readWith returns all that is kept of a cluster, or the error.
func readWith(t *testing.T, source []Source, prepared bool) string {
	r := &reader{in: &Input{Current: source}}
	set := newDocumentSet(r.in)
	var err error
	if prepared {
		err = r.readCurrent(t.Context(), set.addCurrent)
	} else {
		err = r.read(t.Context(), source[0], set.addCurrent, isEmptyList)
	}
	if err != nil {
		return err.Error()
	}
	objects := set.manifests.Store()
	kept := []any{
		objects.Pods.Values, objects.Now, objects.Notes.All, objects.Controllers.Values, objects.Storage, objects.SelectedKeys, objects.Versions,
		objects.PodAutoscalers.Values, objects.MetricAutoscalers, objects.Added, objects.OwnerEvents,
	}
	return describe(reflect.ValueOf(kept))
}

func TestPreparingDocumentsChangesNothingThatIsRead(t *testing.T) {
	for seed := range uint64(340) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 2))}
		variant := podVariants[seed%uint64(len(podVariants))]
		pod := strings.Replace(healthyPod, variant[0], variant[1], 1)
		var documents []string
		if seed%20 == 0 {
			documents = r.cluster()
		}
		for i := range 6 {
			documents = append(documents, withOtherStrings(r, strings.Replace(pod, "web-1", fmt.Sprint("web-", i), 1), r.IntN(3)))
		}
		source := text("cluster", documents...)
		if got, want := readWith(t, source, true), readWith(t, source, false); got != want {
			t.Fatalf("seed %d: %s", seed, firstDifference(got, want))
		}
	}
}

func TestALongListIsReadAlikeByAnyNumberOfWorkers(t *testing.T) {
	var pods []string
	for i := range 1200 {
		pods = append(pods, strings.NewReplacer("web-1", fmt.Sprint("web-", i), "web:1", fmt.Sprint("web:", i/50)).Replace(healthyPod))
	}
	list := "[" + strings.Join(pods, ",\n") + "]"
	broken := strings.NewReplacer(`"web-900"`, "900", `"web-1100"`, "{").Replace(list)
	want := readWith(t, text("cluster", list), false)
	wantError := fmt.Sprintf("cluster:%d: metadata.name: expected text", 1+900*(1+strings.Count(healthyPod, "\n")))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, workers := range []int{1, 4} {
		runtime.GOMAXPROCS(workers)
		if got := readWith(t, text("cluster", list), true); got != want {
			t.Errorf("%d workers: %s", workers, firstDifference(got, want))
		}
		if got := readWith(t, text("cluster", broken), true); !strings.HasPrefix(got, wantError) {
			t.Errorf("%d workers say %.200s, want %s", workers, got, wantError)
		}
	}
}

func TestTheClustersTemplatesAreComparedAsTheirWholeTextsAre(t *testing.T) {
	for seed := range uint64(20) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 3))}
		var documents []string
		for i := range 12 {
			controller := r.controller(object.Deployment, "shop", "web", "")
			controller = strings.Replace(controller, "name: web", fmt.Sprint("name: web-", i), 1)
			label := r.pick("", "pod-template-hash: h, ", "tier: t, ")
			documents = append(documents, strings.Replace(controller, "{labels: {", "{labels: {"+label, 1))
		}
		objects := mustRead(t, Input{Current: text("cluster", documents...)}).documents.manifests.Store()
		var wanted []store.Identity
		for _, c := range objects.Controllers.Values {
			var template corev1.PodTemplateSpec
			if err := json.Unmarshal(c.Doc().Value(c.TemplatePointer), &template); err != nil {
				t.Fatal(err)
			}
			template.Namespace = c.Namespace
			if got, want := c.Template.View(), podspec.Prune(&template.ObjectMeta, &template.Spec); !reflect.DeepEqual(got, want) {
				t.Errorf("seed %d: the template of %s is %v, want %v", seed, c.Name, got, want)
			}
			wanted = append(wanted, objects.Identify(&template))
		}
		for i, a := range objects.Controllers.Values {
			for j, b := range objects.Controllers.Values {
				if a.SameTemplate(b) != (wanted[i].Fingerprint() == wanted[j].Fingerprint()) {
					t.Errorf("seed %d: %s and %s are the same: %v", seed, a.Name, b.Name, a.SameTemplate(b))
				}
			}
			if a.Fingerprint() != wanted[i].Fingerprint() || a.HoldsSecrets != wanted[i].HoldsSecrets {
				t.Errorf("seed %d: %s has the identity %v, want %v", seed, a.Name, a.Identity, wanted[i])
			}
		}
	}
}

func TestATemplatesLinesAreTheSameWhetherOrNotItIsUnpacked(t *testing.T) {
	const deployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web-%d"},%s` +
		`"spec":{"template":{"spec":{"containers":[{"name":"app"}]}}}}`
	list := "[\n" + fmt.Sprintf(deployment, 1, "") + ",\n" + fmt.Sprintf(deployment, 2, "\n") + "]"
	controllers := mustRead(t, Input{Current: text("cluster", list)}).documents.manifests.Store().Controllers.Values
	for i, line := range []int{2, 4} {
		got, want := controllers[i].LineLocator(&document.Opener{}).At("/spec/containers/0"), controllers[i].Locator().At("/spec/containers/0")
		if got != want || got.Line != line {
			t.Errorf("the container of %s is at %v, and unpacked at %v; want line %d", controllers[i].Name, got, want, line)
		}
	}
}

const replicaSet = `{"apiVersion":"apps/v1","kind":"ReplicaSet","metadata":{"name":"web-a","namespace":"shop","uid":"u",
"ownerReferences":[{"apiVersion":"apps/v1","controller":true,"kind":"Deployment","name":"web"}]},
"spec":{"replicas":0,"template":{"metadata":{"labels":{"app":"web"},"annotations":{"berth/placement":"zone: a","token":"t"}},
"spec":{"hostUsers":false,"serviceAccountName":"web","containers":[{"name":"app","image":"web:1","env":[{"name":"PASSWORD","value":"p"}],
"resources":{"requests":{"cpu":"1"}}}],"topologySpreadConstraints":[{"labelSelector":{"matchLabels":{"app":"web"}}}]}}}}`

func TestPreparingControllersChangesNothingThatIsRead(t *testing.T) {
	variants := [][2]string{
		{"", ""}, {`"replicas":0`, `"replicas":2`}, {`"controller":true`, `"controller":false`}, {`"ReplicaSet"`, `"Deployment"`},
		{`"ReplicaSet"`, `"StatefulSet"`}, {`"hostUsers"`, `"newField"`}, {`"image"`, `"name"`}, {`"cpu":"1"`, `"cpu":"x"`},
	}
	for seed := range uint64(200) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 4))}
		var documents []string
		for i := range 4 {
			controller := strings.Replace(replicaSet, "web-a", fmt.Sprint("web-", i), 1)
			for range r.IntN(3) {
				variant := variants[r.IntN(len(variants))]
				controller = strings.Replace(controller, variant[0], variant[1], 1)
			}
			documents = append(documents, withOtherStrings(r, controller, r.IntN(2)))
		}
		source := text("cluster", documents...)
		if got, want := readWith(t, source, true), readWith(t, source, false); got != want {
			t.Fatalf("seed %d: %s", seed, firstDifference(got, want))
		}
	}
}

func TestARetiredReplicaSetHasTheTemplateThatAnActiveOneHas(t *testing.T) {
	active := strings.NewReplacer("web-a", "web-b", `"replicas":0`, `"replicas":1`).Replace(replicaSet)
	sets := mustRead(t, Input{Current: text("cluster", replicaSet, active)}).documents.manifests.Store().Controllers.Values
	if !sets[0].Retired() || sets[1].Retired() {
		t.Fatalf("retired: %v and %v, want only the first", sets[0].Retired(), sets[1].Retired())
	}
	if got, want := sets[0].Template.View(), sets[1].Template.View(); !reflect.DeepEqual(got, want) || !sets[0].SameTemplate(sets[1]) {
		t.Errorf("the retired one has %v, want %v", got, want)
	}
}

func TestARetiredReplicaSetHasTheSelectorThatItWasGiven(t *testing.T) {
	selecting := strings.NewReplacer("web-a", "web-b", `"replicas":0`, `"replicas":0,"selector":{"matchLabels":{"app":"web"}}`)
	current := text("cluster", replicaSet, selecting.Replace(replicaSet))
	sets := mustRead(t, Input{Current: current}).documents.manifests.Store().Controllers.Values
	if got := sets[0].Selector(); got != nil {
		t.Errorf("one with no selector has %v", got)
	}
	if got := sets[1].Selector(); !sets[1].Retired() || got == nil || got.MatchLabels["app"] != "web" {
		t.Errorf("it selects %v, want app=web; retired: %v", got, sets[1].Retired())
	}
}

// A file's pods take a shortcut once enough objects have come before them.
func TestAFilesPodsAreReadAlikeAfterManyObjects(t *testing.T) {
	var nodes []string
	for i := range 20 {
		nodes = append(nodes, fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"n%d"}}`, i))
	}
	readFile := func(cluster, pods []string) string {
		loaded, err := Read(t.Context(), &Input{Current: text("cluster", cluster...), Desired: text("pods", pods...)})
		if err != nil {
			return err.Error()
		}
		objects := loaded.documents.manifests.Store()
		for _, pod := range objects.Pods.Values {
			pod.Order -= int32(len(cluster))
		}
		return describe(reflect.ValueOf([]any{objects.Pods.Values, objects.Manifests.Values, objects.Now, objects.SelectedKeys}))
	}
	unwritten := strings.NewReplacer(`"uid":"u","resourceVersion":"1",`, "", `"nodeName":"n1",`, "",
		`"app":"web"`, `"release":"shop"`, `"k8s.ovn.org/inject":"true"`, `"helm.sh/hook":"pre-install"`)
	for seed := range uint64(96) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 3))}
		variant := podVariants[seed%uint64(len(podVariants))]
		var pods []string
		for range 6 {
			pod := strings.Replace(healthyPod, variant[0], variant[1], 1)
			pod = strings.Replace(r.pick(pod, unwritten.Replace(pod)), "web-1", fmt.Sprint("web-", r.IntN(10)), 1)
			pods = append(pods, withOtherStrings(r, pod, r.IntN(3)))
		}
		if got, want := readFile(nodes, pods), readFile(nodes[:1], pods); got != want {
			t.Fatalf("seed %d: %s", seed, firstDifference(got, want))
		}
	}
}

const horizontalAutoscaler = `{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":"web","namespace":"shop"},
"spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"web"},"minReplicas":2,"maxReplicas":5,
"metrics":[{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":70}}}]}}`

func TestPreparingAutoscalersChangesNothingThatIsRead(t *testing.T) {
	variants := [][2]string{
		{`"minReplicas":2,`, ``}, {`"minReplicas":2`, `"minReplicas":0`}, {`"maxReplicas":5`, `"maxReplicas":1`}, {`,"namespace":"shop"`, ``},
		{`"averageUtilization":70`, `"averageValue":"1500m"`}, {`"resource":{`, `"containerResource":{"container":"app",`},
		{`"cpu"`, `"memory"`}, {`"metrics"`, `"newField"`}, {`"metrics":[`, `"metrics":[{"type":"External"},`}, {`70`, `"x"`},
	}
	for seed := range uint64(200) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 5))}
		scaler := horizontalAutoscaler
		for range r.IntN(4) {
			variant := variants[r.IntN(len(variants))]
			scaler = strings.Replace(scaler, variant[0], variant[1], 1)
		}
		source := text("cluster", scaler)
		if got, want := readWith(t, source, true), readWith(t, source, false); got != want {
			t.Fatalf("seed %d: %s", seed, firstDifference(got, want))
		}
	}
}
