package host

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

// scenarioBuilder shows the planner the files, applied over the replicas that there are.
type scenarioBuilder struct {
	*host
	// optimistic assumes that every replica becomes ready, and that those which are stopping have gone.
	optimistic bool
	holds      map[*workload]updateHold
}

// scenario has one workload for each of the files', in order.
func (s scenarioBuilder) scenario() *model.Scenario {
	scenario := *s.desired.Scenario
	scenario.Nodes = s.nodesUnderPressure()
	scenario.Workloads = nil
	scenario.Pools = nil
	quotas := budget.NewLedger(scenario.Quotas)
	for _, w := range s.desired.workloads {
		staged := s.withReplicas(w)
		for _, listed := range staged.Replicas {
			quotas.Add(listed.Template.Charges, 1)
		}
		scenario.Workloads = append(scenario.Workloads, staged)
	}
	scenario.Quotas = quotas
	return &scenario
}

func (s scenarioBuilder) withReplicas(w *workload) *model.Workload {
	staged := *w.Workload
	staged.Replicas = nil
	staged.Revisions = nil
	staged.Failures = s.failuresOf(w)
	if w.pod.Job != nil {
		staged.Desired = s.jobOf(w).desired
	}
	s.holds[w].apply(&staged, s.desired.Scenario.Behaviour.Slots)
	counted := staged.Mode == model.Replicated && !s.desired.Scenario.Behaviour.Slots
	positions := map[string]int{}
	for _, r := range s.replicasOf(w) {
		if r.staysOnRecord() && w.pod.Job != nil || r.leaving() && (s.optimistic || s.desired.nodes[r.Node] == nil) {
			continue
		}
		listed := model.Replica{
			Name: r.Name, Template: s.templateOf(r, w), Node: r.Node, Pin: r.Pin, Ordinal: r.Ordinal, Outdated: s.outdated(r, w),
			Unready: r.Phase == state.Running && !r.ready() && !s.optimistic, Created: r.Created.Unix(), Started: r.Since.Unix(),
		}
		if !s.optimistic {
			listed.Fault = s.startFault(r)
		}
		if counted && !r.leaving() {
			if _, known := positions[r.Revision]; !known {
				positions[r.Revision] = len(staged.Revisions)
				staged.Revisions = append(staged.Revisions, model.Revision{
					Template: listed.Template, Current: !listed.Outdated, SizedFor: staged.Desired,
				})
			}
			listed.Revision = int32(positions[r.Revision])
			staged.Revisions[listed.Revision].Target++
		}
		staged.Replicas = append(staged.Replicas, listed)
	}
	return &staged
}

// outdated reports whether the files have changed in a way that replaces a replica.
func (h *host) outdated(r *replica, w *workload) bool {
	return r.Revision != w.revision || r.Placement != w.pod.Placement
}

// templateOf returns a replica as placement should see it.
func (h *host) templateOf(r *replica, w *workload) *model.Template {
	present := w.TemplateFor(r.Ordinal)
	if r.Nominated != "" {
		nominee := *present
		nominee.Nominated, present = r.Nominated, &nominee
	}
	if !h.outdated(r, w) && (r.Phase == state.Running || r.Phase == state.Pending) {
		return present
	}
	template, shape := *present, *present.Shape
	template.Shape = &shape
	template.Charges = nil
	template.QoS = r.QoS
	if r.staysOnRecord() {
		// It keeps its slot, so that nothing replaces it, and takes no room.
		shape = model.Shape{
			Namespace: shape.Namespace, Profile: shape.Profile, Words: shape.Words, Batch: shape.Batch, Priority: math.MaxInt32,
		}
		return &template
	}
	if r.shape != nil {
		shape = *r.shape
	} else {
		shape.Labels = r.Reservation.Labels
		shape.Priority = r.Reservation.Priority
		shape.Requests = nil
		shape.Ports = nil
		for _, resource := range slices.SortedFunc(maps.Keys(r.Reservation.Requests), model.CompareResources) {
			shape.Requests = append(shape.Requests, model.Amount{Resource: resource, Value: r.Reservation.Requests[resource]})
		}
		shape.ScoringRequests, shape.IncomingScoringRequests = shape.Requests, shape.Requests
		for _, port := range r.Reservation.Ports {
			shape.Ports = append(shape.Ports, model.HostPort{Protocol: port.Protocol, IP: port.IP, Port: port.Port})
		}
	}
	shape.Terminating = r.Phase == state.Terminating
	// A quota that is newer than the replica charges it as it would its successor.
	for _, charge := range present.Charges {
		quota, amounts := h.desired.Scenario.Quotas[charge.Quota], slices.Clone(charge.Amounts)
		for i, limit := range quota.Limits {
			if amount, known := r.Reservation.Charges[quota.Name+"/"+limit.Name]; known {
				amounts[i] = amount
			}
		}
		template.Charges = append(template.Charges, model.Charge{Quota: charge.Quota, Amounts: amounts})
	}
	return &template
}

func reservationOf(template *model.Template, quotas []model.Quota) state.Reservation {
	shape := template.Shape
	room := state.Reservation{
		Labels: shape.Labels, Priority: shape.Priority, Requests: map[model.Resource]int64{}, Charges: map[string]int64{},
	}
	for _, amount := range shape.Requests {
		room.Requests[amount.Resource] = amount.Value
	}
	for _, port := range shape.Ports {
		room.Ports = append(room.Ports, state.Port{Protocol: port.Protocol, IP: port.IP, Port: port.Port})
	}
	for _, charge := range template.Charges {
		for i, limit := range quotas[charge.Quota].Limits {
			room.Charges[quotas[charge.Quota].Name+"/"+limit.Name] = charge.Amounts[i]
		}
	}
	return room
}

// failuresShownFor is how long a workload counts as unhealthy for a replica that has gone.
const failuresShownFor = time.Hour

// failuresOf returns the last failure of each of a workload's containers and replicas.
func (h *host) failuresOf(w *workload) (failures []model.ReplicaFailure) {
	seen := map[[2]string]bool{}
	for _, f := range slices.Backward(h.state.History) {
		key := [2]string{f.Replica, f.Container}
		if f.Owner != w.owner || seen[key] {
			continue
		}
		seen[key] = true
		at := slices.IndexFunc(h.replicas, func(r *replica) bool {
			return r.Owner == f.Owner && r.Name == f.Replica && r.Revision == f.Revision
		})
		if at < 0 && (f.Revision != w.revision || time.Since(f.At) > failuresShownFor) {
			continue
		}
		failure := model.ReplicaFailure{
			Kind: f.Kind, Replica: f.Replica, Node: f.Node, Container: f.Container, ExitCode: f.ExitCode,
			Restarts: f.Restarts, At: f.At.Unix(),
			Recovered: at >= 0 && h.replicas[at].ready(), Resource: f.Resource,
		}
		switch limit := model.Memory.Format(f.Limit); {
		case f.Kind == model.NotStarted:
			failure.StartError = cmp.Or(f.StartError, f.Message)
		case f.SharedLimit:
			failure.SharedLimit = limit
		case f.Limit > 0:
			failure.Containers = []model.Container{{Name: f.Container, Limits: []model.Quantity{{Resource: model.Memory, Text: limit}}}}
		}
		failures = append(failures, failure)
	}
	return failures
}
