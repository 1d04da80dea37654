package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// twins are the engine and the slow evaluator, put through the same changes.
type twins struct {
	*testing.T
	cluster *Cluster
	world   modeltest.World
	// seen counts the refusals of each kind, to show that the test reaches them all.
	seen map[model.RuleKind]int
}

func (tw *twins) place(shape *model.Shape, node int) {
	tw.cluster.Place(shape, NodeID(node))
	tw.world.Placed = append(tw.world.Placed, modeltest.Placement{Shape: shape, Node: node})
}

// preload starts a new cluster with some replicas, of which a few are terminating.
func (tw *twins) preload(r modeltest.Random, shapes []*model.Shape) {
	tw.cluster.Preload(func(yield func(*model.Shape, []NodeID) bool) {
		for range 1 + r.IntN(4) {
			shape, nodes := modeltest.Pick(r, shapes...), make([]NodeID, 1+r.IntN(4))
			if r.OneIn(4) {
				shape = new(*shape)
				shape.Terminating = true
			}
			for i := range nodes {
				nodes[i] = NodeID(r.IntN(len(tw.world.Nodes)))
				tw.world.Placed = append(tw.world.Placed, modeltest.Placement{Shape: shape, Node: int(nodes[i])})
			}
			yield(shape, nodes)
		}
	})
}

// schedule checks everything that the engine says about a shape, then places it.
func (tw *twins) schedule(shape *model.Shape) {
	chosen, found := tw.cluster.Choose(shape)
	ranked, _ := tw.cluster.compiled(shape).chooseFromRanking()
	if searched, _ := tw.cluster.compiled(shape).search(); searched != chosen || ranked != chosen {
		tw.Fatalf("chose node %d, but a search gives %d and the ranking %d", chosen, searched, ranked)
	}
	want, totals := tw.world.Scores(shape), tw.cluster.TotalScores(shape)
	for node, result := range tw.cluster.Inspect(shape) {
		var kinds []model.RuleKind
		for _, refusal := range result.Refusals {
			kinds = append(kinds, refusal.Kind)
			tw.seen[refusal.Kind]++
		}
		if failed := tw.world.Failed(shape, node); !slices.Equal(slices.Compact(kinds), failed) {
			tw.Fatalf("node %d fails rules %v, want %v", node, kinds, failed)
		}
		if fits := tw.cluster.Fits(shape, NodeID(node)); fits != (kinds == nil) {
			tw.Fatalf("node %d: Fits is %v with refusals %v", node, fits, kinds)
		}
		if total, listed := totals[NodeID(node)]; listed != (kinds == nil) || total != result.Scores.Total() {
			tw.Fatalf("node %d has the total %d (%v), with scores %v and refusals %v", node, total, listed, result.Scores, kinds)
		}
		if result.Scores != want[node] {
			tw.Fatalf("node %d scores %v, want %v", node, result.Scores, want[node])
		}
	}
	tw.checkTally(shape)
	if found != (len(want) > 0) {
		tw.Fatalf("found a node: %v, with %d feasible", found, len(want))
	}
	if !found {
		return
	}
	winner, feasible := want[int(chosen)]
	for node, scores := range want {
		if !feasible || scores.Total() > winner.Total() {
			tw.Fatalf("chose node %d with %v over node %d with %v", chosen, winner, node, scores)
		}
	}
	tw.place(shape, int(chosen))
}

// checkTally holds Tally to a count over every node.
func (tw *twins) checkTally(shape *model.Shape) {
	rulesFailed := func(node NodeID) (text string) {
		for _, r := range tw.cluster.Refusals(shape, node, nil) {
			text += fmt.Sprintf("%d %v %s %s %v %p %p %p;", r.Kind, r.Taint, r.State, r.Resource, r.MissingKey, r.Rule, r.Spread, r.Peer)
		}
		return text
	}
	got, want := map[string]int{}, map[string]int{}
	for _, alike := range tw.cluster.Tally(shape) {
		got[rulesFailed(alike.One)] += alike.Count
	}
	for node := range NodeID(len(tw.world.Nodes)) {
		want[rulesFailed(node)]++
	}
	if !maps.Equal(got, want) {
		tw.Fatalf("the tally is %v, want %v", got, want)
	}
}

// removeNode removes a node with its replicas. Those of the last node follow it to its new number.
func (tw *twins) removeNode(node int) {
	last, placed := len(tw.world.Nodes)-1, tw.world.Placed
	tw.world.Placed = nil
	for _, p := range placed {
		tw.cluster.Remove(p.Shape, NodeID(p.Node))
	}
	removed := tw.world.Nodes[node]
	tw.cluster.RemoveNode(NodeID(node))
	tw.world.Nodes[node] = tw.world.Nodes[last]
	tw.world.Nodes = tw.world.Nodes[:last]
	for _, p := range placed {
		if p.Node != node && p.Node == last {
			tw.place(p.Shape, node)
		} else if p.Node != node {
			tw.place(p.Shape, p.Node)
		}
	}
	if _, found := tw.cluster.Lookup(removed.Name); found {
		tw.Fatalf("node %s is still known", removed.Name)
	}
	for want, n := range tw.world.Nodes {
		if id, _ := tw.cluster.Lookup(n.Name); int(id) != want {
			tw.Fatalf("node %s has number %d, want %d", n.Name, id, want)
		}
	}
}

