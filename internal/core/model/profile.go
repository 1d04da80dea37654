package model

import (
	"slices"
	"strings"
)

// Scorer is one of the scores that rank feasible nodes.
type Scorer uint8

// The scorers.
const (
	ScoreTaints Scorer = iota
	ScoreNodeAffinity
	ScoreFit
	ScoreSpread
	ScorePodAffinity
	ScoreBalance
	ScoreImages
	ScoreVolumes
	ScoreDevices
	Scorers // how many there are
)

// String returns the name of the kube-scheduler plugin that gives the score.
func (s Scorer) String() string {
	return [Scorers]string{
		"TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread",
		"InterPodAffinity", "NodeResourcesBalancedAllocation", "ImageLocality", "VolumeBinding", "DynamicResources",
	}[s]
}

// Scores holds one number for each scorer.
type Scores [Scorers]int64

// Total is the sum of the scores.
func (s *Scores) Total() int64 {
	var total int64
	for _, score := range s {
		total += score
	}
	return total
}

// MaxWeight bounds a scorer's weight, so that a node's own scores fit 32 bits.
const MaxWeight = 1_000_000

// FitStrategy is how a node's use of its resources becomes a score.
type FitStrategy string

// The strategies.
const (
	LeastAllocated           FitStrategy = "LeastAllocated"
	MostAllocated            FitStrategy = "MostAllocated"
	RequestedToCapacityRatio FitStrategy = "RequestedToCapacityRatio"
)

// CurvePoint maps a percentage of use to a score out of 100.
type CurvePoint struct{ Use, Score int64 }

// Profile is how one scheduler ranks nodes.
type Profile struct {
	Weights  Scores // 0 turns a scorer off
	Strategy FitStrategy
	// FitWeights holds each scored resource with its weight.
	FitWeights []Amount
	Curve      []CurvePoint
	Balanced   []Resource
	// BalanceAfter scores the balance that a node is left with, and not the change in it.
	BalanceAfter bool
	// BalanceBestEffort scores balance for a replica that requests none of those resources, too.
	BalanceBestEffort bool
	// VolumeCurve scores how much of the volumes that a replica would bind it asks for.
	VolumeCurve []CurvePoint
	// Unchecked resources never refuse a node. An entry that ends in a slash
	// stands for every resource under that prefix.
	Unchecked []Resource
	// HardAffinityWeight is how much a placed replica's required affinity draws
	// the replicas that it selects.
	HardAffinityWeight int64
	// OwnPreferencesOnly skips the pod affinity score for replicas that have no
	// soft pod affinity themselves.
	OwnPreferencesOnly bool
}

// Checks reports whether a node must have room for a request of this resource.
func (p *Profile) Checks(resource Resource) bool {
	return !slices.ContainsFunc(p.Unchecked, func(unchecked Resource) bool {
		return resource == unchecked || strings.HasSuffix(string(unchecked), "/") && strings.HasPrefix(string(resource), string(unchecked))
	})
}

// DefaultProfile ranks nodes as kube-scheduler does with no configuration.
func DefaultProfile() *Profile {
	return &Profile{
		Weights: Scores{
			ScoreTaints: 3, ScoreNodeAffinity: 2, ScoreSpread: 2, ScorePodAffinity: 2, ScoreDevices: 2,
			ScoreFit: 1, ScoreBalance: 1, ScoreImages: 1, ScoreVolumes: 1,
		},
		Strategy:           LeastAllocated,
		FitWeights:         []Amount{{CPU, 1}, {Memory, 1}},
		Balanced:           []Resource{CPU, Memory},
		VolumeCurve:        []CurvePoint{{0, 100}, {100, 0}},
		HardAffinityWeight: 1,
	}
}
