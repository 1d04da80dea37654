package plan

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func rollout(o *sim.Outcome, stall string) *api.Rollout {
	r := o.Rollout
	described := &api.Rollout{
		State: api.RolloutComplete, Previous: nodeCounts(r.Previous), Deadlock: stall, WhyKept: whyKept(o),
		MinAvailable: r.MinAvailable, PeakReplicas: r.Peak, Failing: o.Workload.Rollout.Failing,
		Surge: r.Surge.Quantities(), Free: r.Free.Quantities(),
	}
	if r.Stuck {
		described.State = api.RolloutStuck
	}
	for _, peak := range r.Quotas {
		described.QuotaPeaks = append(described.QuotaPeaks, api.QuotaPeak{
			Quota: peak.Quota, Resource: peak.Name, Used: peak.Resource.Quantity(peak.Used), Hard: peak.Resource.Quantity(peak.Hard),
		})
	}
	for _, skew := range r.Skews {
		described.Skew = append(described.Skew, api.RolloutSkew(skew))
	}
	return described
}

// whyKept ends the sentence that says which old replicas are left.
func whyKept(o *sim.Outcome) string {
	var paused []string
	for _, n := range o.Rollout.Previous {
		if n.Node != nil && n.Node.State == model.NodePaused {
			paused = append(paused, n.Name)
		}
	}
	switch {
	case o.Kept == 0:
		return ""
	case o.Workload.Mode != model.PerNode || o.Workload.Rollout.Strategy == model.OnDelete:
		return ", as its update strategy asks"
	case paused != nil:
		return "; Swarm updates no task on a paused node (" + english.Abridge(paused, 4) + ") until it is active again"
	}
	return "; a node that takes no new replica keeps its old one"
}

// stall says why a workload's controller does not go on, or returns "" if nothing holds it up. There may be a command to end that.
func stall(o *sim.Outcome) (explanation, command string) {
	explanation, command = notRestarted(o)
	if !o.Stuck() && (explanation != "" || o.Held == 0) {
		return explanation, command
	}
	if waiting := waitsFor(o); waiting != "" {
		return waiting, ""
	}
	if o.Stuck() && len(o.Rollout.Previous) > 0 {
		return stalledByStrategy(o), ""
	}
	return explanation, command
}

// waitsFor names what a controller waits for, apart from its update strategy, or returns "".
func waitsFor(o *sim.Outcome) string {
	w, limits, stuck := o.Workload, o.Workload.Rollout, o.Stuck()
	switch {
	case w.Template != nil && w.Template.RejectedWhole:
		return "The change is refused as a whole, so what runs now stays as it is."
	case limits.ManualPause != "":
		return limits.ManualPause
	case limits.Paused:
		return fmt.Sprintf("Its rollout is paused (%s).", limits.Source)
	case limits.Failing && stuck && o.Rollout.Unready > 0:
		return "The tasks of the new spec are failing already, and none of them runs."
	case stuck && o.Rollout.Unready > 0 && o.Pending+o.Rejected == 0:
		return fmt.Sprintf("The rollout waits for %s to become ready.", english.Count(o.Rollout.Unready, w.Words().Replica()))
	case w.InOrder:
		return "Its replicas start and update in order, so each waits for all before it."
	}
	return ""
}

// stalledByStrategy says why the update strategy lets no more old replicas go.
func stalledByStrategy(o *sim.Outcome) string {
	const noRollback = "Swarm does not count a waiting task as a failure, so it does not roll back."
	limits := o.Workload.Rollout
	surge, unavailable := shareText(limits.Surge), shareText(limits.Unavailable)
	switch {
	case limits.Strategy == model.StartFirst:
		return fmt.Sprintf("With start-first (%s) an old task stops only once its replacement runs. %s", limits.Source, noRollback)
	case limits.Strategy == model.StopFirst:
		return fmt.Sprintf("With stop-first (%s) the task that a waiting one replaces is gone already, and the others wait their turn. %s",
			limits.Source, noRollback)
	case limits.InBatches:
		return fmt.Sprintf("Its old replicas stay until %s can be ready beside them (%s).",
			english.Count(min(o.Desired, limits.Surge.Up(o.Desired)), "new one"), limits.Source)
	case o.Workload.Mode == model.Replicated:
		return fmt.Sprintf("The rollout stops no more old replicas until a new one is ready: "+
			"maxUnavailable %s lets %d of %d be down, and maxSurge %s allows %d extra (%s).",
			unavailable, limits.Unavailable.Down(o.Desired), o.Desired, surge, limits.Surge.Up(o.Desired), limits.Source)
	case limits.Surge.Value > 0:
		return fmt.Sprintf("With maxSurge %s (%s) an old replica stops only once its replacement is ready.", surge, limits.Source)
	}
	return fmt.Sprintf("maxUnavailable %s (%s) is used up, so the rollout stops no more old replicas.", unavailable, limits.Source)
}

// notRestarted explains the slots that a restart policy leaves empty, and gives the command that fills them. Both may be "".
func notRestarted(o *sim.Outcome) (explanation, command string) {
	slots := o.Workload.Vacated
	at := slices.IndexFunc(slots, func(v model.VacatedSlot) bool { return !v.Outdated && v.Ending != model.Completed })
	if at < 0 || o.Held+o.Lost == 0 {
		return "", ""
	}
	return fmt.Sprintf("Its restart policy (%s) does not replace the tasks that have ended, so they take no room. To start them again:",
		slots[at].Policy), slots[at].Command
}

func shareText(share model.Share) string {
	if share.Percent {
		return fmt.Sprintf("%d%%", share.Value)
	}
	return english.Number(share.Value)
}
