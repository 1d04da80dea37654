//go:build integration

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

const lab = "../examples/swarm-lab/"

func testSwarmLab(t *testing.T, swarm *rig.Swarm) {
	var nodes []struct {
		Spec        struct{ Labels map[string]string }
		Description struct{ Hostname string }
	}
	if err := json.Unmarshal([]byte(readFile(t, lab+"nodes.json")), &nodes); err != nil {
		t.Fatal(err)
	}
	for _, node := range nodes {
		var labels []string
		for key, value := range node.Spec.Labels {
			labels = append(labels, key+"="+value)
		}
		resetNode(t, swarm, node.Description.Hostname, "active", labels...)
	}
	stack := strings.ReplaceAll(readFile(t, lab+"stack.yaml"), "busybox:1.37", rig.Image+"\n    stop_signal: SIGKILL") + rig.HostNetwork

	predicted := berthPlan(t, "-f", lab, "--stack", "lab")
	if web, want := predicted.workload(t, "lab_web"), map[string]int{"manager-1": 2, "manager-2": 2}; !maps.Equal(web.Nodes, want) || web.Range != nil {
		t.Errorf("berth puts web on %v (range %v), want %v", web.Nodes, web.Range, want)
	}
	if got, want := predicted.workload(t, "lab_report").Message, "no suitable node (scheduling constraints not satisfied on 3 nodes)"; got != want {
		t.Errorf("berth says %q of report, want %q", got, want)
	}
	deployAsPredicted(t, swarm, "lab", rig.WriteFile(t, "stack.yaml", stack), predicted)

	corrected := rig.WriteFile(t, "stack.yaml", strings.ReplaceAll(stack, "zone==c", "zone==b"))
	predicted = berthPlan(t, overDump(t, swarm, "lab", corrected)...)
	if got, want := predicted.workload(t, "lab_report").Nodes, map[string]int{"manager-3": 1}; !maps.Equal(got, want) {
		t.Errorf("berth puts the corrected report on %v, want %v", got, want)
	}
	deployAsPredicted(t, swarm, "lab", corrected, predicted)
	swarm.Remove(t, "lab")
}

func testSwarmPlacement(t *testing.T, swarm *rig.Swarm) {
	covered := coverage{}
	ids := strings.Fields(swarm.Docker(t, "node", "inspect", "--format", "{{.ID}}", "manager-1", "manager-2", "manager-3"))
	forSeeds(t, 3, func(t *testing.T, d dice) {
		covered.add(shuffleNodes(t, swarm, d)...)
		// The second stack meets the reservations, the ports and the load of the first.
		stacks := []string{"first", "second"}
		for _, stack := range stacks {
			services := randomServices(d, ids)
			file := writeStack(t, services...)
			predicted := berthPlan(t, append(overDump(t, swarm, stack, file), "--trials", "500")...)
			deployAsPredicted(t, swarm, stack, file, predicted)
			for _, s := range services {
				covered.add(traitsOf(fmt.Sprint(s.constraints), append(constraintKeys, "==", "!="))...)
				covered.add(s.mode, fmt.Sprintf("spread %d deep", len(s.spread)))
				// What becomes of the second stack can depend on where the first happened to land.
				if w := predicted.workload(t, stack+"_"+s.name); stack == stacks[0] {
					covered.add(append(traitsOf(w.Message, pendingCauses), fmt.Sprint("range: ", w.Range != nil))...)
				}
			}
		}
		swarm.Remove(t, stacks...)
	})
	covered.expect(t, slices.Concat(pendingCauses, constraintKeys, []string{
		"replicated", "global", "replicated-job", "global-job", "drain", "pause", "unlabelled", "spread 1 deep", "spread 2 deep", "==", "!=", "range: true", "range: false",
	})...)
}

var (
	pendingCauses  = []string{"not available", "insufficient resources", "constraints not satisfied", "port already in use", "max replicas"}
	constraintKeys = []string{"node.labels.zone", "node.hostname", "node.id", "node.role", "node.platform"}
)

func traitsOf(text string, known []string) []string {
	return slices.DeleteFunc(slices.Clone(known), func(trait string) bool { return !strings.Contains(text, trait) })
}

