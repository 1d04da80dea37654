package podshape

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// BuildPodTemplate returns a new template for a pod, which need not be in the store.
func (b *Builder) BuildPodTemplate(entry *store.Pod) *model.Template {
	shared := entry.Shared
	memory := &b.views.pod
	if shared.IsNew {
		memory = &b.views.newPod
	}
	pod := shared.Pruned.ViewIn(memory)
	// Most existing pods are only read from here on, and admission copies what it changes of a new one.
	if !shared.IsNew && (shared.Pinned || !admit.HasDefaults(&pod.Spec)) {
		pod = shared.Pod()
	}
	pod.Name = entry.Name
	context := podContext{
		Locator: object.Locator{Doc: shared.Doc, Fallback: shared.At}, PodState: shared.PodState,
		daemon: shared.Owner.Kind == object.DaemonSet, fromFile: entry.FromFile,
	}
	context.finishes = shared.Owner.Kind == object.Job
	if owner, found := b.store.Controllers.Get(shared.Owner); found && owner.Job == nil && owner.ActsAs() != object.DaemonSet {
		context.ownerSelector = owner.Selector()
	}
	if shared.IsNew {
		context.workload = b.store.RootOwner(entry, nil)
	} else {
		context.injected.Containers = b.injectedIn(shared, pod)
	}
	template := b.template(pod, context)
	template.Nominated = shared.Nominated
	return template
}

// PodOf returns a pod of a controller's template, to be given to NewTemplate before the next call. Its own fields may be set,
// but nothing that they refer to may be changed.
func (b *Builder) PodOf(c *store.Controller) *corev1.Pod {
	pod := c.Template.ViewIn(&b.views.newPod)
	pod.Name = c.Name
	return pod
}

// NewTemplate returns the template of the pods that a controller is yet to create. It changes the pod, but none of its parts.
func (b *Builder) NewTemplate(c *store.Controller, pod *corev1.Pod, selector *metav1.LabelSelector) *model.Template {
	context := podContext{
		Locator: c.LineLocator(&b.views.opener), ownerSelector: selector,
		PodState: store.PodState{IsNew: true, Pinned: c.ActsAs() == object.DaemonSet},
	}
	context.fromFile, context.workload = c.FromFile, c.RootOwner()
	context.finishes = c.Job != nil
	context.securityNotSaved = c.SecurityNotSaved()
	context.accepted = !c.FromFile && c.UID != "" && c.Operated == nil
	if c.StatefulSet != nil {
		context.claimTemplates = c.StatefulSet.VolumeClaimTemplates
	}
	template := b.template(pod, context)
	template.RequestOrigins = append(template.RequestOrigins, leftoverContainers(c)...)
	if c.Operated != nil {
		template.RejectedWhole = template.RejectedWhole && c.FromFile
		template.Notes = append(template.Notes, c.Operated.Notes...)
		template.Containers = slices.Clone(template.Containers)
		for i := range template.Containers {
			container := &template.Containers[i]
			container.Injected = container.Injected || slices.Contains(c.Operated.Added, container.Name)
		}
		return template
	}
	if errs := dryrun.ValidateController(c); len(errs) > 0 {
		at := object.Locator{Doc: c.Doc(), Fallback: c.At}.AtField(errs[0].Field)
		template.Rejection = fmt.Sprintf("%s (%s)", admit.Invalid(c.Kind, c.Name, errs), at)
		template.RejectedWhole = true
		template.RefusedBy, template.RefusedAt = model.ByValidation, at
	}
	template.RejectedWhole = template.RejectedWhole && c.FromFile
	return template
}

// leftoverContainers names those that an apply keeps though the file lacks them, as after a rename. They take room, and run.
func leftoverContainers(c *store.Controller) (origins []model.RequestOrigin) {
	if c.Merge == nil {
		return nil
	}
	for i, container := range c.Template.View().Spec.Containers {
		pointer := fmt.Sprint(c.TemplatePointer, "/spec/containers/", i)
		if !strings.HasSuffix(c.Merge.InFile(pointer), "/-") {
			continue
		}
		origin := model.RequestOrigin{Alteration: fmt.Sprintf("container %s stays from the cluster's version, since no earlier apply "+
			"added it; if it is left over, remove it with %s once the file is applied", container.Name,
			shell.CommandLine("kubectl", "--namespace="+c.Namespace, "edit", strings.ToLower(c.Kind)+"/"+c.Name))}
		for _, amount := range manifest.Resources(container.Resources.Requests) {
			origin.Resources = append(origin.Resources, amount.Resource)
		}
		origins = append(origins, origin)
	}
	return origins
}

// podContext is what bears on a pod's placement besides the pod.
type podContext struct {
	object.Locator
	store.PodState
	// daemon is set if a DaemonSet owns it, and fromFile if it comes from a file.
	daemon, fromFile bool
	// accepted is set if the API server has validated its template.
	accepted bool
	// finishes is set for a Job's pod.
	finishes bool
	// ownerSelector feeds the default spread constraints.
	ownerSelector  *metav1.LabelSelector
	claimTemplates []corev1.PersistentVolumeClaim
	// workload is set only for a new pod.
	workload object.ID
	injected inject.Result
	// SecurityNotSaved is set if the pod lacks its security settings only because a snapshot does.
	securityNotSaved bool
}

