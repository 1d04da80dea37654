package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

type faultJSON struct {
	Kind     model.FaultKind `json:"kind"`
	Summary  string          `json:"summary"`
	Message  string          `json:"message,omitzero"`
	Seconds  int64           `json:"seconds,omitzero"`
	Count    int             `json:"count"`
	Replicas []string        `json:"replicas,omitzero"`
}

func faultJSONOf(f sim.Fault) faultJSON {
	return faultJSON{f.Kind, strings.Join(explain.DescribeFault(f), " "), f.Quote, f.Seconds, f.Count, f.Replicas}
}

// faultLines describes a workload's faults, and does not repeat a message that is shown already.
func (e *entry) faultLines() (lines []string) {
	for _, f := range e.Faults[:min(len(e.Faults), mostAilments)] {
		if f.Quote == e.message {
			f.Quote = ""
		}
		lines = append(lines, explain.DescribeFault(f)...)
	}
	return lines
}

// faultCounts sums faults up by kind, as in "2 not starting". Unschedulable replicas are counted as waiting.
func faultCounts(entries ...entry) (parts []string) {
	var totals []sim.Fault
	at := map[model.FaultKind]int{}
	for _, e := range entries {
		for _, f := range e.Faults {
			if f.Kind != model.Unschedulable {
				i := position(at, &totals, f.Kind, sim.Fault{Fault: f.Fault})
				totals[i].Count += f.Count
			}
		}
	}
	for _, total := range totals {
		parts = append(parts, number(total.Count)+" "+explain.FaultHeading(total.Kind))
	}
	return parts
}

type refusedJSON struct {
	workloadIdentity
	Source string `json:"source,omitzero"`
	Reason string `json:"reason"`
}

func refusedJSONOf(o model.RefusedObject) refusedJSON {
	return refusedJSON{workloadIdentity{o.Kind, o.Namespace, o.Name}, o.Source.String(), o.Reason}
}

func describeRefused(o model.RefusedObject) string {
	return fmt.Sprintf("%s (%s) is refused: %s.", o.Subject, o.Source, o.Reason)
}

func (p *page) refusedObjects(objects []model.RefusedObject) {
	if len(objects) == 0 {
		return
	}
	p.heading("Refused objects")
	for _, o := range objects[:min(len(objects), mostNotes)] {
		p.line(bad.item(), text("%s", describeRefused(o)))
	}
	p.more("  ", len(objects)-mostNotes, "object")
}

// nodeConditionJSON is a node that has failed or is short of something.
type nodeConditionJSON struct {
	Node       string   `json:"node"`
	Conditions []string `json:"conditions"`
}

func nodeConditions(nodes []*model.Node) (all []nodeConditionJSON) {
	for _, node := range nodes {
		conditions := node.Pressure
		if node.Failed {
			conditions = []string{"NotReady"}
		}
		if conditions != nil {
			all = append(all, nodeConditionJSON{node.Name, conditions})
		}
	}
	return all
}

// describeNodeConditions has one sentence for each condition.
func describeNodeConditions(nodes []*model.Node) (lines []string) {
	names := map[string][]string{}
	for _, node := range nodeConditions(nodes) {
		for _, condition := range node.Conditions {
			names[condition] = append(names[condition], node.Node)
		}
	}
	for _, condition := range slices.Sorted(maps.Keys(names)) {
		lines = append(lines, fmt.Sprintf("%s on %s: %s.", condition, count(len(names[condition]), "node"), english.Abridge(names[condition], 4)))
	}
	return lines
}

func (p *page) nodeConditions(nodes []*model.Node) {
	lines := describeNodeConditions(nodes)
	if lines != nil {
		p.heading("Node conditions")
	}
	for _, line := range lines {
		p.line(doubt.item(), text("%s", line))
	}
}
