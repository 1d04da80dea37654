// Package diff judges a change alone, from a plan without it and a plan with it.
package diff

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Side is the cluster before a change, or after it. Both are planned with the same seeds.
type Side struct {
	Result *sim.Result
	// Written has a digest of each object of that side's files.
	Written map[api.Object]uint64
}

// Result is what a change does to the workloads.
type Result struct {
	// Document has no verdict yet, and no Workloads.
	Document *api.Diff
	// Outcomes are those, after the change, of the workloads that it touches and that remain.
	Outcomes []*sim.Outcome
	// Refused are the objects that are newly refused.
	Refused []model.RefusedObject
	Facts   verdict.Facts

	before, after Side
	deleted       []api.Object
}

// goesWith says what else is lost when an object of some kind is deleted.
var goesWith = map[string]string{
	"Namespace":                "also deletes every object in it, whoever made it",
	"CustomResourceDefinition": "also deletes every object of its kind, and their pods",
	"PersistentVolumeClaim":    "may delete its data, and no pod that needs it can start again",
}

// Compare finds what is added, changed, removed or affected. deleted lists what only the base files have.
func Compare(before, after Side, deleted []api.Object) *Result {
	r := &Result{before: before, after: after, deleted: deleted}
	r.Document = &api.Diff{Changes: []api.WorkloadChange{}, Findings: []api.Finding{}}
	r.Facts = verdict.Facts{Notes: r.notesOfTheChange(), Asked: map[note.Subject]bool{}, NothingToPlace: true}
	earlier := make(map[api.Object]*sim.Outcome, len(before.Result.Outcomes))
	for _, o := range before.Result.Outcomes {
		earlier[o.Workload.Object()] = o
	}
	r.Document.Deleted = slices.DeleteFunc(slices.Clone(deleted), func(o api.Object) bool { return earlier[o] != nil })
	for _, o := range after.Result.Outcomes {
		r.compare(earlier[o.Workload.Object()], o)
		delete(earlier, o.Workload.Object())
	}
	for _, o := range before.Result.Outcomes {
		if earlier[o.Workload.Object()] != nil {
			r.remove(o)
		}
	}
	slices.SortStableFunc(r.Document.Changes, func(a, b api.WorkloadChange) int { return cmp.Compare(b.Level, a.Level) })
	r.findRefused()
	r.noteDataLeftBehind()
	r.Document.Requests = requestChanges(before.Result, after.Result)
	r.Document.Nodes = nodesChange(before.Result.Scenario(), after.Result.Scenario())
	r.Document.Quotas = quotaChanges(before.Result, after.Result)
	if slices.ContainsFunc(r.Document.Quotas, func(q api.QuotaChange) bool { return q.Exceeded }) {
		r.Facts.Problems = append(r.Facts.Problems, verdict.Problem{})
	}
	for _, o := range r.Document.Deleted {
		if what := goesWith[o.Kind]; what != "" {
			r.Facts.Notes = append(r.Facts.Notes, note.DeletionCascades.New("deleting %s %s", o, what).About(note.Subject(o)))
		}
	}
	return r
}

func countsOf(o *sim.Outcome) api.ReplicaCounts {
	if o == nil {
		return api.ReplicaCounts{}
	}
	return api.ReplicaCounts{Desired: o.Desired, Placed: o.Placed, Pending: o.Pending, Rejected: o.Rejected}
}

// compare takes a workload that exists after the change. was is nil if it is new.
func (r *Result) compare(was, now *sim.Outcome) {
	summary := &r.Document.Summary
	change := api.WorkloadChange{Object: now.Workload.Object(), Before: countsOf(was), After: countsOf(now), Level: api.Fine}
	change.Harm = cmp.Or(r.harm(was, now), r.losesUsedObject(now))
	if change.Harm == "" && now.HasProblem() {
		summary.OldProblems++
		change.Level = api.Warning
	}
	switch {
	case was == nil:
		change.Change = api.Added
		summary.Added++
	case r.isEdited(was, now):
		change.Change = api.Changed
		summary.Changed++
	case change.Harm != "" || faresDifferently(was, now):
		change.Change = api.Affected
		summary.Affected++
	default:
		return
	}
	if len(now.Displaced) > 0 {
		change.Level = api.Warning
	}
	if change.Harm != "" {
		change.Level = api.Problem
		summary.Worse++
		r.Facts.Problems = append(r.Facts.Problems, verdict.ProblemOf(now))
	}
	r.Facts.Asked[now.Workload.Subject()] = true
	r.Facts.NothingToPlace = r.Facts.NothingToPlace && !now.Changes()
	r.Outcomes = append(r.Outcomes, now)
	r.Document.Changes = append(r.Document.Changes, change)
}

// harm says how a workload fares worse, or returns "".
func (r *Result) harm(was, now *sim.Outcome) string {
	state := compare.State{Fitted: 1}
	if was == nil {
		was = &sim.Outcome{}
	} else {
		state = compare.StateOf(r.before.Result, was)
	}
	regression := compare.Between(state, compare.StateOf(r.after.Result, now))
	if !regression.Any() {
		return ""
	}
	harm := compare.Harm{Pair: compare.Pair{Before: was, After: now}, Regression: regression, Trials: r.after.Result.Trials}
	return explain.DescribeHarm(harm)
}

