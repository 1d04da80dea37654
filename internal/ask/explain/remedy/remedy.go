// Package remedy lists the edits that could help a workload which waits or is refused. It proves none of them.
// What can be done about each kind of rule is in waysPast.
package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Remedy is something that might help, and is not proved yet.
type Remedy struct {
	Edits            []model.Edit
	Summary, GivesUp string
	// Free is set if it gives up nothing in itself, so that GivesUp is only a caveat.
	Free bool
	// noLastingCost is set if it mends a mistake, or if what it gives up comes back when a rollout or an outage ends.
	noLastingCost bool
	// Drastic is set if it cuts a request by more than half.
	Drastic bool
}

// Risk is the least safe kind among the edits.
func (r Remedy) Risk() model.EditKind {
	return slices.MaxFunc(r.Edits, func(a, b model.Edit) int { return cmp.Compare(a.Kind, b.Kind) }).Kind
}

// LowersCount reports whether it asks for fewer replicas, and so can help without placing more.
func (r Remedy) LowersCount() bool {
	return r.Risk() == model.EditMinimum || r.Risk() == model.EditScale
}

// Rank orders remedies, the safest first. It leaves room between two kinds of edit.
type Rank int

// RankOf is the rank of a remedy whose least safe edit is of some kind.
func RankOf(kind model.EditKind) Rank { return 2 * Rank(kind) }

// Rank goes by risk, except that a remedy with no lasting cost comes before buying nodes.
func (r Remedy) Rank() Rank {
	if r.noLastingCost {
		return min(RankOf(r.Risk()), RankOf(model.EditAddNodes)-1)
	}
	return RankOf(r.Risk())
}

// Proposal is a remedy in each of its sizes, from 1 to Most. The smallest that does as well as the largest is kept.
type Proposal struct {
	Most int
	// Start, if set, is the size that is likeliest to be the smallest.
	Start int
	At    func(size int) Remedy
	// Used, if set, tells from the plan of one size how much of that size was used.
	Used func(planned *model.Scenario) int

	rank Rank
	// UsesReservedNodes is set if it tolerates the taint of a pool that the workload does not select.
	UsesReservedNodes bool
}

func fixed(r Remedy) Proposal { return Proposal{Most: 1, At: func(int) Remedy { return r }} }

// What the correction of a mistake gives up.
const (
	costOfTypo      = "nothing, if it was a typing mistake"
	costOfWrongUnit = "nothing, if the unit was a mistake"
)

// joinRemedies returns a remedy that does all of these.
func joinRemedies(remedies ...Remedy) (joined Remedy) {
	var summaries, costs []string
	for _, r := range remedies {
		joined.Edits = append(joined.Edits, r.Edits...)
		joined.Drastic = joined.Drastic || r.Drastic
		summaries = append(summaries, r.Summary)
		if !r.Free {
			costs = append(costs, r.GivesUp)
		}
	}
	joined.Summary = strings.Join(summaries, " ")
	joined.GivesUp = cmp.Or(strings.Join(costs, "; "), costOfTypo)
	joined.Free = len(costs) == 0
	return joined
}

// oneEdit returns a remedy of one edit.
func oneEdit(edit model.Edit, summary, givesUp string) Remedy {
	return Remedy{Edits: []model.Edit{edit}, Summary: summary, GivesUp: givesUp}
}
