// Package verdict holds the one function that says whether an answer is ok, bad or unknown.
// The exit status and every headline come from it.
package verdict

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Problem is something that is shown to wait, be refused, be lost, be stuck or cross a tenancy or residency boundary.
type Problem struct {
	// Workload is the zero value for a problem of the cluster, or of an object that makes no replicas.
	Workload note.Subject
	// OnlyWaits is set if nothing is wrong but that replicas have no node.
	OnlyWaits bool
	// Unless, if set, is the kind of note whose acceptance for the workload lifts the problem.
	Unless *note.Kind
}

// Facts are what a question found out.
type Facts struct {
	Problems []Problem
	Notes    []note.Note
	// Asked holds the workloads that the question is about. If it is nil, that is all of them.
	Asked map[note.Subject]bool
	// NothingToPlace is set if none of those needs a node, so that the room on the nodes does not matter.
	NothingToPlace bool
}

// Judgement is a verdict, with the notes that touch what was asked about.
type Judgement struct {
	Verdict api.Verdict
	Notes   []Remark
}

// Remark is a note as it bears on one answer.
type Remark struct {
	note.Note
	// Effect is the kind's own, unless the user has accepted the note as an assumption.
	Effect note.Effect
	// Others are the subjects of the other assumptions of its kind, for which it stands.
	Others []note.Subject
}

// Judge reaches the verdict.
func Judge(facts Facts, accepted Acceptances) Judgement {
	j := Judgement{Verdict: api.OK, Notes: remarks(facts, accepted)}
	mayBePlaced := map[note.Subject]bool{}
	for _, gap := range j.With(note.Gap) {
		j.Verdict = api.Unknown
		if gap.MayPlace {
			mayBePlaced[gap.Workload] = true
		}
	}
	stands := func(p Problem) bool {
		lifted := p.Unless != nil && accepted.Cover(p.Unless.New("").On(p.Workload))
		return !lifted && (!p.OnlyWaits || !mayBePlaced[p.Workload])
	}
	if slices.ContainsFunc(facts.Problems, stands) {
		j.Verdict = api.Bad
	}
	return j
}

// With returns the notes that have an effect.
func (j Judgement) With(effect note.Effect) []Remark {
	return slices.DeleteFunc(slices.Clone(j.Notes), func(r Remark) bool { return r.Effect != effect })
}

// remarks keeps the notes that touch the question, and of the assumptions one for each kind.
func remarks(facts Facts, accepted Acceptances) (kept []Remark) {
	firstOfKind := map[*note.Kind]int{}
	type wording struct {
		note.Note
		effect note.Effect
	}
	seen := map[wording]bool{}
	for _, n := range facts.Notes {
		if !facts.touchedBy(n) {
			continue
		}
		remark := Remark{Note: n, Effect: n.Effect}
		if accepted.Cover(n) {
			remark.Effect = note.Assumption
		}
		// One object, such as a webhook, can bear on many workloads in the same words.
		words := wording{n, remark.Effect}
		if !n.MayPlace {
			words.Workload = note.Subject{}
		}
		if seen[words] {
			continue
		}
		seen[words] = true
		if remark.Effect == note.Assumption {
			if at, said := firstOfKind[n.Kind]; said {
				kept[at].Others = append(kept[at].Others, n.Subject)
				continue
			}
			firstOfKind[n.Kind] = len(kept)
		}
		kept = append(kept, remark)
	}
	return kept
}

func (f Facts) touchedBy(n note.Note) bool {
	if n.Workload != (note.Subject{}) {
		return f.Asked == nil || f.Asked[n.Workload]
	}
	return !n.AboutRoom || !f.NothingToPlace
}
