// Package compare holds the one definition of "worse": what a change does to a workload,
// told from a plan without the change and a plan with it.
package compare

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// State is how well off one workload is.
type State struct {
	// Deficit is the worst of all trials. The one trial that a plan reports may spare
	// either of two workloads that compete, which is luck and no change.
	sim.Deficit
	Refused, Stuck bool
	// Fitted is the share of the trials in which every replica was placed.
	Fitted float64
	Faults []sim.Fault
	// CanRestart is set if nothing in its template keeps a new replica from starting.
	// WhyNoRestart says what does, if that is all that is wrong with it.
	CanRestart   bool
	WhyNoRestart string
}

// StateOf returns the state in which a plan leaves one of its workloads.
func StateOf(result *sim.Result, o *sim.Outcome) State {
	state := State{
		Deficit: o.Worst, Refused: o.Rejection != "" || o.Worst.Rejected > 0, Stuck: o.Stuck(),
		Fitted: float64(o.FittedTrials) / float64(result.Trials), Faults: o.Faults,
	}
	if scenario := result.Scenario(); len(scenario.Nodes) == 0 && !scenario.Autoscales() {
		// With no nodes everything waits, and only admission tells anything.
		state = State{Deficit: sim.Deficit{Rejected: o.Worst.Rejected}, Refused: o.Rejection != "", Fitted: 1}
	}
	why := whyNoneStarts(o.Workload.Template)
	if why == "" && noDevicesSuit(o.Workload.Template, result.Scenario().Nodes) {
		why = "no node has devices that suit it, even with all of them free"
	}
	state.CanRestart = why == ""
	if o.Desired > 0 && !o.HasProblem() {
		state.WhyNoRestart = why
	}
	return state
}

func whyNoneStarts(template *model.Template) string {
	switch {
	case template == nil:
		return ""
	case template.Fault != nil && template.Fault.Kind == model.NotStarting:
		return template.Fault.Cause
	case template.Rejection == "" && template.Shape.Blocked != nil:
		return template.Shape.Blocked.Reason
	}
	return template.Rejection
}

// noDevicesSuit passes over a template with a shared claim, whose new replicas use the devices that it already has.
func noDevicesSuit(template *model.Template, nodes []*model.Node) bool {
	if template == nil || template.Shape.Devices == nil || len(nodes) == 0 {
		return false
	}
	needs := template.Shape.Devices
	if slices.ContainsFunc(needs.Claims, func(claim model.DeviceClaim) bool { return claim.Shared }) {
		return false
	}
	unallocated := make([]*model.DeviceAllocation, len(needs.Claims))
	return !slices.ContainsFunc(nodes, func(node *model.Node) bool {
		return needs.Allocator.Try(model.DeviceQuery{Node: node, Allocated: unallocated}).Refusal == nil
	})
}

// Running returns the state of a workload that is observed and not planned.
func Running(running, desired int) State {
	if running >= desired {
		return State{Fitted: 1}
	}
	return State{Deficit: sim.Deficit{Short: desired - running, Down: desired - running}}
}

// Regression is each way in which one state is worse than another.
type Regression struct {
	// Deficit holds the rise in each count, or 0.
	sim.Deficit
	NewlyRefused, NewlyStuck, FitsLessOften bool
	// Faults are those of each kind that more replicas have.
	Faults []sim.Fault
	// WhyNoRestart is set if it runs on, and can no longer replace a replica.
	WhyNoRestart string
}

// Any reports whether anything is worse.
func (d Regression) Any() bool {
	return d.Deficit != sim.Deficit{} || d.NewlyRefused || d.NewlyStuck || d.FitsLessOften || len(d.Faults) > 0 || d.WhyNoRestart != ""
}

// Between returns what is worse after than before.
func Between(before, after State) Regression {
	regression := Regression{
		Deficit: sim.Deficit{
			Short:    max(0, after.Short-before.Short),
			Down:     max(0, after.Down-before.Down),
			Rejected: max(0, after.Rejected-before.Rejected),
		},
		NewlyRefused:  after.Refused && !before.Refused,
		NewlyStuck:    after.Stuck && !before.Stuck,
		FitsLessOften: fitsLessOften(before.Fitted, after.Fitted),
		Faults:        newFaults(before, after),
	}
	if before.CanRestart {
		regression.WhyNoRestart = after.WhyNoRestart
	}
	return regression
}

func fitsLessOften(before, after float64) bool {
	// Any change draws the trials anew, so between "always" and "never" a small fall is chance.
	const beyondChance = 0.5
	return after < before && (before == 1 || after == 0 || before-after >= beyondChance)
}

func newFaults(before, after State) (faults []sim.Fault) {
	rise := map[model.FaultKind]int{}
	for _, f := range after.Faults {
		rise[f.Kind] += f.Count
	}
	for _, f := range before.Faults {
		rise[f.Kind] -= f.Count
	}
	// A replica that could never have started is no worse off for getting a node.
	rise[model.LimitTooSmall] -= max(0, before.Down-after.Down)
	for _, f := range after.Faults {
		if rise[f.Kind] > 0 {
			faults = append(faults, f)
		}
	}
	return faults
}

// Pair is one workload in two plans.
type Pair struct{ Before, After *sim.Outcome }

// Pairs yields the workloads that both plans have, in the order of the second.
func Pairs(before, after *sim.Result) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		// The plans usually have the same workloads in the same order, but for a few edited ones at the end.
		alike, shorter := 0, min(len(before.Outcomes), len(after.Outcomes))
		for ; alike < shorter && sameSubject(before.Outcomes[alike], after.Outcomes[alike]); alike++ {
			if !yield(Pair{before.Outcomes[alike], after.Outcomes[alike]}) {
				return
			}
		}
		earlier := make(map[note.Subject]*sim.Outcome, len(before.Outcomes)-alike)
		for _, o := range before.Outcomes[alike:] {
			earlier[o.Workload.Subject()] = o
		}
		for _, o := range after.Outcomes[alike:] {
			if was := earlier[o.Workload.Subject()]; was != nil && !yield(Pair{was, o}) {
				return
			}
		}
	}
}

func sameSubject(a, b *sim.Outcome) bool {
	return a == b || a.Workload.Subject() == b.Workload.Subject()
}

// Counterparts gives, for some outcomes of one plan, those of the same workloads in another.
func Counterparts(before, after *sim.Result, some []*sim.Outcome) map[*sim.Outcome]*sim.Outcome {
	counterparts := make(map[*sim.Outcome]*sim.Outcome, len(some))
	for _, o := range some {
		counterparts[o] = nil
	}
	for pair := range Pairs(before, after) {
		if _, wanted := counterparts[pair.Before]; wanted {
			counterparts[pair.Before] = pair.After
		}
	}
	return counterparts
}

// Find returns what a plan makes of a workload from another plan, or nil.
func Find(result *sim.Result, w *model.Workload) *sim.Outcome {
	for _, o := range result.Outcomes {
		if o.Workload.Subject() == w.Subject() {
			return o
		}
	}
	return nil
}

// Harm is a workload that is worse off in one plan than in another.
type Harm struct {
	Pair
	Regression
	// Trials is how many the second plan had.
	Trials int
}

// Harms returns the workloads that are worse off after than before. One that only the second plan has is not among them.
func Harms(before, after *sim.Result) (harms []Harm) {
	for pair := range Pairs(before, after) {
		if pair.Before == pair.After {
			continue
		}
		decline := Between(StateOf(before, pair.Before), StateOf(after, pair.After))
		if decline.Any() {
			harms = append(harms, Harm{pair, decline, after.Trials})
		}
	}
	return harms
}
