package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// mostRefusals bounds the page's size: it holds one for each node and explained workload.
const mostRefusals = 100_000

// clusterMap is what the page's script draws. What repeats is written once and
// referred to by position, which keeps 150,000 replicas to a megabyte or two.
type clusterMap struct {
	Words     mapWords      `json:"words"`
	Texts     []string      `json:"texts"`
	Zones     []string      `json:"zones"`
	Nodes     []mapNode     `json:"nodes"`
	Workloads []mapWorkload `json:"workloads"`
	Sizes     []replicaSize `json:"sizes"`
	// Refusals are lists of reasons, each a message, a detail and a source in Texts. The first is empty.
	Refusals [][][3]int   `json:"refusals"`
	Failures []mapFailure `json:"failures"`
	Steps    []mapStep    `json:"steps"`

	textAt, nodeAt, refusalAt map[string]int
	sizeAt                    map[replicaSize]int
}

type mapWords struct {
	Replica   string `json:"replica"`
	Workload  string `json:"workload"`
	Requested string `json:"requested"`
}

// measures are millicores, bytes and replicas.
type measures [3]float64

type mapNode struct {
	Name      string   `json:"name"`
	Zone      int      `json:"zone"`
	State     string   `json:"state,omitzero"`
	Down      bool     `json:"down,omitzero"`
	Size      measures `json:"size"`
	Requested measures `json:"requested"`
	Labels    []int    `json:"labels"`
	Taints    []int    `json:"taints"`
	// Holds is pairs of a position in Sizes and a count.
	Holds []int `json:"holds"`
	// Displaced has the workload of each replica that lost its place here.
	Displaced []int `json:"displaced,omitzero"`
	// Joins is the number of the step from which a new node exists.
	Joins int `json:"joins,omitzero"`
}

type mapWorkload struct {
	Name   string      `json:"name"`
	Kind   string      `json:"kind"`
	Tone   phrase.Tone `json:"tone"`
	Status string      `json:"status"`
	// Reported is set if it was asked about, and Changes if the plan creates, places or moves any of it.
	Changes  bool `json:"changes,omitzero"`
	Reported bool `json:"reported,omitzero"`
	// Card is the id of the card that explains it.
	Card string `json:"card,omitzero"`
	// Pods are the names of its replicas. One that starts with "-" or "." follows the workload's own name.
	// PodNodes has the node of each, or -1.
	Pods     []string `json:"pods,omitzero"`
	PodNodes []int    `json:"podNodes,omitzero"`
	// Refusals has a position in the map's Refusals for each node, if the workload was explained.
	// They are of a replica that waits if Waits is set, and otherwise of the last one placed, at that moment.
	Refusals []int `json:"refusals,omitzero"`
	Waits    bool  `json:"waits,omitzero"`
}

// replicaSize is what each of some replicas of one workload requests.
type replicaSize struct {
	Workload int     `json:"w"`
	CPU      float64 `json:"cpu"`
	Memory   int64   `json:"memory"`
	Old      bool    `json:"old,omitzero"`
}

// position returns where a value is in a list of distinct ones, adding it if need be.
func position[Key comparable, Value any](at map[Key]int, list *[]Value, key Key, value Value) int {
	i, known := at[key]
	if !known {
		i = len(*list)
		*list = append(*list, value)
		at[key] = i
	}
	return i
}

func (m *clusterMap) text(s string) int { return position(m.textAt, &m.Texts, s, printable.Line(s)) }

// workloadPositions gives each workload its place in the map. A pod that was asked about by itself comes last.
func workloadPositions(plan *api.Plan) map[*api.Workload]int {
	positions := make(map[*api.Workload]int, len(plan.Cluster.Workloads))
	for _, w := range slices.Concat(plan.Cluster.Workloads, plan.Workloads) {
		if _, known := positions[w]; !known {
			positions[w] = len(positions)
		}
	}
	return positions
}

