package store

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Cover records which kinds a live read listed and which it could not. It is called
// once all objects have been added.
func (s *Store) Cover(coverage snapshot.Coverage) {
	s.ReadAt = max(s.ReadAt, coverage.ReadAt.Unix())
	s.ObserveTime(s.ReadAt)
	s.HasCoverage = true
	s.UnservedKinds = coverage.Unserved
	s.ServedAPIs = coverage.APIs
	for _, kind := range coverage.Listed {
		s.ListedKinds[kind] = true
	}
	s.coverNamespace(coverage)
	for _, gap := range coverage.Gaps {
		if gap.Namespace != "" || gap.Kind == object.Node {
			continue
		}
		switch n := NoteOfGap(gap); neededFor(gap) {
		case object.NewPods:
			s.UnreadKinds = append(s.UnreadKinds, unreadKind{Note: n})
		case object.NewClaims:
			s.UnreadKinds = append(s.UnreadKinds, unreadKind{Note: n, ForClaims: true})
		case object.NewDeviceClaims:
			s.UnreadDeviceKinds = append(s.UnreadDeviceKinds, gap)
		default:
			s.Notes.Add(n)
		}
		if s.AtPeak && (gap.Kind == object.HorizontalPodAutoscaler || gap.Kind == object.ScaledObject) {
			s.Notes.Add(note.PeakUnknown.New("the cluster's %s objects were not read, so their peak may not be planned", gap.Kind))
		}
		// Unseen is not absent: a pod must not be refused or replaced for the difference.
		switch gap.Kind {
		case object.PriorityClass:
			s.eachPodSpec(s.assumePriorityClass)
		case object.RuntimeClass:
			s.eachPodSpec(s.assumeRuntimeClass)
		case object.LimitRange:
			s.LimitRangesUnread = true
		}
	}
}

// coverNamespace deals with a read by someone who may see only a part of the cluster.
func (s *Store) coverNamespace(coverage snapshot.Coverage) {
	s.NodesUnread = coverage.Lacks(object.Node) && s.NodeCount() == 0
	s.OnlyNamespace, s.ListedThere = coverage.Namespace(), map[string]bool{}
	for _, gap := range coverage.Gaps {
		if gap.Namespace != "" {
			s.ListedThere[gap.Kind] = true
			// These three are consulted only for a pod's own namespace, and a pod of any other is a gap anyway.
			s.ListedKinds[gap.Kind] = gap.Kind == object.PersistentVolumeClaim || gap.Kind == object.LimitRange || gap.Kind == object.ResourceQuota
		}
	}
	switch {
	case s.NodesUnread:
		s.Notes.Add(note.FreeRoom.New("berth may not list nodes, so it cannot tell whether any has room for a pod or meets its rules; " +
			"admission and quota are checked"))
	case s.OnlyNamespace != "":
		s.Notes.Add(note.FreeRoom.New("berth may list only the pods of namespace %s, so the nodes may be fuller than they look; "+
			"admission, quota, rules and the size of the nodes are checked", s.OnlyNamespace))
	case coverage.Lacks(object.Node):
		s.Notes.Add(note.MinorKindNotRead.New("berth may not list nodes, and assumes that those in the other inputs are the cluster's"))
	}
	if s.OnlyNamespace != "" {
		s.Notes.Add(note.OneNamespace.New("only namespace %s was read, as berth may not list the pods of others", s.OnlyNamespace))
	}
}

// neededFor allows for the snapshot of a later release, which may name a kind that this one does not know.
func neededFor(gap snapshot.Gap) object.Need {
	return cmp.Or(object.Named(gap.Kind), &object.Kind{}).NeededFor
}

// unreadKind is a kind that could not be listed, and that matters to new pods or only to those with claims.
type unreadKind struct {
	Note      note.Note
	ForClaims bool
}

// NoteOfGap says what was not read, and what that does to an answer.
func NoteOfGap(gap snapshot.Gap) note.Note {
	text := "the cluster's " + gap.Kind + " objects were not read (" + gap.Reason + ")"
	if k := object.Named(gap.Kind); k != nil && k.IfUnread != "" {
		text += "; " + k.IfUnread
	} else if custom.IsNamed(gap.Kind) {
		text += "; their pods count as they are"
	}
	kind := note.KindNotRead
	if neededFor(gap) == object.Details {
		kind = note.MinorKindNotRead
	}
	return kind.New("%s", text).About(note.Subject{Name: gap.Kind})
}

// Classes holds the classes of the inputs, together with stand-ins for some that they lack.
type Classes struct {
	priorities Ordered[object.Ref, Entry[schedulingv1.PriorityClass]]
	runtimes   Ordered[object.Ref, Entry[nodev1.RuntimeClass]]
	// Notes say what the stand-ins assume.
	Notes []note.Note
}

