package swarm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

const kindService = "Service"

// workload returns a service with its tasks. The cluster's version, live, is the
// same service if the stack does not have it, and nil if the cluster does not.
func (b *builder) workload(wanted, live *service, rejection string) (*model.Workload, error) {
	s := b.withLiveValues(wanted, live)
	w := &model.Workload{
		Kind: kindService, Name: s.name, Source: s.at(""), Intended: wanted != live, Mode: model.Replicated,
		Template: b.template(s, s.task, s.ports), Rollout: rolloutOf(s, s.update),
	}
	w.Template.Rejection = cmp.Or(w.Template.Rejection, rejection)
	w.Template.RejectedWhole = w.Template.Rejection != ""
	if s.task.restart.condition == api.RestartPolicyConditionNone {
		w.Recovery = model.Abandons
	}
	w.MaxRestarts = int(min(s.task.restart.maxAttempts, math.MaxInt32))
	if s.global() {
		w.OnDrain = model.DrainLeavesDaemon
	}
	for _, rule := range w.Template.Shape.NodeRules {
		switch {
		case rule.Kind != model.RuleConstraint:
		case rule.Origin == model.Native || w.Intended:
			w.Eligible.Rules = append(w.Eligible.Rules, rule)
		default:
			// The swarm itself knows nothing of the policy, and so moves no task for it.
			w.Eligible.ForNew = append(w.Eligible.ForNew, rule)
		}
	}
	b.planned[w] = s
	b.lint(s, w)
	b.addVolumes(w, s)
	completed := 0
	if live != nil {
		slots := b.slotsOf(live)
		b.addReplacements(live, slots)
		completed = b.addReplicas(w, s, live, slots)
		b.addVacated(w, s, live, slots)
		b.useActiveUpdate(w, s, live, slots)
		b.predictFailure(w, s, slots)
		b.addFailures(w, s, live)
		if earlier, name := earlierOf(wanted, live); earlier != nil {
			previous := &model.Earlier{Name: name, Template: b.template(live, earlier.task, earlier.ports), Desired: -1}
			if mode := earlier.mode.Replicated; mode != nil && mode.Replicas != nil {
				previous.Desired = int(min(*mode.Replicas, model.MaxReplicas))
			}
			w.FindEarlier = func() *model.Earlier { return previous }
		}
	}
	desired := uint64(1)
	switch mode := s.mode; {
	case mode.GlobalJob != nil && !w.Intended:
		w.Mode, desired = model.Listed, uint64(w.Active())
	case s.global():
		w.Mode, desired = model.PerNode, 0
	case mode.ReplicatedJob != nil:
		atOnce := *cmp.Or(mode.ReplicatedJob.MaxConcurrent, &desired)
		total := *cmp.Or(mode.ReplicatedJob.TotalCompletions, &atOnce)
		desired = min(atOnce, total-min(total, uint64(completed)))
	case mode.Replicated != nil:
		desired = *cmp.Or(mode.Replicated.Replicas, &desired)
	}
	if s.isJob() {
		w.Rollout.Strategy, w.Rollout.Parallelism = model.StopFirst, 0
	}
	if desired > model.MaxReplicas {
		return nil, document.Errorf(s.at(stackfile.ReplicasField), "service %s: replicas must be from 0 to %d, which is berth's limit",
			s.name, model.MaxReplicas)
	}
	w.Desired = int(desired)
	b.noteCompleted(w)
	b.addRescale(w, s, live)
	b.addPossibleRollout(w, s)
	return w, nil
}

func rolloutOf(s *service, config api.UpdateConfig) model.Rollout {
	rollout := model.Rollout{
		Strategy: model.StopFirst, Parallelism: int(min(config.Parallelism, model.MaxReplicas)),
		Paused: s.paused, Source: s.at(stackfile.UpdateField),
	}
	if config.Order == api.UpdateOrderStartFirst {
		rollout.Strategy = model.StartFirst
	}
	return rollout
}

// earlierOf returns the revision before the wanted one, and what to call it.
func earlierOf(wanted, live *service) (*service, string) {
	if wanted != live {
		return live, "the running service"
	}
	return live.previous, "its previous spec"
}

func (s *service) isJob() bool { return s.mode.ReplicatedJob != nil || s.mode.GlobalJob != nil }

// withLiveValues returns a copy of a service with what the cluster knows and it does not say.
func (b *builder) withLiveValues(wanted, live *service) *service {
	s, spec := *wanted, *wanted.task
	s.task = &spec
	switch {
	case live == nil:
	case wanted == live:
		for _, t := range b.tasksOf[live.id] {
			if t.spec.fingerprint == spec.fingerprint {
				s.networkDrivers = t.networkDrivers
			}
		}
	default:
		b.inheritFrom(live, &s)
	}
	return &s
}

