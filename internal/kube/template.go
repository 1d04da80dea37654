package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

// locator finds the lines of a pod's fields, in a Pod or in a template.
type locator struct {
	doc      *source.Document // nil if it was not kept
	prefix   string
	fallback model.Source
}

func (c *controller) locator() locator { return locator{c.doc, c.templatePointer, c.at} }

// at takes a format for a JSON pointer from the pod's root.
func (l locator) at(format string, args ...any) model.Source {
	field, at := fmt.Sprintf(format, args...), l.fallback
	if l.doc != nil {
		at = l.doc.At(l.prefix + field)
	}
	at.Field = field
	return at
}

var pathToPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// atField takes a path as validation writes it.
func (l locator) atField(path string) model.Source { return l.at("/%s", pathToPointer.Replace(path)) }

// podTemplate returns the template of a pod that the inputs list.
func (b *builder) podTemplate(entry *podEntry) *model.Template {
	v := entry.variant
	if known := b.templates[v]; known != nil {
		return known
	}
	pod := v.pod()
	pod.Name = entry.name
	context := podContext{locator: locator{doc: v.doc, fallback: v.at}, traits: v.traits, daemon: v.owner.kind == kindDaemonSet, intended: entry.intended}
	if owner, found := b.controllers.get(v.owner); found && owner.job == nil && owner.kind != kindDaemonSet {
		context.ownerSelector = owner.selector
	}
	b.templates[v] = b.template(pod, context)
	return b.templates[v]
}

// newTemplate returns the template of the pods that a controller is yet to create.
func (b *builder) newTemplate(c *controller, pod *corev1.Pod, selector *metav1.LabelSelector) *model.Template {
	context := podContext{locator: c.locator(), traits: traits{isNew: true, pinned: c.kind == kindDaemonSet}, ownerSelector: selector}
	context.intended = c.intended
	if c.stateful != nil {
		context.claimTemplates = c.stateful.VolumeClaimTemplates
	}
	template := b.template(pod, context)
	if errs := c.validate(); len(errs) > 0 {
		at := locator{doc: c.doc, fallback: c.at}.atField(errs[0].Field)
		template.Rejection, template.RejectedWhole = fmt.Sprintf("%s (%s)", admit.Invalid(c.kind, c.name, errs), at), true
		template.RefusedBy, template.RefusedAt = model.ByValidation, at
	}
	template.RejectedWhole = template.RejectedWhole && c.intended
	return template
}

// podContext is what bears on a pod's placement besides the pod.
type podContext struct {
	locator
	traits
	// daemon is set if a DaemonSet owns it, and intended if it comes from a file.
	daemon, intended bool
	// ownerSelector feeds the default spread constraints.
	ownerSelector  *metav1.LabelSelector
	claimTemplates []corev1.PersistentVolumeClaim
}

func (b *builder) template(pod *corev1.Pod, context podContext) *model.Template {
	admission := b.server.Existing
	if context.isNew {
		admission = b.server.Create
	}
	intent, refusal := b.intentOf(pod, context.locator, context.daemon || context.pinned)
	outcome := admission(pod)
	template := &model.Template{
		Rejection: outcome.Rejection, RefusedBy: outcome.RefusedBy, Charges: outcome.Charges, Alterations: outcome.Alterations, QoS: string(admit.QoS(pod)),
	}
	if outcome.Field != "" {
		template.RefusedAt = context.atField(outcome.Field)
		template.Rejection += fmt.Sprintf(" (%s)", template.RefusedAt)
		// A template is validated as it is written. What a LimitRange spoils fails pod by pod.
		template.RejectedWhole = !outcome.Defaulted
	}
	template.Containers, template.SetByInit = containersOf(&pod.Spec), setByInit(&pod.Spec)
	s := shaper{builder: b, podContext: context, pod: pod, intent: intent, notes: outcome.Caveats}
	template.Shape = s.build()
	template.NotModelled = s.notes
	template.Alterations = slices.Concat(template.Alterations, additions(&intent), compromises(&intent, pod.Labels))
	if bad, refused := errors.AsType[*source.Error](refusal); refused {
		template.Shape.Blocked = &model.Block{Reason: bad.Cause, Source: bad.Source}
		if context.isNew && template.Rejection == "" {
			template.Rejection, template.RejectedWhole, template.RefusedAt = fmt.Sprintf("%s (%s)", bad.Cause, bad.Source), true, bad.Source
		}
	}
	if b.policy != nil && b.policy.Advisory {
		template.Shape = template.Shape.Overcommitting()
	}
	return template
}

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
