package kube

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// addRevisions groups a Deployment's or a CronJob's replicas by the set that made
// them. A set that the inputs lack is taken to want just the pods that it has.
func (b *builder) addRevisions(w *model.Workload, f *family, current *controller) {
	sizedFor := w.Desired
	if live := f.top.inCluster(); live.replicas != nil {
		sizedFor = int(*live.replicas)
	}
	sized := model.Revision{SizedFor: sizedFor, SizedWithin: sizedFor + f.top.inCluster().rollout.Surge.Up(sizedFor)}
	position := map[ownerRef]int{}
	if f.kind == kindDeployment {
		for _, rs := range slices.SortedStableFunc(slices.Values(f.children), func(a, b *controller) int {
			return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.revision, b.revision))
		}) {
			set := model.Revision{
				Target: rs.desired(0), Current: rs == current, Template: w.Template,
				SizedFor: cmp.Or(rs.sizedFor, sized.SizedFor), SizedWithin: cmp.Or(rs.sizedWithin, sized.SizedWithin),
			}
			if !set.Current && set.Target == 0 {
				continue
			}
			if !set.Current {
				set.Template = b.newTemplate(rs, rs.newPod(), rs.selector)
			}
			position[rs.ownerRef], w.Revisions = len(w.Revisions), append(w.Revisions, set)
		}
	}
	listedSets := len(w.Revisions)
	for i, pod := range f.pods {
		replica, owner := &w.Replicas[i], pod.variant.owner
		if pod.variant.terminating {
			continue
		}
		if !replica.Outdated && current == nil {
			owner = ownerRef{} // whichever set they came from, there is one current revision
		}
		if _, known := position[owner]; !known {
			sized.Template, sized.Current = replica.Template, !replica.Outdated
			position[owner], w.Revisions = len(w.Revisions), append(w.Revisions, sized)
		}
		_, listed := b.controllers.get(owner)
		replica.Revision = position[owner]
		if replica.Revision >= listedSets && (!listed || f.kind != kindDeployment) {
			w.Revisions[replica.Revision].Target++
		}
	}
}

// rolledBackTo reports whether a StatefulSet or a DaemonSet has gone back, or goes back
// with the files, to the revision that made a pod. Such a pod is not replaced.
func (b *builder) rolledBackTo(pod *variant, c *controller) bool {
	name := pod.labels[appsv1.ControllerRevisionHashLabelKey]
	if c.kind == kindDaemonSet {
		name = c.name + "-" + name
	}
	made, found := b.revisions.get(ref{c.namespace, name})
	return found && made.fingerprint == c.fingerprint
}
