package engine

import "github.com/berth-scheduler/berth/internal/core/model"

// candidate is a feasible node being ranked against the others.
type candidate struct {
	node NodeID
	// represents counts the feasible nodes that are like this one in all but
	// their own scores, itself included.
	represents int32
	key        rankKey
	scores     model.Scores

	// Scratch space for one scorer at a time.
	raw        int64
	unlabelled bool
}

// scoreRelative fills in the four scores that are normalised over all the
// feasible nodes, and so can change whenever any node does.
func (v *compiledShape) scoreRelative(entrants []candidate) {
	var mostTaints, mostPreferred int32
	for i := range entrants {
		mostTaints = max(mostTaints, v.filter.softTaints[entrants[i].node])
		mostPreferred = max(mostPreferred, v.filter.preference[entrants[i].node])
	}
	weights := &v.shape.Profile.Weights
	for i := range entrants {
		e := &entrants[i]
		e.scores[model.ScoreTaints] = weights[model.ScoreTaints] * (100 - percentOf(v.filter.softTaints[e.node], mostTaints))
		e.scores[model.ScoreNodeAffinity] = weights[model.ScoreNodeAffinity] * percentOf(v.filter.preference[e.node], mostPreferred)
	}
	v.scoreSpread(entrants)
	v.scorePodAffinity(entrants)
}

func percentOf(part, whole int32) int64 {
	if whole == 0 {
		return 0
	}
	return 100 * int64(part) / int64(whole)
}
