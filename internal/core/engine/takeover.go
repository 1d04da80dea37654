package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// takeOver gives a new shape the latest compiled shape, with the counts that it has loaded, if the two have the same rules.
// That is so of one owner's pods that each have their own requests or labels. It returns nil if the shape must be compiled.
//
// A shape that comes back is compiled, since two that took turns would otherwise never earn a ranking.
func (sc *shapeCache) takeOver(shape *model.Shape, f *footprint) *compiledShape {
	if f.wasCompiled || len(sc.compiled) == 0 {
		return nil
	}
	latest := &sc.compiled[len(sc.compiled)-1]
	cs := (*latest).compiled
	if cs.workspace == nil || cs.choices > 1 || cs.ranking.built || !haveSameRules(cs.shape, shape) {
		return nil
	}
	// The rules of other replicas may select one of the two and not the other.
	if cs.placedRules != f.group.PlacedRules || cs.placedRules > 0 && !slices.Equal(cs.group.SelectedBy, f.group.SelectedBy) {
		return nil
	}
	(*latest).compiled = nil
	*latest, f.compiled, f.wasCompiled = f, cs, true
	cs.shape, cs.footprint, cs.group, cs.needs = shape, f, f.group, needs(shape, f.usage.Requests)
	cs.choices, cs.salted, cs.recurs = 0, false, false
	cs.scorer.Prepare(shape, cs.cluster.resources)
	cs.scorer.FindImages(shape, cs.cluster.index)
	return cs
}

// haveSameRules reports whether two shapes compile to the same filter, counters and checks. Those refer to a shape's rules,
// so the rules must be the same in memory too.
func haveSameRules(a, b *model.Shape) bool {
	// What these compile to depends on the shape's labels, namespace or requests.
	isSpecial := func(s *model.Shape) bool {
		return len(s.Affinity)+len(s.Claims) > 0 || s.Devices != nil || s.Batch != nil
	}
	return !isSpecial(a) && !isSpecial(b) && a.Binding == b.Binding && a.Profile == b.Profile &&
		isSameSlice(a.Spread, b.Spread) && isSameSlice(a.AntiAffinity, b.AntiAffinity) && isSameSlice(a.SoftAffinity, b.SoftAffinity) &&
		isSameSlice(a.NodeRules, b.NodeRules) && isSameSlice(a.Preferences, b.Preferences) && isSameSlice(a.Ports, b.Ports) &&
		slices.Equal(a.Tolerations, b.Tolerations)
}

func isSameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
