package check

import (
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// startedAtOnce is how many new replicas a rolling update creates before any of them runs.
func startedAtOnce(w *model.Workload, desired int) int {
	unavailable := w.Rollout.Unavailable.Down(desired)
	if w.Mode == model.PerNode {
		unavailable = w.Rollout.Unavailable.Up(desired)
	}
	return max(w.Rollout.Surge.Up(desired)+unavailable, 1)
}

// checkNextRollout asks whether a workload that fits now would also get through its next update.
func (s *workloadChecker) checkNextRollout() {
	w := s.Workload
	gang, step := s.template.Shape.Gang, startedAtOnce(w, s.Desired)
	if w.Rollout.Strategy == model.Rolling && gang > step {
		f := s.report(nextRolloutDeadlock, w.Rollout.Source, "an update creates %s at a time, and its gang needs %d.",
			english.Count(step, "new replica"), gang)
		f.Remedy = "Replace them all at once (Recreate, or OnDelete), or allow a surge or an unavailability of the gang's size."
		return
	}
	if cause := s.whyNoUpdateStarts(); cause != "" {
		s.report(nextRolloutDeadlock, w.Rollout.Source, "an update must start a new %s first, and none can start: %s.",
			w.Words().Replica(), strings.TrimSuffix(cause, "."))
	}
}

// whyNoUpdateStarts plays the first step of an update that must start a replica, or a gang, before it stops any.
// It returns why none can start, or "".
func (s *workloadChecker) whyNoUpdateStarts() (cause string) {
	w := s.Workload
	if s.SurgeLeft() == 0 || w.Rollout.Strategy == model.Rolling && w.Rollout.Unavailable.Down(s.Desired) > 0 {
		return ""
	}
	if !s.playsEveryUpdate && s.updateSurelyStarts() {
		return ""
	}
	if s.whatIf == nil {
		s.whatIf = s.planned.BeginWhatIf(s.ctx)
	}
	start := s.whatIf.Checkpoint()
	defer s.whatIf.Rollback(start)
	if s.whatIf.Play(sim.Conditions{Step: true}, sim.Restart{Workload: w}) != nil {
		// Only a cancelled context fails here, and Run returns that error.
		return ""
	}
	next := s.whatIf.Outcome(w)
	if next.Placed > 0 {
		if started, cause := next.FirstWithoutVolume(0); started == 0 {
			return cause
		}
		return ""
	}
	if next.Rejection != "" && next.Pending < max(s.template.Shape.Gang, 1) {
		return next.Rejection
	}
	s.planned.Examine(next, func(attempt sim.Attempt) { cause = explain.Waiting(attempt, s.Wording) })
	return cause
}

// updateSurelyStarts spares playing the update of a plain Deployment that some node has room for, which is nearly every workload.
// It may say no where the answer is yes.
func (s *workloadChecker) updateSurelyStarts() bool {
	w, shape := s.Workload, s.template.Shape
	settled := s.Placed == s.Desired && s.Running() == s.Desired
	if !settled || w.Mode != model.Replicated || w.Rollout.Strategy != model.Rolling || w.Refused != nil || !placedByRulesAlone(shape) {
		return false
	}
	if s.rivals == nil {
		s.rivals = rivalsIn(s.planned)
	}
	if s.rivals.repelOtherRevisions || s.rivals.highestWaiting > shape.Priority || !s.scenario.Behaviour.AvoidsDeadNodes(shape) ||
		budget.Ledger(s.planned.Quotas()).Shortage(s.template.Charges) != nil {
		return false
	}
	// The next revision passes every rule that this one does. Preferences only choose among nodes, and cost most to compile.
	rules := *shape
	rules.Preferences, rules.SoftAffinity, rules.Images, rules.Spread = nil, nil, nil, nil
	for _, spread := range shape.Spread {
		if spread.Hard {
			rules.Spread = append(rules.Spread, spread)
		}
	}
	return s.planned.Cluster.SpareNodes(&rules, 0, 1) > 0
}

// placedByRulesAlone reports whether a replica starts as soon as one node passes its rules, whichever revision it is of.
func placedByRulesAlone(shape *model.Shape) bool {
	return shape.Binding == model.Scheduled && shape.Gang <= 1 && shape.Batch == nil &&
		len(shape.Claims)+len(shape.SharedDisks)+len(shape.Affinity) == 0 &&
		!slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return selectsOtherRevisions(rule.Peers) }) &&
		!repelsOtherRevisions(shape)
}

// selectsOtherRevisions is true of the selectors that mismatchLabelKeys makes of a revision's hash.
func selectsOtherRevisions(peers model.Peers) bool {
	return slices.ContainsFunc(peers.Labels, func(r model.Requirement) bool {
		return r.Operator == model.NotIn && model.IsRevisionLabel(r.Key)
	})
}

func repelsOtherRevisions(shape *model.Shape) bool {
	return slices.ContainsFunc(shape.AntiAffinity, func(rule model.PeerRule) bool { return selectsOtherRevisions(rule.Peers) })
}

// rivals is what other replicas could do to a new one, beyond what they do to the replica that it replaces.
type rivals struct {
	// repelOtherRevisions is set if a placed replica's anti-affinity may select only the new one.
	repelOtherRevisions bool
	// highestWaiting is the highest priority in the workloads that lack replicas. Those might preempt it.
	highestWaiting int32
}

func rivalsIn(planned *sim.Result) *rivals {
	found := &rivals{highestWaiting: math.MinInt32}
	for replica := range planned.PlacedReplicas() {
		found.repelOtherRevisions = found.repelOtherRevisions || repelsOtherRevisions(replica.Shape)
	}
	for _, o := range planned.Outcomes {
		if o.Shortfall() == 0 {
			continue
		}
		for _, template := range []*model.Template{o.Template(), o.Workload.Template} {
			if template != nil {
				found.highestWaiting = max(found.highestWaiting, template.Shape.Priority)
			}
		}
	}
	return found
}
