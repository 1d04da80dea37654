package mix

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// sites tells which offers take a shape. It asks the engine about one empty node of each site.
type sites struct {
	offers []*offer
	// of has the site of each offer, and examples a node of each site.
	of       []int
	examples []*model.Node
	cluster  *engine.Cluster
	// admitting is by a shape's rules, and roomy by those and its requests.
	admitting map[string][]bool
	roomy     map[string]offerSet
	key       mapkey.Key
}

func newSites(offers []*offer) *sites {
	s := &sites{offers: offers, admitting: map[string][]bool{}, roomy: map[string]offerSet{}}
	numbers := map[string]int{}
	for _, o := range offers {
		if _, known := numbers[o.site]; !known {
			numbers[o.site] = len(s.examples)
			example := o.node
			if !o.fixed {
				example = nodepool.NewNodeLike(o.node, fmt.Sprint(offerName, " ", len(s.examples)))
			}
			s.examples = append(s.examples, example)
		}
		s.of = append(s.of, numbers[o.site])
	}
	s.cluster = engine.New(s.examples)
	return s
}

// taking returns the offers whose empty node would take a replica, its peers aside. The caller must not change the set.
func (s *sites) taking(shape *model.Shape) offerSet {
	s.key = appendRules(s.key[:0], shape)
	admits, known := s.admitting[string(s.key)]
	if !known {
		admits = s.admit(shape)
		s.admitting[string(s.key)] = admits
	}
	requests := guard.Checked(shape)
	s.key = sizeKey(s.key, requests)
	taking, known := s.roomy[string(s.key)]
	if !known {
		taking = newOfferSet(len(s.offers), func(at int) bool { return admits[s.of[at]] && holds(s.offers[at].room, requests) })
		s.roomy[string(s.key)] = taking
	}
	return taking
}

// appendRules adds all that admit looks at.
func appendRules(key mapkey.Key, shape *model.Shape) mapkey.Key {
	key = key.NodeRules(shape.NodeRules).Tolerations(shape.Tolerations).Flag(shape.Blocked != nil).Text(shape.NodeName)
	for _, spread := range shape.Spread {
		if spread.Hard {
			key = key.Text(spread.Key)
		}
	}
	for _, rule := range shape.Affinity {
		key = key.Text(rule.Key)
	}
	if shape.Devices != nil || slices.ContainsFunc(shape.Claims, func(claim *model.Claim) bool { return claim.Unbound != nil }) {
		key = key.Text(fmt.Sprintf("%p", shape))
	}
	return key
}

func (s *sites) admit(shape *model.Shape) []bool {
	admits := make([]bool, len(s.examples))
	var refusals []model.Refusal
	for id, node := range s.examples {
		refusals = s.cluster.Refusals(shape, engine.NodeID(id), refusals[:0])
		admits[id] = (shape.NodeName == "" || shape.NodeName == node.Name) && !slices.ContainsFunc(refusals, func(r model.Refusal) bool {
			// Sizes differ within a site, and this cluster has no peers.
			return r.Kind != model.RuleResource && (r.TopologyKey() == "" || r.MissingKey)
		})
	}
	return admits
}

// offerSet has a bit for each offer. It is a string so that it can be a map's key.
type offerSet string

func newOfferSet(offers int, has func(at int) bool) offerSet {
	set := make([]byte, (offers+7)/8)
	for at := range offers {
		if has(at) {
			set[at/8] |= 1 << (at % 8)
		}
	}
	return offerSet(set)
}

func (s offerSet) has(at int) bool { return s[at/8]&(1<<(at%8)) != 0 }

func (s offerSet) empty() bool { return strings.Trim(string(s), "\x00") == "" }

func (s offerSet) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range len(s) {
			for left := s[i]; left != 0; left &= left - 1 {
				if !yield(8*i + bits.TrailingZeros8(left)) {
					return
				}
			}
		}
	}
}

func (s offerSet) combine(other offerSet, operation func(a, b byte) byte) offerSet {
	combined := []byte(s)
	for i := range combined {
		combined[i] = operation(combined[i], other[i])
	}
	return offerSet(combined)
}

func (s offerSet) union(other offerSet) offerSet {
	return s.combine(other, func(a, b byte) byte { return a | b })
}

func (s offerSet) intersection(other offerSet) offerSet {
	return s.combine(other, func(a, b byte) byte { return a & b })
}

func (s offerSet) within(other offerSet) bool {
	for i := range len(s) {
		if s[i]&^other[i] != 0 {
			return false
		}
	}
	return true
}
