// Package resize gathers what rightsize needs to know of a workload's containers: their bounds, autoscalers and runtimes.
package resize

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Targets describes some of the scenario's workloads for resizing.
func Targets(objects *store.Store, workloads []*model.Workload) []sizing.Target {
	server, _ := objects.AdmissionServer(release.Release{})
	var latest store.Ordered[object.ID, store.MetricAutoscaler]
	for _, scaler := range objects.MetricAutoscalers {
		latest.Put(scaler.ID, scaler)
	}
	scaling := map[object.ID][]sizing.Autoscaler{}
	for _, scaler := range latest.Values {
		scaling[scaler.Target] = append(scaling[scaler.Target], scaler.Metrics...)
	}
	sources := readVariableSources(objects)
	vertical, err := verticalAutoscalers(objects)
	targets := make([]sizing.Target, len(workloads))
	for i, w := range workloads {
		target := targetOf(objects, &server, w)
		target.Autoscalers = scaling[object.IDOfWorkload(w)]
		target.Err = cmp.Or(err, readSettings(objects, &target, sources))
		for _, scaler := range vertical[object.IDOfWorkload(w)] {
			scaler.bound(&target)
		}
		targets[i] = target
	}
	return targets
}

func targetOf(objects *store.Store, server *admit.Server, w *model.Workload) sizing.Target {
	target, admission := sizing.Target{Workload: w}, server.Create
	var pod *corev1.Pod
	if c, found := objects.Controllers.Get(object.IDOfWorkload(w)); found {
		pod = c.NewPod()
		if c.Job != nil && !c.FromFile {
			target.WhyNotPlannable = "only a later run can have new values"
		}
	} else if len(w.Replicas) > 0 {
		newest := slices.MaxFunc(w.Replicas, func(a, b model.Replica) int { return cmp.Compare(a.Created, b.Created) })
		entry, _ := objects.Pods.Get(object.NewRef(w.Namespace, newest.Name))
		pod = entry.Shared.Pod()
		if !entry.Shared.IsNew {
			admission = server.Existing
		}
		pod.Name = entry.Name
	}
	if doc, _ := objects.TemplateDocument(w); doc == nil {
		target.WhyNotPlannable = "the inputs do not hold the manifest that its pods come from"
	}
	if pod == nil {
		return target
	}
	admission(pod)
	target.QoS = string(admit.QoS(pod))
	target.Bounds = server.Bounds(pod)
	target.HasPodResources = pod.Spec.Resources != nil
	target.Containers = convert.Containers(&pod.Spec)
	if c, found := objects.Controllers.Get(object.IDOfWorkload(w)); found {
		limitToOwnFields(&target, c)
	}
	return target
}

// limitToOwnFields leaves out what an operator decides, and says if the rest has no document of its own to be changed in.
func limitToOwnFields(target *sizing.Target, c *store.Controller) {
	owner := c.Owner
	if o := c.Operated; o != nil {
		owner = o.Source.Owner
		target.Containers = slices.DeleteFunc(target.Containers, func(c model.Container) bool {
			return !inject.Has(&o.Group.Written.Spec, c.Name)
		})
		if o.Group.SharesFields {
			target.WhyNotPlannable = "other pods are made from the same fields, so set there what suits them all"
		}
	}
	if !c.FromFile && owner.Kind != "" && !object.IsWorkload(owner.Kind) {
		target.WhyNotPlannable = "its operator would put the old ones back"
	}
}