// WithClasses returns a store that has these classes in place of its own. Nothing may be added to it.
func (s *Store) WithClasses(classes Classes) *Store {
	view := *s
	view.PriorityClasses, view.RuntimeClasses = classes.priorities, classes.runtimes
	return &view
}

// AssumeUnlistedClasses returns the classes with a stand-in for each that new pods name, where
// a dump holds no class of that kind and so does not show that it is missing.
func (s *Store) AssumeUnlistedClasses() Classes {
	if s.HasCoverage || !s.ListedKinds[object.Node] {
		return Classes{priorities: s.PriorityClasses, runtimes: s.RuntimeClasses}
	}
	priorities, runtimes := false, false
	look := func(pod *podspec.Compact) {
		priority, runtime := pod.Classes()
		priorities = priorities || priority != "" && !s.ListedKinds[object.PriorityClass]
		runtimes = runtimes || runtime != nil && !s.ListedKinds[object.RuntimeClass]
	}
	for _, c := range s.Controllers.Values {
		if !c.Retired() {
			look(c.Template)
		}
	}
	for _, pod := range s.Pods.Values {
		if shared := pod.Shared; shared != nil && shared.IsNew {
			look(shared.Pruned)
		}
	}
	assuming := *s
	assuming.Notes = note.List{}
	assuming.PriorityClasses.copyOnWrite()
	assuming.RuntimeClasses.copyOnWrite()
	if priorities {
		assuming.eachPodSpec(assuming.assumePriorityClass)
	}
	if runtimes {
		assuming.eachPodSpec(assuming.assumeRuntimeClass)
	}
	return Classes{assuming.PriorityClasses, assuming.RuntimeClasses, assuming.Notes.All}
}

// eachPodSpec visits the specs that name a class, but not those that name the same ones as an earlier spec.
// It starts with the cluster's pods, since they show what admission made of their classes.
func (s *Store) eachPodSpec(visit func(*corev1.PodSpec)) {
	type classNames struct {
		priority, runtime string
		hasRuntime        bool
	}
	seen := map[classNames]bool{}
	visitOnce := func(pod *podspec.Compact) {
		priority, runtime := pod.Classes()
		names := classNames{priority, ptr.Deref(runtime, ""), runtime != nil}
		if names != (classNames{}) && !seen[names] {
			seen[names] = true
			visit(&pod.View().Spec)
		}
	}
	for _, pod := range s.Pods.Values {
		if shared := pod.Shared; shared != nil {
			visitOnce(shared.Pruned)
		}
	}
	for _, c := range s.Controllers.Values {
		if !c.Retired() {
			visitOnce(c.Template)
		}
	}
}

func (s *Store) assumePriorityClass(spec *corev1.PodSpec) {
	name := spec.PriorityClassName
	_, builtIn := admit.BuiltInPriorities[name]
	if _, known := s.PriorityClasses.Get(object.Ref{Name: name}); known || builtIn || name == "" {
		return
	}
	class := &schedulingv1.PriorityClass{PreemptionPolicy: spec.PreemptionPolicy}
	class.Name = name
	if spec.Priority != nil {
		class.Value = *spec.Priority
	} else {
		s.Notes.Add(note.ClassNotRead.New(
			"no pod shows the value of PriorityClass %s; berth assumes 0, so preemption may choose other pods", name))
	}
	s.PriorityClasses.Put(object.Ref{Name: name}, Entry[schedulingv1.PriorityClass]{Object: class})
}

func (s *Store) assumeRuntimeClass(spec *corev1.PodSpec) {
	if spec.RuntimeClassName == nil {
		return
	}
	name := *spec.RuntimeClassName
	if _, known := s.RuntimeClasses.Get(object.Ref{Name: name}); known {
		return
	}
	class := &nodev1.RuntimeClass{}
	class.Name = name
	if len(spec.Overhead) > 0 {
		class.Overhead = &nodev1.Overhead{PodFixed: spec.Overhead}
	} else {
		s.Notes.Add(note.ClassNotRead.New("no pod shows an overhead for RuntimeClass %s; berth assumes that it has none", name))
	}
	s.RuntimeClasses.Put(object.Ref{Name: name}, Entry[nodev1.RuntimeClass]{Object: class})
}

// NamespaceLabels returns the labels of each namespace, including those that only pods and controllers mention.
func (s *Store) NamespaceLabels() map[string]map[string]string {
	labels := maps.Clone(s.Namespaces)
	mention := func(name string) {
		if labels[name] == nil {
			labels[name] = map[string]string{corev1.LabelMetadataName: name}
		}
	}
	for _, shared := range s.SharedPods.Values {
		mention(shared.Namespace)
	}
	for _, c := range s.Controllers.Values {
		mention(c.Namespace)
	}
	return labels
}