type checkpoint struct {
	mark  Mark
	world modeltest.World
}

func TestFastPathAgreesWithSlowEvaluator(t *testing.T) {
	seen := map[model.RuleKind]int{}
	for seed := range 440 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := modeltest.NewRandom(seed)
			// Every tenth cluster is big enough for sets of several words, and has many shapes.
			size, shapes := 12, make([]*model.Shape, 1+r.IntN(6))
			if seed%10 == 0 {
				size, shapes = 100, make([]*model.Shape, 24)
			}
			nodes, profile := r.Nodes(size), r.Profile()
			for i := range shapes {
				shapes[i] = r.Shape(profile)
			}
			tw := &twins{T: t, cluster: New(nodes), world: modeltest.World{Nodes: nodes}, seen: seen}
			tw.cluster.Seed(r.Rand)
			if seed%3 == 0 {
				tw.preload(r, shapes)
			}
			var saved []checkpoint
			for turn := range 40 {
				shape, node := modeltest.Pick(r, shapes...), r.IntN(len(tw.world.Nodes))
				switch step := r.IntN(28); {
				case step >= 26:
					tw.cluster.Commit()
					tw.cluster.forget()
					saved = nil
				case step == 25 && len(tw.world.Nodes) > 1:
					tw.removeNode(node)
					saved = nil
				case step < 11:
					for range 1 + r.IntN(4) {
						tw.schedule(shape)
					}
				case step < 13:
					forced := *shape
					forced.Terminating = r.OneIn(2)
					tw.place(&forced, node)
				case step == 13 && len(tw.world.Placed) > 0:
					p := &tw.world.Placed[r.IntN(len(tw.world.Placed))]
					want := *p.Shape
					want.Terminating = true
					if p.Shape = tw.cluster.Terminate(p.Shape, NodeID(p.Node)); !reflect.DeepEqual(*p.Shape, want) {
						t.Fatalf("the terminating shape is %+v, want %+v", *p.Shape, want)
					}
				case step < 16 && len(tw.world.Placed) > 0:
					i := r.IntN(len(tw.world.Placed))
					tw.cluster.Remove(tw.world.Placed[i].Shape, NodeID(tw.world.Placed[i].Node))
					tw.world.Placed = slices.Delete(tw.world.Placed, i, i+1)
				case step == 16:
					tw.world.Nodes[node] = r.Node(tw.world.Nodes[node].Name, true)
					tw.cluster.UpdateNode(NodeID(node), tw.world.Nodes[node])
				case step >= 22:
					tainted, donor := *tw.world.Nodes[node], r.Node("", false)
					tainted.Taints = modeltest.Pick(r, donor.Taints, model.UnreachableTaints)
					tainted.Cordoned = donor.Cordoned
					tainted.State = modeltest.Pick(r, model.NodeActive, model.NodeActive, model.NodeActive, model.NodePaused)
					tw.world.Nodes[node] = &tainted
					tw.cluster.UpdateNode(NodeID(node), &tainted)
				case step == 21:
					added := r.Node(fmt.Sprint("n", size+turn), true)
					tw.world.Nodes = append(tw.world.Nodes, added)
					tw.cluster.AddNode(added)
				case step >= 19 && len(saved) > 0:
					i := r.IntN(len(saved))
					tw.cluster.Rollback(saved[i].mark)
					tw.world, saved = saved[i].world, saved[:i]
				default:
					saved = append(saved, checkpoint{tw.cluster.Mark(), modeltest.World{
						Nodes: slices.Clone(tw.world.Nodes), Placed: slices.Clone(tw.world.Placed),
					}})
				}
			}
		})
	}
	for _, kind := range []model.RuleKind{
		model.RuleCordon, model.RuleTaint, model.RuleNodeState, model.RuleNodeAffinity, model.RuleHostPort, model.RuleResource,
		model.RuleSpread, model.RulePodAffinity, model.RulePodAntiAffinity, model.RuleNeighbourAntiAffinity,
	} {
		if seen[kind] == 0 && !t.Failed() {
			t.Errorf("no seed reached a refusal of kind %s", kind)
		}
	}
}

// Caches are there for speed alone: dropping them at every step changes no choice.
func TestChoicesDoNotDependOnCaches(t *testing.T) {
	for seed := range 100 {
		choices := func(forget bool) (chosen []NodeID) {
			r := modeltest.NewRandom(seed)
			cluster, profile := New(r.Nodes(80)), r.Profile()
			shapes := []*model.Shape{r.Shape(profile), r.Shape(profile), r.Shape(profile)}
			for range 150 {
				shape := modeltest.Pick(r, shapes...)
				if node, found := cluster.Choose(shape); found {
					cluster.Place(shape, node)
					chosen = append(chosen, node)
				}
				if forget {
					cluster.cache.invalidate()
				}
			}
			return chosen
		}
		if cached, fresh := choices(false), choices(true); !slices.Equal(cached, fresh) {
			t.Fatalf("seed %d: chose %v with caches and %v without", seed, cached, fresh)
		}
	}
}

var defaultProfile = model.DefaultProfile()
