package engine

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// variedShape has requests of any size, so that scores land on both sides of every rounding.
func variedShape(r modeltest.Random, profile *model.Profile) *model.Shape {
	shape := r.Shape(profile)
	if r.OneIn(2) {
		shape.Affinity, shape.AntiAffinity, shape.SoftAffinity, shape.Ports = nil, nil, nil, nil
	}
	if r.OneIn(2) {
		shape.Images = nil
	}
	if !r.OneIn(4) {
		shape.Requests[1].Value, shape.Requests[2].Value = 1+r.Int64N(2000)>>r.IntN(5), 1+r.Int64N(4<<30)>>r.IntN(5)
		shape.ScoringRequests, shape.IncomingScoringRequests = shape.Requests, shape.Requests
	}
	return shape
}

func TestSearchChoosesWhatScoringEveryNodeChooses(t *testing.T) {
	byLevels := 0
	for seed := range 42 {
		r := modeltest.NewRandom(seed)
		profile := model.DefaultProfile()
		profile.BalanceAfter = seed%2 == 0
		profile.BalanceBestEffort = seed%4 == 0
		if seed%3 == 0 {
			profile.Weights[model.ScoreFit], profile.Weights[model.ScoreBalance] = 1+r.Int64N(9), r.Int64N(9)
		}
		nodes := make([]*model.Node, 300)
		for i := range nodes {
			nodes[i] = r.Node(fmt.Sprint("n", i), seed%5 == 0)
		}
		c := New(nodes)
		c.Seed(r.Rand)
		running := r.IntN(1200)
		if seed >= 30 {
			// Most nodes are then empty, so that whole levels are alike.
			running /= 40
		}
		for range running {
			c.Place(&model.Shape{Profile: profile, Requests: variedShape(r, profile).Requests}, NodeID(r.IntN(len(nodes))))
			if r.OneIn(2) {
				shape := variedShape(r, profile)
				shape.AntiAffinity = nil
				c.Place(shape, NodeID(r.IntN(len(nodes))))
			}
		}
		marks := []Mark{c.Mark()}
		for turn := range 100 {
			switch node := NodeID(r.IntN(len(nodes))); r.IntN(20) {
			case 0:
				c.UpdateNode(node, r.Node(nodes[node].Name, false))
			case 1:
				c.AddNode(r.Node(fmt.Sprint("added", turn), false))
			case 2:
				marks = append(marks, c.Mark())
			case 3:
				marks = marks[:1+r.IntN(len(marks))]
				c.Rollback(marks[len(marks)-1])
			}
			shape := variedShape(r, profile)
			for range 1 + r.IntN(3) {
				c.scratch.cursors = nil
				got, found := c.compiled(shape).search()
				byLevels += min(1, len(c.scratch.cursors))
				if want, wanted := c.compiled(shape).chooseFromRanking(); got != want || found != wanted {
					t.Fatalf("seed %d, turn %d: the search gives node %d (%v), and the ranking %d (%v)", seed, turn, got, found, want, wanted)
				}
				if found {
					c.Place(shape, got)
				}
			}
		}
	}
	if byLevels < 1500 {
		t.Errorf("only %d searches went by levels", byLevels)
	}
}

// residentList has the replicas on each node. Every budget allows as many disruptions as its number.
type residentList [][]Resident

func (l residentList) Below(node NodeID, priority int32) []Resident {
	return slices.DeleteFunc(slices.Clone(l[node]), func(r Resident) bool { return r.Shape.Priority >= priority })
}

func (residentList) Allowed(budget int) int { return budget }

// preemptByTrial evicts on every node in turn.
func preemptByTrial(c *Cluster, shape *model.Shape, nodes []NodeID, residents Residents) (best Preemption) {
	candidates := 0
	for _, node := range nodes {
		p := Preemption{node, c.victimsByTrial(shape, node, residents)}
		if len(p.Victims) == 0 {
			continue
		}
		candidates++
		if best.Victims == nil || ComparePreemptions(p, best) < 0 {
			best = p
		}
		if candidates >= max(100, len(nodes)/10) && harmOf(best.Victims).breaches == 0 {
			break
		}
	}
	return best
}

func TestPreemptorChoosesWhatTrialEvictionsChoose(t *testing.T) {
	preemptions := 0
	for seed := range 120 {
		r := modeltest.NewRandom(seed)
		size := 20
		if seed%10 == 0 {
			size = 600
		}
		c, profile := New(r.Nodes(size)), r.Profile()
		residents, nodes := make(residentList, len(c.nodes)), make([]NodeID, len(c.nodes))
		newShape := func() *model.Shape {
			shape := variedShape(r, profile)
			shape.Priority = r.Int32N(4) - 1
			if !r.OneIn(4) {
				shape.Spread, shape.Affinity, shape.AntiAffinity, shape.SoftAffinity = nil, nil, nil, nil
			}
			return shape
		}
		place := func(shape *model.Shape, node NodeID) {
			c.Place(shape, node)
			resident := Resident{ID: r.Int(), Shape: shape, Started: r.Int64N(5), Budgets: r.Perm(3)[:r.IntN(2)]}
			residents[node] = append(residents[node], resident)
		}
		shapes := make([]*model.Shape, 12)
		for i := range shapes {
			shapes[i] = newShape()
		}
		for i := range nodes {
			nodes[i] = NodeID(i)
			for range 16 {
				if shape := modeltest.Pick(r, shapes...); c.compiled(shape).hasRoom(nodes[i]) {
					place(shape, nodes[i])
				}
			}
		}
		preemptor := c.NewPreemptor(residents)
		for range 15 {
			shape := newShape()
			got, found := preemptor.Preempt(shape, nodes)
			if want := preemptByTrial(c, shape, nodes, residents); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: the preemption is %v, want %v", seed, got, want)
			}
			if !found {
				continue
			}
			preemptions++
			for _, victim := range got.Victims {
				c.Remove(victim.Shape, got.Node)
				residents[got.Node] = slices.DeleteFunc(residents[got.Node], func(r Resident) bool { return r.ID == victim.ID })
			}
			place(shape, got.Node)
		}
	}
	if preemptions < 500 {
		t.Errorf("there were only %d preemptions", preemptions)
	}
}
