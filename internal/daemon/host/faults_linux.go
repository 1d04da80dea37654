package host

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// refreshFaultsAfter is as often as the page refreshes itself.
const refreshFaultsAfter = 15 * time.Second

// startFault returns the fault of a replica whose container has failed for minutes to be pulled or created, or nil.
func (h *host) startFault(r *replica) *model.Fault {
	if r.Phase != state.Running {
		return nil
	}
	var fault *model.Fault
	for _, c := range r.Containers {
		if r.waiting[c.Name] != state.StartError {
			continue
		}
		// Time alone makes it a fault, and then makes that older.
		h.retry(time.Now().Add(refreshFaultsAfter))
		since, message := h.failingSince(r, c.Name)
		if seconds := int64(time.Since(since).Seconds()); seconds >= model.FailingFor && fault == nil {
			fault = &model.Fault{Kind: model.NotStarting, Seconds: seconds, Cause: english.FullStop(fmt.Sprintf("Container %s cannot start: %s", c.Name, message))}
		}
	}
	return fault
}

// failingSince returns when a container's present run of failed starts began, and the error of the last.
func (h *host) failingSince(r *replica, container string) (since time.Time, message string) {
	since = r.Since
	for _, f := range slices.Backward(h.state.History) {
		switch {
		case f.Owner != r.Owner || f.Replica != r.Name || f.Container != container || f.At.Before(r.Since):
		case f.Kind != model.NotStarted:
			return f.At, message
		case message == "":
			message = cmp.Or(f.StartError, f.Message)
		}
	}
	return since, message
}

// facts are not those of a whole plan, since the view is of one step: replicas that wait their turn are no problem.
func (h *host) facts(v *view) verdict.Facts {
	facts := verdict.Facts{Notes: slices.Clone(v.result.Notes)}
	for i, w := range v.desired.workloads {
		if o := v.result.Outcomes[i]; isStopped(o) || v.holds[w].reason != "" {
			facts.Problems = append(facts.Problems, verdict.ProblemOf(o))
		}
		var unready, crashing []string
		for _, r := range h.replicas {
			switch {
			case r.Owner != w.owner:
			case r.Phase == state.Running && !r.ready(), r.Phase == state.Pending && r.blocked != "":
				unready = append(unready, r.Name)
			case slices.ContainsFunc(r.Containers, r.crashLooping):
				crashing = append(crashing, r.Name)
			}
		}
		if crashing != nil {
			n := note.NotReady.New("%s ready for now, but crash-looping (%s)",
				english.Count(len(crashing), "replica"), english.Abridge(crashing, 3))
			facts.Notes = append(facts.Notes, n.Of(w.Subject()))
		}
		if unready != nil {
			facts.Notes = append(facts.Notes, note.NotReady.New("%s not ready (%s)", english.Count(len(unready), "replica"), english.Abridge(unready, 3)).Of(w.Subject()))
		}
	}
	for range v.desired.Scenario.Refused {
		facts.Problems = append(facts.Problems, verdict.Problem{})
	}
	if h.brokenEdit != nil {
		facts.Notes = append(facts.Notes, note.EditNotFollowed.New("the files have changed and cannot be used, so the page is about their last good version"))
	}
	return facts
}

func isStopped(o *sim.Outcome) bool { return o.Pending > 0 || o.Rejection != "" || len(o.Faults) > 0 }
