package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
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
		if completions := c.job.spec.Completions; completions != nil {
			path := field.NewPath(document.FieldPath(jsontext.Pointer(c.templatePointer).Parent()), "completions")
			errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*completions), path)...)
		}
		return errs
	}
	errs = slices.Concat(errs, c.validateStrategy(), validateStateful(c.stateful))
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

func (c *controller) validateStrategy() (errs field.ErrorList) {
	limits, path := c.rollout, field.NewPath("spec", "updateStrategy", "rollingUpdate")
	if c.kind == kindDeployment {
		path = field.NewPath("spec", "strategy", "rollingUpdate")
	}
	if limits.Strategy == model.Recreate && c.applied().Value("/spec/strategy/rollingUpdate").Kind() == '{' {
		return field.ErrorList{field.Forbidden(path, "may not be specified when strategy `type` is 'Recreate'")}
	}
	if limits.Strategy != model.Rolling {
		return nil
	}
	atMostAll := func(name string, share model.Share) {
		if share.Percent && share.Value > 100 {
			errs = append(errs, field.Invalid(path.Child(name), fmt.Sprint(share.Value, "%"), "must not be greater than 100%"))
		}
	}
	if limits.Surge.Value == 0 && limits.Unavailable.Value == 0 {
		errs = append(errs, field.Invalid(path.Child("maxUnavailable"), 0, "may not be 0 when `maxSurge` is 0"))
	}
	atMostAll("maxUnavailable", limits.Unavailable)
	if c.kind != kindDaemonSet {
		return errs
	}
	atMostAll("maxSurge", limits.Surge)
	if limits.Surge.Value > 0 && limits.Unavailable.Value > 0 {
		errs = append(errs, field.Invalid(path.Child("maxUnavailable"), limits.Unavailable.Value, "must be 0 when `maxSurge` is not"))
	}
	return errs
}

func validateStateful(spec *appsv1.StatefulSetSpec) (errs field.ErrorList) {
	if spec == nil {
		return nil
	}
	path := field.NewPath("spec")
	if policy := spec.PodManagementPolicy; policy != "" && policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		errs = append(errs, field.Invalid(path.Child("podManagementPolicy"), policy, "must be 'OrderedReady' or 'Parallel'"))
	}
	if strategy := spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && strategy.RollingUpdate != nil {
		errs = append(errs, field.Invalid(path.Child("updateStrategy", "rollingUpdate"), field.OmitValueType{}, "only allowed for updateStrategy 'RollingUpdate'"))
	}
	if spec.Ordinals != nil {
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(spec.Ordinals.Start), path.Child("ordinals", "start"))...)
	}
	return errs
}
