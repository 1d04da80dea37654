package grow

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestSorterAgreesWithAskingEveryReplica(t *testing.T) {
	for seed := range 100 {
		r := modeltest.NewRandom(seed)
		waiting := make([]Demand, 1+r.IntN(6))
		for i := range waiting {
			waiting[i].Shape = r.Shape(model.DefaultProfile())
		}
		sorter := newSorter(waiting)
		var numbers []int
		var answers [][]bool
		for _, node := range r.Nodes(40) {
			var suited []bool
			for _, d := range waiting {
				suited = append(suited, suits(node, d.Shape))
			}
			number, some := sorter.suitedBy(node)
			if some != slices.Contains(suited, true) {
				t.Fatalf("seed %d: %s suits %v, but is said to suit some: %v", seed, node.Name, suited, some)
			}
			for i, other := range answers {
				if slices.Equal(other, suited) != (numbers[i] == number) {
					t.Fatalf("seed %d: nodes that suit %v and %v have the numbers %d and %d", seed, other, suited, numbers[i], number)
				}
			}
			numbers, answers = append(numbers, number), append(answers, suited)
		}
	}
}
