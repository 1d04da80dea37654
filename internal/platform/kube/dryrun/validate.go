package dryrun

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
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// ValidateController returns why the API server would refuse a controller from a file.
func ValidateController(c *store.Controller) (errs field.ErrorList) {
	if !c.FromFile {
		return nil
	}
	for _, complaint := range validation.IsDNS1123Subdomain(c.Name) {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), c.Name, complaint))
	}
	template := field.NewPath(strings.ReplaceAll(c.TemplatePointer[1:], "/", "."))
	allowed := []corev1.RestartPolicy{corev1.RestartPolicyAlways}
	if c.Job != nil {
		allowed = []corev1.RestartPolicy{corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever}
	}
	if policy := cmp.Or(c.RestartPolicy, corev1.RestartPolicyAlways); !slices.Contains(allowed, policy) {
		errs = append(errs, field.NotSupported(template.Child("spec", "restartPolicy"), policy, allowed))
	}
	if c.Job != nil {
		if completions := c.Job.Spec.Completions; completions != nil {
			path := field.NewPath(document.FieldPath(jsontext.Pointer(c.TemplatePointer).Parent()), "completions")
			errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*completions), path)...)
		}
		return errs
	}
	errs = slices.Concat(errs, validateStrategy(c), validateStateful(c.StatefulSet))
	path, term := field.NewPath("spec", "selector"), convert.Selector(c.Selector())
	errs = append(errs, admit.ValidateSelector(path, c.Selector())...)
	switch {
	case len(term) == 0:
		errs = append(errs, field.Required(path, ""))
	case !term.MatchesLabels(c.Template.Labels()):
		errs = append(errs, field.Invalid(template.Child("metadata", "labels"),
			c.Template.Labels(), "`selector` does not match template `labels`"))
	case c.Live != nil && c.Kind != object.ReplicationController && !equality.Semantic.DeepEqual(c.Selector(), c.Live.Selector()):
		errs = append(errs, field.Invalid(path, term.String(), "field is immutable"))
	}
	return errs
}

func validateStrategy(c *store.Controller) (errs field.ErrorList) {
	limits, path := c.Rollout(), field.NewPath("spec", "updateStrategy", "rollingUpdate")
	if c.Kind == object.Deployment {
		path = field.NewPath("spec", "strategy", "rollingUpdate")
	}
	if limits.Strategy == model.Recreate && c.Applied().Value("/spec/strategy/rollingUpdate").Kind() == '{' {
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
	if c.Kind != object.DaemonSet {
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
	policy := spec.PodManagementPolicy
	if policy != "" && policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		errs = append(errs, field.Invalid(path.Child("podManagementPolicy"), policy, "must be 'OrderedReady' or 'Parallel'"))
	}
	if strategy := spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && strategy.RollingUpdate != nil {
		errs = append(errs, field.Invalid(path.Child("updateStrategy", "rollingUpdate"),
			field.OmitValueType{}, "only allowed for updateStrategy 'RollingUpdate'"))
	}
	if spec.Ordinals != nil {
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(spec.Ordinals.Start), path.Child("ordinals", "start"))...)
	}
	return errs
}
