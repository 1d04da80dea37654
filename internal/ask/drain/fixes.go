package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// findFixes returns one fix of each kind that helps. Those that cure come first, and then those that give up least.
func (q *question) findFixes(found *rehearsal, surgeNeeded *int) ([]api.DrainFix, error) {
	fixes := []api.DrainFix{}
	for _, find := range []func() (*api.DrainFix, error){
		func() (*api.DrainFix, error) { return q.restartFix(found) },
		func() (*api.DrainFix, error) { return q.surgeFix(found, surgeNeeded) },
		func() (*api.DrainFix, error) { return q.editFix(found, "workload", scaleChanges(found)) },
		func() (*api.DrainFix, error) { return q.nodeFix(found) },
		func() (*api.DrainFix, error) { return q.editFix(found, "budget", budgetChanges(found)) },
	} {
		q.searchLimit = q.work + searchBudget
		fix, err := find()
		if err != nil {
			return nil, err
		}
		if fix != nil {
			fixes = append(fixes, *fix)
		}
	}
	slices.SortStableFunc(fixes, func(a, b api.DrainFix) int { return model.TrueFirst(a.Cures, b.Cures) })
	return fixes, q.ctx.Err()
}

// searchBudget bounds the search for one fix to a few seconds.
const searchBudget = 4 * workBudget

func (q *question) spent() bool {
	q.cutShort = q.cutShort || q.work > q.searchLimit
	return q.work > q.searchLimit
}

// improves reports whether a rehearsal does better than another, and strands no more. To trade a block for an outage is no fix.
func (all *rehearsal) improves(before *rehearsal) bool {
	return all.worst.short() < before.worst.short() && !all.worsens(before)
}

func (all *rehearsal) worsens(before *rehearsal) bool {
	return all.worst.strandedReplicas > before.worst.strandedReplicas || all.worst.blockedNodes > before.worst.blockedNodes
}

func newFix(before, after *rehearsal, fix api.Fix) *api.DrainFix {
	fix.Cures = after.passed == after.trials
	fix.Places = max(0, before.worst.strandedReplicas-after.worst.strandedReplicas)
	return &api.DrainFix{Fix: fix, Blocked: after.worst.blockedNodes, Stranded: after.worst.strandedReplicas}
}

func pathsOf(workloads []*model.Workload) string {
	var paths []string
	for _, w := range workloads {
		paths = append(paths, w.Object().Path())
	}
	return english.Abridge(paths, mostNamed)
}

// mostNamed bounds the names in a fix's summary.
const mostNamed = 4

// blocks returns the workloads that block a node in any trial.
func (all *rehearsal) blocks() map[note.Subject]bool {
	blocks := map[note.Subject]bool{}
	for _, b := range all.blockers {
		if b.workload != nil {
			blocks[b.workload.Subject()] = true
		}
	}
	return blocks
}

// restartFix moves single replicas by a rollout, which starts the new one before it stops the old, and which no budget holds up.
func (q *question) restartFix(found *rehearsal) (*api.DrainFix, error) {
	if q.Upgrade != nil {
		return nil, nil
	}
	p, blocks := found.procedure, found.blocks()
	for _, o := range q.planned.Outcomes {
		w := o.Workload
		if (found.down[w] || blocks[w.Subject()]) && restartsWithoutDowntime(w) && !o.HasProblem() &&
			q.Platform.DrainCommands(model.Drain{Restart: []*model.Workload{w}}) != nil {
			p.restart = append(p.restart, w)
		}
	}
	// Those whose rollout gets stuck are left out, and the rest are tried again.
	for tries := 0; tries < 3 && slices.ContainsFunc(p.restart, found.worst.troubles) && !q.spent(); tries++ {
		after, err := q.rehearse(q.planned, p, nil)
		if err != nil {
			return nil, err
		}
		moved := slices.DeleteFunc(slices.Clone(p.restart), func(w *model.Workload) bool { return after.touched[w] })
		if len(moved) < len(p.restart) {
			p.restart = moved
			continue
		}
		if after.worst.short() > found.worst.short() || after.worsens(found) {
			break
		}
		commands := q.Platform.DrainCommands(model.Drain{Nodes: q.nodes, Force: q.Force, Restart: p.restart})
		return newFix(found, after, api.Fix{
			Summary: fmt.Sprintf("Close the nodes, restart %s, and then drain. The new %s is ready before the old one stops.",
				pathsOf(p.restart), p.restart[0].Words().Replica()),
			GivesUp: "having only one copy: two run for a moment", Target: "procedure", Command: strings.Join(commands, model.CommandSeparator),
			Caution: q.ifRestartFails(),
		}), nil
	}
	return nil, nil
}

