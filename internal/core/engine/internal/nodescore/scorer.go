package nodescore

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Scorer gives the scores that depend on one node alone: fit, balance and images.
// They can be kept until that node changes.
type Scorer struct {
	profile   *model.Profile
	resources *Table
	images    imageScorer

	fit      []weightedRequest
	balanced []Request // empty if the replica requests none of them

	// IsDefault is set if fit and balance are scored over CPU and memory, as in the default profile, and a node must have room for both.
	// The four amounts below are then all that the replica contributes.
	IsDefault               bool
	scoredCPU, scoredMemory float64
	cpu, memory             float64
}

type weightedRequest struct {
	Request
	weight int64
}

var kubeDefaults = model.DefaultProfile()

// Prepare makes the scorer a shape's, but for its images.
func (s *Scorer) Prepare(shape *model.Shape, resources *Table) {
	profile := shape.Profile
	*s = Scorer{
		profile: profile, resources: resources,
		scoredCPU: float64(shape.IncomingScoringRequests.Of(model.CPU)), scoredMemory: float64(shape.IncomingScoringRequests.Of(model.Memory)),
		cpu: float64(shape.Requests.Of(model.CPU)), memory: float64(shape.Requests.Of(model.Memory)),
		IsDefault: profile.Strategy == kubeDefaults.Strategy &&
			slices.Equal(profile.FitWeights, kubeDefaults.FitWeights) && slices.Equal(profile.Balanced, kubeDefaults.Balanced) &&
			!slices.Contains(profile.Unchecked, model.CPU) && !slices.Contains(profile.Unchecked, model.Memory),
		fit: slices.Grow(s.fit[:0], len(profile.FitWeights)), balanced: slices.Grow(s.balanced[:0], len(profile.Balanced)),
	}
	// Pod slots are never scored, nor an extended resource that is not requested.
	scored := func(resource model.Resource, amount int64) bool {
		return resource != model.Pods && (amount > 0 || resource.Standard())
	}
	for _, w := range profile.FitWeights {
		if amount := shape.IncomingScoringRequests.Of(w.Resource); scored(w.Resource, amount) {
			s.fit = append(s.fit, weightedRequest{Request{resources.Column(w.Resource), amount}, w.Value})
		}
	}
	for _, resource := range profile.Balanced {
		if amount := shape.Requests.Of(resource); scored(resource, amount) {
			s.balanced = append(s.balanced, Request{resources.Column(resource), amount})
		}
	}
	if !profile.BalanceBestEffort && !slices.ContainsFunc(s.balanced, func(r Request) bool { return r.Amount > 0 }) {
		s.balanced = nil
	}
}

// Itemise writes the node's three weighted scores.
func (s *Scorer) Itemise(node nodeset.ID, scores *model.Scores) {
	scores[model.ScoreFit] = s.profile.Weights[model.ScoreFit] * s.fitScore(node)
	if len(s.balanced) > 0 {
		scores[model.ScoreBalance] = s.profile.Weights[model.ScoreBalance] *
			s.balanceScore(s.balance(node, false), s.balance(node, true))
	}
	scores[model.ScoreImages] = s.images.score(node)
}

// Most limits the sum of what Itemise writes.
func (s *Scorer) Most() int64 {
	return 100*(s.profile.Weights[model.ScoreFit]+s.balanceWeight()) + s.images.most
}

func (s *Scorer) balanceWeight() int64 {
	if len(s.balanced) == 0 {
		return 0
	}
	return s.profile.Weights[model.ScoreBalance]
}

func (s *Scorer) fitScore(node nodeset.ID) int64 {
	var sum, weights int64
	for _, r := range s.fit {
		size := r.Column.Allocatable[node]
		if size == 0 {
			continue
		}
		used := size - r.Column.Free[node]
		if r.Column.scoringRequests != nil {
			used = r.Column.scoringRequests[node]
		}
		used += r.Amount
		score := min(used, size) * 100 / size
		switch s.profile.Strategy {
		case model.MostAllocated: // the percentage in use is the score
		case model.LeastAllocated:
			score = max(size-used, 0) * 100 / size
		case model.RequestedToCapacityRatio:
			score = OnCurve(s.profile.Curve, score)
			if score == 0 {
				continue
			}
		}
		sum, weights = sum+score*r.weight, weights+r.weight
	}
	switch {
	case weights == 0:
		return 0
	case s.profile.Strategy == model.RequestedToCapacityRatio:
		return int64(math.Round(float64(sum) / float64(weights)))
	}
	return sum / weights
}

// OnCurve returns the score for a percentage in use.
func OnCurve(curve []model.CurvePoint, use int64) int64 {
	next := slices.IndexFunc(curve, func(p model.CurvePoint) bool { return use <= p.Use })
	switch next {
	case -1:
		return curve[len(curve)-1].Score
	case 0:
		return curve[0].Score
	}
	from, to := curve[next-1], curve[next]
	return from.Score + (to.Score-from.Score)*(use-from.Use)/(to.Use-from.Use)
}

// balance is 100 less the standard deviation of the reserved percentages. The
// order of the floating-point steps is part of the result.
func (s *Scorer) balance(node nodeset.ID, withReplica bool) int64 {
	fractions := make([]float64, 0, 8)
	var sum float64
	for _, r := range s.balanced {
		size := r.Column.Allocatable[node]
		if size == 0 {
			continue
		}
		used := size - r.Column.Free[node]
		if withReplica {
			used += r.Amount
		}
		fractions = append(fractions, fraction(used, size))
		sum += fraction(used, size)
	}
	switch len(fractions) {
	case 0, 1:
		return 100
	case 2:
		return pairBalance(fractions[0], fractions[1])
	}
	n := float64(len(fractions))
	var squares float64
	for _, f := range fractions {
		squares += float64((f - sum/n) * (f - sum/n))
	}
	return int64((1 - math.Sqrt(squares/n)) * 100)
}

func fraction(used, size int64) float64 { return float64(min(used, size)) / float64(size) }

func pairBalance(a, b float64) int64 { return int64((1 - math.Abs((a-b)/2)) * 100) }

// balanceScore is by default that of the change in balance: 75 for none, and 50 to 100 in all.
func (s *Scorer) balanceScore(before, after int64) int64 {
	if s.profile.BalanceAfter {
		return after
	}
	return 50 + (50+after-before)>>1
}
