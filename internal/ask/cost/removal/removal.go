// Package removal finds nodes that can all be drained and removed together, and says why each of the others stays.
//
// One quick replay picks the nodes, the best saving first. They are then proved together, in every trial, and some are
// put back until the proof passes. On a small cluster the proof itself picks them. A last proof has more trials.
package removal

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/ask/drain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Options say what a node is worth, and what the others must withstand.
type Options struct {
	PriceOf func(*model.Node) model.Price
	// Survive has an attribute for each kind of failure. None may do more harm than it does now.
	Survive []model.Attribute
	// Obstacles are those of the plan's nodes.
	Obstacles []guard.Obstacle
	// Groups are the autoscalers' pools. None may be left below its minimum size.
	Groups []model.ScaledPool
	// Renumber, if set, gives the remaining nodes the names that they would have from the start.
	Renumber func([]*model.Node) []*model.Node
	Platform drain.Platform
	// Progress, if set, is told of each proof.
	Progress func(proofs int)
}

// Result is what can go.
type Result struct {
	// Removable are in the order of their drains, and Remaining in the scenario's.
	Removable, Remaining []*model.Node
	Kept                 []api.Kept
	// Drain is the first trial of the proof, and nil if nothing can go.
	Drain *api.Drain
	Notes []note.Note
	// Stranded is what the failures do to today's nodes. LacksRoom is set if more nodes would help with some of that.
	Stranded  []api.Unserved
	LacksRoom bool
}

type search struct {
	Options
	ctx       context.Context
	planned   *sim.Result
	nodes     []*model.Node
	presences []guard.Presence
	// groupOf has, by node, its group if that has a minimum size.
	groupOf []*model.ScaledPool
	// kept has, by node, why it was last found to stay.
	kept []guard.Obstacle
	// needed marks the nodes whose room some replica lacks already, now or in a failure.
	needed []bool
	before failureCounts
	result Result

	// removed is the best set that has been proved.
	removed []engine.NodeID
	proof   *proof
	// work counts the tries at placing a replica, or what takes as long.
	work, proofs int
	// trials, if set, is how many a proof has in place of the plan's own number.
	trials int
	// deployWork is that of one trial of the plan itself. It is 0 if the plan places nothing.
	deployWork int
}

// The search improves a proved set until it has done this much work.
const workBudget = 100_000

// Find answers for the cluster as a plan left it, and leaves its replicas so.
func Find(ctx context.Context, planned *sim.Result, options Options) (*Result, error) {
	scenario := planned.Scenario()
	s := &search{
		Options: options, ctx: ctx, planned: planned, nodes: scenario.Nodes, presences: guard.Presences(scenario.Workloads, scenario.Nodes),
		kept: slices.Clone(options.Obstacles), needed: make([]bool, len(scenario.Nodes)),
	}
	s.groupOf = s.groupsWithMinSize()
	if err := s.keepNeededNodes(); err != nil {
		return nil, err
	}
	candidates := s.candidates()
	picked, err := s.pick(candidates)
	if err != nil {
		return nil, err
	}
	if err := s.settle(picked); err != nil {
		return nil, err
	}
	if err := s.improve(candidates); err != nil {
		return nil, err
	}
	if err := s.confirm(); err != nil {
		return nil, err
	}
	return s.describe(), nil
}

// confirm proves the set again in more trials, since the search may have come to one that passes the first ones only by luck.
// It adds at least as many again, and up to mostNewTrials while that is little work.
func (s *search) confirm() error {
	if s.proof == nil {
		return nil
	}
	const mostNewTrials = 100
	passed := s.proof.trials
	s.trials = passed + max(passed, min(passed*workBudget/2/s.proof.work, mostNewTrials))
	if err := s.extend(s.proof); err != nil || s.proof.passed() {
		return err
	}
	picked := s.putBack(s.removed, s.proof.troubles, firstShareBack)
	s.removed, s.proof = nil, nil
	return s.settle(picked)
}

// candidates puts first the empty nodes, then those that cost most for their size, and then the emptiest.
func (s *search) candidates() (ids []engine.NodeID) {
	var cpu, memory float64
	for _, node := range s.nodes {
		cpu += model.Millicores(node.Allocatable.Of)
		memory += float64(node.Allocatable.Of(model.Memory))
	}
	size := func(amountOf func(model.Resource) int64) float64 {
		return model.Millicores(amountOf)/max(cpu, 1) + float64(amountOf(model.Memory))/max(memory, 1)
	}
	type rank struct {
		occupied bool
		// price is for its size, and load a share of that in tenths. Both are rough, so that like nodes tie.
		price float32
		load  int
		// turn takes like nodes from each zone in turn, the zone with most first.
		turn int
	}
	ranks, inZone := make([]rank, len(s.nodes)), map[[2]string]int{}
	sizes := []float64{0}
	for replica := range s.planned.PlacedReplicas() {
		if !guard.IsDaemon(replica.Workload, replica.Shape) {
			ranks[replica.Node].occupied, sizes = true, append(sizes, size(replica.Shape.Requests.Of))
		}
	}
	// Room that is too small for the large replicas is of little use to those of other nodes, so small nodes are missed least.
	slices.Sort(sizes)
	large := sizes[len(sizes)*19/20]
	for id, node := range s.nodes {
		whole := size(node.Allocatable.Of) + 1e-12
		used := size(func(r model.Resource) int64 { return s.planned.Cluster.Requested(engine.NodeID(id), r) })
		place := [2]string{nodepool.TypeName(node), node.Labels[s.planned.Scenario().Keys.Zone]}
		inZone[place]++
		ranks[id].price = float32(s.PriceOf(node).Amount() / max(whole-large, whole/2))
		ranks[id].load, ranks[id].turn = int(10*used/whole), inZone[place]
		if s.kept[id].Cause == "" {
			ids = append(ids, engine.NodeID(id))
		}
	}
	slices.SortFunc(ids, func(first, second engine.NodeID) int {
		a, b := ranks[first], ranks[second]
		return cmp.Or(model.FalseFirst(a.occupied, b.occupied), cmp.Compare(b.price, a.price), a.load-b.load, b.turn-a.turn, int(second-first))
	})
	return ids
}

