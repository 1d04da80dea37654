package store

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Devices holds the objects of dynamic resource allocation. Claims and their templates have the API server's defaults.
type Devices struct {
	DeviceClasses          Ordered[object.Ref, Entry[resourcev1.DeviceClass]]
	ResourceSlices         Ordered[object.Ref, Entry[resourcev1.ResourceSlice]]
	ResourceClaims         Ordered[object.Ref, Entry[resourcev1.ResourceClaim]]
	ResourceClaimTemplates Ordered[object.Ref, Entry[resourcev1.ResourceClaimTemplate]]
	DeviceTaintRules       Ordered[object.Ref, Entry[resourcev1.DeviceTaintRule]]
	// UnreadDeviceKinds are those that a live read could not list.
	UnreadDeviceKinds []snapshot.Gap
	// OlderDeviceAPI is the version of some object that was passed over, as berth does not read its form.
	OlderDeviceAPI string
	// OlderDeviceKind is ResourceClaim or ResourceSlice if one of the cluster's was passed over, so that the free devices are not known.
	OlderDeviceKind string
}

// markNodesWithDevices replaces each node that has a slice of its own by a copy that says so.
func (s *Store) markNodesWithDevices(nodes []*model.Node) {
	if len(s.ResourceSlices.Values) == 0 {
		return
	}
	hasSlice := map[string]bool{}
	for _, slice := range s.ResourceSlices.Values {
		if name := slice.Object.Spec.NodeName; name != nil {
			hasSlice[*name] = true
		}
	}
	for i, node := range nodes {
		if hasSlice[node.Name] && node.Devices == "" {
			nodes[i] = new(*node)
			nodes[i].Devices = node.Name
		}
	}
}

// ChangesDevices reports whether the files hold or delete an object of dynamic resource allocation.
func (s *Store) ChangesDevices() bool {
	return slices.ContainsFunc(s.Deleted, func(id object.ID) bool { return object.IsOfDevices(id.Kind) }) ||
		slices.ContainsFunc(s.Manifests.Values, func(obj Manifest) bool { return object.IsOfDevices(obj.Kind) })
}
