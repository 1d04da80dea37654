package report

import "github.com/berth-scheduler/berth/internal/ask/capacity"

// volumesLeft says which local volumes a failure keeps a workload's replicas from, or returns "".
func volumesLeft(s capacity.Shortage) string {
	if len(s.Workload.Volumes) == 0 || !s.AfterFailure {
		return ""
	}
	return "the local volume " + s.Workload.VolumeNames() + " stays on the lost node"
}

func volumeNames(s capacity.Shortage) (names []string) {
	for _, volume := range s.Workload.Volumes {
		names = append(names, volume.Name)
	}
	return names
}
