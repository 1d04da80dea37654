package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (r *Report) rollouts(p *page) {
	rolling := r.entriesThat(func(e *entry) bool { return e.Rollout != nil })
	if len(rolling) == 0 {
		return
	}
	slices.SortStableFunc(rolling, func(a, b entry) int { return cmp.Compare(b.interest(), a.interest()) })
	p.heading("Rollouts")
	for _, e := range rolling[:min(len(rolling), mostNotes)] {
		p.line(text("  "), e.mark(), span{e.name(), bold})
		e.describeRollout(p, "      ")
	}
	p.more("  ", len(rolling)-mostNotes, "rollout")
}

func (e *entry) oldReplicas() (total int, nodes []string) {
	for _, n := range e.Rollout.Previous {
		total, nodes = total+n.Replicas, append(nodes, n.Name)
	}
	return total, nodes
}

func (e *entry) describeRollout(p *page, indent string) {
	rollout := e.Rollout
	state := "The rollout completes"
	if rollout.Stuck {
		state = "The rollout gets stuck"
	}
	if old, nodes := e.oldReplicas(); old > 0 {
		state += fmt.Sprintf(" with %s left on %s", count(old, "old "+e.Workload.Words().Replica()), english.Abridge(nodes, 4))
	}
	available := fmt.Sprintf("At least %s of %s stay available, and at most %s exist.", number(rollout.MinAvailable), number(e.Desired), number(rollout.Peak))
	if e.Workload.Rollout.Failing {
		available = fmt.Sprintf("No more than %s of %s stay available.", number(rollout.MinAvailable), number(e.Desired))
	}
	p.line(text("%s%s%s. %s", indent, state, e.whyKept(), available))
	var surge, quotas, skews []string
	for i, amount := range rollout.Surge {
		surge = append(surge, fmt.Sprintf("%s %s (its nodes end with %s free)", rounded(amount.Resource, float64(amount.Value)),
			amount.Resource.Name(), rounded(amount.Resource, float64(rollout.Free[i].Value))))
	}
	for _, peak := range rollout.Quotas {
		quotas = append(quotas, fmt.Sprintf("%s %s of %s", peak.Name, peak.Resource.Format(peak.Used), peak.Resource.Format(peak.Hard)))
	}
	for _, skew := range rollout.Skews {
		skews = append(skews, fmt.Sprintf("%d over %s", skew.Skew, skew.Key))
	}
	list := func(label string, parts []string) {
		if parts != nil {
			p.line(text("%s%s: %s", indent, label, strings.Join(parts, ", ")).in(faint))
		}
	}
	list("Surge", surge)
	list("Quota at its peak", quotas)
	list("Skew at the end", skews)
}

// whyKept ends the sentence that says which old replicas are left.
func (e *entry) whyKept() string {
	w, paused := e.Workload, []string(nil)
	for _, n := range e.Rollout.Previous {
		if n.Node != nil && n.Node.State == model.NodePaused {
			paused = append(paused, n.Name)
		}
	}
	switch {
	case e.Kept == 0:
		return ""
	case w.Mode != model.PerNode || w.Rollout.Strategy == model.OnDelete:
		return ", as its update strategy asks"
	case paused != nil:
		return "; Swarm updates no task on a paused node (" + english.Abridge(paused, 4) + ") until it is active again"
	}
	return "; a node that takes no new replica keeps its old one"
}

// unrestarted explains the slots that a restart policy leaves empty, or returns "".
func (e *entry) unrestarted() string {
	i := slices.IndexFunc(e.Workload.Vacated, func(v model.VacatedSlot) bool { return !v.Outdated && v.Ending != model.Completed })
	if i < 0 || e.Held+e.Lost == 0 {
		return ""
	}
	return fmt.Sprintf("Its restart policy (%s) does not replace the tasks that have ended, so they take no room. To start them again: %s",
		e.Workload.Vacated[i].Policy, e.Workload.Vacated[i].Command)
}

func shareText(share model.Share) string {
	if share.Percent {
		return fmt.Sprintf("%d%%", share.Value)
	}
	return number(share.Value)
}

// deadlock says why a workload's controller does not go on, or "" if it is not held up.
func (e *entry) deadlock() string {
	w, limits, stuck := e.Workload, e.Workload.Rollout, e.Stuck()
	old := 0
	if stuck {
		old, _ = e.oldReplicas()
	}
	switch {
	case !stuck && e.unrestarted() != "":
		return e.unrestarted()
	case !stuck && e.Held == 0:
		return ""
	case w.Template != nil && w.Template.RejectedWhole:
		return "The change is refused as a whole, so what runs now stays as it is."
	case limits.ManualPause != "":
		return limits.ManualPause
	case limits.Paused:
		return fmt.Sprintf("Its rollout is paused (%s).", limits.Source)
	case limits.Failing && stuck && e.Rollout.Unready > 0:
		return "Tasks of the spec that it is updated to are failing already, and none of them runs."
	case stuck && e.Rollout.Unready > 0 && e.Pending+e.Rejected == 0:
		return fmt.Sprintf("It waits for %s, placed but not ready.", count(e.Rollout.Unready, e.Workload.Words().Replica()))
	case w.InOrder:
		return "Its replicas start and update in order, so each waits for all before it."
	case old == 0:
		return e.unrestarted()
	case limits.Strategy == model.StartFirst:
		return fmt.Sprintf("With start-first (%s) an old task stops only once its replacement runs. A waiting task is not a failure, so nothing rolls back.", limits.Source)
	case limits.Strategy == model.StopFirst:
		return fmt.Sprintf("With stop-first (%s) the task that a waiting one replaces is gone already, and the others wait their turn. A waiting task is not a failure, so nothing rolls back.", limits.Source)
	case w.Mode == model.Replicated:
		return fmt.Sprintf("No more old replicas go until a new one is ready: maxUnavailable %s of %d allows %d, and maxSurge %s allows %d (%s).",
			shareText(limits.Unavailable), e.Desired, limits.Unavailable.Down(e.Desired), shareText(limits.Surge), limits.Surge.Up(e.Desired), limits.Source)
	case limits.Surge.Value > 0:
		return fmt.Sprintf("With maxSurge %s (%s) an old replica goes only once its replacement is ready.", shareText(limits.Surge), limits.Source)
	}
	return fmt.Sprintf("maxUnavailable %s (%s) is used up, so no more old replicas go.", shareText(limits.Unavailable), limits.Source)
}
