package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// ownerRef names a controller.
type ownerRef struct {
	kind string
	ref
}

// subject leaves out the group, unless the kind could be taken for a built-in workload's.
func (o ownerRef) subject() note.Subject {
	kind, _, _ := strings.Cut(o.kind, ".")
	if object.IsWorkload(kind) {
		kind = o.kind
	}
	return note.Subject{Kind: kind, Namespace: o.namespace, Name: o.name}
}

func ownerOf(owned metav1.Object) ownerRef {
	owner := metav1.GetControllerOfNoCopy(owned)
	// A static pod's owner is its node, which does not make it one workload with the others there.
	if owner == nil || owner.Kind == kindNode {
		return ownerRef{}
	}
	return ownerRef{object.KindName(owner.APIVersion, owner.Kind), ref{owned.GetNamespace(), owner.Name}}
}

// refOfWorkload names the object that a workload stands for.
func refOfWorkload(w *model.Workload) ownerRef { return ownerRef{w.Kind, ref{w.Namespace, w.Name}} }

// family is a top-level owner with everything beneath it.
type family struct {
	ownerRef
	// top is nil for a bare pod, and for an owner that the inputs only mention.
	top      *controller
	children []*controller
	pods     []*podEntry
}

// families groups the controllers and pods by top owner, in the order of the inputs.
func (in *Inputs) families() []*family {
	var all store[ownerRef, *family]
	of := func(owner ownerRef) *family {
		f, found := all.get(owner)
		if !found {
			f = &family{ownerRef: owner}
			all.put(owner, f)
		}
		return f
	}
	adopters := map[string][]*controller{}
	for _, c := range in.controllers.values {
		if c.owner.kind != "" && (c.kind == kindReplicaSet || c.kind == kindJob) {
			f := of(c.owner)
			f.children = append(f.children, c)
			continue
		}
		of(c.ownerRef).top = c
		if c.intended && c.selector != nil && c.kind != kindDeployment {
			adopters[c.namespace] = append(adopters[c.namespace], c)
		}
	}
	for i := range in.pods.values {
		if pod := &in.pods.values[i]; pod.variant != nil && !in.goesWithItsJob(pod) {
			f := of(in.topOwner(pod, adopters))
			f.pods = append(f.pods, pod)
		}
	}
	slices.SortFunc(all.values, func(a, b *family) int { return cmp.Compare(a.order(), b.order()) })
	return all.values
}

// goesWithItsJob reports whether a pod is of a Job that is deleted before its file is applied.
func (in *Inputs) goesWithItsJob(pod *podEntry) bool {
	if pod.variant.owner.kind != kindJob || pod.intended {
		return false
	}
	job, found := in.controllers.get(pod.variant.owner)
	return found && job.recreated
}

func (f *family) order() int {
	switch {
	case f.top != nil:
		return f.top.order
	case len(f.children) > 0:
		return f.children[0].order
	}
	return f.pods[0].order
}

func (in *Inputs) topOwner(pod *podEntry, adopters map[string][]*controller) ownerRef {
	v := pod.variant
	if v.owner.kind == "" {
		for _, c := range adopters[v.namespace] {
			if c.adopts(pod) {
				return c.ownerRef
			}
		}
		return ownerRef{kindPod, ref{v.namespace, pod.name}}
	}
	if v.owner.kind != kindReplicaSet && v.owner.kind != kindJob {
		return v.owner
	}
	if c, found := in.controllers.get(v.owner); found {
		if c.owner.kind != "" {
			return c.owner
		}
		return v.owner
	}
	// A Deployment names its ReplicaSets after itself and their template's hash.
	if hash := v.labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		if name, cut := strings.CutSuffix(v.owner.name, "-"+hash); cut {
			return ownerRef{kindDeployment, ref{v.namespace, name}}
		}
	}
	return v.owner
}

// adopts reports whether the controller would take a pod that has no owner as its own.
func (c *controller) adopts(pod *podEntry) bool {
	term := selectorTerm(c.selector)
	if pod.variant.terminating || len(term) == 0 || !term.MatchesLabels(pod.variant.labels) {
		return false
	}
	_, numbered := ordinalIn(c.name, pod.name)
	return numbered || c.kind != kindStatefulSet
}

// ordinalIn returns the number that follows a StatefulSet's name in a pod's.
func ordinalIn(set, pod string) (int, bool) {
	suffix, cut := strings.CutPrefix(pod, set+"-")
	ordinal, err := strconv.Atoi(suffix)
	return ordinal, cut && err == nil && ordinal >= 0
}
