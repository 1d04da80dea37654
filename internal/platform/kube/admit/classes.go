package admit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const mayBeMissing = "it may only be missing from the files given to berth"

// BuiltInPriorities are the classes that every cluster has.
var BuiltInPriorities = map[string]int32{
	"system-cluster-critical": model.CriticalPriority,
	"system-node-critical":    model.CriticalPriority + 1000,
}

func (s *Server) priorityClass(name string) *schedulingv1.PriorityClass {
	if value, builtIn := BuiltInPriorities[name]; builtIn {
		class := &schedulingv1.PriorityClass{Value: value}
		class.Name = name
		return class
	}
	return s.PriorityClasses[name]
}

// defaultPriorityClass returns the lowest of the classes marked globalDefault.
func (s *Server) defaultPriorityClass() *schedulingv1.PriorityClass {
	var lowest *schedulingv1.PriorityClass
	for _, class := range s.PriorityClasses {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value ||
			class.Value == lowest.Value && class.Name < lowest.Name) {
			lowest = class
		}
	}
	return lowest
}

func (s *Server) applyPriority(pod *corev1.Pod, o *Outcome) error {
	spec := &pod.Spec
	class := s.priorityClass(spec.PriorityClassName)
	if spec.PriorityClassName == "" {
		class = s.defaultPriorityClass()
	} else if class == nil {
		return fmt.Errorf("no PriorityClass with name %s was found (%s)", spec.PriorityClassName, mayBeMissing)
	}
	priority, policy := int32(0), corev1.PreemptLowerPriority
	if class != nil {
		priority, spec.PriorityClassName = class.Value, class.Name
		if class.PreemptionPolicy != nil {
			policy = *class.PreemptionPolicy
		}
	}
	if spec.Priority != nil && *spec.Priority != priority {
		return fmt.Errorf("the integer value of priority (%d) must not be provided in pod spec; "+
			"priority admission controller computed %d from the given PriorityClass name", *spec.Priority, priority)
	}
	if spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != policy {
		return fmt.Errorf("the string value of PreemptionPolicy (%s) must not be provided in pod spec; "+
			"priority admission controller computed %s from the given PriorityClass name", *spec.PreemptionPolicy, policy)
	}
	if class != nil && spec.Priority == nil {
		o.altered("pod: priority %d set by PriorityClass %s", priority, class.Name)
	}
	spec.Priority, spec.PreemptionPolicy = &priority, &policy
	return nil
}

var defaultTolerations = []corev1.Toleration{defaultToleration(corev1.TaintNodeNotReady), defaultToleration(corev1.TaintNodeUnreachable)}

func defaultToleration(key string) corev1.Toleration {
	return corev1.Toleration{
		Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
	}
}

// Nearly every template gets both, and keeps the alteration.
const (
	tolerationsAdded     = "pod: default tolerations added, for 300s each: "
	bothTolerationsAdded = tolerationsAdded + corev1.TaintNodeNotReady + ", " + corev1.TaintNodeUnreachable
)

// onlyTolerationsAdded is shared between outcomes, as defaultTolerations is between pods. Neither has room to append to.
var onlyTolerationsAdded = []string{bothTolerationsAdded}

func applyDefaultTolerations(pod *corev1.Pod, o *Outcome) {
	if len(pod.Spec.Tolerations) == 0 && o.RoutineAlterations == nil {
		pod.Spec.Tolerations, o.RoutineAlterations = defaultTolerations, onlyTolerationsAdded
		return
	}
	missing := defaultTolerations
	for _, wanted := range defaultTolerations {
		if slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == wanted.Key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			missing = slices.DeleteFunc(slices.Clone(missing), func(t corev1.Toleration) bool { return t.Key == wanted.Key })
		}
	}
	switch len(missing) {
	case 0:
		return
	case 1:
		o.RoutineAlterations = append(o.RoutineAlterations, tolerationsAdded+missing[0].Key)
	default:
		o.RoutineAlterations = append(o.RoutineAlterations, bothTolerationsAdded)
	}
	pod.Spec.Tolerations = slices.Concat(pod.Spec.Tolerations, missing)
}

func (s *Server) runtimeClass(pod *corev1.Pod) *nodev1.RuntimeClass {
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	return s.RuntimeClasses[*pod.Spec.RuntimeClassName]
}

func (s *Server) applyRuntimeClass(pod *corev1.Pod, o *Outcome) error {
	spec, class := &pod.Spec, s.runtimeClass(pod)
	switch {
	case spec.RuntimeClassName == nil:
		return nil
	case class == nil:
		return fmt.Errorf("pod rejected: RuntimeClass %q not found (%s)", *spec.RuntimeClassName, mayBeMissing)
	}
	if class.Overhead != nil {
		if len(spec.Overhead) > 0 && !equality.Semantic.DeepEqual(spec.Overhead, class.Overhead.PodFixed) {
			return errors.New("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
		}
		o.fillRequests(&spec.Overhead, class.Overhead.PodFixed, "pod: overhead", "added by RuntimeClass "+class.Name)
	}
	if class.Scheduling == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		wanted := class.Scheduling.NodeSelector[key]
		if own, present := spec.NodeSelector[key]; present {
			if own != wanted {
				return fmt.Errorf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%s] = %s",
					key, wanted, key, own)
			}
			continue
		}
		if spec.NodeSelector == nil {
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[key] = wanted
		o.altered("pod: nodeSelector %s=%s added by RuntimeClass %s", key, wanted, class.Name)
	}
	for _, toleration := range class.Scheduling.Tolerations {
		spec.Tolerations = append(spec.Tolerations, toleration)
		o.altered("pod: toleration of %q added by RuntimeClass %s", toleration.Key, class.Name)
	}
	spec.Tolerations = withoutRedundant(spec.Tolerations)
	return nil
}

// withoutRedundant drops each toleration that another covers. The server does so
// before it validates them, so an invalid one can vanish here.
func withoutRedundant(all []corev1.Toleration) (kept []corev1.Toleration) {
	for i, t := range all {
		same := func(other corev1.Toleration) bool { return equality.Semantic.DeepEqual(other, t) }
		if !slices.ContainsFunc(kept, func(earlier corev1.Toleration) bool { return same(earlier) || covers(earlier, t) }) &&
			!slices.ContainsFunc(all[i+1:], func(later corev1.Toleration) bool { return !same(later) && covers(later, t) }) {
			kept = append(kept, t)
		}
	}
	return kept
}

func covers(wide, narrow corev1.Toleration) bool {
	anyValue := wide.Operator == corev1.TolerationOpExists
	sameValue := (wide.Operator == "" || wide.Operator == corev1.TolerationOpEqual) &&
		narrow.Operator == corev1.TolerationOpEqual && wide.Value == narrow.Value
	lasts := wide.Effect != corev1.TaintEffectNoExecute || wide.TolerationSeconds == nil ||
		narrow.TolerationSeconds != nil && *narrow.TolerationSeconds <= *wide.TolerationSeconds
	return (wide.Key == narrow.Key || wide.Key == "" && anyValue) && (anyValue || sameValue) &&
		(wide.Effect == narrow.Effect || wide.Effect == "") && lasts
}

func checkOverhead(pod *corev1.Pod, class *nodev1.RuntimeClass) error {
	if len(pod.Spec.Overhead) > 0 && (class == nil || class.Overhead == nil) {
		return errors.New("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
	}
	return nil
}
