package podshape

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
)

// addDevices gives the pod its device claims, those for its extended resources included.
func (s *shaper) addDevices() {
	spec := &s.pod.Spec
	switch {
	case s.devices != nil && s.shape.Binding != model.Direct:
		resolved := s.devices.Resolve(devices.Pod{Pod: s.pod, Locator: s.Locator, Requests: s.shape.Requests, IsNew: s.IsNew, Applied: s.dryRun})
		s.shape.Devices, s.notes = resolved.Needs, append(s.notes, resolved.Notes...)
		s.deviceFault = resolved.Fault
		if resolved.Blocked != nil {
			s.blockWith(storage.CheckDevices, resolved.Blocked)
		}
	case len(spec.ResourceClaims) == 0:
	case s.shape.Binding == model.Direct:
		s.note(note.DeviceClaims, "%s and names its node, so no scheduler allocates them; it starts only if something else does",
			devices.Claiming(spec))
	default:
		s.note(note.DeviceClaims, "%s, which may rule out nodes", devices.Claiming(spec))
	}
}
