package grow

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Guide is what lets Repair go by what waits, where Search sees only how many do. A question may take many replays, such as
// one for each failure and trial.
type Guide struct {
	// First holds what some of the replays need without new nodes.
	First [][]Need
	// Replay goes through the replays with some new nodes, as far as the first that needs more.
	Replay func([]Addition) (Replayed, error)
	// Excuse repeats that one with plenty of nodes. What waits even then is no need from there on. It reports whether any does.
	Excuse func(plenty []Addition) (bool, error)
}

// Replayed is what Guide.Replay found.
type Replayed struct {
	// Needs is empty if every replay has been played. Short is then as Problem.Try returns it.
	Needs []Need
	Short int
	// BeyondHelp is set if no more nodes could help any of the Short, even by drawing other replicas away.
	BeyondHelp bool
	// Again is set if the same replay had needs the last time too.
	Again bool
}

// Repair answers as Search does, in far fewer replays. It starts at the lower bound, and adds nodes for what a replay leaves
// waiting until none leaves anything that a new node would take. It then takes away all that it can, until the problem is Spent.
func Repair(problem Problem, guide Guide) (Answer, error) {
	s := newSearch(problem)
	added, left, err := s.repair(guide)
	if err != nil {
		return s.answer, err
	}
	s.answer.Short = min(left.Short, problem.Short)
	// A new node can also help a replica that it would not take, by drawing others away from where that one must go.
	if s.answer.Short > problem.BeyondHelp && !left.BeyondHelp && !s.spent() {
		s.set(s.plenty(added))
		if s.try(s.answer.Short-1) < s.answer.Short {
			if slow, err := Search(problem); err != nil || slow.Short < s.answer.Short {
				return slow, err
			}
		}
	}
	if left.Short < problem.Short {
		s.set(added)
		s.trimEach()
		s.answer.Add = s.additions()
	}
	return s.answer, s.err
}

// byKind counts new nodes by the node that they are copies of.
type byKind map[*model.Node]int

func (b byKind) sum(kinds []*model.Node) (nodes int) {
	for _, kind := range kinds {
		nodes += b[kind]
	}
	return nodes
}

func (b byKind) total() (nodes int) {
	for _, count := range b {
		nodes += count
	}
	return nodes
}

// spread shares some nodes out among some kinds, so that those end as even as they can.
func (b byKind) spread(kinds []*model.Node, nodes int) {
	for range nodes {
		b[slices.MinFunc(kinds, func(x, y *model.Node) int { return b[x] - b[y] })]++
	}
}

func (s *search) set(added byKind) {
	for i, pool := range s.problem.Pools {
		for j, kind := range pool.Kinds {
			s.counts[i][j] = added[kind]
		}
	}
}

// plenty is far more nodes of every kind than have been added.
func (s *search) plenty(added byKind) byKind {
	plenty := byKind{}
	for _, pool := range s.problem.Pools {
		for _, kind := range pool.Kinds {
			plenty[kind] = max(pool.Most/len(pool.Kinds), 4*added[kind])
		}
	}
	return plenty
}

// repair returns the nodes with which nothing needs more, and what is short even so.
func (s *search) repair(guide Guide) (added byKind, left Replayed, err error) {
	const stallsToDoubt, mostRounds, mostNewNodes = 2, 200, model.MaxReplicas
	added = firstGuess(guide.First)
	stalls, waited, most := 0, 0, mostNewNodes
	var gains map[string]int
	for round := 0; round < mostRounds && added.total() < most; round++ {
		s.set(added)
		replayed, err := guide.Replay(s.additions())
		if err != nil || len(replayed.Needs) == 0 {
			return added, replayed, err
		}
		waiting := 0
		for _, need := range replayed.Needs {
			waiting += need.Replicas
		}
		switch {
		case !replayed.Again:
			stalls, gains = 0, nil
		case waiting >= waited:
			stalls++
		}
		waited = waiting
		if stalls == stallsToDoubt {
			stalls++
			plenty := s.plenty(added)
			s.set(plenty)
			excused, err := guide.Excuse(s.additions())
			if err != nil {
				return nil, Replayed{}, err
			}
			if excused {
				added, gains, stalls, waited = byKind{}, nil, 0, math.MaxInt
				continue
			}
			most = min(most, plenty.total())
		}
		gains = s.raise(added, replayed.Needs, gains)
	}
	s.set(added)
	return added, Replayed{Short: s.try(math.MaxInt)}, s.err
}

// firstGuess has enough nodes for each replay, going by what it needs without any.
func firstGuess(replays [][]Need) byKind {
	guess := byKind{}
	for _, needs := range replays {
		own, orders := byKind{}, ordersFor(needs, guess)
		for _, o := range orders {
			own.spread(o.kinds, o.nodes()-min(1, own.sum(o.kinds)))
		}
		// Replays that can use the same nodes share them.
		for _, o := range orders {
			guess.spread(o.kinds, own.sum(o.kinds)-guess.sum(o.kinds))
		}
	}
	return guess
}

// raise adds nodes after a replay has fallen short. It takes what each pool gained the last time, and returns what each gains now.
func (s *search) raise(added byKind, needs []Need, last map[string]int) (gains map[string]int) {
	// Small replicas take part of each new node, and other trials are yet to come. Without a margin the next replay would miss too.
	const marginOneIn, fewNodes = 12, 6
	before, gains := maps.Clone(added), map[string]int{}
	for _, o := range ordersFor(needs, before) {
		had := before.sum(o.kinds)
		gained := added.sum(o.kinds) - had
		nodes := max(0, o.nodes()-min(1, gained), had/marginOneIn-gained, 2*last[o.pool]-gains[o.pool])
		added.spread(o.kinds, nodes)
		gains[o.pool] += nodes
		// The pool's other kinds are for other failures, which are likely to fall as short.
		pool := s.problem.Pools[slices.IndexFunc(s.problem.Pools, func(pool Pool) bool { return pool.Name == o.pool })]
		if had < fewNodes || 2*len(o.kinds) < len(pool.Kinds) {
			continue
		}
		for _, kind := range pool.Kinds {
			if !slices.Contains(o.kinds, kind) {
				added[kind] = max(added[kind], before[kind]*added.sum(o.kinds)/had)
			}
		}
	}
	return gains
}

