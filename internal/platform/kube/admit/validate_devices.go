package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// deviceClaims lets an entry name neither a claim nor a template, since early snapshots kept neither.
func (v *validator) deviceClaims(path *field.Path, spec *corev1.PodSpec) {
	if !v.release.Has(release.DynamicResourceAllocation) {
		return
	}
	var names []string
	for i, claim := range spec.ResourceClaims {
		path := path.Child("resourceClaims").Index(i)
		switch {
		case claim.Name == "":
			v.add(field.Required(path.Child("name"), ""))
		case slices.Contains(names, claim.Name):
			v.add(field.Duplicate(path.Child("name"), claim.Name))
		default:
			v.text(path.Child("name"), claim.Name, checkDNSLabel)
		}
		names = append(names, claim.Name)
		if claim.ResourceClaimName != nil && claim.ResourceClaimTemplateName != nil {
			v.add(field.Invalid(path, claim.Name, "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"))
		}
	}
	if !usesClaims(spec) {
		return
	}
	for path, c := range containersAt(path, spec) {
		for i, use := range c.Resources.Claims {
			path := path.Child("resources", "claims").Index(i)
			// An entry with no request stands for all of the claim's.
			overlaps := func(earlier corev1.ResourceClaim) bool {
				return earlier.Name == use.Name && (earlier.Request == use.Request || earlier.Request == "" || use.Request == "")
			}
			switch {
			case !slices.Contains(names, use.Name):
				missing := field.NotFound(path, use.Name)
				missing.Detail = "must be one of the names in pod.spec.resourceClaims"
				v.add(missing)
			case slices.ContainsFunc(c.Resources.Claims[:i], overlaps):
				v.add(field.Duplicate(path, use.Name))
			}
		}
	}
}

func usesClaims(spec *corev1.PodSpec) bool {
	for c := range Containers(spec) {
		if len(c.Resources.Claims) > 0 {
			return true
		}
	}
	return false
}
