package devices

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// suggestClaim has a blocker name the claim or template that was likely meant in place of a missing one, if there is any.
func (r *resolver) suggestClaim(blocker *model.Blocker, missing object.ID) {
	var claims, templates []string
	for _, entry := range r.objects.ResourceClaims.Values {
		// A claim that a pod owns is that pod's alone.
		if claim := entry.InCluster(); claim.Namespace == missing.Namespace && object.OwnerOf(claim).Kind != object.Pod {
			claims = append(claims, claim.Name)
		}
	}
	for _, entry := range r.objects.ResourceClaimTemplates.Values {
		if template := entry.InCluster(); template.Namespace == missing.Namespace {
			templates = append(templates, template.Name)
		}
	}
	named := model.DeviceClaim{Name: missing.Name, Shared: missing.Kind == object.ResourceClaim}
	ofKind, ofOtherKind := templates, claims
	if named.Shared {
		ofKind, ofOtherKind = claims, templates
	}
	meant := model.DeviceClaim{Name: spelling.Nearest(named.Name, slices.Sorted(slices.Values(ofKind))), Shared: named.Shared}
	if slices.Contains(ofOtherKind, named.Name) {
		meant = model.DeviceClaim{Name: named.Name, Shared: !named.Shared}
	}
	if meant.Name != "" {
		blocker.Cause = fmt.Sprintf("There is no %s in namespace %s. Did you mean the %s?", named, missing.Namespace, meant)
		blocker.Correction = &model.DeviceEdit{Claim: named, Replacement: meant}
	}
}

// suggestClass gives the blocker of a claim's missing class the edit that names the class which was likely meant, if there is any.
func (r *resolver) suggestClass(c podClaim, missing request) {
	classes, _ := r.classes.List()
	var names []string
	for _, class := range classes {
		names = append(names, class.Name)
	}
	if meant := spelling.Nearest(missing.DeviceClassName, names); meant != "" {
		r.Blocked.Correction = &model.DeviceEdit{Claim: c.DeviceClaim, Field: missing.pointer + "/deviceClassName", Value: meant}
	}
}