// order is the replicas that are to get their new nodes from some kinds of one pool.
type order struct {
	pool    string
	kinds   []*model.Node
	waiting []Demand
}

// nodes allows for replicas that never pack as well as the lower bound has them.
func (o *order) nodes() int { return max(1, LowerBound(o.waiting, o.kinds)*5/4) }

// ordersFor chooses a pool for each need. The orders that can use fewest kinds come first, so that the others even the pool out.
func ordersFor(needs []Need, added byKind) (orders []*order) {
	used := map[*model.Node]bool{}
	for kind, nodes := range added {
		used[kind] = nodes > 0
	}
	for _, alike := range groupByPools(needs) {
		pool := choosePool(alike.pools, alike.waiting, used)
		for _, kind := range pool.Kinds {
			used[kind] = true
		}
		at := slices.IndexFunc(orders, func(o *order) bool { return slices.Equal(o.kinds, pool.Kinds) })
		if at < 0 {
			at, orders = len(orders), append(orders, &order{pool: pool.Name, kinds: pool.Kinds})
		}
		orders[at].waiting = append(orders[at].waiting, alike.waiting...)
	}
	slices.SortStableFunc(orders, func(a, b *order) int { return len(a.kinds) - len(b.kinds) })
	return orders
}

// alikeNeeds are those that the same kinds could meet.
type alikeNeeds struct {
	pools    []Pool
	waiting  []Demand
	replicas int
}

// groupByPools puts the biggest group first.
func groupByPools(needs []Need) (groups []*alikeNeeds) {
	byKinds := map[string]*alikeNeeds{}
	var key mapkey.Key
	for _, need := range needs {
		key = key[:0]
		for _, pool := range need.Pools {
			for _, kind := range pool.Kinds {
				key = key.Text(kind.Name)
			}
		}
		group := byKinds[string(key)]
		if group == nil {
			group = &alikeNeeds{pools: need.Pools}
			byKinds[string(key)], groups = group, append(groups, group)
		}
		group.waiting = append(group.waiting, need.Demand)
		group.replicas += need.Replicas
	}
	slices.SortStableFunc(groups, func(a, b *alikeNeeds) int { return cmp.Compare(b.replicas, a.replicas) })
	return groups
}

// choosePool takes a pool that is growing already, or else the preferred one. If that takes many nodes, it takes the pool
// whose nodes add up to least, but for that reason none with devices or managers.
func choosePool(pools []Pool, waiting []Demand, used map[*model.Node]bool) Pool {
	const many = 4
	growing := slices.IndexFunc(pools, func(pool Pool) bool {
		return slices.ContainsFunc(pool.Kinds, func(kind *model.Node) bool { return used[kind] })
	})
	chosen := pools[max(0, growing)]
	if LowerBound(waiting, chosen.Kinds) <= many {
		return chosen
	}
	least := bulk(waiting, chosen.Kinds)
	for _, pool := range pools {
		if size := bulk(waiting, pool.Kinds); size < least && !slices.ContainsFunc(pool.Kinds, isSpecial) {
			chosen, least = pool, size
		}
	}
	return chosen
}

// bulk estimates how much machine some replicas take, if their nodes are of some kinds. The scheduler fills nodes evenly,
// so each is left with a gap that is nearly as big as the biggest replica.
func bulk(waiting []Demand, kinds []*model.Node) float64 {
	// Clouds charge about as much for a core as for 8 GiB.
	const bytesPerMillicore = (8 << 30) / 1000
	node := slices.MaxFunc(kinds, compareSizes).Allocatable
	cpu, gap := node.CPUResource(), 0.0
	for _, d := range waiting {
		for _, resource := range []model.Resource{cpu, model.Memory} {
			gap = max(gap, float64(d.Shape.Requests.Of(resource))/float64(max(1, node.Of(resource))))
		}
	}
	size := model.Millicores(node.Of) + float64(node.Of(model.Memory))/bytesPerMillicore
	return float64(LowerBound(waiting, kinds)) * (1 + gap) * size
}

func isSpecial(node *model.Node) bool {
	return node.Manager || slices.ContainsFunc(node.Allocatable, func(a model.Amount) bool { return a.Value > 0 && !a.Resource.Standard() })
}

// trimEach takes nodes away from the least preferred pool first: evenly, and then from each kind.
func (s *search) trimEach() {
	for i := range slices.Backward(s.problem.Pools) {
		counts, full := s.counts[i], slices.Clone(s.counts[i])
		nodes := 0
		for _, count := range full {
			nodes += count
		}
		s.lower(nodes, nodes-1, func(left int) {
			copy(counts, full)
			for range nodes - left {
				counts[lastOfMost(counts)]--
			}
		})
		for kind := len(counts) - 1; kind >= 0; kind-- {
			s.lower(counts[kind], counts[kind]-1, func(nodes int) { counts[kind] = nodes })
		}
	}
}

func lastOfMost(counts []int) (position int) {
	for i, count := range counts {
		if count >= counts[position] {
			position = i
		}
	}
	return position
}
