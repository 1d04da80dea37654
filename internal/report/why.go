package report

import (
	"context"
	"fmt"

	"github.com/berth-scheduler/berth/internal/ask/explain"
)

// Explain adds each workload's diagnosis, its fixes and every node's verdict on it.
// With troubledOnly, those that are well get none of that.
func (r *Report) Explain(workshop explain.Editor, troubledOnly bool) {
	prover := explain.NewProver(r.result, workshop)
	for i := range r.entries {
		e := &r.entries[i]
		if troubledOnly && !e.HasProblem() {
			continue
		}
		r.diagnose(e)
		_ = prover.NoteTerminating(context.TODO(), e.Outcome, e.diagnosis)
		advice, _ := prover.Advise(context.TODO(), e.Outcome)
		e.fixes, e.withheldFix, e.fixesCutShort = advice.Fixes, advice.Withheld, advice.CutShort
	}
}

func (r *Report) diagnose(e *entry) {
	e.candidates, e.diagnosis = explain.Candidates(r.result, e.Outcome, r.wording), explain.Diagnose(r.result, e.Outcome)
}

// Fix returns the only workload's fix with this number, counted from 1.
func (r *Report) Fix(number int) (explain.Fix, error) {
	e := &r.entries[0]
	switch {
	case len(e.fixes) == 0 && !e.Unplaced() && !e.LeavesVolume():
		return explain.Fix{}, fmt.Errorf("there is no fix for %s, since none of it waits or is refused", e.Workload)
	case len(e.fixes) == 0:
		return explain.Fix{}, fmt.Errorf("berth found no fix for %s", e.Workload)
	case number > 1 && len(e.fixes) == 1:
		return explain.Fix{}, fmt.Errorf("--fix must be 1 for %s, which has only one", e.Workload)
	case number > len(e.fixes):
		return explain.Fix{}, fmt.Errorf("--fix must be from 1 to %d for %s", len(e.fixes), e.Workload)
	}
	return e.fixes[number-1], nil
}

// fixNote says why there are no more fixes, where one might wonder.
func (e *entry) fixNote() string {
	switch {
	case e.withheldFix != nil:
		return "One change would help, and is not offered, since the workload does not select the nodes that the taint reserves: " + e.withheldFix.Summary
	case e.fixesCutShort:
		return "The inputs are too big to try every idea; asking why about this workload alone may find more."
	case len(e.fixes) == 0 && e.LeavesVolume():
		return "No constraint that berth tries keeps it with its data. Move the data first, use a shared volume, or mark a disposable one with x-berth-ignore."
	case len(e.fixes) == 0 && e.LackingVolumes() > 0:
		return "No change that berth tries starts it. Use a ReadWriteMany claim, or a StatefulSet with a claim for each pod."
	case len(e.fixes) == 0 && e.stopped():
		return "None of the changes that berth tries places any more of it."
	}
	return ""
}
