package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/conformance/upstream"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// causes tell one kind of refusal from another, by words that both sides use.
var causes = []string{
	"is invalid", "exceeded quota", "failed quota", "usage per Container", "usage per Pod", "limit to request ratio",
	"no PriorityClass", "integer value of priority", "value of PreemptionPolicy", "not found", "Overhead", "conflict",
}

func causeOf(rejection string) string {
	if i := slices.IndexFunc(causes, func(cause string) bool { return strings.Contains(rejection, cause) }); i >= 0 {
		return causes[i]
	}
	return rejection
}

func TestAdmission(t *testing.T) {
	expected := append([]string{"QoS Guaranteed", "QoS Burstable", "QoS BestEffort", "workloads cut short by a quota"}, causes...)
	forSeeds(t, 1000, expected, func(t *testing.T, dice generate.Dice, seen tally) {
		policies := dice.Policies()
		server, err := upstream.NewAPIServer(t.Context(), policies)
		check(t, err)
		berth, ledger := berthAdmission(policies)
		for i := range 20 {
			written := dice.Applicant(fmt.Sprintf("pod-%d", i))
			fail := func(format string, args ...any) {
				t.Fatalf("%s\npod: %s\npolicies: %s", fmt.Sprintf(format, args...), asJSON(t, written), asJSON(t, policies))
			}
			got := written.DeepCopy()
			outcome := berth.Create(got)
			seen["pods"]++
			for replica := range 1 + dice.IntN(6) {
				want, refusal := server.Create(t.Context(), written)
				rejection := outcome.Rejection
				if rejection == "" && !ledger.Take(outcome.Charges) {
					rejection = ledger.Refusal(outcome.Charges)
				}
				if refusal != nil {
					if !sameCause(rejection, refusal.Error()) {
						fail("replica %d: berth says %q, the server %q", replica, rejection, refusal)
					}
					seen[causeOf(refusal.Error())]++
					if replica > 0 {
						seen["workloads cut short by a quota"]++
					}
					break
				}
				if rejection != "" {
					fail("replica %d: the server admits it, but berth says %q", replica, rejection)
				}
				if got, want := effectOn(got, admit.QoS(got)), effectOn(want, want.Status.QOSClass); !equality.Semantic.DeepEqual(got, want) {
					fail("admitted as\nberth:  %s\nserver: %s", asJSON(t, got), asJSON(t, want))
				}
				seen["QoS "+string(want.Status.QOSClass)]++
			}
		}
	})
}

func sameCause(a, b string) bool {
	// Which of two broken LimitRanges the server names is down to map order.
	byLimitRange := func(rejection string) bool {
		return strings.Contains(rejection, " per Container is ") || strings.Contains(rejection, " per Pod is ")
	}
	return causeOf(a) == causeOf(b) || byLimitRange(a) && byLimitRange(b)
}

func berthAdmission(policies upstream.Policies) (*admit.Server, budget.Ledger) {
	server := &admit.Server{
		PriorityClasses: map[string]*schedulingv1.PriorityClass{},
		RuntimeClasses:  map[string]*nodev1.RuntimeClass{},
		LimitRanges:     map[string][]admit.LimitRange{},
	}
	for _, class := range policies.PriorityClasses {
		server.PriorityClasses[class.Name] = class.DeepCopy()
	}
	for _, class := range policies.RuntimeClasses {
		server.RuntimeClasses[class.Name] = class.DeepCopy()
	}
	for _, limits := range policies.LimitRanges {
		server.LimitRanges[limits.Namespace] = append(server.LimitRanges[limits.Namespace], admit.NewLimitRange(limits.DeepCopy(), model.Source{}))
	}
	var quotas []model.Quota
	for _, quota := range policies.Quotas {
		quotas = append(quotas, server.AddQuota(quota.DeepCopy(), model.Source{}))
	}
	return server, budget.NewLedger(quotas)
}

// effect is what admission can change in a pod.
type effect struct {
	QoS              corev1.PodQOSClass
	Containers       []corev1.Container
	Resources        *corev1.ResourceRequirements
	Overhead         corev1.ResourceList
	Priority         *int32
	PriorityClass    string
	PreemptionPolicy *corev1.PreemptionPolicy
	NodeSelector     map[string]string
	Tolerations      []corev1.Toleration
	Affinity         *corev1.Affinity
	Spread           []corev1.TopologySpreadConstraint
}

func effectOn(pod *corev1.Pod, class corev1.PodQOSClass) effect {
	spec := &pod.Spec
	e := effect{
		QoS: class, Resources: spec.Resources, Overhead: spec.Overhead,
		Priority: spec.Priority, PriorityClass: spec.PriorityClassName, PreemptionPolicy: spec.PreemptionPolicy,
		NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: spec.Affinity, Spread: spec.TopologySpreadConstraints,
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		e.Containers = append(e.Containers, corev1.Container{Name: c.Name, Resources: c.Resources, Ports: c.Ports})
	}
	return e
}
