//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
)

const (
	stuck    = "stuck"
	complete = "complete"
)

func rolloutState(done bool) string {
	if done {
		return complete
	}
	return stuck
}

// ending is where a rollout comes to rest, on either orchestrator.
type ending struct {
	// State is empty if there was nothing to replace.
	State                string
	Placed, Pending, Old int
	Rejected             bool
}

func (w prediction) ending() ending {
	e := ending{State: w.Rollout.State, Placed: w.Placed, Pending: w.Pending, Rejected: w.Rejected > 0}
	for _, replicas := range w.Rollout.Previous {
		e.Old += replicas
	}
	return e
}

// forecast is a plan, and others from the same inputs that are made when luck has to be allowed for.
type forecast struct {
	plan
	args   []string
	others []plan
}

func newForecast(t *testing.T, args ...string) *forecast {
	t.Helper()
	return &forecast{plan: berthPlan(t, args...), args: args}
}

// match returns the prediction that came true. A plan shows only its worst trial, so up to
// otherSeeds short plans stand in for the rest.
func (f *forecast) match(t *testing.T, name string, actual ending, otherSeeds int) (prediction, error) {
	t.Helper()
	predicted := f.workload(t, name)
	var said []ending
	for seed := 0; predicted.ending() != actual; seed++ {
		if !slices.Contains(said, predicted.ending()) {
			said = append(said, predicted.ending())
		}
		if seed == otherSeeds {
			return predicted, fmt.Errorf("%s came to %+v, but berth says %+v", name, actual, said)
		}
		if seed == len(f.others) {
			f.others = append(f.others, berthPlan(t, slices.Concat(f.args, []string{"--seed", strconv.Itoa(seed), "--trials", strconv.Itoa(1 + seed%4)})...))
		}
		predicted = f.others[seed].workload(t, name)
	}
	return predicted, nil
}

// expectStillStuck takes what berth makes of the dump of a stuck rollout.
func expectStillStuck(t *testing.T, seen prediction, actual ending) {
	t.Helper()
	if actual.Old == 0 && seen.Rollout.State == "" {
		// With no old replica left there may be no rollout to see, only replicas that cannot start.
		actual.State = ""
	}
	if seen.ending() != actual || !seen.troubled() {
		t.Errorf("%s is at %+v, but its dump plans as %+v", seen.Name, actual, seen.ending())
	}
}
