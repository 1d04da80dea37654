package kube

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
)

// podTemplate returns the template of a pod that the inputs list.
func (b *builder) podTemplate(entry *podEntry) *model.Template {
	v := entry.variant
	if known := b.templates[v]; known != nil {
		return known
	}
	pod := v.pod()
	pod.Name = entry.name
	context := podContext{locator: locator{doc: v.doc, fallback: v.at}, traits: v.traits, daemon: v.owner.kind == kindDaemonSet, intended: entry.intended}
	context.finishes = v.owner.kind == kindJob
	if owner, found := b.controllers.get(v.owner); found && owner.job == nil && owner.kind != kindDaemonSet {
		context.ownerSelector = owner.selector
	}
	if v.isNew {
		context.workload = b.topOwner(entry, nil)
	} else {
		context.injected.Containers = b.injectedIn(v, pod)
	}
	b.templates[v] = b.template(pod, context)
	b.templates[v].Nominated = v.nominated
	return b.templates[v]
}

// newTemplate returns the template of the pods that a controller is yet to create.
func (b *builder) newTemplate(c *controller, pod *corev1.Pod, selector *metav1.LabelSelector) *model.Template {
	context := podContext{locator: c.locator(), traits: traits{isNew: true, pinned: c.kind == kindDaemonSet}, ownerSelector: selector}
	context.intended, context.workload = c.intended, c.workload()
	context.finishes = c.job != nil
	context.securityNotSaved = c.securityNotSaved()
	if c.stateful != nil {
		context.claimTemplates = c.stateful.VolumeClaimTemplates
	}
	template := b.template(pod, context)
	if errs := c.validate(); len(errs) > 0 {
		at := locator{doc: c.doc, fallback: c.at}.atField(errs[0].Field)
		template.Rejection = fmt.Sprintf("%s (%s)", admit.Invalid(c.kind, c.name, errs), at)
		template.RejectedWhole = true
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
	// finishes is set for a Job's pod.
	finishes bool
	// ownerSelector feeds the default spread constraints.
	ownerSelector  *metav1.LabelSelector
	claimTemplates []corev1.PersistentVolumeClaim
	// workload is set only for a new pod.
	workload ownerRef
	injected inject.Result
	// securityNotSaved is set if the pod lacks its security settings only because a snapshot does.
	securityNotSaved bool
}

func (b *builder) template(pod *corev1.Pod, context podContext) *model.Template {
	intent, refusal := b.intentOf(pod, context.locator, context.daemon || context.pinned)
	var outcome admit.Outcome
	if context.isNew {
		outcome, context.injected = b.create(pod, context)
	} else {
		outcome = b.server.Existing(pod)
	}
	template := &model.Template{
		Rejection: outcome.Rejection, RefusedBy: outcome.RefusedBy, Charges: outcome.Charges,
		Alterations: outcome.Alterations, RequestOrigins: outcome.RequestOrigins, QoS: string(admit.QoS(pod)),
	}
	if outcome.Field != "" {
		template.RefusedAt = context.atField(outcome.Field)
		template.Rejection += fmt.Sprintf(" (%s)", template.RefusedAt)
		// A template is validated as it is written. What a LimitRange spoils fails pod by pod.
		template.RejectedWhole = !outcome.Defaulted
	}
	template.Containers, template.SetByInit = containersOf(&pod.Spec), setByInit(&pod.Spec)
	template.Overhead = manifest.Resources(pod.Spec.Overhead)
	markInjected(template.Containers, context.injected.Containers)
	s := shaper{builder: b, podContext: context, pod: pod, intent: intent, notes: outcome.Notes}
	template.Shape = s.build()
	template.Notes = s.notes
	template.Uncompiled = s.uncompiled
	template.Fault = limitFault(&pod.Spec)
	if template.Fault == nil {
		template.Fault = b.missingConfigFault(pod)
	}
	if outcome.RefusedBy == model.ByAccount {
		template.MissingAccount = pod.Spec.ServiceAccountName
	}
	b.noteEphemeralClaims(template, pod)
	template.Alterations = slices.Concat(template.Alterations, compromises(&intent, pod.Labels))
	template.RoutineAlterations = slices.Concat(outcome.RoutineAlterations, additions(&intent))
	if bad, refused := errors.AsType[*document.Error](refusal); refused {
		template.Shape.Blocked = &model.Blocker{Reason: bad.Cause, Source: bad.Source}
		if context.isNew && template.Rejection == "" {
			template.Rejection = bad.Rejection()
			template.RejectedWhole = true
			template.RefusedAt = bad.Source
		}
	}
	if b.own.Policy() != nil && b.own.Policy().Advisory {
		template.Shape = template.Shape.Overcommitting()
	}
	return template
}
