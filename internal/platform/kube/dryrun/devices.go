package dryrun

import (
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// adminAccessRefusal refuses a new claim or template that asks for adminAccess, if its Namespace is in the inputs and does not allow it.
func (d *Result) adminAccessRefusal(id object.ID) string {
	var requests []resourcev1.DeviceRequest
	switch id.Kind {
	case object.ResourceClaim:
		if entry, found := d.store.ResourceClaims.Get(id.Ref); found && entry.IsNew() {
			requests = entry.Object.Spec.Devices.Requests
		}
	case object.ResourceClaimTemplate:
		if entry, found := d.store.ResourceClaimTemplates.Get(id.Ref); found && entry.IsNew() {
			requests = entry.Object.Spec.Spec.Devices.Requests
		}
	}
	i := slices.IndexFunc(requests, func(r resourcev1.DeviceRequest) bool {
		return r.Exactly != nil && ptr.Deref(r.Exactly.AdminAccess, false)
	})
	labels := d.store.Namespaces[id.Namespace]
	if i < 0 || labels == nil || labels[resourcev1.DRAAdminNamespaceLabelKey] == "true" {
		return ""
	}
	return fmt.Sprintf("request %s asks for adminAccess, which needs the label %s=true on namespace %s",
		requests[i].Name, resourcev1.DRAAdminNamespaceLabelKey, id.Namespace)
}