// newClusterMap holds every workload, reported on or not, since all of them take room.
func newClusterMap(plan *api.Plan, positions map[*api.Workload]int) *clusterMap {
	m := &clusterMap{
		Words:    mapWords(plan.Cluster.Words),
		Refusals: [][][3]int{nil}, refusalAt: map[string]int{"[]": 0},
		textAt: map[string]int{}, nodeAt: map[string]int{}, sizeAt: map[replicaSize]int{},
	}
	m.addNodes(&plan.Cluster)
	for i, w := range plan.Cluster.Workloads {
		m.addWorkload(w, plan.Summary.Trials)
		if phrase.Unhealthy(w) {
			m.Workloads[i].Status += printable.Line("; " + phrase.HealthLabel(w))
		}
		for _, d := range w.Displaced {
			node := &m.Nodes[m.nodeAt[d.Node]]
			node.Displaced = append(node.Displaced, i)
		}
	}
	refusals := 0
	for _, w := range plan.Workloads {
		if positions[w] == len(m.Workloads) {
			// One pod was asked about. Its room is drawn as its owner's.
			m.addWorkload(w, plan.Summary.Trials)
		}
		drawn := &m.Workloads[positions[w]]
		drawn.Reported = true
		if !w.CandidatesMatter || w.Candidates == nil {
			continue
		}
		if refusals == 0 || refusals+len(w.Candidates) <= mostRefusals {
			refusals += len(w.Candidates)
			drawn.Refusals = m.addRefusals(w.Candidates)
		}
	}
	return m
}

func (m *clusterMap) addWorkload(w *api.Workload, trials int) {
	drawn := mapWorkload{
		Name: printable.Line(w.Path()), Kind: printable.Line(w.Kind),
		Tone: phrase.ToneOf(w.Level), Status: printable.Line(status(w, trials)), Waits: w.Pending > 0, Changes: w.Changes,
	}
	// A StatefulSet gives a displaced replica's name to its replacement.
	named := map[string]bool{}
	addPod := func(name string, node int) {
		if name == "" || name == w.Name || named[name] {
			return
		}
		named[name] = true
		if rest := strings.TrimPrefix(name, w.Name); rest[0] == '-' || rest[0] == '.' {
			name = rest
		}
		drawn.Pods = append(drawn.Pods, printable.Line(name))
		drawn.PodNodes = append(drawn.PodNodes, node)
	}
	for _, name := range w.PendingNames {
		addPod(name, -1)
	}
	for _, replica := range w.Replicas {
		addPod(replica.Name, replica.Node)
	}
	for _, d := range w.Displaced {
		addPod(d.Name, m.nodeAt[d.Node])
	}
	m.Workloads = append(m.Workloads, drawn)
}

func measure(amounts api.Keyed[float64]) measures {
	return measures{amounts.Get(phrase.CPU), amounts.Get(phrase.Memory), amounts.Get(phrase.Pods)}
}

func (m *clusterMap) addNodes(cluster *api.Cluster) {
	zoneAt := map[string]int{}
	for _, zone := range cluster.Zones {
		position(zoneAt, &m.Zones, zone, printable.Line(cmp.Or(zone, "No zone")))
	}
	for _, node := range cluster.Nodes {
		n := mapNode{
			Name: printable.Line(node.Name), Zone: zoneAt[node.Zone], State: node.Closed, Down: node.Down,
			Size: measure(node.Allocatable), Requested: measure(node.Requested),
		}
		if node.Lost {
			n.State = "lost"
		} else if node.Down {
			n.State = "down"
		}
		for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
			if key != "kubernetes.io/hostname" || node.Labels[key] != node.Name {
				n.Labels = append(n.Labels, m.text(key+"="+node.Labels[key]))
			}
		}
		for _, taint := range node.Taints {
			n.Taints = append(n.Taints, m.text(taint))
		}
		position(m.nodeAt, &m.Nodes, node.Name, n)
	}
	for i, w := range cluster.Workloads {
		for _, replica := range w.Replicas {
			size := replicaSize{i, replica.Millicores, replica.Memory, replica.Outdated}
			m.Nodes[replica.Node].hold(position(m.sizeAt, &m.Sizes, size, size))
		}
	}
}

func (n *mapNode) hold(size int) {
	if last := len(n.Holds) - 2; last >= 0 && n.Holds[last] == size {
		n.Holds[last+1]++
	} else {
		n.Holds = append(n.Holds, size, 1)
	}
}

func (m *clusterMap) addRefusals(candidates []api.Candidate) []int {
	byNode := make([]int, len(m.Nodes))
	for _, c := range candidates {
		var reasons [][3]int
		for _, reason := range c.Reasons {
			if !reason.Repeated {
				reasons = append(reasons, [3]int{m.text(reason.Message), m.text(reason.Detail), m.text(reason.Source)})
			}
		}
		byNode[m.nodeAt[c.Node]] = position(m.refusalAt, &m.Refusals, fmt.Sprint(reasons), reasons)
	}
	return byNode
}
