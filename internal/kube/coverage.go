package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/snapshot"
)

// Cover records which kinds a live read listed and which it could not. It is called
// once all objects have been added.
func (in *Inputs) Cover(coverage snapshot.Coverage) {
	in.noteTime(coverage.ReadAt.Unix())
	for _, kind := range coverage.Listed {
		in.clusterKinds[kind] = true
	}
	for _, gap := range coverage.Gaps {
		in.notModelled.Add(DescribeGap(gap))
		// Unseen is not absent: a pod must not be refused or replaced for the difference.
		switch gap.Kind {
		case "PriorityClass":
			in.eachPodSpec(in.assumePriorityClass)
		case "RuntimeClass":
			in.eachPodSpec(in.assumeRuntimeClass)
		case "LimitRange":
			in.limitRangesUnseen = true
		}
	}
}

// DescribeGap says what was not read, and what that does to an answer.
func DescribeGap(gap snapshot.Gap) string {
	text := "the cluster's " + gap.Kind + " objects were not read (" + gap.Reason + ")"
	if i := slices.IndexFunc(ListedKinds, func(k ListedKind) bool { return k.Kind == gap.Kind && !k.Required() }); i >= 0 {
		text += "; " + ListedKinds[i].withoutIt
	}
	return text
}

// eachPodSpec starts with the cluster's pods, since they show what admission made of their classes.
func (in *Inputs) eachPodSpec(visit func(*corev1.PodSpec)) {
	seen := map[*variant]bool{nil: true}
	for _, pod := range in.pods.values {
		if !seen[pod.variant] {
			seen[pod.variant] = true
			visit(&pod.variant.pod().Spec)
		}
	}
	for _, c := range in.controllers.values {
		visit(&c.template.Spec)
	}
}

func (in *Inputs) assumePriorityClass(spec *corev1.PodSpec) {
	name := spec.PriorityClassName
	_, builtIn := admit.BuiltInPriorities[name]
	if _, known := in.priorityClasses.get(ref{name: name}); known || builtIn || name == "" {
		return
	}
	class := &schedulingv1.PriorityClass{PreemptionPolicy: spec.PreemptionPolicy}
	if class.Name = name; spec.Priority != nil {
		class.Value = *spec.Priority
	} else {
		in.notModelled.Addf("no pod shows the value of PriorityClass %s; it is taken as 0, so who preempts whom may differ", name)
	}
	in.priorityClasses.put(ref{name: name}, placed[schedulingv1.PriorityClass]{object: class})
}

func (in *Inputs) assumeRuntimeClass(spec *corev1.PodSpec) {
	if spec.RuntimeClassName == nil {
		return
	}
	name := *spec.RuntimeClassName
	if _, known := in.runtimeClasses.get(ref{name: name}); known {
		return
	}
	class := &nodev1.RuntimeClass{}
	if class.Name = name; len(spec.Overhead) > 0 {
		class.Overhead = &nodev1.Overhead{PodFixed: spec.Overhead}
	} else {
		in.notModelled.Addf("no pod shows an overhead for RuntimeClass %s; it is taken to have none", name)
	}
	in.runtimeClasses.put(ref{name: name}, placed[nodev1.RuntimeClass]{object: class})
}

// lessUnseenDefaults returns a pod without the requests and limits that a LimitRange
// which could not be read may have added to a template.
func (in *Inputs) lessUnseenDefaults(pod, template *model.Template) *model.Template {
	if !in.limitRangesUnseen {
		return pod
	}
	only := func(all, stated []model.Quantity) []model.Quantity {
		return slices.DeleteFunc(slices.Clone(all), func(q model.Quantity) bool {
			return !slices.ContainsFunc(stated, func(s model.Quantity) bool { return s.Resource == q.Resource })
		})
	}
	bare := *pod
	bare.Containers = slices.Clone(pod.Containers)
	for _, stated := range template.Containers {
		if i := slices.IndexFunc(bare.Containers, func(c model.Container) bool { return c.Name == stated.Name }); i >= 0 {
			c := &bare.Containers[i]
			c.Requests, c.Limits = only(c.Requests, stated.Requests), only(c.Limits, stated.Limits)
		}
	}
	return &bare
}
