package grow_test

import (
	"context"
	"errors"
	"testing"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
	"github.com/berth-scheduler/berth/internal/testkit/plantest"
)

func TestFewestFindsTheThresholdFromAnyStart(t *testing.T) {
	for most := 1; most <= 40; most++ {
		for want := 1; want <= most; want++ {
			for start := range most + 3 {
				tried := map[int]bool{}
				got := grow.Fewest(1, most, start, func(n int) bool {
					if tried[n] || n < 1 || n >= most {
						t.Fatalf("from %d up to %d, it tries %d again or out of range", start, most, n)
					}
					tried[n] = true
					return n >= want
				})
				if got != want || start == want && len(tried) > 2 {
					t.Fatalf("from %d up to %d, it finds %d in %d tries, and should find %d", start, most, got, len(tried), want)
				}
			}
		}
	}
}

func nodeWithSlots(pool string, slots int64) *model.Node {
	return &model.Node{Name: pool, Allocatable: model.Resources{{Resource: model.Pods, Value: slots}}}
}

// slotsProblem has replicas that need one slot each, and pools with nodes of 10 and of 4 slots.
func slotsProblem(replicas int, tries *int) grow.Problem {
	shape := &model.Shape{Profile: model.DefaultProfile(), Requests: model.Resources{{Resource: model.Pods, Value: 1}}}
	return grow.Problem{
		Pools: []grow.Pool{
			{Name: "big", Kinds: []*model.Node{nodeWithSlots("big", 10)}, Most: replicas},
			{Name: "small", Kinds: []*model.Node{nodeWithSlots("small", 4)}, Most: replicas},
		},
		Waiting: []grow.Demand{{Shape: shape, Replicas: replicas}}, Short: replicas,
		Try: func(additions []grow.Addition, _ int) (int, error) {
			*tries++
			short := replicas
			for _, add := range additions {
				short -= add.Nodes * int(add.Like.Allocatable.Of(model.Pods))
			}
			return max(0, short), nil
		},
	}
}

func TestSearchNeedsFewTriesFromItsLowerBound(t *testing.T) {
	tries := 0
	answer, err := grow.Search(slotsProblem(10_000, &tries))
	if err != nil || answer.Short != 0 || len(answer.Add) != 1 || answer.Add[0].Pool != "big" || answer.Add[0].Nodes != 1000 || tries > 8 {
		t.Errorf("after %d tries the answer is %+v, %v", tries, answer, err)
	}
}

func TestSearchCutShortStillHolds(t *testing.T) {
	problem := slotsProblem(100, new(0))
	problem.Spent = func() bool { return true }
	answer, _ := grow.Search(problem)
	if short, _ := problem.Try(answer.Add, 0); short != 0 || !answer.Generous {
		t.Errorf("%+v leaves %d short", answer, short)
	}
}

func TestSearchStopsAtAnError(t *testing.T) {
	problem, tries := slotsProblem(100, new(0)), 0
	problem.Try = func([]grow.Addition, int) (int, error) {
		tries++
		return 0, context.Canceled
	}
	if _, err := grow.Search(problem); !errors.Is(err, context.Canceled) || tries != 1 {
		t.Errorf("after %d tries the error is %v", tries, err)
	}
}

// On a cluster with no nodes, the waiting replicas have only the new ones, so the bound must hold exactly.
func TestLowerBoundIsNeverAboveWhatAPlanNeeds(t *testing.T) {
	var checked, tight int
	for seed := range 400 {
		r := modeltest.NewRandom(seed)
		like, shape := r.Nodes(1)[0], r.Shape(r.Profile())
		like.Labels[model.HostnameLabel] = like.Name
		w := &model.Workload{Name: "w", Mode: model.Replicated, Desired: 1 + r.IntN(30), Template: &model.Template{Shape: shape}}
		bound := grow.LowerBound([]grow.Demand{{Shape: shape, Replicas: w.Desired}}, []*model.Node{like})
		if bound == 0 {
			continue
		}
		shortWith := func(nodes int) int {
			added := grow.NewNodes([]grow.Addition{{Like: like, Nodes: nodes}})
			return plantest.Run(t, grow.WithNodes(&model.Scenario{Workloads: []*model.Workload{w}}, added), 0).Shortfall()
		}
		if shortWith(bound-1) == 0 {
			t.Fatalf("seed %d: the bound is %d nodes, and fewer hold every replica", seed, bound)
		}
		checked++
		if shortWith(bound) == 0 {
			tight++
		}
	}
	if checked < 100 || tight < 30 {
		t.Errorf("%d bounds were checked, and %d of them were enough", checked, tight)
	}
}
