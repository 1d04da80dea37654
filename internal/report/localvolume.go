package report

import (
	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// volumesLeft says which local volumes a failure keeps a workload's replicas from, or returns "".
func volumesLeft(s capacity.Shortage) string {
	if len(s.Workload.Volumes) == 0 || !s.AfterFailure {
		return ""
	}
	return "the local volume " + english.Abridge(s.Workload.VolumeNames(), 3) + " stays on the lost node"
}

func volumeNames(s capacity.Shortage) (names []string) {
	for _, volume := range s.Workload.Volumes {
		names = append(names, volume.Name)
	}
	return names
}
