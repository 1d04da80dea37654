package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// Targets describes some of the scenario's workloads for resizing.
func (in *Inputs) Targets(workloads []*model.Workload) []sizing.Target {
	b := &builder{Inputs: in}
	b.configureAdmission()
	var latest store[ownerRef, autoscaler]
	for _, scaler := range in.autoscalers {
		latest.put(scaler.ownerRef, scaler)
	}
	scaling := map[ownerRef][]sizing.Autoscaler{}
	for _, scaler := range latest.values {
		scaling[scaler.target] = append(scaling[scaler.target], scaler.metrics...)
	}
	sources := in.variableSources()
	vertical, err := in.verticalAutoscalers()
	targets := make([]sizing.Target, len(workloads))
	for i, w := range workloads {
		target := b.target(w)
		target.Autoscalers = scaling[refOfWorkload(w)]
		target.Err = cmp.Or(err, in.readSettings(&target, sources))
		for _, scaler := range vertical[refOfWorkload(w)] {
			scaler.bound(&target)
		}
		targets[i] = target
	}
	return targets
}

func (b *builder) target(w *model.Workload) sizing.Target {
	target, admission := sizing.Target{Workload: w}, b.server.Create
	var pod *corev1.Pod
	if c, found := b.controllers.get(refOfWorkload(w)); found {
		pod = c.newPod()
		if c.job != nil && !c.intended {
			target.WhyNotPlannable = "only a later run can have new values"
		}
	} else if len(w.Replicas) > 0 {
		newest := slices.MaxFunc(w.Replicas, func(a, b model.Replica) int { return cmp.Compare(a.Created, b.Created) })
		entry, _ := b.pods.get(ref{w.Namespace, newest.Name})
		pod = entry.variant.pod()
		if !entry.variant.isNew {
			admission = b.server.Existing
		}
		pod.Name = entry.name
	}
	if doc, _ := b.templateDocument(w); doc == nil {
		target.WhyNotPlannable = "the inputs do not hold the manifest that its pods come from"
	}
	if pod == nil {
		return target
	}
	admission(pod)
	target.QoS = string(admit.QoS(pod))
	target.Bounds = b.server.Bounds(pod)
	target.HasPodResources = pod.Spec.Resources != nil
	target.Containers = containersOf(&pod.Spec)
	return target
}

// templateDocument returns the document that a workload's pods come from, or nil, and where in it the pod is.
func (in *Inputs) templateDocument(w *model.Workload) (doc *document.Document, pointer string) {
	name := refOfWorkload(w)
	if c, found := in.controllers.get(name); found {
		return c.doc, c.templatePointer
	}
	if pod, found := in.pods.get(name.ref); found && w.Kind == kindPod && pod.variant != nil && pod.variant.isNew {
		return pod.variant.doc, ""
	}
	return nil, ""
}

// Resize makes changes in the editor that open gives for a workload's document. For one that is
// only in the cluster, it returns the command that makes them there.
func (in *Inputs) Resize(w *model.Workload, changes []sizing.Change, open func(*document.Document) (*document.Editor, error)) (patch sizing.Patch, err error) {
	doc, prefix := in.templateDocument(w)
	if doc == nil {
		return patch, nil
	}
	e := &templateEditor{workload: w, prefix: prefix}
	e.Editor, err = open(doc)
	if err != nil {
		return patch, err
	}
	if !w.Intended {
		// With its fingerprint, a snapshot's template would pass for unchanged.
		e.Remove(prefix + fingerprintPointer)
		e.Operations = nil
	}
	c, found := in.controllers.get(refOfWorkload(w))
	finish := e.editMerged(c)
	e.eachContainer(func(pointer, name string, _ bool) {
		if i := slices.IndexFunc(changes, func(c sizing.Change) bool { return c.Container == name }); i >= 0 {
			values := changes[i].Values
			for _, resource := range changes[i].Resources {
				e.setQuantity(pointer+"/resources/requests/"+string(resource), values.Requests.Of(resource.Name()))
			}
			// Memory goes first, so that taking the CPU limit away leaves no empty map to be removed and made again.
			for _, resource := range slices.Backward(changes[i].Resources) {
				e.setQuantity(pointer+"/resources/limits/"+string(resource), values.Limits.Of(resource.Name()))
			}
		}
	})
	if caution := finish(); caution != "" {
		patch.Notes = append(patch.Notes, caution)
	}
	switch {
	case found && c.owner.kind != "":
		patch.Notes = append(patch.Notes, "it is managed by "+c.owner.kind+" "+c.owner.name+", so set the values there")
	case !w.Intended && w.Kind != kindJob: // a Job's template cannot be changed
		patch.Command = e.patchCommand()
	}
	if found && !w.Intended {
		e.forClientSideApply(c)
	}
	return patch, nil
}

// setQuantity leaves alone one that is only spelled differently.
func (e *templateEditor) setQuantity(pointer, text string) {
	now, unset := manifest.ParseQuantity(strings.Trim(string(e.Get(pointer)), `"`))
	switch wanted, _ := manifest.ParseQuantity(text); {
	case text == "":
		e.Remove(pointer)
	case unset != nil || now.Cmp(wanted) != 0:
		e.Set(pointer, text)
	}
}
