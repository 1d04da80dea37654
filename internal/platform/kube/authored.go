package kube

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// authored returns a workload as it was written, as far as the inputs show that. It reads the text, since
// parsing would lose the spelling of a quantity: 1000m becomes 1.
func authored(objects *store.Store, w *model.Workload) (a model.Authored) {
	l, text := textOf(objects, w)
	if l.Prefix != "" {
		a.Ignores = ignoresIn(l.Doc.Value("/metadata/annotations"), object.Locator{Doc: l.Doc})
	}
	annotations := rawjson.Member(rawjson.Member(text, "metadata"), "annotations")
	a.Ignores = append(a.Ignores, ignoresIn(annotations, l)...)
	if rawjson.Member(annotations, object.BlockAnnotation) != nil {
		a.PlacementBlock = l.At(object.BlockPointer)
	}
	var init, main []model.AuthoredContainer
	var shared []byte
	for name, value := range rawjson.Members(rawjson.Member(text, "spec")) {
		switch string(name) {
		case "initContainers":
			init = authoredContainers(value, l, "/spec/initContainers/")
		case "containers":
			main = authoredContainers(value, l, "/spec/containers/")
		case "resources":
			shared = value
		case "schedulerName":
			a.Scheduler = rawjson.String(value)
		case "volumes":
			a.Scratch = scratchVolumes(value, l)
		case "tolerations":
			a.WildcardToleration = wildcardToleration(value, l)
		}
	}
	a.Containers, a.Shared = slices.Concat(init, main), authoredResources("", shared, l, "/spec")
	return a
}

func stringAt(text []byte, name string) string { return rawjson.String(rawjson.Member(text, name)) }

// scratchVolumes returns the emptyDir volumes that are on the node's disk.
func scratchVolumes(volumes []byte, l object.Locator) (all []model.Named) {
	for i, volume := range rawjson.Items(volumes) {
		if emptyDir := rawjson.Member(volume, "emptyDir"); rawjson.Is(emptyDir, 0, '{') && stringAt(emptyDir, "medium") == "" {
			all = append(all, model.Named{Name: stringAt(volume, "name"), Source: l.At("/spec/volumes/%d", i)})
		}
	}
	return all
}

func wildcardToleration(tolerations []byte, l object.Locator) model.Source {
	for i, t := range rawjson.Items(tolerations) {
		if stringAt(t, "key") == "" && stringAt(t, "operator") == string(corev1.TolerationOpExists) &&
			stringAt(t, "effect") != string(corev1.TaintEffectPreferNoSchedule) {
			return l.At("/spec/tolerations/%d", i)
		}
	}
	return model.Source{}
}

// textOf returns the JSON of a workload's template or, with no controller in the inputs, of its first pod.
func textOf(objects *store.Store, w *model.Workload) (object.Locator, []byte) {
	if c, found := objects.Controllers.Get(object.IDOfWorkload(w)); found && c.Kept != nil {
		l := c.Locator()
		if c.Merge == nil && c.Operated == nil {
			// This spares unpacking the document a second time.
			return l, l.Doc.Value(c.TemplatePointer)
		}
		return l, c.Applied().Value(c.TemplatePointer)
	}
	if len(w.Replicas) == 0 {
		return object.Locator{Fallback: w.Source}, nil
	}
	entry, _ := objects.Pods.Get(object.NewRef(w.Namespace, w.Replicas[0].Name))
	if doc := entry.Shared.Doc; doc != nil {
		return object.Locator{Doc: doc}, doc.JSON
	}
	text, _ := object.Encode(entry.Shared.Pod())
	return object.Locator{Fallback: entry.At}, text
}

func ignoresIn(annotations []byte, l object.Locator) (ids []model.Named) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(", \n", r) }
	for id := range strings.FieldsFuncSeq(stringAt(annotations, object.IgnoreAnnotation), isSeparator) {
		ids = append(ids, model.Named{Name: id, Source: l.At("/metadata/annotations/berth~1ignore")})
	}
	return ids
}

func authoredContainers(containers []byte, l object.Locator, pointer string) (all []model.AuthoredContainer) {
	for i, c := range rawjson.Items(containers) {
		all = append(all, authoredResources(stringAt(c, "name"), rawjson.Member(c, "resources"), l, pointer+strconv.Itoa(i)))
	}
	return all
}

func authoredResources(name string, resources []byte, l object.Locator, pointer string) model.AuthoredContainer {
	list := func(side string) (all []model.AuthoredQuantity) {
		for resource, value := range rawjson.Members(rawjson.Member(resources, side)) {
			all = append(all, model.AuthoredQuantity{
				Quantity: model.Quantity{Resource: model.Resource(resource), Text: string(bytes.Trim(value, `" `))},
				Source:   l.At("%s", jsontext.Pointer(pointer+"/resources/"+side).AppendToken(string(resource))),
			})
		}
		slices.SortStableFunc(all, func(a, b model.AuthoredQuantity) int { return cmp.Compare(a.Resource, b.Resource) })
		return all
	}
	return model.AuthoredContainer{Name: name, Requests: list("requests"), Limits: list("limits"), Source: l.At("%s/resources", pointer)}
}
