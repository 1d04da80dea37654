package budget

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Covers reports whether a disruption budget selects a pod, as the budget's controller and the
// Eviction API see it. For them an empty selector selects every pod of the namespace.
func Covers(b *model.Budget, pod *model.Shape) bool {
	return b.Peers.Include(pod.Namespace, pod.Labels)
}

// CoversForPreemption is Covers as kube-scheduler sees it when it picks victims.
// For it an empty selector selects nothing, and no budget selects a pod without labels.
func CoversForPreemption(b *model.Budget, pod *model.Shape) bool {
	return len(b.Peers.Labels) > 0 && len(pod.Labels) > 0 && Covers(b, pod)
}

// Pods counts the pods that one disruption budget covers.
type Pods struct {
	// Healthy counts those of the Selected that are ready and not terminating.
	Selected, Healthy int
	// HealthyWhenRead is what Healthy was when the cluster reported model.Budget.Allowed.
	HealthyWhenRead int
	// OwnersScale adds up the desired replicas of their owners. A pod with no owner adds nothing.
	OwnersScale int
	// OwnerLacksScale is set if an owner has no replica count, as a Job or a DaemonSet has none.
	OwnerLacksScale bool
	// Uncreated counts the pods that their owners want, and have not created.
	Uncreated int
	// Deployed is set if the files hold an owner, so that OwnersScale may not be what the cluster's own count rests on.
	Deployed bool
}

// Status is what the disruption controller writes in a budget's status.
type Status struct {
	Healthy, DesiredHealthy int
	// Allowed is how many more healthy pods may be disrupted.
	Allowed int
}

// StatusOf does the disruption controller's arithmetic. Percentages round up.
func StatusOf(b *model.Budget, pods Pods) Status {
	status := Status{Healthy: pods.Healthy}
	expected := 0
	gained := pods.Healthy - pods.HealthyWhenRead
	switch {
	case !NeedsScale(b):
		expected = pods.Selected
		status.DesiredHealthy = b.MinAvailable.Value
	case pods.OwnerLacksScale && !b.FailsToSync && !pods.Deployed && b.Allowed != nil && *b.Allowed > 0:
		// The cluster's controller has found a scale that the inputs do not show.
		status.Allowed = max(0, *b.Allowed+gained)
		status.DesiredHealthy = max(0, pods.HealthyWhenRead-*b.Allowed)
		return status
	case pods.OwnerLacksScale || b.FailsToSync:
		// The controller fails to sync such a budget, and allows nothing.
		return status
	case b.MaxUnavailable != nil:
		expected = pods.OwnersScale
		status.DesiredHealthy = max(0, expected-b.MaxUnavailable.Up(expected))
	case b.MinAvailable != nil:
		expected = pods.OwnersScale
		status.DesiredHealthy = b.MinAvailable.Up(expected)
	}
	spare := 0
	if expected > 0 {
		spare = pods.Healthy - status.DesiredHealthy
	}
	// The cluster's own figure also reflects pods that the inputs leave out, so it counts, moved by the
	// pods gained or lost since. A reported 0 may stand for a deficit, so it only ever lowers the result.
	rescaled := pods.Deployed && NeedsScale(b) && b.Expected > 0 && b.Expected != expected
	if b.Allowed != nil && !rescaled && (*b.Allowed > 0 || spare > gained) {
		spare = *b.Allowed + gained
	}
	status.Allowed = max(0, spare)
	return status
}

// NeedsScale reports whether a budget's limit is measured against the replica counts of its pods' owners.
func NeedsScale(b *model.Budget) bool {
	return b.MaxUnavailable != nil || b.MinAvailable == nil || b.MinAvailable.Percent
}

// NeverAllows reports whether a budget allows no eviction even when every pod that the owners want is ready.
func NeverAllows(b *model.Budget, pods Pods) bool {
	unreported := *b
	unreported.Allowed = nil
	pods.Selected += pods.Uncreated
	pods.Healthy = pods.Selected
	return StatusOf(&unreported, pods).Allowed == 0
}

// WhyNever completes a sentence about a budget for which NeverAllows holds.
func WhyNever(b *model.Budget, pods Pods) string {
	const lead = "can never allow an eviction"
	count := pods.Selected + pods.Uncreated
	switch {
	case b.MinAvailable == nil && b.MaxUnavailable == nil:
		return lead
	case NeedsScale(b) && (pods.OwnerLacksScale || b.FailsToSync || pods.OwnersScale == 0):
		return lead + ": its pods' owner has no replica count, so only a minAvailable that is a whole number works"
	case b.MaxUnavailable != nil:
		return lead
	case b.MinAvailable.Percent:
		return fmt.Sprintf("%s: of %s, that rounds up to all", lead, english.Count(count, "replica"))
	}
	return fmt.Sprintf("%s, with only %s", lead, english.Count(count, "replica"))
}

// Spend returns the status once some healthy pods have been disrupted.
func (s Status) Spend(pods int) Status {
	s.Healthy -= pods
	s.Allowed = max(0, s.Allowed-pods)
	return s
}

// WithHealthy corrects a reported status for the pods that have gone since its controller last looked.
// Pods that have become healthy since then allow nothing until the controller says so.
func (s Status) WithHealthy(healthy int) Status { return s.Spend(max(0, s.Healthy-healthy)) }
