// Package admit does to a pod what the Kubernetes API server does before a
// scheduler sees it: defaults, admission plugins, validation and quota.
package admit

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// Server holds the objects that admission consults.
type Server struct {
	Release         release.Release
	PriorityClasses map[string]*schedulingv1.PriorityClass
	RuntimeClasses  map[string]*nodev1.RuntimeClass
	// LimitRanges and quotas are by namespace.
	LimitRanges map[string][]LimitRange
	quotas      map[string][]*quota
	quotaCount  int
}

// Outcome is what admission did to a pod.
type Outcome struct {
	// Rejection is empty if the pod may be created, quota permitting.
	Rejection string
	RefusedBy model.Refuser
	// Field is the path of the first invalid field, if that is the cause.
	Field       string
	Alterations []string
	// RoutineAlterations happen to nearly every pod.
	RoutineAlterations []string
	// RequestOrigins are those of the alterations that set a request.
	RequestOrigins []model.RequestOrigin
	// Defaulted is set if a LimitRange filled anything in.
	Defaulted bool
	// Notes say where the real server's answer could differ.
	Notes   []note.Note
	Charges []model.Charge
}

func (o *Outcome) altered(format string, args ...any) {
	o.Alterations = append(o.Alterations, fmt.Sprintf(format, args...))
}

// fillRequests adds to a list of requests what it lacks. It records that as an alteration: what, the amounts, and then how.
func (o *Outcome) fillRequests(list *corev1.ResourceList, from corev1.ResourceList, what, how string) {
	var origin model.RequestOrigin
	for _, name := range names(from) {
		if _, present := (*list)[name]; !present {
			origin.Resources = append(origin.Resources, model.Resource(name))
		}
	}
	if filled := fill(list, from); filled != nil {
		origin.Alteration = what + " " + strings.Join(filled, ", ") + " " + how
		o.Alterations = append(o.Alterations, origin.Alteration)
		o.RequestOrigins = append(o.RequestOrigins, origin)
	}
}

// Create changes a new pod as the server would, and says whether it would be
// refused. Whether a quota has room is left to a budget.Ledger, since that depends on
// what was created before.
func (s *Server) Create(pod *corev1.Pod) Outcome { return s.create(pod, validate) }

// CreateFromValid is Create for a pod of which LeavesPartsAlone holds, and whose spec is that of a template which the server has
// accepted. Only its labels can be wrong, since a controller adds to those.
func (s *Server) CreateFromValid(pod *corev1.Pod) Outcome { return s.create(pod, validateLabels) }

// LeavesPartsAlone reports whether Create is sure to change nothing that a new pod's spec refers to, which then needs no deep copy.
func (s *Server) LeavesPartsAlone(pod *corev1.Pod) bool {
	if !HasDefaults(&pod.Spec) || len(s.LimitRanges[pod.Namespace]) > 0 || pod.Spec.RuntimeClassName != nil {
		return false
	}
	drops := false
	release.WalkPod(&pod.Spec, func(feature release.Feature, _ string) (drop bool) {
		drops = drops || !s.Release.Has(feature)
		return false
	})
	return !drops
}

func (s *Server) create(pod *corev1.Pod, validate func(*corev1.Pod, release.Release) field.ErrorList) Outcome {
	o := s.BeforeAdmission(pod)
	release.WalkPod(&pod.Spec, s.Release.Drops)
	applyDefaults(pod, &o)
	s.applyLimitRangeDefaults(pod, &o)
	forbidden := s.applyPriority(pod, &o)
	applyDefaultTolerations(pod, &o)
	if forbidden == nil {
		forbidden = s.applyRuntimeClass(pod, &o)
	}
	mergeLabelKeys(pod, false, &o)
	if s.Release.Has(release.PodLevelResourcesFixDefaulting) {
		defaultPodResources(pod, &o)
	}
	if forbidden == nil {
		if invalid := validate(pod, s.Release); len(invalid) > 0 {
			o.Rejection, o.Field = Invalid("Pod", pod.Name, invalid), invalid[0].Field
			if o.Defaulted && strings.Contains(o.Field, ".resources") {
				o.RefusedBy = model.ByLimitRange
			}
			return o
		}
		forbidden = s.checkLimitRanges(pod)
		if forbidden != nil {
			o.RefusedBy = model.ByLimitRange
		}
	}
	if forbidden == nil {
		forbidden = checkOverhead(pod, s.runtimeClass(pod))
	}
	if forbidden == nil {
		forbidden = s.checkQuotaNeeds(pod)
		if forbidden != nil {
			o.RefusedBy = model.ByQuota
		}
	}
	if forbidden != nil {
		o.Rejection = Forbidden(pod.Name, forbidden.Error())
		return o
	}
	o.Charges = s.charges(pod)
	return o
}

// BeforeAdmission completes a pod's own resources if the release does that before LimitRanges and
// webhooks have added to its containers. It returns what it changed.
func (s *Server) BeforeAdmission(pod *corev1.Pod) (o Outcome) {
	if !hasPodResources(pod) || !s.Release.Has(release.PodLevelResources) || s.Release.Has(release.PodLevelResourcesFixDefaulting) {
		return o
	}
	applyDefaults(pod, &o)
	defaultPodHugePages(pod, &o)
	if len(pod.Spec.Resources.Limits) > 0 {
		defaultPodRequests(pod, &o)
	}
	return o
}

// Existing applies to a pod that the cluster already holds the defaults which
// every pod gets. They change nothing in one that the server wrote.
func (s *Server) Existing(pod *corev1.Pod) Outcome {
	var o Outcome
	applyDefaults(pod, &o)
	mergeLabelKeys(pod, true, &o)
	// A pod from before 1.37 lacks the pod-level limits that are now defaulted,
	// and filling them in would change its QoS class.
	defaultPodHugePages(pod, &o)
	defaultPodRequests(pod, &o)
	if pod.Spec.Priority == nil {
		if class := s.priorityClass(pod.Spec.PriorityClassName); class != nil {
			pod.Spec.Priority = &class.Value
		}
	}
	o.Charges = s.charges(pod)
	return o
}

// Forbidden words an admission plugin's refusal of a pod.
func Forbidden(pod, cause string) string { return fmt.Sprintf("pods %q is forbidden: %s", pod, cause) }

// Invalid words an object's failure to validate.
func Invalid(kind, name string, errs field.ErrorList) string {
	return fmt.Sprintf("%s %q is invalid: %s", kind, name, errs.ToAggregate())
}