// firstShareBack is the share of the nodes that would help which a first failed proof puts back.
const firstShareBack = 0.1

// settle proves some nodes. While that fails it puts back the last of those that would help.
func (s *search) settle(picked []engine.NodeID) error {
	for round := 0; len(picked) > 0; round++ {
		p, err := s.prove(picked)
		if err != nil {
			return err
		}
		if p.passed() {
			s.removed, s.proof = picked, p
			return nil
		}
		// A proof that fails in its first trial is further from passing than one that fails later.
		share := firstShareBack + 0.01*float64(round)
		if p.trials <= 1 {
			share *= 2
		}
		picked = s.putBack(picked, p.troubles, min(share, 1))
	}
	return nil
}

func (s *search) putBack(picked []engine.NodeID, troubles []trouble, share float64) []engine.NodeID {
	back := map[engine.NodeID]bool{}
	for _, t := range troubles {
		if t.node != noNode && slices.Contains(picked, t.node) {
			back[t.node], s.kept[t.node] = true, t.Obstacle
			continue
		}
		helps := func(id engine.NodeID) bool { return t.shape != nil && guard.Admits(s.nodes[id], t.shape) }
		helpers := slices.DeleteFunc(slices.Clone(picked), func(id engine.NodeID) bool { return !helps(id) })
		if len(helpers) == 0 {
			helpers = picked
		}
		for _, id := range helpers[len(helpers)-int(math.Ceil(share*float64(len(helpers)))):] {
			if !back[id] {
				back[id], s.kept[id] = true, t.Obstacle
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(picked), func(id engine.NodeID) bool { return back[id] })
}

func (s *search) saving(ids []engine.NodeID) (saving int64) {
	for _, id := range ids {
		saving += s.PriceOf(s.nodes[id]).Millionths
	}
	return saving
}

// improve tries every set that saves more if there are few, and then each node that stays beside those that go.
func (s *search) improve(candidates []engine.NodeID) error {
	if err := s.tryAllSets(candidates); err != nil {
		return err
	}
	for _, id := range candidates {
		if slices.Contains(s.removed, id) || s.work > workBudget && s.kept[id].Cause != "" {
			continue
		}
		more := append(slices.Clip(s.removed), id)
		p, err := s.prove(more)
		if err != nil {
			return err
		}
		if p.passed() {
			s.removed, s.proof = more, p
		} else {
			s.kept[id] = p.troubles[0].Obstacle
		}
	}
	return nil
}

func (s *search) tryAllSets(candidates []engine.NodeID) error {
	const mostCandidates = 10
	if len(candidates) > mostCandidates {
		return nil
	}
	var sets [][]engine.NodeID
	for members := range 1 << len(candidates) {
		var set []engine.NodeID
		for at, id := range candidates {
			if members&(1<<at) != 0 {
				set = append(set, id)
			}
		}
		if s.saving(set) > s.saving(s.removed) {
			sets = append(sets, set)
		}
	}
	// The sets that save least are the likeliest to pass, and one that has a failed set within it is not worth a proof.
	slices.SortStableFunc(sets, func(a, b []engine.NodeID) int { return cmp.Compare(s.saving(a), s.saving(b)) })
	var failed [][]engine.NodeID
	for _, set := range sets {
		isWithin := func(other []engine.NodeID) bool {
			return !slices.ContainsFunc(other, func(id engine.NodeID) bool { return !slices.Contains(set, id) })
		}
		if s.work > workBudget || s.saving(set) <= s.saving(s.removed) || slices.ContainsFunc(failed, isWithin) {
			continue
		}
		p, err := s.prove(set)
		if err != nil {
			return err
		}
		if p.passed() {
			s.removed, s.proof = set, p
		} else {
			failed = append(failed, set)
		}
	}
	return nil
}

// inOrder returns some nodes as they are drained: by name, so that a reader finds them.
func (s *search) inOrder(ids []engine.NodeID) []engine.NodeID {
	return slices.SortedFunc(slices.Values(ids), func(a, b engine.NodeID) int {
		return english.CompareNames(s.nodes[a].Name, s.nodes[b].Name)
	})
}

func (s *search) without(ids []engine.NodeID) (remaining []*model.Node) {
	gone := make([]bool, len(s.nodes))
	for _, id := range ids {
		gone[id] = true
	}
	for id, node := range s.nodes {
		if !gone[id] {
			remaining = append(remaining, node)
		}
	}
	return remaining
}

func (s *search) describe() *Result {
	result := &s.result
	result.Remaining, result.Kept = s.without(s.removed), []api.Kept{}
	for _, id := range s.inOrder(s.removed) {
		result.Removable = append(result.Removable, s.nodes[id])
	}
	for _, node := range result.Remaining {
		id, _ := s.planned.Cluster.Lookup(node.Name)
		result.Kept = append(result.Kept, api.Kept{Node: node.Name, Cause: s.kept[id].Cause, Reason: s.kept[id].Reason})
	}
	if s.proof != nil {
		result.Drain, result.Notes = s.proof.drain, s.proof.notes.All
	}
	return result
}