// ifRestartFails says how to undo the cordons of a restart. A node that was closed before is left so.
func (q *question) ifRestartFails() string {
	var open []string
	for _, name := range q.nodes {
		id, _ := q.planned.Cluster.Lookup(name)
		if node := q.planned.Scenario().Nodes[id]; !node.Cordoned && node.State == model.NodeActive {
			open = append(open, name)
		}
	}
	if open == nil {
		return ""
	}
	reopen := q.Platform.DrainCommands(model.Drain{Nodes: open, Reopen: true})
	return "if a restart fails, the commands stop and the nodes stay closed until you run `" + strings.Join(reopen, "; ") + "`"
}

func restartsWithoutDowntime(w *model.Workload) bool {
	rollout := w.Rollout
	surges := rollout.Strategy == model.StartFirst ||
		rollout.Strategy == model.Rolling && rollout.Surge.Up(1) > 0 && rollout.Unavailable.Down(1) == 0
	return w.Mode == model.Replicated && w.Desired == 1 && surges && !rollout.Paused &&
		len(w.Volumes) == 0 && w.BindMounts == nil && !w.HostPath && !w.UncheckedDisk
}

func (q *question) surgeFix(found *rehearsal, needed *int) (*api.DrainFix, error) {
	// EKS has no setting for its surge.
	if needed == nil || found.passed == found.trials || q.Upgrade.Provider == api.EKS {
		return nil, nil
	}
	p := found.procedure
	p.upgrade = q.Upgrade.withSurge(max(*needed, 1))
	if *p.upgrade == *q.Upgrade {
		return nil, nil
	}
	after, err := q.rehearse(q.planned, p, nil)
	if err != nil || !after.improves(found) {
		return nil, err
	}
	return newFix(found, after, api.Fix{
		Summary: fmt.Sprintf("Upgrade with --surge %d --max-unavailable %d.", p.upgrade.Surge, p.upgrade.MaxUnavailable),
		GivesUp: "the price of " + english.Count(p.upgrade.Surge, "extra node") + " during the upgrade", Target: "procedure",
	}), nil
}

// proof is a rehearsal on the cluster as the printed text of some edits leaves it.
type proof struct {
	*rehearsal
	patch   model.Patch
	planned *sim.Result
}

// prove returns nil if the edits cannot be made, or if they leave any workload worse off before the drain begins.
func (q *question) prove(p procedure, edits []model.Edit) (*proof, error) {
	patch, scenario, refusal := q.Editor.Try(edits)
	if refusal != nil || len(scenario.Refused) > len(q.planned.Scenario().Refused) {
		return nil, q.ctx.Err()
	}
	planned, err := q.planned.Replan(q.ctx, scenario)
	if err != nil || len(compare.Harms(q.planned, planned)) > 0 {
		return nil, err
	}
	after, err := q.rehearse(planned, p, nil)
	return &proof{after, patch, planned}, err
}

// editFix proves some changes together. Where the replicas that they free have nowhere to go, it adds nodes for them.
func (q *question) editFix(found *rehearsal, target string, changes []change) (*api.DrainFix, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	proved, err := q.prove(found.procedure, editsOf(changes))
	if proved == nil || err != nil {
		return nil, err
	}
	if !proved.improves(found) {
		nodes, err := q.findNodes(proved.planned, proved.rehearsal)
		if nodes == nil || err != nil {
			return nil, err
		}
		changes = append(changes, *nodes)
		proved, err = q.prove(found.procedure, editsOf(changes))
		if proved == nil || err != nil {
			return nil, err
		}
	}
	return describeFix(found, proved, target, changes), nil
}

func (q *question) nodeFix(found *rehearsal) (*api.DrainFix, error) {
	nodes, err := q.findNodes(q.planned, found)
	if nodes == nil || err != nil {
		return nil, err
	}
	proved, err := q.prove(found.procedure, []model.Edit{nodes.edit})
	if proved == nil || err != nil {
		return nil, err
	}
	return describeFix(found, proved, "nodes", []change{*nodes}), nil
}

// describeFix returns nil if the changes do not help.
func describeFix(found *rehearsal, proved *proof, target string, changes []change) *api.DrainFix {
	if !proved.improves(found) {
		return nil
	}
	var summaries, costs []string
	for _, c := range changes {
		summaries = append(summaries, c.summary)
		if !slices.Contains(costs, c.givesUp) {
			costs = append(costs, c.givesUp)
		}
	}
	if hidden := len(summaries) - mostNamed - 1; hidden > 0 {
		// The last may be the nodes that the others need.
		more := "make " + english.Count(hidden, "more such change")
		summaries = slices.Concat(summaries[:mostNamed], []string{more}, summaries[len(summaries)-1:])
	}
	summary := strings.Join(summaries, "; ")
	return newFix(found, proved.rehearsal, api.Fix{
		Summary: strings.ToUpper(summary[:1]) + summary[1:] + ".", GivesUp: strings.Join(costs, "; "), Target: target,
		Command: proved.patch.Command, Documents: proved.patch.Text, Caution: proved.patch.Caution, Diff: proved.patch.Diff,
	})
}
