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
)

// ignoreAnnotation lists the findings that a workload silences.
const ignoreAnnotation = "berth/ignore"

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

// Authored returns a workload as it was written, as far as the inputs show that.
func (in *Inputs) Authored(w *model.Workload) (a model.Authored) {
	l, text := in.textOf(w)
	var owner, pod authoredPod
	// These have been decoded once already, so any error is in a field that does not matter here.
	_ = json.Unmarshal(text, &pod)
	if l.prefix != "" {
		_ = json.Unmarshal(l.doc.JSON, &owner)
		a.Ignores = owner.ignores(locator{doc: l.doc})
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
			a.Scratch = append(a.Scratch, model.Named{Name: volume.Name, Source: l.at("/spec/volumes/%d", i)})
		}
	}
	if i := slices.IndexFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return t.Key == "" && t.Operator == corev1.TolerationOpExists && t.Effect != corev1.TaintEffectPreferNoSchedule
	}); i >= 0 {
		a.WildcardToleration = l.at("/spec/tolerations/%d", i)
	}
	if _, present := pod.Metadata.Annotations[blockAnnotation]; present {
		a.PlacementBlock = l.at(blockPointer)
	}
	return a
}

// textOf returns the JSON of a workload's template or, with no controller in the inputs, of its first pod.
func (in *Inputs) textOf(w *model.Workload) (locator, []byte) {
	if c, found := in.controllers.get(refOfWorkload(w)); found && c.doc != nil {
		return c.locator(), c.applied().Value(c.templatePointer)
	}
	if len(w.Replicas) == 0 {
		return locator{fallback: w.Source}, nil
	}
	entry, _ := in.pods.get(ref{w.Namespace, w.Replicas[0].Name})
	if doc := entry.variant.doc; doc != nil {
		return locator{doc: doc}, doc.JSON
	}
	text, _ := Encode(entry.variant.pod())
	return locator{fallback: entry.at}, text
}

func (p *authoredPod) ignores(l locator) (ids []model.Named) {
	for id := range strings.FieldsFuncSeq(p.Metadata.Annotations[ignoreAnnotation], func(r rune) bool { return strings.ContainsRune(", \n", r) }) {
		ids = append(ids, model.Named{Name: id, Source: l.at("/metadata/annotations/berth~1ignore")})
	}
	return ids
}

func (r authoredResources) located(name string, l locator, pointer string) model.AuthoredContainer {
	list := func(side string, values map[string]jsontext.Value) (all []model.AuthoredQuantity) {
		for _, resource := range slices.Sorted(maps.Keys(values)) {
			all = append(all, model.AuthoredQuantity{
				Quantity: model.Quantity{Resource: model.Resource(resource), Text: string(bytes.Trim(values[resource], `" `))},
				Source:   l.at("%s", jsontext.Pointer(pointer+"/resources/"+side).AppendToken(resource)),
			})
		}
		return all
	}
	return model.AuthoredContainer{Name: name, Requests: list("requests", r.Requests), Limits: list("limits", r.Limits), Source: l.at("%s/resources", pointer)}
}
