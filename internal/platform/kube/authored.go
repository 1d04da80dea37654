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
		a.Ignores = ignoresIn(l.Doc.From("/metadata/annotations"), object.Locator{Doc: l.Doc})
	}
	annotations := rawjson.From(rawjson.From(text, "metadata"), "annotations")
	a.Ignores = append(a.Ignores, ignoresIn(annotations, l)...)
	if rawjson.Member(annotations, object.BlockAnnotation) != nil {
		a.PlacementBlock = l.At(object.BlockPointer)
	}
	var init, main []model.AuthoredContainer
	var shared []byte
	for name, value := range rawjson.Members(rawjson.From(text, "spec")) {
		switch string(name) {
		case "initContainers":
			init = authoredContainers(value, &l, "/spec/initContainers/")
		case "containers":
			main = authoredContainers(value, &l, "/spec/containers/")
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
	a.Containers, a.Shared = slices.Concat(init, main), authoredResources(shared, &l, "/spec")
	return a
}

func stringAt(text []byte, name string) string { return rawjson.String(rawjson.From(text, name)) }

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

// textOf returns JSON that starts with a workload's template or, with no controller in the inputs, of its first pod.
func textOf(objects *store.Store, w *model.Workload) (object.Locator, []byte) {
	if c, found := objects.Controllers.Get(object.IDOfWorkload(w)); found && c.Kept != nil {
		l := c.Locator()
		if c.Merge == nil && c.Operated == nil {
			// This spares unpacking the document a second time.
			return l, l.Doc.From(c.TemplatePointer)
		}
		return l, c.Applied().From(c.TemplatePointer)
	}
	if len(w.Replicas) == 0 {
		return object.Locator{Fallback: w.Source}, nil
	}
	entry, _ := objects.Pods.Get(object.NewRef(w.Namespace, w.Replicas[0].Name))
	if doc := entry.Shared.Doc; doc != nil {
		return object.Locator{Doc: doc}, doc.JSON
	}
	text, _ := object.Encode(entry.Shared.Pod())
	return object.Locator{Fallback: entry.At()}, text
}

func ignoresIn(annotations []byte, l object.Locator) (ids []model.Named) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(", \n", r) }
	for id := range strings.FieldsFuncSeq(stringAt(annotations, object.IgnoreAnnotation), isSeparator) {
		ids = append(ids, model.Named{Name: id, Source: l.At("/metadata/annotations/berth~1ignore")})
	}
	return ids
}

func authoredContainers(containers []byte, l *object.Locator, list string) (all []model.AuthoredContainer) {
	for i, c := range rawjson.Items(containers) {
		own := authoredResources(rawjson.From(c, "resources"), l, list+strconv.Itoa(i))
		own.Name = stringAt(c, "name")
		all = append(all, own)
	}
	return all
}

// authoredResources takes the pointer of the container, or the pod's spec, that has the resources.
func authoredResources(resources []byte, l *object.Locator, pointer string) model.AuthoredContainer {
	locate := func(side model.ResourceSide, resource model.Resource) model.Source {
		at := jsontext.Pointer(pointer + "/resources")
		switch {
		case resource == "":
		case side == model.InLimits:
			at = at.AppendToken("limits").AppendToken(string(resource))
		default:
			at = at.AppendToken("requests").AppendToken(string(resource))
		}
		return l.At("%s", at)
	}
	return model.AuthoredContainer{
		Requests: quantitiesIn(rawjson.From(resources, "requests")), Limits: quantitiesIn(rawjson.From(resources, "limits")), Locate: locate,
	}
}

func quantitiesIn(list []byte) (all []model.Quantity) {
	for resource, value := range rawjson.Members(list) {
		all = append(all, model.Quantity{Resource: model.Resource(resource), Text: string(bytes.Trim(value, `" `))})
	}
	slices.SortStableFunc(all, func(a, b model.Quantity) int { return cmp.Compare(a.Resource, b.Resource) })
	return all
}
