package model

import "slices"

// LocalVolume is a named Docker volume whose data stays on one node. On any other, Docker makes an empty one of the same name.
type LocalVolume struct {
	Name   string
	Source Source
	// PerSlot is set if each of the service's slots has a volume of its own.
	PerSlot bool
	// ReadOnly is set if the service cannot write to it.
	ReadOnly bool
	// Slots names, by ordinal, the node where each of the service's slots last ran with the volume.
	Slots map[int]string
	// Nodes are those that hold its data, in order of name: where the service has run with it or, failing that, where others have.
	// If no task shows that, they are those that the cluster's service is pinned to.
	Nodes []string
}

// BindMountData is what a service keeps in paths of its node, other than those that every node has.
type BindMountData struct {
	// Nodes are those that hold it, found as for a LocalVolume but from the service alone.
	Nodes []string
}

// BindMountFinding is the id of the finding on BindMountData. A service that ignores it has none.
const BindMountFinding = "bind-mount"

// The ids of the findings on local volumes. A service that ignores either has only disposable volumes.
const (
	LocalVolumeFinding  = "local-volume"
	LeavesVolumeFinding = "volume-left-behind"
)

// VolumeNames returns the names of the workload's local volumes.
func (w *Workload) VolumeNames() (names []string) {
	for _, volume := range w.Volumes {
		names = append(names, volume.Name)
	}
	return names
}

// HasVolumeOn reports whether a node holds one of the workload's local volumes.
func (w *Workload) HasVolumeOn(node string) bool {
	return slices.ContainsFunc(w.Volumes, func(v LocalVolume) bool { return slices.Contains(v.Nodes, node) })
}
