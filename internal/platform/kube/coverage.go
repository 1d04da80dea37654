package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Cover records which kinds a live read listed and which it could not. It is called
// once all objects have been added.
func (in *Inputs) Cover(coverage snapshot.Coverage) {
	in.readAt = max(in.readAt, coverage.ReadAt.Unix())
	in.noteTime(in.readAt)
	in.covered = true
	for _, kind := range coverage.Listed {
		in.clusterKinds[kind] = true
	}
	for _, gap := range coverage.Gaps {
		switch n := NoteOfGap(gap); neededFor(gap) {
		case object.NewPods:
			in.unread = append(in.unread, unreadKind{note: n})
		case object.NewClaims:
			in.unread = append(in.unread, unreadKind{note: n, forClaims: true})
		default:
			in.notes.Add(n)
		}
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

// neededFor allows for the snapshot of a later release, which may name a kind that this one does not know.
func neededFor(gap snapshot.Gap) object.Need {
	return cmp.Or(object.Named(gap.Kind), &object.Kind{}).NeededFor
}

// unreadKind is a kind that could not be listed, and that matters to new pods or only to those with claims.
type unreadKind struct {
	note      note.Note
	forClaims bool
}

func (s *shaper) noteUnreadKinds() {
	for _, kind := range s.unread {
		if !kind.forClaims || len(s.shape.Claims) > 0 {
			s.notes = append(s.notes, kind.note)
		}
	}
}

// notePartialDump catches kubectl get without -A, which leaves the nodes looking nearly empty.
func (b *builder) notePartialDump() {
	if b.covered || !b.nodesHaveRun {
		return
	}
	only := ""
	for _, pod := range b.pods.values {
		switch {
		case pod.variant == nil || pod.variant.isNew || pod.variant.namespace == only:
		case only != "":
			return
		default:
			only = pod.variant.namespace
		}
	}
	held := "no pods"
	if only != "" {
		held = "only the pods of namespace " + only
	}
	b.notes.Add(note.PodsMissing.New("the nodes have run pods, but the inputs hold %s, so the nodes may be fuller than they look; save the pods with kubectl get -A", held))
}

// NoteOfGap says what was not read, and what that does to an answer.
func NoteOfGap(gap snapshot.Gap) note.Note {
	text := "the cluster's " + gap.Kind + " objects were not read (" + gap.Reason + ")"
	if k := object.Named(gap.Kind); k != nil && k.IfUnread != "" {
		text += "; " + k.IfUnread
	}
	kind := note.KindNotRead
	if neededFor(gap) == object.Details {
		kind = note.MinorKindNotRead
	}
	return kind.New("%s", text).About(note.Subject{Name: gap.Kind})
}

// assumingUnlistedClasses returns inputs with a stand-in for each class that new pods name, where
// a dump holds no class of that kind and so does not show that it is missing.
func (in *Inputs) assumingUnlistedClasses() *Inputs {
	if in.covered || !in.clusterKinds[kindNode] {
		return in
	}
	priorities, runtimes := false, false
	look := func(spec *corev1.PodSpec) {
		priorities = priorities || spec.PriorityClassName != "" && !in.clusterKinds["PriorityClass"]
		runtimes = runtimes || spec.RuntimeClassName != nil && !in.clusterKinds["RuntimeClass"]
	}
	for _, c := range in.controllers.values {
		look(&c.template.Spec)
	}
	for _, pod := range in.pods.values {
		if pod.variant != nil && pod.variant.isNew {
			look(&pod.variant.pod().Spec)
		}
	}
	if !priorities && !runtimes {
		return in
	}
	assuming := in.Clone(in.own)
	if priorities {
		assuming.eachPodSpec(assuming.assumePriorityClass)
	}
	if runtimes {
		assuming.eachPodSpec(assuming.assumeRuntimeClass)
	}
	return assuming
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
	class.Name = name
	if spec.Priority != nil {
		class.Value = *spec.Priority
	} else {
		in.notes.Add(note.ClassNotRead.New("no pod shows the value of PriorityClass %s; it is taken as 0, so who preempts whom may differ", name))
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
	class.Name = name
	if len(spec.Overhead) > 0 {
		class.Overhead = &nodev1.Overhead{PodFixed: spec.Overhead}
	} else {
		in.notes.Add(note.ClassNotRead.New("no pod shows an overhead for RuntimeClass %s; it is taken to have none", name))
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
