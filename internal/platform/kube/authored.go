package kube

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// authoredPod is what Authored reads of a pod or a template.
type authoredPod struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		InitContainers []authoredContainer `json:"initContainers"`
		Containers     []authoredContainer `json:"containers"`
		Resources      authoredResources   `json:"resources"`
		Tolerations    []corev1.Toleration `json:"tolerations"`
		SchedulerName  string              `json:"schedulerName"`
		Volumes        []struct {
			Name     string `json:"name"`
			EmptyDir *struct {
				Medium corev1.StorageMedium `json:"medium"`
			} `json:"emptyDir"`
		} `json:"volumes"`
	} `json:"spec"`
}

type authoredContainer struct {
	Name      string            `json:"name"`
	Resources authoredResources `json:"resources"`
}

// authoredResources keeps each quantity's spelling, which parsing would lose: 1000m becomes 1.
type authoredResources struct {
	Requests map[string]jsontext.Value `json:"requests"`
	Limits   map[string]jsontext.Value `json:"limits"`
}

// authored returns a workload as it was written, as far as the inputs show that.
func authored(objects *store.Store, w *model.Workload) (a model.Authored) {
	l, text := textOf(objects, w)
	var owner, pod authoredPod
	// These have been decoded once already, so any error is in a field that does not matter here.
	_ = json.Unmarshal(text, &pod)
	if l.Prefix != "" {
		_ = json.Unmarshal(l.Doc.JSON, &owner)
		a.Ignores = owner.ignores(object.Locator{Doc: l.Doc})
	}
	a.Ignores = append(a.Ignores, pod.ignores(l)...)
	spec := &pod.Spec
	for i, c := range spec.InitContainers {
		a.Containers = append(a.Containers, c.Resources.located(c.Name, l, fmt.Sprint("/spec/initContainers/", i)))
	}
	for i, c := range spec.Containers {
		a.Containers = append(a.Containers, c.Resources.located(c.Name, l, fmt.Sprint("/spec/containers/", i)))
	}
	a.Shared, a.Scheduler = spec.Resources.located("", l, "/spec"), spec.SchedulerName
	for i, volume := range spec.Volumes {
		if volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumDefault {
			a.Scratch = append(a.Scratch, model.Named{Name: volume.Name, Source: l.At("/spec/volumes/%d", i)})
		}
	}
	if i := slices.IndexFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return t.Key == "" && t.Operator == corev1.TolerationOpExists && t.Effect != corev1.TaintEffectPreferNoSchedule
	}); i >= 0 {
		a.WildcardToleration = l.At("/spec/tolerations/%d", i)
	}
	if _, present := pod.Metadata.Annotations[object.BlockAnnotation]; present {
		a.PlacementBlock = l.At(object.BlockPointer)
	}
	return a
}

// textOf returns the JSON of a workload's template or, with no controller in the inputs, of its first pod.
func textOf(objects *store.Store, w *model.Workload) (object.Locator, []byte) {
	if c, found := objects.Controllers.Get(object.IDOfWorkload(w)); found && c.Kept != nil {
		return c.Locator(), c.Applied().Value(c.TemplatePointer)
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

func (p *authoredPod) ignores(l object.Locator) (ids []model.Named) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(", \n", r) }
	for id := range strings.FieldsFuncSeq(p.Metadata.Annotations[object.IgnoreAnnotation], isSeparator) {
		ids = append(ids, model.Named{Name: id, Source: l.At("/metadata/annotations/berth~1ignore")})
	}
	return ids
}

func (r authoredResources) located(name string, l object.Locator, pointer string) model.AuthoredContainer {
	list := func(side string, values map[string]jsontext.Value) (all []model.AuthoredQuantity) {
		for _, resource := range slices.Sorted(maps.Keys(values)) {
			all = append(all, model.AuthoredQuantity{
				Quantity: model.Quantity{Resource: model.Resource(resource), Text: string(bytes.Trim(values[resource], `" `))},
				Source:   l.At("%s", jsontext.Pointer(pointer+"/resources/"+side).AppendToken(resource)),
			})
		}
		return all
	}
	return model.AuthoredContainer{
		Name: name, Requests: list("requests", r.Requests), Limits: list("limits", r.Limits), Source: l.At("%s/resources", pointer),
	}
}
