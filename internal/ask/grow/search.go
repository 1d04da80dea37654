// Package grow finds few nodes to add, so that replicas which have none get one.
//
// It does not pack replicas itself. The caller replays its own question with each set of nodes that the search
// proposes, so every answer is proved under the real scheduler's choices, with the new nodes' daemons.
package grow

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Pool is the kinds of node that one pool could gain. New nodes are shared out evenly among the kinds, at first.
type Pool struct {
	Name string
	// Kinds has a node of each kind to copy.
	Kinds []*model.Node
	// Most is as many nodes as could be of use. The search goes further while that helps.
	Most int
}

// Addition is some new nodes of one kind.
type Addition struct {
	Pool  string
	Like  *model.Node
	Nodes int
}

// Problem is one search for nodes to add.
type Problem struct {
	// Pools has the preferred ones first.
	Pools []Pool
	// Waiting are the replicas that have no node. They only tell the search where to start.
	Waiting []Demand
	// Short counts the replicas that do not run without new nodes, and BeyondHelp those of them that no node can help.
	Short, BeyondHelp int
	// Try returns how many replicas do not run with some new nodes. It may stop counting once they exceed the bound.
	Try func(additions []Addition, bound int) (short int, err error)
	// Spent, if set, reports whether the caller can afford no more tries.
	Spent func() bool
}

// Answer is the nodes to add.
type Answer struct {
	// Add is empty if no number of nodes helps.
	Add []Addition
	// Short counts the replicas that do not run even so.
	Short int
	// Generous is set if the search was cut short, so that fewer nodes may do.
	Generous bool
}

// search holds the counts that are being tried.
type search struct {
	problem Problem
	counts  [][]int // by pool and kind
	answer  Answer
	err     error
	// tooFew holds the counts that have done worse than the answer, since trimming reaches some by two ways.
	tooFew map[string]bool
}

// Search adds as many nodes as help, and then takes away all that it can: whole pools first, the least preferred before the others.
func Search(problem Problem) (Answer, error) {
	s := newSearch(problem)
	if enough := s.findEnough(); enough != nil {
		s.trim(enough)
		s.answer.Add = s.additions()
	}
	return s.answer, s.err
}

func newSearch(problem Problem) *search {
	s := &search{problem: problem, answer: Answer{Short: problem.Short}, tooFew: map[string]bool{}}
	for _, pool := range problem.Pools {
		s.counts = append(s.counts, make([]int, len(pool.Kinds)))
	}
	return s
}

func (s *search) spent() bool { return s.problem.Spent != nil && s.problem.Spent() }

func (s *search) additions() (all []Addition) {
	for i, pool := range s.problem.Pools {
		for kind, nodes := range s.counts[i] {
			if nodes > 0 {
				all = append(all, Addition{pool.Name, pool.Kinds[kind], nodes})
			}
		}
	}
	return all
}

// try returns the shortfall with the present counts. After an error nothing helps, which soon ends the search.
func (s *search) try(bound int) int {
	short := 0
	if s.err == nil {
		short, s.err = s.problem.Try(s.additions(), bound)
	}
	if s.err != nil {
		return math.MaxInt
	}
	return short
}

// share divides a pool's new nodes evenly among its kinds.
func (s *search) share(pool, nodes int) {
	kinds := len(s.counts[pool])
	for i := range kinds {
		s.counts[pool][i] = (nodes + kinds - 1 - i) / kinds
	}
}

// findEnough returns, for each pool, a count of nodes that leaves as few replicas short as any. It is nil if no nodes help.
func (s *search) findEnough() (enough []int) {
	pools := s.problem.Pools
	var kinds []*model.Node
	most := 0
	for _, pool := range pools {
		kinds = append(kinds, pool.Kinds...)
		most = max(most, (pool.Most+len(pool.Kinds)-1)/len(pool.Kinds))
	}
	// helps tries so many nodes of each kind.
	helps := func(each int) bool {
		totals := make([]int, len(pools))
		for i, pool := range pools {
			totals[i] = each * len(pool.Kinds)
			s.share(i, totals[i])
		}
		short := s.try(s.answer.Short - 1)
		if short >= s.answer.Short {
			return false
		}
		s.answer.Short, enough = short, totals
		return true
	}
	if most == 0 || s.answer.Short == 0 {
		return nil
	}
	start, bound := 1, LowerBound(s.problem.Waiting, kinds)
	for 2*start*len(kinds) <= bound {
		start *= 2
	}
	for each := start; s.answer.Short > 0; each *= 2 {
		if helps(each) {
			continue
		}
		// A few more may do nothing where many would: a gang needs room for all, and
		// small replicas can take the empty nodes before a big one comes.
		if each >= most || s.answer.Short <= s.problem.BeyondHelp || !helps(most) {
			break
		}
		each = most
	}
	return enough
}

func (s *search) trim(enough []int) {
	pools := s.problem.Pools
	s.lower(len(pools), 0, func(used int) {
		for i := range pools {
			s.share(i, 0)
			if i < used {
				s.share(i, enough[i])
			}
		}
	})
	for i, pool := range slices.Backward(pools) {
		if s.counts[i][0] == 0 {
			continue
		}
		s.lower(enough[i], LowerBound(s.leftTo(i), pool.Kinds), func(nodes int) { s.share(i, nodes) })
		if len(pool.Kinds) == 1 {
			continue
		}
		for kind, nodes := range s.counts[i] {
			s.lower(nodes, nodes-1, func(nodes int) { s.counts[i][kind] = nodes })
		}
	}
}

// leftTo returns the waiting replicas that no other pool with new nodes could take.
func (s *search) leftTo(pool int) []Demand {
	var others []*model.Node
	for i, other := range s.problem.Pools {
		if i != pool && slices.Max(s.counts[i]) > 0 {
			others = append(others, other.Kinds...)
		}
	}
	others = emptyCopies(others)
	return slices.DeleteFunc(slices.Clone(s.problem.Waiting), func(d Demand) bool { return d.suitsAny(others) })
}

// lower sets the smallest figure, of at most most, that does as well as the best so far.
func (s *search) lower(most, start int, set func(int)) {
	set(Fewest(0, most, start, func(n int) bool {
		if s.spent() {
			s.answer.Generous = true
			return false
		}
		set(n)
		key := fmt.Sprint(s.counts)
		s.tooFew[key] = s.tooFew[key] || s.try(s.answer.Short) > s.answer.Short
		return !s.tooFew[key]
	}))
}

// Fewest returns the smallest count from least to most that suffices, given that most does and that more is never worse.
// It looks first at start, and then ever further from it. With a start of 0 it halves the range.
func Fewest(least, most, start int, suffices func(int) bool) int {
	if start > 0 && least < most {
		start = min(max(start, least), most-1)
		if suffices(start) {
			most = start
			for step := 1; most-step >= least; step *= 2 {
				if !suffices(most - step) {
					least = most - step + 1
					break
				}
				most -= step
			}
		} else {
			least = start + 1
			// Replicas never pack perfectly, so the answer is often some way above a lower bound.
			for step := start / 4; least+step < most; step = 2*step + 1 {
				if suffices(least + step) {
					most = least + step
					break
				}
				least += step + 1
			}
		}
	}
	return least + sort.Search(most-least, func(i int) bool { return suffices(least + i) })
}
