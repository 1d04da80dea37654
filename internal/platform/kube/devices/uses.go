package devices

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// unknownRequestFault finds a container that names a request which its claim lacks. Nothing refuses that: the devices are
// allocated, and the kubelet starts the container with those of the named request, which are none.
func unknownRequestFault(spec *corev1.PodSpec, entry string, claim podClaim) *model.Fault {
	var requests []string
	for _, request := range claim.claim.Spec.Devices.Requests {
		requests = append(requests, request.Name)
	}
	for c := range admit.Containers(spec) {
		for _, use := range c.Resources.Claims {
			if use.Name != entry || use.Request == "" || slices.Contains(requests, use.Request) {
				continue
			}
			has := "it has none"
			if requests != nil {
				has = "it has only " + english.List(requests)
			}
			const format = "Container %s names request %s of %s, but %s. The container would start without the devices. " +
				"Correct the request in its resources.claims, or leave it out to get them all."
			return &model.Fault{Kind: model.WithoutDevices, Cause: fmt.Sprintf(format, c.Name, use.Request, claim.DeviceClaim, has)}
		}
	}
	return nil
}
