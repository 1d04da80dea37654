package modeltest

import (
	"maps"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Scores returns the weighted scores of the nodes where the shape fits.
func (w *World) Scores(s *model.Shape) map[int]model.Scores {
	var feasible []int
	for node := range w.Nodes {
		if len(w.Failed(s, node)) == 0 {
			feasible = append(feasible, node)
		}
	}
	// over returns a raw figure for each of some nodes, and its least and greatest.
	over := func(nodes []int, raw func(int) int64) (figures map[int]int64, least, most int64) {
		figures = map[int]int64{}
		for _, node := range nodes {
			figures[node] = raw(node)
		}
		if values := slices.Collect(maps.Values(figures)); len(values) > 0 {
			least, most = slices.Min(values), slices.Max(values)
		}
		return figures, least, most
	}
	soft := slices.DeleteFunc(slices.Clone(s.Spread), func(rule model.Spread) bool { return rule.Hard })
	labelled := slices.DeleteFunc(slices.Clone(feasible), func(node int) bool {
		return len(soft) == 0 || slices.ContainsFunc(soft, func(rule model.Spread) bool { return !rule.KeyOptional && !w.has(node, rule.Key) })
	})
	taints, _, mostTaints := over(feasible, func(node int) int64 { return w.softTaints(s, node) })
	preference, _, mostPreference := over(feasible, func(node int) int64 { return w.preference(s, node) })
	crowding, leastCrowding, mostCrowding := over(labelled, func(node int) int64 { return w.crowding(s, soft, labelled, node) })
	affinity, leastAffinity, mostAffinity := over(feasible, func(node int) int64 { return w.affinityScore(s, node) })

	all := map[int]model.Scores{}
	for _, node := range feasible {
		scores := model.Scores{
			model.ScoreTaints: 100 - 100*taints[node]/max(mostTaints, 1), model.ScoreNodeAffinity: 100 * preference[node] / max(mostPreference, 1),
			model.ScoreFit: w.fit(s, node), model.ScoreBalance: w.balanceGain(s, node), model.ScoreImages: w.images(s, node),
		}
		if raw, ranked := crowding[node]; ranked {
			scores[model.ScoreSpread] = 100
			if mostCrowding > 0 {
				scores[model.ScoreSpread] = 100 * (mostCrowding + leastCrowding - raw) / mostCrowding
			}
		}
		if mostAffinity > leastAffinity && (len(s.SoftAffinity) > 0 || !s.Profile.OwnPreferencesOnly) {
			scores[model.ScorePodAffinity] = int64(100 * (float64(affinity[node]-leastAffinity) / float64(mostAffinity-leastAffinity)))
		}
		for scorer, weight := range s.Profile.Weights {
			scores[scorer] *= weight
		}
		all[node] = scores
	}
	return all
}

func (w *World) softTaints(s *model.Shape, node int) (count int64) {
	for _, taint := range w.Nodes[node].Taints {
		if taint.Effect == model.PreferNoSchedule && !s.Tolerations.Tolerate(taint) {
			count++
		}
	}
	return count
}

func (w *World) preference(s *model.Shape, node int) (sum int64) {
	for _, preference := range s.Preferences {
		if preference.Term.MatchesNode(w.Nodes[node]) {
			sum += preference.Weight
		}
	}
	return sum
}

func (w *World) crowding(s *model.Shape, rules []model.Spread, among []int, node int) int64 {
	var sum float64
	for _, rule := range rules {
		if !w.has(node, rule.Key) {
			continue
		}
		values := map[string]bool{}
		for _, other := range among {
			values[w.Nodes[other].Labels[rule.Key]] = true
		}
		size, count := len(values), int64(w.inDomain(s, rule, w.Nodes[node].Labels[rule.Key]))
		if rule.Key == model.HostnameLabel {
			size, count = len(among), w.Sum(node, func(other *model.Shape) int64 {
				if selects(rule.Peers, other) && !other.Terminating {
					return 1
				}
				return 0
			})
		}
		sum += float64(float64(count)*math.Log(float64(size+2))) + float64(rule.MaxSkew-1)
	}
	return int64(math.Round(sum))
}

func (w *World) affinityScore(s *model.Shape, node int) (sum int64) {
	for _, p := range w.Placed {
		add := func(rule model.PeerRule, selected *model.Shape, weight int64) {
			if selects(rule.Peers, selected) && w.sameDomain(node, p.Node, rule.Key) {
				sum += weight
			}
		}
		for _, rule := range s.SoftAffinity {
			add(rule, p.Shape, rule.Weight)
		}
		for _, rule := range p.Shape.SoftAffinity {
			add(rule, s, rule.Weight)
		}
		for _, rule := range p.Shape.Affinity {
			add(rule, s, s.Profile.HardAffinityWeight)
		}
	}
	return sum
}

func (w *World) fit(s *model.Shape, node int) int64 {
	var sum, weights float64
	for _, weight := range s.Profile.FitWeights {
		resource := weight.Resource
		size := w.Nodes[node].Allocatable.Of(resource)
		if size == 0 || !resource.Standard() && s.IncomingScoringRequests.Of(resource) == 0 {
			continue
		}
		placed := w.Sum(node, func(other *model.Shape) int64 { return other.ScoringRequests.Of(resource) })
		used := min(size, placed+s.IncomingScoringRequests.Of(resource))
		score := map[model.FitStrategy]int64{
			model.LeastAllocated:           (size - used) * 100 / size,
			model.MostAllocated:            used * 100 / size,
			model.RequestedToCapacityRatio: interpolate(s.Profile.Curve, used*100/size),
		}[s.Profile.Strategy]
		if score > 0 || s.Profile.Strategy != model.RequestedToCapacityRatio {
			sum, weights = sum+float64(score*weight.Value), weights+float64(weight.Value)
		}
	}
	if s.Profile.Strategy == model.RequestedToCapacityRatio {
		return int64(math.Round(sum / max(weights, 1)))
	}
	return int64(sum / max(weights, 1))
}

func interpolate(curve []model.CurvePoint, use int64) (score int64) {
	for i, point := range curve {
		switch {
		case i == 0 || use >= point.Use:
			score = point.Score
		case use > curve[i-1].Use:
			score += (point.Score - score) * (use - curve[i-1].Use) / (point.Use - curve[i-1].Use)
		}
	}
	return score
}

func (w *World) balanceGain(s *model.Shape, node int) int64 {
	var before, after []float64
	requestsAny := false
	for _, resource := range s.Profile.Balanced {
		size, request := float64(w.Nodes[node].Allocatable.Of(resource)), s.Requests.Of(resource)
		requestsAny = requestsAny || request > 0
		if size > 0 && (request > 0 || resource.Standard()) {
			before = append(before, min(1, float64(w.Requested(node, resource))/size))
			after = append(after, min(1, float64(w.Requested(node, resource)+request)/size))
		}
	}
	if !requestsAny && !s.Profile.BalanceBestEffort {
		return 0
	}
	if s.Profile.BalanceAfter {
		return balance(after)
	}
	return 50 + (50+balance(after)-balance(before))/2
}

func balance(shares []float64) int64 {
	var deviation float64
	switch len(shares) {
	case 2:
		deviation = math.Abs((shares[0] - shares[1]) / 2)
	case 3:
		mean := (shares[0] + shares[1] + shares[2]) / 3
		for _, share := range shares {
			deviation += float64((share - mean) * (share - mean))
		}
		deviation = math.Sqrt(deviation / 3)
	}
	return int64((1 - deviation) * 100)
}

func (w *World) images(s *model.Shape, node int) int64 {
	var sum int64
	for _, name := range s.Images {
		var sizes []int64
		here := false
		for i, n := range w.Nodes {
			if at := slices.IndexFunc(n.Images, func(image model.Image) bool { return image.Name == name }); at >= 0 {
				sizes, here = append(sizes, n.Images[at].Bytes), here || i == node
			}
		}
		if here {
			sum += int64(float64(sizes[0]) * (float64(len(sizes)) / float64(len(w.Nodes))))
		}
	}
	least, most := int64(23<<20), int64(len(s.Images))*1000<<20
	return 100 * (min(max(sum, least), most) - least) / (most - least)
}
