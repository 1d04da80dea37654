package model

// LocalVolume is a named Docker volume whose data stays on one node. On any other, Docker makes an empty one of the same name.
type LocalVolume struct {
	Name   string
	Source Source
	// PerSlot is set if each of the service's slots has a volume of its own.
	PerSlot bool
	// Slots names, by ordinal, the node where each of the service's slots last ran with the volume.
	Slots map[int]string
	// Nodes are those that hold its data, in order of name: where the service has run with it or, failing that, where others have.
	Nodes []string
}

// The ids of the findings on local volumes. A service that ignores either has only disposable volumes.
const (
	LocalVolumeFinding  = "local-volume"
	LeavesVolumeFinding = "volume-left-behind"
)

// VolumeNames lists the workload's local volumes in a few words.
func (w *Workload) VolumeNames() string {
	var names []string
	for _, volume := range w.Volumes {
		names = append(names, volume.Name)
	}
	return Abridge(names, 3)
}