// addReplicas lists the service's tasks, and returns how many of a job's have completed.
func (b *builder) addReplicas(w *model.Workload, s, live *service, slots []slot) (completed int) {
	// Tasks of one earlier revision share a template.
	type revision struct {
		fingerprint, placement string
		stopping               bool
	}
	templates, replicaOf := map[revision]*model.Template{}, map[*task]int{}
	// Deploying a job runs it again from the start.
	rerun := w.Intended && s.isJob()
	beginsUpdate := !sameSpec(s, live)
	for _, t := range b.tasksOf[live.id] {
		if t.state == api.TaskStateComplete && t.iteration == live.iteration && !rerun {
			completed++
		}
		if t.isHistory() {
			continue
		}
		replica := b.replica(t, s.name)
		replica.Outdated = rerun || b.outdated(w, s, live, t)
		replica.Evicted = b.evicted(w, s, live, t)
		replica.Inherited = beginsUpdate || t.predatesUpdate(live)
		replica.Template = w.Template
		key := revision{t.spec.fingerprint, fmt.Sprint(t.spec.placement.Constraints), t.stopping()}
		if replica.Outdated || t.stopping() || w.Template.Rejection != "" {
			if templates[key] == nil {
				templates[key] = b.template(live, t.spec, live.portsOf(t))
				templates[key].Shape.Terminating = t.stopping()
			}
			replica.Template = templates[key]
		}
		replicaOf[t] = len(w.Replicas)
		w.Replicas = append(w.Replicas, replica)
	}
	for _, tasks := range slots {
		if at, listed := replicaOf[tasks.last()]; listed && w.MaxRestarts > 0 {
			w.Replicas[at].Restarts = tasks.attempts()
		}
		if tasks.last().active() && tasks.failing() {
			w.Replicas[replicaOf[tasks.last()]].Unready = true
		}
	}
	b.blockDroppedTasks(w, s, live, slots, replicaOf)
	b.addFaults(w, s, live, slots, replicaOf)
	return completed
}

// outdated reports whether an update to s replaces a task. Where its placement changes and the rest of its
// specification does not, Swarm keeps it if its node meets the new constraints, whatever becomes of the endpoint.
func (b *builder) outdated(w *model.Workload, s, live *service, t *task) bool {
	n := b.nodesByID[t.nodeID]
	switch {
	case !sameTasks(t.spec, s.task), w.Intended && t.spec.verbatim && t.spec.optional != s.task.optional:
		return true
	case !samePlacement(t.spec, s.task):
		return !meetsConstraints(w, n)
	case !slices.Equal(live.portsOf(t), s.ports), live.revisionOf(t).dnsOnly != s.dnsOnly:
		return true
	}
	return n != nil && slices.ContainsFunc(w.Eligible.Rules, func(rule model.NodeRule) bool {
		return rule.Origin != model.Native && !rule.Admits(n)
	})
}

// evicted reports whether Swarm is about to take a task off its node.
func (b *builder) evicted(w *model.Workload, s, live *service, t *task) bool {
	n := b.nodesByID[t.nodeID]
	if n == nil || !t.assigned() {
		return false
	}
	return n.State.Evicts() || n.State == model.NodeActive && !meetsConstraints(w, n) && !b.outdated(w, s, live, t)
}

func meetsConstraints(w *model.Workload, n *model.Node) bool {
	return n != nil && n.Meets(w.Eligible.Rules)
}

func (b *builder) nodeName(t *task) string {
	if n := b.nodesByID[t.nodeID]; n != nil {
		return n.Name
	}
	return t.nodeID
}

func (b *builder) replica(t *task, serviceName string) model.Replica {
	replica := model.Replica{
		Name: fmt.Sprintf("%s.%d", serviceName, t.slot), Ordinal: t.slot, Created: t.created.Unix(),
	}
	if t.slot == 0 {
		replica.Name = serviceName + "." + t.nodeID
	}
	if t.assigned() {
		replica.Node = b.nodeName(t)
	} else {
		replica.Pin = b.nodeName(t)
	}
	return replica
}

// revisionOf returns the revision that made a task, or else the present one.
func (s *service) revisionOf(t *task) *service {
	if !sameTasks(t.spec, s.task) && s.previous != nil && sameTasks(t.spec, s.previous.task) {
		return s.previous
	}
	return s
}

// portsOf returns the ports of the revision that made a task, which a task does not record.
func (s *service) portsOf(t *task) []api.PortConfig {
	if revision := s.revisionOf(t); sameTasks(t.spec, revision.task) {
		return revision.ports
	}
	return t.ports
}

func sameTasks(a, b *taskSpec) bool {
	return a.fingerprint == b.fingerprint && a.forced == b.forced && taskspec.DigestOf(a.image) == taskspec.DigestOf(b.image) &&
		sameNetworks(a.networks, b.networks)
}

func samePlacement(a, b *taskSpec) bool {
	return slices.Equal(a.placement.Constraints, b.placement.Constraints) &&
		a.placement.MaxReplicas == b.placement.MaxReplicas && slices.Equal(a.spreads(), b.spreads())
}

// orphans returns the tasks of a service that the inputs do not hold, named by its ID.
func (b *builder) orphans(serviceID string) *model.Workload {
	w := &model.Workload{Kind: kindService, Name: cmp.Or(serviceID, "(none)"), Source: b.tasksOf[serviceID][0].at}
	for _, t := range b.tasksOf[serviceID] {
		if t.isHistory() {
			continue
		}
		replica := b.replica(t, w.Name)
		replica.Template = b.template(&service{id: serviceID, name: w.Name, unknown: true, at: func(string) model.Source { return t.at }},
			t.spec, t.ports)
		replica.Template.Shape.Terminating = t.stopping()
		w.Replicas = append(w.Replicas, replica)
	}
	w.Desired = w.Active()
	if w.Desired == 0 {
		w.Removed, w.Name = true, "a removed service ("+w.Name+")"
	}
	return w
}
