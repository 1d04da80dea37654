package check

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const howToKeepData = "Pin it with a constraint such as node.hostname==NAME, " +
	"use a shared volume, or mark a disposable one with x-berth-ignore."

var (
	volumeLeftBehind = define(Kind{model.LeavesVolumeFinding, Error, onPlacement, true,
		"These inputs may start a Swarm task on a node that lacks the data of its local volume.",
		"Swarm reports nothing, and the service runs without its data.",
		"berth why offers the constraint that pins it."})
	localVolume = define(Kind{model.LocalVolumeFinding, Warning, onPlacement, false,
		"A Swarm service mounts a local volume, and is not pinned to a node.",
		"After an update, a crash or the loss of its node it can start elsewhere, where Docker makes an empty volume of the same name.",
		howToKeepData})
	bindMount = define(Kind{model.BindMountFinding, Warning, onPlacement, false,
		"A Swarm service mounts a path of its node, and is not pinned to a node.",
		"On another node the path holds other data, or is absent and the task is rejected.",
		"Pin it with a constraint, or use a config or a shared volume. " +
			"If every node mounts the same data there, list bind-mount under x-berth-ignore."})
)

// checkVolumes looks at the data that a Swarm service keeps on its node.
func (s *workloadChecker) checkVolumes() {
	w := s.Workload
	if len(w.Volumes)+len(s.authored.BindMounts) == 0 {
		return
	}
	mayMove := s.mayMove()
	if mayMove && !s.LeavesVolume() {
		for _, volume := range w.Volumes {
			found := s.report(localVolume, volume.Source, "the volume %s is local to a node, and nothing keeps the service there.",
				volume.Name)
			if len(volume.Nodes) > 0 {
				found.Remedy = "Its data is on " + english.Abridge(volume.Nodes, 3) + ". " + howToKeepData
			}
		}
	}
	from, to := s.moveOfBindMounts()
	for _, folder := range s.authored.BindMounts {
		path := cmp.Or(folder.Name, "a path")
		switch {
		case len(from) > 0 && len(to) > 0:
			found := s.report(bindMount, folder.Source, "it mounts %s from its node, and moves from %s to %s.",
				path, english.Abridge(from, 3), english.Abridge(to, 3))
			found.Remedy = "Keep it where it is with a constraint, " +
				"or copy the data first and list bind-mount under x-berth-ignore for that deploy."
		case mayMove:
			s.report(bindMount, folder.Source, "it mounts %s from whichever node it is on.", path)
		}
	}
}

// moveOfBindMounts returns the nodes that hold the data of the service's bind mounts and that the plan leaves,
// and the nodes without that data that the plan uses.
func (s *workloadChecker) moveOfBindMounts() (from, to []string) {
	bound := s.Workload.BindMounts
	if bound == nil {
		return nil, nil
	}
	from = slices.Clone(bound.Nodes)
	for _, node := range s.planned.Nodes(s.Outcome) {
		from = slices.DeleteFunc(from, func(name string) bool { return name == node.Name })
		if !slices.Contains(bound.Nodes, node.Name) {
			to = append(to, node.Name)
		}
	}
	return from, to
}

// mayMove reports whether a task can come to start on a node that had none. If the inputs hold no nodes,
// berth assumes that any constraint on a name or a label pins the service.
func (s *workloadChecker) mayMove() bool {
	shape := s.template.Shape
	if s.Workload.Mode == model.PerNode {
		return false
	}
	if len(s.scenario.Nodes) == 0 {
		return !slices.ContainsFunc(shape.NodeRules, func(rule model.NodeRule) bool {
			return slices.ContainsFunc(slices.Concat(rule.AnyOf...), func(r model.Requirement) bool {
				return r.Operator == model.Is && (r.Scope == model.InLabels || r.Key == model.HostnameFact || r.Key == model.IDFact)
			})
		})
	}
	allowed := 0
	for _, node := range s.scenario.Nodes {
		if node.Meets(shape.NodeRules) {
			allowed++
		}
	}
	fillsThem := shape.Batch.MaxPerNode == 1 && s.Workload.Desired >= allowed
	return allowed > 1 && !fillsThem
}
