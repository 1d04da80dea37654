package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
)

// validate returns why the API server would refuse a controller from a file.
func (c *controller) validate() (errs field.ErrorList) {
	if !c.intended {
		return nil
	}
	for _, complaint := range validation.IsDNS1123Subdomain(c.name) {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), c.name, complaint))
	}
	template := field.NewPath(strings.ReplaceAll(c.templatePointer[1:], "/", "."))
	allowed := []corev1.RestartPolicy{corev1.RestartPolicyAlways}
	if c.job != nil {
		allowed = []corev1.RestartPolicy{corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever}
	}
	if policy := cmp.Or(c.restartPolicy, corev1.RestartPolicyAlways); !slices.Contains(allowed, policy) {
		errs = append(errs, field.NotSupported(template.Child("spec", "restartPolicy"), policy, allowed))
	}
	if c.job != nil {
		return errs
	}
	if limits := c.rollout; limits.Strategy == model.Rolling {
		path := field.NewPath("spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
		if c.kind == kindDeployment {
			path = field.NewPath("spec", "strategy", "rollingUpdate", "maxUnavailable")
		}
		if limits.Surge.Value == 0 && limits.Unavailable.Value == 0 {
			errs = append(errs, field.Invalid(path, 0, "may not be 0 when `maxSurge` is 0"))
		}
		if c.kind == kindDaemonSet && limits.Surge.Value > 0 && limits.Unavailable.Value > 0 {
			errs = append(errs, field.Invalid(path, limits.Unavailable.Value, "must be 0 when `maxSurge` is not"))
		}
	}
	path, term := field.NewPath("spec", "selector"), selectorTerm(c.selector)
	errs = append(errs, admit.ValidateSelector(path, c.selector)...)
	switch {
	case len(term) == 0:
		errs = append(errs, field.Required(path, ""))
	case !term.MatchesLabels(c.template.Labels):
		errs = append(errs, field.Invalid(template.Child("metadata", "labels"), c.template.Labels, "`selector` does not match template `labels`"))
	case c.live != nil && c.kind != kindReplicationController && !equality.Semantic.DeepEqual(c.selector, c.live.selector):
		errs = append(errs, field.Invalid(path, term.String(), "field is immutable"))
	}
	return errs
}
