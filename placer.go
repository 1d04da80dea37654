package berth

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Placer is berth's engine, a pod at a time, for people who write schedulers and simulators. It filters and scores nodes
// as kube-scheduler does. It plays no controller, so it counts no quota, preempts nothing and gathers no gang.
//
// A Placer is for one goroutine. A cluster may have any number of them, and none changes it.
type Placer struct {
	state     *engine.Cluster
	wording   model.Wording
	namespace string
	// shape admits a pod. If it is nil, unusable says why.
	shape    func(*corev1.Pod) (*model.Template, error)
	unusable error

	pods map[podName]placedPod
	// changes holds what pods had before each change, since the oldest of the open checkpoints.
	changes     []podChange
	checkpoints []*checkpoint
}

type podName struct{ namespace, name string }

// placedPod is the zero value for a pod that has no node.
type placedPod struct {
	shape   *model.Shape
	node    engine.NodeID
	devices []*model.DeviceAllocation
}

type podChange struct {
	name   podName
	before placedPod
}

type checkpoint struct {
	mark    engine.Mark
	changes int
}

// Placer returns an engine that starts from the cluster's nodes, and from the pods that are bound to them now.
func (c *Cluster) Placer() *Placer {
	scenario := c.loaded.Scenario
	p := &Placer{
		state: engine.New(scenario.Nodes), wording: c.loaded.Platform.Wording(),
		namespace: cmp.Or(c.namespace, corev1.NamespaceDefault), pods: map[podName]placedPod{},
	}
	p.shape, p.unusable = c.loaded.NewPodShaper()
	for _, w := range scenario.Workloads {
		for _, replica := range w.Replicas {
			if node, bound := p.state.Lookup(replica.Node); bound {
				p.state.Place(replica.Template.Shape, node)
				p.state.Hold(replica.Devices)
				p.pods[podName{w.Namespace, replica.Name}] = placedPod{replica.Template.Shape, node, replica.Devices}
			}
		}
	}
	p.state.HoldUnlisted(scenario)
	p.state.Commit()
	p.Seed(0)
	return p
}

// Seed draws the order in which equally good nodes are preferred from now on.
func (p *Placer) Seed(seed int64) { p.state.Seed(rand.New(rand.NewPCG(uint64(seed), 0))) }

// Place admits a pod as the API server would, and puts it on a top-scoring node, or on the one that it names.
// If that fails, the decision says why and nothing changes. The error is for a pod that has a node already, and for a Swarm.
func (p *Placer) Place(pod *corev1.Pod) (api.Decision, error) {
	if p.unusable != nil {
		return api.Decision{}, p.unusable
	}
	template, err := p.shape(pod)
	if err != nil {
		return api.Decision{}, err
	}
	name := podName{cmp.Or(pod.Namespace, p.namespace), pod.Name}
	if placed, found := p.pods[name]; found {
		return api.Decision{}, fmt.Errorf("pod %s/%s is on %s already", name.namespace, name.name, p.state.Nodes()[placed.node].Name)
	}
	decision := p.decide(name, template, pod.Spec.NodeName)
	subject := note.Subject{Kind: "Pod", Namespace: name.namespace, Name: name.name}
	var facts verdict.Facts
	for _, n := range template.Notes {
		if n.Subject == (note.Subject{}) {
			n = n.Of(subject)
		}
		facts.Notes = append(facts.Notes, n.On(subject))
	}
	if decision.Node == "" {
		facts.Problems = []verdict.Problem{{Workload: subject, OnlyWaits: decision.Rejection == ""}}
	}
	decision.Answer = verdict.Judge(facts, nil).Answer("Decision")
	return decision, nil
}

func (p *Placer) decide(name podName, template *model.Template, namedNode string) api.Decision {
	if template.Rejection != "" {
		return api.Decision{Rejection: template.Rejection}
	}
	shape := template.Shape
	node, found := p.choose(shape, namedNode)
	if !found {
		attempt := sim.NewAttempt(p.state, shape, namedNode)
		return api.Decision{Message: explain.Waiting(attempt, p.wording), Candidates: plan.Candidates(explain.CandidatesOf(attempt, p.wording))}
	}
	devices := p.state.Bind(shape, node)
	p.state.Place(shape, node)
	p.set(name, placedPod{shape, node, devices})
	return api.Decision{Node: p.state.Nodes()[node].Name}
}

func (p *Placer) choose(shape *model.Shape, namedNode string) (engine.NodeID, bool) {
	if namedNode != "" {
		node, exists := p.state.Lookup(namedNode)
		return node, exists && p.state.Fits(shape, node)
	}
	node, found := p.state.Choose(cmp.Or(shape.Enforced, shape))
	if !found && shape.Enforced != nil {
		return p.state.LeastOverfilled(shape)
	}
	return node, found
}

// Remove takes a pod off its node, and frees its devices. Its volume claims stay bound, as they do in a cluster.
func (p *Placer) Remove(namespace, name string) error {
	key := podName{cmp.Or(namespace, p.namespace), name}
	placed, found := p.pods[key]
	if !found {
		return fmt.Errorf("pod %s/%s has no node", key.namespace, key.name)
	}
	p.state.Remove(placed.shape, placed.node)
	p.state.Release(placed.devices)
	p.set(key, placedPod{})
	return nil
}

// set records where a pod is, and keeps the means to undo that only while a checkpoint is open.
func (p *Placer) set(name podName, placed placedPod) {
	if len(p.checkpoints) == 0 {
		p.state.Commit()
	} else {
		p.changes = append(p.changes, podChange{name, p.pods[name]})
	}
	p.store(name, placed)
}

func (p *Placer) store(name podName, placed placedPod) {
	if placed.shape == nil {
		delete(p.pods, name)
	} else {
		p.pods[name] = placed
	}
}

// Checkpoint returns a function that undoes every later Place and Remove, at the cost of those changes alone.
// Checkpoints nest. An undo does nothing after [Placer.Commit], after an earlier checkpoint's undo, or a second time.
func (p *Placer) Checkpoint() (undo func()) {
	opened := &checkpoint{p.state.Mark(), len(p.changes)}
	p.checkpoints = append(p.checkpoints, opened)
	return func() {
		at := slices.Index(p.checkpoints, opened)
		if at < 0 {
			return
		}
		p.state.Rollback(opened.mark)
		for _, change := range slices.Backward(p.changes[opened.changes:]) {
			p.store(change.name, change.before)
		}
		p.changes = p.changes[:opened.changes]
		p.checkpoints = p.checkpoints[:at]
	}
}

// Commit keeps every change and closes every checkpoint, which frees the memory that undoing would need.
func (p *Placer) Commit() {
	p.changes = nil
	p.checkpoints = nil
	p.state.Commit()
}
