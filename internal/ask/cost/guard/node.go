// Package guard holds what no saving may cost: the nodes that have to stay, the places where workloads must still be able
// to run, and the failures that the cluster has to survive. Removing nodes and buying others both answer to it.
package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Obstacle is why a node cannot be drained and removed. The zero value is none.
type Obstacle struct {
	Cause api.KeepCause
	// Reason is a sentence.
	Reason string
	// Irreplaceable is set if no new node could take its place either.
	Irreplaceable bool
}

// Obstacles returns, by node, those that need no replay to be found.
func Obstacles(planned *sim.Result) []Obstacle {
	nodes := planned.Scenario().Nodes
	obstacles := make([]Obstacle, len(nodes))
	for id, node := range nodes {
		obstacles[id] = ofNode(node, slices.Contains(planned.LostNodes, node.Name))
	}
	add := func(id engine.NodeID, found Obstacle) {
		if known := &obstacles[id]; known.Cause == "" || found.Irreplaceable && !known.Irreplaceable && known.Cause != api.KeptDown {
			*known = found
		}
	}
	for _, o := range planned.Outcomes {
		w := o.Workload
		listed := make(map[string]*model.Replica, len(w.Replicas))
		for i := range w.Replicas {
			listed[w.Replicas[i].Name] = &w.Replicas[i]
		}
		for resident := range o.PlacedReplicas() {
			if resident.Node >= 0 && !IsDaemon(w, resident.Shape) && !w.Hook.Runs() {
				add(resident.Node, ofReplica(w, resident, listed[resident.Name]))
			}
		}
		for name, what := range dataNodes(w) {
			if id, found := planned.Cluster.Lookup(name); found {
				add(id, Obstacle{api.KeptLocalData, fmt.Sprintf("It holds the data of %s of %s.", what, w.Object().Path()), true})
			}
		}
	}
	return obstacles
}

// IsDaemon reports whether a replica belongs to its node, so that it goes with the node and a new node gets one like it.
func IsDaemon(w *model.Workload, shape *model.Shape) bool {
	return shape.Binding == model.Pinned || w.OnDrain == model.DrainLeavesDaemon || w.OnDrain == model.DrainLeavesStatic
}

func ofNode(node *model.Node, lost bool) Obstacle {
	switch {
	case node.Manager:
		return Obstacle{api.KeptControlPlane, "It is a manager, and counts towards the quorum.", true}
	case nodepool.InControlPlane(node):
		return Obstacle{api.KeptControlPlane, "It runs the control plane.", true}
	case node.ProtectedBy != "":
		return Obstacle{api.KeptAnnotation, "It has the annotation " + node.ProtectedBy + ".", true}
	case lost || node.Down():
		return Obstacle{api.KeptDown, "It is down, so no drain of it can be proved.", false}
	}
	return Obstacle{}
}

// ofReplica takes a nil listed replica for one that the plan creates.
func ofReplica(w *model.Workload, resident sim.Resident, listed *model.Replica) Obstacle {
	who, tie := w.Object(), w.Tie
	who.Name = cmp.Or(resident.Name, w.Name)
	if listed != nil {
		tie = listed.Tie
	}
	cannotMove := func(cause api.KeepCause, irreplaceable bool, clause string) Obstacle {
		return Obstacle{cause, english.FullStop(who.Path() + " cannot move, since " + clause), irreplaceable}
	}
	switch {
	case resident.Shape.Binding == model.Direct:
		return cannotMove(api.KeptRules, true, "it names its node")
	case tie == model.TiedByHostPath:
		return cannotMove(api.KeptLocalData, w.HostPath, tie.Clause())
	case len(w.Volumes) > 0 || w.BindMounts != nil:
		return cannotMove(api.KeptLocalData, listed != nil, "it would leave the data of a local volume or bind mount behind")
	case tie == model.TiedByScratch:
		return cannotMove(api.KeptLocalData, false, tie.Clause())
	case tie == model.TiedByAnnotation:
		return cannotMove(api.KeptAnnotation, false, tie.Clause())
	case w.OnDrain == model.DrainNeedsForce || w.Recovery == model.Abandons:
		return cannotMove(api.KeptNoController, false, "nothing would create it again")
	case listed != nil && listed.Node != "" && ignoresPolicy(cmp.Or(w.Template, listed.Template)):
		// The real scheduler could take the replacement across a tenant line.
		return cannotMove(api.KeptRules, false, "its scheduler ignores its placement block and the policy; deploy the output of berth compile")
	}
	return Obstacle{}
}

func ignoresPolicy(template *model.Template) bool {
	return template.Uncompiled || slices.ContainsFunc(template.Notes, func(n note.Note) bool { return n.Kind == note.PolicyNotDeployed })
}

// dataNodes says, by name of node, what a Swarm service keeps there. A global service's data counts only if it is the one copy.
func dataNodes(w *model.Workload) map[string]string {
	if len(w.Volumes) == 0 && w.BindMounts == nil {
		return nil
	}
	data := map[string]string{}
	add := func(nodes []string, what string) {
		for _, name := range nodes {
			if w.Mode != model.PerNode || len(nodes) == 1 {
				data[name] = what
			}
		}
	}
	if w.BindMounts != nil {
		add(w.BindMounts.Nodes, "the bind mounts")
	}
	for _, volume := range w.Volumes {
		add(volume.Nodes, "the volume "+volume.Name)
	}
	return data
}

// Admits reports whether a node meets a shape's rules about nodes, and is big enough for it when empty.
func Admits(node *model.Node, shape *model.Shape) bool {
	rules := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	allowed, _ := rules.Suits(node)
	return allowed && !slices.ContainsFunc(Checked(shape), func(r model.Amount) bool { return r.Value > node.Allocatable.Of(r.Resource) })
}

// Checked returns those of a shape's requests that a node must have room for.
func Checked(shape *model.Shape) model.Resources {
	if len(shape.Profile.Unchecked) == 0 && shape.Devices == nil {
		return shape.Requests
	}
	return slices.DeleteFunc(slices.Clone(shape.Requests), func(r model.Amount) bool {
		return !shape.Profile.Checks(r.Resource) || shape.Devices != nil && slices.Contains(shape.Devices.Extended, r.Resource)
	})
}
