package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// blocker is an api.Blocker, with what a fix needs to know.
type blocker struct {
	api.Blocker
	// workload is nil if the node itself is at fault.
	workload *model.Workload
	// budget is nil unless just one refuses. pods are those that it covers.
	budget *model.Budget
	pods   budget.Pods
	ready  bool
	// awaits is the workload whose waiting replica has spent the budget, if one has.
	awaits *model.Workload
}

const (
	noControllerReason = "No controller would create it again, so kubectl evicts nothing from its node. --force deletes it for good."
	nodeDownReason     = "The node is down, so it cannot confirm that its pods have ended, and the drain waits for ever. " +
		"Once it is shut down, delete the Node or taint it node.kubernetes.io/out-of-service."
	comesBackReason = "It tolerates a cordon or names its node, so its replacement lands on an old node, and EKS fails the update."
)

func noQuorumReason(all, up int) string {
	return fmt.Sprintf("The swarm has %d of %s up, which is no quorum, so it takes no command.", up, english.Count(all, "manager"))
}

func (r *replay) nodeBlocker(s *step, cause api.BlockCause, reason string) blocker {
	return blocker{Blocker: api.Blocker{Node: r.nodes[s.node].Name, Cause: cause, Reason: reason}}
}

func (r *replay) blockerOf(s *step, occupant sim.Occupant, cause api.BlockCause, reason string) blocker {
	b, w := r.nodeBlocker(s, cause, reason), occupant.Workload
	b.Kind, b.Namespace, b.Workload, b.Name = w.Kind, w.Namespace, w.Name, cmp.Or(occupant.Name, w.Name)
	b.workload, b.ready = w, occupant.Ready
	return b
}

// refusedBy explains an eviction that is still refused when nothing else can happen.
func (r *replay) refusedBy(s *step, occupant sim.Occupant) blocker {
	refusal := r.refusals[occupant.ID]
	var names []string
	for _, covering := range refusal.Budgets {
		names = append(names, covering.Object().Name)
	}
	b := r.blockerOf(s, occupant, api.SeveralBudgets, "")
	b.Budget = strings.Join(names, ",")
	if len(names) != 1 {
		b.Reason = fmt.Sprintf("The budgets %s select it, and Kubernetes evicts no pod that has more than one. "+
			"Delete all but one, or narrow their selectors.", english.Abridge(names, 5))
		return b
	}
	b.budget, b.pods = refusal.Budgets[0], refusal.Pods
	status, subject := refusal.Status, fmt.Sprintf("The budget %s (%s)", b.Budget, b.budget.Limit())
	counts := fmt.Sprintf("%s needs %s and has %d", subject, english.Count(status.DesiredHealthy, "ready pod"), status.Healthy)
	b.awaits = r.waitingUnder(b.budget, occupant.Workload)
	switch {
	case b.budget.Switchover:
		b.Cause = api.NeverAllowed
		if r.whatIf.Outcome(b.workload).Desired > 1 {
			b.Cause = api.NotReady
		}
		b.Reason = subject + " guards the primary. CloudNativePG promotes another instance only if there is one " +
			"on a node that is not cordoned, and all are ready."
	case budget.NeverAllows(b.budget, b.pods):
		b.Cause, b.awaits = api.NeverAllowed, nil
		b.Reason = subject + " " + budget.WhyNever(b.budget, b.pods) + "."
	case b.awaits != nil:
		b.Cause = api.NoRoom
		b.Reason = fmt.Sprintf("%s, since a replica of %s finds no node.", counts, b.awaits.Object().Path())
	case status.Healthy > status.DesiredHealthy:
		b.Cause = api.NotReady
		b.Reason = subject + " allows no eviction now, by the cluster's own count."
	case !b.ready && status.DesiredHealthy == 0:
		b.Cause = api.NotReady
		b.Reason = subject + " has no ready pod, and Kubernetes then evicts none, not even one that is not ready."
	default:
		b.Cause = api.NotReady
		b.Reason = fmt.Sprintf("%s, of %d; the others are not ready.", counts, b.pods.Selected+b.pods.Uncreated)
	}
	if b.budget.Operator != "" && !b.budget.Switchover {
		b.Reason += fmt.Sprintf(" %s maintains the budget, so any change belongs there.", b.budget.Operator)
	}
	return b
}

// waitingUnder returns a workload that has a replica under a budget and without a node, or nil.
func (r *replay) waitingUnder(b *model.Budget, own *model.Workload) *model.Workload {
	if r.whatIf.Outcome(own).Pending > 0 {
		return own
	}
	for _, d := range r.disruptions {
		covered := func(m *move) bool { return budget.Covers(b, m.Template.Shape) }
		if slices.ContainsFunc(r.unplaced[d.workload], covered) && r.whatIf.Outcome(d.workload).Pending > 0 {
			return d.workload
		}
	}
	return nil
}