// shuffleNodes leaves at most one node without labels, and at most one closed to new tasks.
func shuffleNodes(t *testing.T, swarm *rig.Swarm, d dice) (traits []string) {
	unlabelled, closed := d.IntN(inTurn(d, 0, 6, 3, 6)), d.IntN(3)
	for i, node := range swarmNodes {
		availability := "active"
		labels := []string{"zone=" + pick(d, "a", "a", "b"), "rack=" + pick(d, "r1", "r2", "r3")}
		if i == closed {
			availability = inTurn(d, 0, "pause", "active", "drain")
			traits = append(traits, availability)
		}
		if i == unlabelled {
			labels, traits = nil, append(traits, "unlabelled")
		}
		t.Log(node.Name, availability, labels)
		resetNode(t, swarm, node.Name, availability, labels...)
	}
	return traits
}

// randomServices never has two want the same resource or port, as Swarm takes them in no fixed order.
func randomServices(d dice, nodeIDs []string) []service {
	services := []service{
		{name: "cpu", cpus: pick(d, "0.75", "1", "1.5")},
		{name: "memory", memory: pick(d, "700M", "1G", "2G", "3G")},
		{name: "port", port: 8080},
		{name: "capped", maxPerNode: d.between(1, 2)},
		{name: "plain"},
	}
	for i := range services {
		s := &services[i]
		s.mode = pick(d, "replicated", "replicated", "replicated", "replicated", "global", "replicated-job", "global-job")
		s.replicas = d.between(1, 5)
		s.spread = pick(d, nil, []string{"zone"}, []string{"rack"}, []string{"zone", "rack"})
		for range pick(d, 0, 0, 1, 1, 2) {
			s.constraints = append(s.constraints, randomConstraint(d, nodeIDs))
		}
		if s.maxPerNode == 0 && d.oneIn(5) {
			s.maxPerNode = d.between(1, 2)
		}
		if s.name == inTurn(d, 0, "cpu", "port", "capped") {
			s.mode, s.replicas, s.constraints = "replicated", 7, nil // more than the swarm can hold
		}
	}
	return services
}

func randomConstraint(d dice, nodeIDs []string) string {
	operands := pick(d,
		[2]string{"node.labels.zone", pick(d, "a", "A", "b")},
		[2]string{"node.labels.rack", pick(d, "r1", "r2")},
		[2]string{"node.hostname", pick(d, swarmNodes...).Name},
		[2]string{"node.id", pick(d, nodeIDs...)},
		[2]string{"node.role", pick(d, "manager", "worker")},
		pick(d, [2]string{"node.platform.os", pick(d, "linux", "windows")}, [2]string{"node.platform.arch", pick(d, "x86_64", "amd64")}),
	)
	return operands[0] + pick(d, "==", " == ", "!=", " != ") + operands[1]
}

// deployAsPredicted compares every service in the plan, whichever stack it is of.
func deployAsPredicted(t *testing.T, swarm *rig.Swarm, stack, file string, predicted plan) {
	t.Helper()
	if warnings := fmt.Sprint(predicted.Warnings); strings.Contains(warnings, "endless loop") {
		t.Fatalf("not deploying what could hang the swarm: %s", warnings)
	}
	swarm.Deploy(t, stack, file)
	rig.Eventually(t, "the prediction to come true after deploying\n"+readFile(t, file), func() (differences error) {
		for _, w := range predicted.Workloads {
			if err := compareTasks(w, swarm.Tasks(t, w.Name)); err != nil {
				differences = errors.Join(differences, fmt.Errorf("%s: %w", w.Name, err))
			}
		}
		return differences
	})
}

func compareTasks(predicted prediction, tasks []rig.Task) error {
	var actual counts
	var messages []string
	nodes := map[string]int{}
	for _, task := range tasks {
		if task.State == "running" {
			actual.Placed++
			nodes[task.Node]++
		} else {
			actual.Pending++
			messages = append(messages, task.Error)
		}
	}
	if predicted.counts != actual {
		return fmt.Errorf("berth says %+v, but the tasks are %+v", predicted.counts, tasks)
	}
	// The tasks of a global service each have a reason of their own, and berth gives one.
	if len(messages) > 0 && !slices.Contains(messages, predicted.Message) {
		return fmt.Errorf("berth says %q, but Swarm %q", predicted.Message, messages)
	}
	if predicted.Range == nil && !maps.Equal(predicted.Nodes, nodes) {
		return fmt.Errorf("berth says it is on %v, but it is on %v", predicted.Nodes, nodes)
	}
	for _, node := range swarmNodes {
		if bounds, got := predicted.Range[node.Name], nodes[node.Name]; predicted.Range != nil && (got < bounds.Min || got > bounds.Max) {
			return fmt.Errorf("berth says it is within %v, but it is on %v", predicted.Range, nodes)
		}
	}
	return nil
}