// losesUsedObject says so if the change deletes the object from which a workload's pods are made, or returns "".
func (r *Result) losesUsedObject(o *sim.Outcome) string {
	if o.Workload.Uses == nil || !slices.Contains(r.deleted, *o.Workload.Uses) {
		return ""
	}
	return "has its pods made from " + o.Workload.Uses.String() + ", which the change deletes, so its operator can no longer manage them"
}

// isEdited goes by the files where both sides have the workload in theirs, and otherwise by what applying it does.
func (r *Result) isEdited(was, now *sim.Outcome) bool {
	w := now.Workload
	before, inBase := r.before.Written[w.Object()]
	after, inFiles := r.after.Written[w.Object()]
	if inBase && inFiles {
		return before != after
	}
	return inFiles && (was.Desired != now.Desired || was.Rejection != now.Rejection ||
		was.Workload.Outdated() != w.Outdated() || !sameContainers(was.Workload.Template, w.Template))
}

func sameContainers(a, b *model.Template) bool {
	if a == nil || b == nil {
		return true
	}
	return slices.Equal(a.Shape.Images, b.Shape.Images) && slices.Equal(a.Shape.Requests, b.Shape.Requests)
}

// faresDifferently goes by the worst of all trials, since the one that a plan shows may spare either of two rivals.
func faresDifferently(was, now *sim.Outcome) bool {
	return was.Desired != now.Desired || was.Worst != now.Worst && now.Fit != sim.Sometimes ||
		was.HasProblem() && !now.HasProblem() || len(now.Displaced) > len(was.Displaced) || now.Workload.Outdated() > was.Workload.Outdated()
}

// remove takes a workload that is gone after the change. One that the base files never held goes with its Namespace.
func (r *Result) remove(was *sim.Outcome) {
	change := api.WorkloadChange{Object: was.Workload.Object(), Change: api.Removed, Before: countsOf(was), Level: api.Fine}
	_, inBase := r.before.Written[change.Object]
	_, inFiles := r.after.Written[change.Object]
	if !inBase || inFiles {
		change.Harm = cmp.Or(r.losesUsedObject(was), "is deleted with its namespace")
		change.Level = api.Problem
		r.Document.Summary.Worse++
		r.Facts.Problems = append(r.Facts.Problems, verdict.Problem{})
	}
	r.Document.Summary.Removed++
	r.Document.Changes = append(r.Document.Changes, change)
}

func (r *Result) findRefused() {
	for _, refused := range r.after.Result.Scenario().Refused {
		wasRefused := slices.ContainsFunc(r.before.Result.Scenario().Refused, func(o model.RefusedObject) bool { return o.Subject == refused.Subject })
		if !wasRefused {
			r.Refused = append(r.Refused, refused)
			r.Facts.Problems = append(r.Facts.Problems, verdict.Problem{})
		}
	}
}

// notesOfTheChange leaves out those about an object that both sides' files have alike, unless they are new gaps.
func (r *Result) notesOfTheChange() []note.Note {
	type key struct {
		kind    *note.Kind
		subject note.Subject
	}
	old := map[key]bool{}
	for _, n := range r.before.Result.Notes {
		old[key{n.Kind, n.Subject}] = true
	}
	return slices.DeleteFunc(slices.Clone(r.after.Result.Notes), func(n note.Note) bool {
		before, inBase := r.before.Written[api.Object(n.Subject)]
		alike := inBase && n.Workload == (note.Subject{}) && before == r.after.Written[api.Object(n.Subject)]
		return alike && (n.Effect != note.Gap || old[key{n.Kind, n.Subject}])
	})
}

// AsBadAsBefore returns the workloads that are edited, have a problem, and by their counts fare no worse.
// Only their findings can show that the problem is a new one.
func (r *Result) AsBadAsBefore() map[note.Subject]bool {
	found := map[note.Subject]bool{}
	for _, change := range r.Document.Changes {
		if change.Change == api.Changed && change.Harm == "" && change.After.Placed < change.After.Desired {
			found[note.Subject(change.Object)] = true
		}
	}
	return found
}

// AddFindings keeps those of check's findings after the change that it did not have before. A new error is a problem.
func (r *Result) AddFindings(before, after []api.Finding) {
	type key struct{ id, kind, namespace, name string }
	keyOf := func(f api.Finding) key { return key{f.ID, f.Kind, f.Namespace, f.Name} }
	old := map[key]int{}
	for _, f := range before {
		old[keyOf(f)]++
	}
	for _, f := range after {
		if old[keyOf(f)] > 0 {
			old[keyOf(f)]--
			continue
		}
		r.Document.Findings = append(r.Document.Findings, f)
		if f.Severity == api.SeverityError {
			r.Facts.Problems = append(r.Facts.Problems, verdict.Problem{})
		}
	}
}