// template admits a pod, which it changes, and converts it.
func (b *Builder) template(pod *corev1.Pod, context podContext) *model.Template {
	asked, refusal := placement.RulesOf(b.store, pod, context.Locator, context.daemon || context.Pinned)
	var outcome admit.Outcome
	if context.IsNew {
		outcome, context.injected = b.create(pod, context)
	} else {
		outcome = b.dryRun.Server.Existing(pod)
	}
	template := &model.Template{
		Rejection: outcome.Rejection, RefusedBy: outcome.RefusedBy, Charges: outcome.Charges,
		Alterations: outcome.Alterations, RequestOrigins: outcome.RequestOrigins, QoS: string(admit.QoS(pod)),
	}
	if outcome.Field != "" {
		template.RefusedAt = context.AtField(outcome.Field)
		template.Rejection += fmt.Sprintf(" (%s)", template.RefusedAt)
		// A template is validated as it is written. What a LimitRange spoils fails pod by pod.
		template.RejectedWhole = !outcome.Defaulted
	}
	template.Containers = b.parts.containersOf(&pod.Spec, context.injected.Containers)
	template.SetByInit = convert.SetByInit(&pod.Spec)
	if pod.Spec.Overhead != nil {
		template.Overhead = manifest.Resources(pod.Spec.Overhead)
	}
	s := shaper{Builder: b, podContext: context, pod: pod, asked: asked, notes: outcome.Notes}
	template.Shape = s.build()
	template.Notes = s.notes
	template.Uncompiled = s.uncompiled
	template.Fault = limitFault(&pod.Spec)
	if template.Fault == nil {
		template.Fault = cmp.Or(b.missingConfigFault(pod, context.workload), b.deletedSecretFault(context.workload), s.deviceFault)
	}
	if outcome.RefusedBy == model.ByAccount {
		template.MissingAccount = pod.Spec.ServiceAccountName
	}
	b.dryRun.RecordEphemeralClaims(template, pod)
	template.Alterations = slices.Concat(template.Alterations, placement.Compromises(&asked, pod.Labels))
	routine := append(b.parts.routineAlterations.start(), outcome.RoutineAlterations...)
	template.RoutineAlterations = keep(&b.parts.routineAlterations, append(routine, placement.Additions(&asked)...))
	if bad, refused := errors.AsType[*document.Error](refusal); refused {
		template.Shape.Blocked = &model.Blocker{Reason: bad.Cause, Source: bad.Source}
		if context.IsNew && template.Rejection == "" {
			template.Rejection = bad.Rejection()
			template.RejectedWhole = true
			template.RefusedAt = bad.Source
		}
	}
	if b.store.Config.Policy() != nil && b.store.Config.Policy().Advisory {
		template.Shape = template.Shape.Overcommitting()
	}
	return template
}

// PreviousTemplate returns what a workload was before its last change, or nil if the inputs do not show that.
func (b *Builder) PreviousTemplate(c *store.Controller, tree *store.OwnerTree) *model.Earlier {
	source, name := store.PreviousRevision(c, slices.Concat(tree.Children, b.revisionsOf[c.ID]))
	if source == nil {
		return nil
	}
	pod := source.NewPod()
	if c.ActsAs() == object.DaemonSet {
		AddDaemonTolerations(pod)
	}
	previous := &model.Earlier{Name: name, Template: b.NewTemplate(source, pod, source.Selector()), Desired: -1}
	if source == c.Live && c.ActsAs() != object.DaemonSet {
		previous.Desired = source.Desired(0)
	}
	return previous
}

// tooSmall is a size in bytes that can only be a mistake in the unit. No runtime starts a container in it.
const tooSmall = 1 << 20

// limitFault returns the fault of a pod with a limit such as 512m, which is half a byte, or nil.
func limitFault(spec *corev1.PodSpec) *model.Fault {
	judge := func(whose func() string, limits corev1.ResourceList) *model.Fault {
		for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			limit := limits[name]
			if limit.Sign() > 0 && limit.CmpInt64(tooSmall) < 0 && (name == corev1.ResourceMemory || limit.CmpInt64(4096) < 0) {
				return &model.Fault{Kind: model.LimitTooSmall, Cause: fmt.Sprintf(
					"%s has a %s limit of %s, in which nothing runs. The suffix m means thousandths of a byte, "+
						"and no suffix means bytes; write the unit, as in 512Mi.",
					whose(), name, limit.String())}
			}
		}
		return nil
	}
	for c := range admit.Containers(spec) {
		if fault := judge(func() string { return "Container " + c.Name }, c.Resources.Limits); fault != nil {
			return fault
		}
	}
	if spec.Resources != nil {
		return judge(func() string { return "The pod" }, spec.Resources.Limits)
	}
	return nil
}

// daemonTolerations are what the DaemonSet controller adds to its pods.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule},
}

// AddDaemonTolerations adds those that the DaemonSet controller gives its pods.
func AddDaemonTolerations(pod *corev1.Pod) {
	for _, toleration := range daemonTolerations {
		if toleration.Key != corev1.TaintNodeNetworkUnavailable || pod.Spec.HostNetwork {
			toleration.Operator = corev1.TolerationOpExists
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		}
	}
}
