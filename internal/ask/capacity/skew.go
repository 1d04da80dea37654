package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Skew is how unevenly a workload lies over the values of one label.
type Skew struct {
	Workload *model.Workload
	Key      string
	// Domains counts the values that its rules let it use, or that it uses anyway.
	Domains int
	// Most replicas are in the domain Fullest, and Fewest in the emptiest.
	Most, Fewest int
	Fullest      string
	// MaxSkew is what its own spread rule on this label asks for, or 0 if it has none.
	MaxSkew int
}

// Skew is the difference between the fullest and the emptiest domain.
func (s *Skew) Skew() int { return s.Most - s.Fewest }

// Uneven reports whether moving one replica would make it more even.
func (s *Skew) Uneven() bool { return s.Skew() > 1 }

// skewsOf measures the zones, and each label that a workload itself spreads over.
func skewsOf(planned *sim.Result) (skews []Skew) {
	var placed []sim.NodeCount
	skews = make([]Skew, 0, len(planned.Outcomes))
	usable := &usableDomains{nodes: planned.Cluster.Nodes(), known: map[string]map[string]bool{}}
	for _, o := range planned.Outcomes {
		if o.Placed == 0 || o.Workload.Mode == model.PerNode || o.Template().Shape.Binding != model.Scheduled {
			continue
		}
		shape := o.Template().Shape
		placed = planned.AppendNodes(placed[:0], o)
		if o.Rollout != nil {
			placed = append(placed, o.Rollout.Previous...)
		}
		for _, attribute := range sim.SkewAttributes(shape, planned.Scenario().Keys.Zone) {
			if s := skewOf(placed, attribute, usable.of(shape, attribute)); s.Domains > 1 && s.Most > 0 {
				at := slices.IndexFunc(shape.Spread, func(r model.Spread) bool { return r.Key == attribute.Key && !r.KeyOptional })
				if at >= 0 {
					s.MaxSkew = int(shape.Spread[at].MaxSkew)
				}
				s.Workload = o.Workload
				skews = append(skews, s)
			}
		}
	}
	slices.SortStableFunc(skews, func(a, b Skew) int { return cmp.Compare(b.Skew(), a.Skew()) })
	return skews
}

func skewOf(placed []sim.NodeCount, attribute model.Attribute, usable map[string]bool) Skew {
	counts := map[string]int{}
	for _, n := range placed {
		if n.Node == nil {
			continue
		}
		if value, present := n.Node.Get(attribute); present {
			counts[value] += n.Replicas
		}
	}
	s, fewest := Skew{Key: attribute.Key, Domains: len(usable)}, math.MaxInt
	for value, count := range counts {
		if !usable[value] {
			s.Domains++
		}
		if count > s.Most || count == s.Most && english.CompareNames(value, s.Fullest) < 0 {
			s.Most, s.Fullest = count, value
		}
		fewest = min(fewest, count)
	}
	if len(counts) > 0 && len(counts) == s.Domains {
		s.Fewest = fewest
	}
	return s
}

// usableDomains remembers the values of a label on the nodes that some rules allow,
// since most workloads have the same rules.
type usableDomains struct {
	nodes []*model.Node
	known map[string]map[string]bool
	// rules and key are memory for one workload at a time.
	rules []model.NodeRule
	key   mapkey.Key
}

func (u *usableDomains) of(shape *model.Shape, attribute model.Attribute) map[string]bool {
	u.rules = shape.AppendWorkloadRules(u.rules[:0])
	u.key = u.key[:0].Number(int64(attribute.Scope)).Text(attribute.Key).NodeRules(u.rules).Tolerations(shape.Tolerations)
	values := u.known[string(u.key)]
	if values == nil {
		values = map[string]bool{}
		allowed := model.Eligibility{Rules: u.rules, Tolerations: shape.Tolerations}
		for _, node := range u.nodes {
			value, present := node.Get(attribute)
			if gets, _ := allowed.Suits(node); gets && present {
				values[value] = true
			}
		}
		u.known[string(u.key)] = values
	}
	return values
}
