package conformance

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/conformance/upstream"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// placementCases are what the seeds must reach between them, besides the scorers.
var placementCases = []string{
	"decisions: placed", "decisions: pending", "pinned pods: placed", "pinned pods: pending", "removals",
	"reason: " + notNamed,
	"reason: node(s) were unschedulable",
	"reason: node(s) had untolerated taint(s)",
	"reason: node(s) didn't match scheduler-enforced node affinity",
	"reason: node(s) didn't match Pod's node affinity/selector",
	"reason: node(s) didn't have free ports for the requested pod ports",
	"reason: Too many pods",
	"reason: Insufficient cpu",
	"reason: Insufficient memory",
	"reason: Insufficient ephemeral-storage",
	"reason: Insufficient hugepages-2Mi",
	"reason: Insufficient example.com/gpu",
	"reason: node(s) didn't match PersistentVolume's node affinity",
	"reason: node(s) had no available volume zone",
	"reason: node(s) didn't match pod topology spread constraints",
	"reason: node(s) didn't match pod topology spread constraints (missing required label)",
	"reason: node(s) didn't match pod affinity rules",
	"reason: node(s) didn't match pod anti-affinity rules",
	"reason: node(s) didn't satisfy existing pods anti-affinity rules",
	"reason: node(s) didn't match Pod's required features",
	"reason: pod affinity terms conflict",
	"reason: pod has unbound immediate PersistentVolumeClaims",
	"reason: persistentvolume NAME not found",
	"reason: persistentvolumeclaim NAME not found",
	"reason: persistentvolumeclaim NAME is being deleted",
	"reason: persistentvolumeclaim NAME bound to non-existent persistentvolume NAME",
}

func TestPlacement(t *testing.T) {
	expected := slices.Clone(placementCases)
	for scorer := range model.Scorers {
		// These need unbound claims and devices, which have tests of their own.
		if scorer != model.ScoreVolumes && scorer != model.ScoreDevices {
			expected = append(expected, toldApartBy(scorer))
		}
	}
	forSeeds(t, 600, expected, func(t *testing.T, dice generate.Dice, seen tally) {
		cluster, err := dice.Cluster(t.Context())
		check(t, err)
		p := newPair(t, cluster, seen)
		for _, waiting := range cluster.Waiting {
			if node, found := p.compare(waiting.Pod); found {
				p.place(waiting.Pod, node)
			}
			if len(p.placed) > 0 && dice.Percent(10) {
				p.remove(dice.IntN(len(p.placed)))
			}
		}
	})
}

// pair keeps berth and the real scheduler in the same state.
type pair struct {
	t        *testing.T
	seen     tally
	real     *upstream.Scheduler
	berth    *engine.Cluster
	replicas map[string]model.Replica // by pod name
	placed   []placement
}

type placement struct {
	pod  *corev1.Pod
	node engine.NodeID
}

func newPair(t *testing.T, cluster *generate.Cluster, seen tally) *pair {
	scheduler, err := upstream.NewScheduler(t.Context(), cluster.Config, cluster.Objects)
	check(t, err)
	scenario := scenarioOf(t, cluster)
	p := &pair{t: t, seen: seen, real: scheduler, berth: engine.New(scenario.Nodes), replicas: map[string]model.Replica{}}
	for _, workload := range scenario.Workloads {
		for _, replica := range workload.Replicas {
			if rejection := replica.Template.Rejection; rejection != "" {
				t.Fatalf("the API server admits %s, but berth says: %s", replica.Name, rejection)
			}
			p.replicas[replica.Name] = replica
		}
		for _, waiting := range cluster.Waiting {
			if waiting.MadeBy == workload.Name {
				p.replicas[waiting.Name] = model.Replica{Template: workload.Template}
			}
		}
	}
	for _, pod := range cluster.Bound {
		p.place(pod, p.lookup(p.replicas[pod.Name].Node))
	}
	return p
}

func scenarioOf(t *testing.T, cluster *generate.Cluster) *model.Scenario {
	var files []runtime.Object
	dump := slices.Clone(cluster.Objects)
	for _, pod := range cluster.Bound {
		dump = append(dump, pod)
	}
	for _, waiting := range cluster.Waiting {
		if waiting.Written != nil {
			files = append(files, waiting.Written)
		} else if waiting.MadeBy == "" {
			dump = append(dump, waiting.Pod)
		}
	}
	if cluster.Config != nil {
		files = append(files, cluster.Config)
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("configuration: %s", asJSON(t, cluster.Config.Profiles))
			}
		})
	}
	return readScenario(t, dump, files)
}

func (p *pair) lookup(name string) engine.NodeID {
	node, found := p.berth.Lookup(name)
	if !found {
		p.t.Fatalf("berth has no node %q", name)
	}
	return node
}

func (p *pair) place(pod *corev1.Pod, node engine.NodeID) {
	p.berth.Place(p.replicas[pod.Name].Template.Shape, node)
	check(p.t, p.real.Bind(pod, p.berth.Nodes()[node].Name))
	p.placed = append(p.placed, placement{pod, node})
}

func (p *pair) remove(i int) {
	gone := p.placed[i]
	p.berth.Remove(p.replicas[gone.pod.Name].Template.Shape, gone.node)
	check(p.t, p.real.Remove(gone.pod, p.berth.Nodes()[gone.node].Name))
	p.placed = slices.Delete(p.placed, i, i+1)
	p.seen["removals"]++
}
