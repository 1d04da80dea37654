package engine

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// candidate is a feasible node being ranked against the others.
type candidate struct {
	node NodeID
	// represents counts the feasible nodes that are like this one in all but
	// their own scores, itself included.
	represents int32
	// key holds its own scores and its tie-break, and scores the relative ones.
	key    ranks.Key
	scores model.Scores

	// Scratch space for one scorer at a time.
	raw        int64
	unlabelled bool
}

// scoreRelative fills in the scores that are normalised over all the
// feasible nodes, and so can change whenever any node does.
func (cs *compiledShape) scoreRelative(candidates []candidate) {
	var mostTaints, mostPreferred int32
	for i := range candidates {
		mostTaints = max(mostTaints, cs.filter.SoftTaints[candidates[i].node])
		mostPreferred = max(mostPreferred, cs.filter.Preference[candidates[i].node])
	}
	weights := &cs.shape.Profile.Weights
	for i := range candidates {
		cand := &candidates[i]
		cand.scores[model.ScoreTaints] = weights[model.ScoreTaints] * (100 - percentOf(cs.filter.SoftTaints[cand.node], mostTaints))
		cand.scores[model.ScoreNodeAffinity] = weights[model.ScoreNodeAffinity] * percentOf(cs.filter.Preference[cand.node], mostPreferred)
	}
	cs.scoreSpread(candidates)
	cs.scorePodAffinity(candidates)
	cs.scoreDevices(candidates)
}

func percentOf(part, whole int32) int64 {
	if whole == 0 {
		return 0
	}
	return 100 * int64(part) / int64(whole)
}
