package controlplane

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// This file plays the parts of a cluster that can be slower than the scheduler: autoscalers, provisioners and kubectl.

// lags reports whether the trial is one of those in which autoscalers and provisioners take their time.
func (t *Trial) lags() bool { return t.options.Number%3 == 2 && !t.options.Step }

// startUnscaled starts a workload with the count in its file. Its autoscaler looks only every 15 seconds.
func (ws *WorkloadState) startUnscaled(t *Trial, w *model.Workload, position int) {
	unscaled := *w
	unscaled.Desired = w.RaisedFrom
	ws.start(t, &unscaled, position)
	ws.Original, ws.untouched = w, false
	t.unscaled = append(t.unscaled, ws)
}

// autoscale raises the workloads that started unscaled to their autoscalers' minimum, and says whether there were any.
func (t *Trial) autoscale() (moved bool) {
	for _, ws := range t.unscaled {
		next := *ws.Original
		toCreate := ws.controller.handOver(&next)
		ws.Workload = &next
		ws.ByRevision = append(ws.ByRevision, make([]replicaCounts, len(next.Revisions)+1-len(ws.ByRevision))...)
		ws.living()
		ws.controller = ws.newController(toCreate)
		ws.countsChanged()
		moved = true
	}
	t.unscaled = nil
	return moved
}

// startProvisioning records the node for which a replica's new volumes are being made.
func (t *Trial) startProvisioning(rep *Replica) {
	if !t.lags() || t.session != nil || len(t.Cluster.Attachments(rep.Template.Shape)) > 0 {
		return
	}
	for _, claim := range rep.Template.Shape.SharedDisks {
		if u := claim.Unbound; u != nil && u.Provision != nil && u.Choices != nil && len(u.Choices.Volumes) == 0 {
			if t.provisioning == nil {
				t.provisioning = map[*model.Claim]engine.NodeID{}
			}
			t.provisioning[claim] = rep.Node
		}
	}
}

// provisioningNode returns the node for which a volume of a shape is being made, if the shape fits there.
// Until the volume exists, the scheduler gives no other node to the pods that mount it.
func (t *Trial) provisioningNode(shape *model.Shape) (engine.NodeID, bool) {
	for _, claim := range shape.SharedDisks {
		if node, found := t.provisioning[claim]; found && t.Cluster.Fits(shape, node) {
			return node, true
		}
	}
	return NoNode, false
}

// mixPriorities has each new workload that does not preempt take turns with those of lower priority before it in the
// files. Priority orders only the replicas that wait at the same time, and its own are created later, one by one.
func (t *Trial) mixPriorities() {
	isNew := func(ws *WorkloadState) bool { return ws.Workload.Intended && len(ws.Workload.Replicas) == 0 }
	if !slices.ContainsFunc(t.active, isNew) {
		return
	}
	lowest := int32(math.MaxInt32)
	for position, ws := range t.Workloads {
		if t.IsIdle(position) {
			continue
		}
		w := ws.Workload
		if !w.Intended || w.Template == nil {
			continue
		}
		shape := w.Template.Shape
		if isNew(ws) && (t.session == nil || ws.awake) && !shape.Preempts && shape.Priority > lowest {
			ws.queue.turnPriority = new(lowest)
		}
		lowest = min(lowest, shape.Priority)
	}
}
