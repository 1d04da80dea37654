package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// mostVerdicts bounds the page's size: it holds one for each node and explained workload.
const mostVerdicts = 100_000

// clusterMap is what the page's script draws. What repeats is written once and
// referred to by position, which keeps 150,000 replicas to a megabyte or two.
type clusterMap struct {
	Texts     []string      `json:"texts"`
	Zones     []string      `json:"zones"`
	Nodes     []mapNode     `json:"nodes"`
	Workloads []mapWorkload `json:"workloads"`
	Sizes     []replicaSize `json:"sizes"`
	// Verdicts are lists of reasons, each a message, a detail and a source in Texts. The first is empty.
	Verdicts [][][3]int `json:"verdicts"`

	textAt    map[string]int
	sizeAt    map[replicaSize]int
	verdictAt map[string]int
}

// measures are millicores, bytes and replicas.
type measures [3]float64

type mapNode struct {
	Name      string   `json:"name"`
	Zone      int      `json:"zone"`
	State     string   `json:"state,omitzero"`
	Lost      bool     `json:"lost,omitzero"`
	Size      measures `json:"size"`
	Requested measures `json:"requested"`
	Labels    []int    `json:"labels"`
	Taints    []int    `json:"taints"`
	// Holds is pairs of a position in Sizes and a count.
	Holds []int `json:"holds"`
	// Displaced has the workload of each replica that lost its place here.
	Displaced []int `json:"displaced,omitzero"`
}

type mapWorkload struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Tone    tone   `json:"tone"`
	Status  string `json:"status"`
	Reports bool   `json:"reported,omitzero"`
	// Verdicts has a position in the map's Verdicts for each node, if the workload was explained.
	Verdicts []int `json:"verdicts,omitzero"`
	// Abridged is set if it was explained, but its verdicts would pass mostVerdicts.
	Abridged bool `json:"abridged,omitzero"`
}

// replicaSize is what each of some replicas of one workload requests.
type replicaSize struct {
	Workload int     `json:"w"`
	CPU      float64 `json:"cpu"`
	Memory   int64   `json:"memory"`
	Old      bool    `json:"old,omitzero"`
}

func measure(of func(model.Resource) int64) measures {
	return measures{model.Millicores(of), float64(of(model.Memory)), float64(of(model.Pods))}
}

// position returns where a value is in a list of distinct ones, adding it if need be.
func position[Key comparable, Value any](at map[Key]int, list *[]Value, key Key, value Value) int {
	i, known := at[key]
	if !known {
		i, *list = len(*list), append(*list, value)
		at[key] = i
	}
	return i
}

func (m *clusterMap) text(s string) int { return position(m.textAt, &m.Texts, s, Printable(s)) }

// clusterMap holds every workload, reported on or not, since all of them take room.
func (r *Report) clusterMap() *clusterMap {
	m := &clusterMap{
		Verdicts: [][][3]int{nil}, textAt: map[string]int{}, sizeAt: map[replicaSize]int{}, verdictAt: map[string]int{"[]": 0},
	}
	r.mapNodes(m)
	for i, o := range r.result.Outcomes {
		e := entry{Outcome: o}
		status := e.status(r.summary.Trials)
		if e.unhealthy() {
			status += "; " + healthLabel(o.Workload)
		}
		m.Workloads = append(m.Workloads, mapWorkload{Name: Printable(e.name()), Kind: Printable(o.Workload.Kind), Tone: e.tone(), Status: Printable(status)})
		r.mapReplicas(m, i, o)
	}
	positions, verdicts := r.workloadPositions(), 0
	for i := range r.entries {
		e := &r.entries[i]
		at, listed := positions[e.Workload]
		if !listed {
			// One pod was asked about. Its room is drawn as its owner's.
			at = len(m.Workloads)
			m.Workloads = append(m.Workloads, mapWorkload{Name: Printable(e.name()), Kind: e.Workload.Kind, Tone: e.tone(), Status: e.status(r.summary.Trials)})
		}
		m.Workloads[at].Reports = true
		if e.candidates != nil && (verdicts == 0 || verdicts+len(e.candidates) <= mostVerdicts) {
			verdicts += len(e.candidates)
			m.Workloads[at].Verdicts = r.mapVerdicts(m, e)
		} else {
			m.Workloads[at].Abridged = e.candidates != nil
		}
	}
	return m
}

func (r *Report) workloadPositions() map[*model.Workload]int {
	positions := make(map[*model.Workload]int, len(r.result.Outcomes))
	for i, o := range r.result.Outcomes {
		positions[o.Workload] = i
	}
	return positions
}

func (r *Report) mapNodes(m *clusterMap) {
	cluster, zoneAt := r.result.Cluster, map[string]int{}
	for _, zone := range r.zones() {
		position(zoneAt, &m.Zones, zone, Printable(cmp.Or(zone, "No zone")))
	}
	for i, node := range cluster.Nodes() {
		id := engine.NodeID(i)
		n := mapNode{
			Name: Printable(node.Name), Zone: zoneAt[node.Labels[r.result.Scenario().Keys.Zone]], State: r.restrictions([]engine.NodeID{id}).text,
			Size: measure(node.Allocatable.Of), Requested: measure(func(resource model.Resource) int64 { return cluster.Requested(id, resource) }),
		}
		for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
			if key != model.HostnameLabel || node.Labels[key] != node.Name {
				n.Labels = append(n.Labels, m.text(key+"="+node.Labels[key]))
			}
		}
		for _, taint := range node.Taints {
			n.Taints = append(n.Taints, m.text(taint.String()))
		}
		m.Nodes = append(m.Nodes, n)
	}
	for _, name := range r.result.LostNodes {
		id, _ := cluster.Lookup(name)
		m.Nodes[id].Lost, m.Nodes[id].State = true, "lost"
	}
}

func (r *Report) mapReplicas(m *clusterMap, workload int, o *sim.Outcome) {
	for resident := range o.PlacedReplicas() {
		requests := resident.Shape.Requests
		size := replicaSize{workload, model.Millicores(requests.Of), requests.Of(model.Memory), resident.Outdated}
		at, holds := position(m.sizeAt, &m.Sizes, size, size), &m.Nodes[resident.Node].Holds
		if last := len(*holds) - 2; last >= 0 && (*holds)[last] == at {
			(*holds)[last+1]++
		} else {
			*holds = append(*holds, at, 1)
		}
	}
	for _, d := range o.Displaced {
		id, _ := r.result.Cluster.Lookup(d.Node)
		m.Nodes[id].Displaced = append(m.Nodes[id].Displaced, workload)
	}
}

func (r *Report) mapVerdicts(m *clusterMap, e *entry) []int {
	verdicts := make([]int, len(m.Nodes))
	for _, c := range e.candidates {
		var reasons [][3]int
		for _, reason := range c.Reasons {
			reasons = append(reasons, [3]int{m.text(reason.Message), m.text(reason.Detail), m.text(reason.Source.String())})
		}
		id, _ := r.result.Cluster.Lookup(c.Node.Name)
		verdicts[id] = position(m.verdictAt, &m.Verdicts, fmt.Sprint(reasons), reasons)
	}
	return verdicts
}
