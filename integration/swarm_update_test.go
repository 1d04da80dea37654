//go:build integration

package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// update is a service before and after a deploy.
type update struct {
	from, to service
	// change is "environment", "reservation" or "constraint".
	change string
	// barred are the nodes that a new constraint rules out.
	barred []string
}

func testSwarmUpdates(t *testing.T, swarm *rig.Swarm) {
	for _, node := range swarmNodes {
		resetNode(t, swarm, node.Name, "active")
	}
	covered := coverage{}
	forSeeds(t, 3, func(t *testing.T, d dice) {
		updates := randomUpdates(d)
		for i, e := range updateAsPredicted(t, swarm, updates) {
			u := updates[i]
			covered.add(u.to.order+" "+e.State, u.to.mode+" "+e.State, u.change,
				fmt.Sprint("parallelism ", u.to.parallelism), fmt.Sprint("scaled by ", u.to.replicas-u.from.replicas))
		}
		swarm.Remove(t, "app")
	})
	covered.expect(t, "stop-first stuck", "stop-first complete", "start-first stuck", "start-first complete",
		"replicated stuck", "replicated complete", "global stuck", "global complete", "environment", "reservation", "constraint",
		"parallelism 0", "parallelism 1", "parallelism 2", "scaled by 1", "scaled by -1")
}

// randomUpdates gives each service something of its own to run short of, so that they do not compete.
func randomUpdates(d dice) (updates []update) {
	for _, s := range []service{
		{name: "cpu", cpus: pick(d, "0.5", "1")},
		{name: "memory", memory: pick(d, "1G", "1500M")},
		{name: "port", port: 8080},
		{name: "other-port", port: 8081},
		{name: "capped", maxPerNode: 1},
		{name: "plain"},
	} {
		s.mode = pick(d, "replicated", "replicated", "global")
		s.order = pick(d, "stop-first", "start-first")
		s.parallelism = d.IntN(3)
		if !s.global() {
			s.replicas = d.between(2, 3)
		}
		u := update{from: s, to: s, change: pick(d, "environment", "environment", "constraint")}
		switch {
		case s.cpus != "" && !d.oneIn(3):
			u.change, u.to.cpus = "reservation", pick(d, "0.25", "1.5", "3")
		case s.memory != "" && !d.oneIn(3):
			u.change, u.to.memory = "reservation", pick(d, "512M", "3G", "5G")
		case u.change == "environment":
			u.to.environment = "VERSION=2"
		default:
			for _, i := range d.Perm(len(swarmNodes))[:pick(d, 1, 1, 2, 3)] {
				u.barred = append(u.barred, swarmNodes[i].Name)
				u.to.constraints = append(u.to.constraints, "node.hostname != "+swarmNodes[i].Name)
			}
		}
		if !s.global() {
			u.to.replicas += inTurn(d, len(updates), -1, 0, 1)
		}
		updates = append(updates, u)
	}
	return updates
}

func updateAsPredicted(t *testing.T, swarm *rig.Swarm, updates []update) []ending {
	var from, to []service
	for _, u := range updates {
		from, to = append(from, u.from), append(to, u.to)
	}
	swarm.Deploy(t, "app", writeStack(t, from...))
	before := make([][]rig.Task, len(updates))
	for i, u := range updates {
		before[i] = swarm.Tasks(t, u.name())
	}
	file := writeStack(t, to...)
	expected := newForecast(t, overDump(t, swarm, "app", file)...)

	if err := swarm.Submit(t, "app", file); err != nil {
		t.Fatal(err)
	}
	endings := make([]ending, len(updates))
	rig.Eventually(t, "the updates to end as predicted", func() (differences error) {
		swarm.Settle(t)
		for i, u := range updates {
			after := swarm.Tasks(t, u.name())
			endings[i] = u.ending(before[i], after)
			// Swarm takes the slots in no fixed order, which can decide how far an update gets.
			if _, err := expected.match(t, u.name(), endings[i], 300); err != nil {
				differences = errors.Join(differences, fmt.Errorf("%w\n%s%+v\n%s%+v", err, u.from, before[i], u.to, after))
			}
		}
		return differences
	})

	seen := berthPlan(t, each("-c", swarm.Dump(t)...)...)
	for i, u := range updates {
		if endings[i].State == stuck {
			expectStillStuck(t, seen.workload(t, u.name()), endings[i])
		}
		u.expectKept(t, before[i], swarm.Tasks(t, u.name()))
	}
	return endings
}

func (u update) name() string { return "app_" + u.to.name }

func (u update) outdates(task rig.Task) bool {
	return u.change != "constraint" || slices.Contains(u.barred, task.Node)
}

func (u update) ending(before, after []rig.Task) (e ending) {
	for _, task := range after {
		switch {
		case task.State != "running":
			e.Pending++
		case slices.Contains(before, task) && u.outdates(task):
			e.Old++
		default:
			e.Placed++
		}
	}
	if slices.ContainsFunc(before, u.outdates) {
		e.State = rolloutState(e.Pending+e.Old == 0)
	}
	return e
}

// expectKept checks what ending takes for granted: that Swarm replaces only the outdated tasks.
func (u update) expectKept(t *testing.T, before, after []rig.Task) {
	t.Helper()
	for _, task := range before {
		if !u.outdates(task) && u.to.replicas >= u.from.replicas && !slices.Contains(after, task) {
			t.Errorf("%+v was replaced, though only its placement changed\n%s", task, u.to)
		}
	}
}
