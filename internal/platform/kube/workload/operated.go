package workload

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// expandOperated gives a group of a custom resource's pods the ways of the built-in kind that it acts as.
func (b *builder) expandOperated(w *model.Workload, tree *store.OwnerTree) {
	c := tree.Root
	group := c.Operated.Group
	used := c.Operated.UsedID
	w.Uses = &api.Object{Kind: used.Kind, Namespace: used.Namespace, Name: used.Name}
	if group.Unscalable {
		w.Owner = model.Unscalable
	}
	switch group.As {
	case object.StatefulSet:
		for i, pod := range tree.Pods {
			w.Replicas[i].Ordinal = c.Operated.OrdinalOf(pod.Name)
		}
		w.Recovery = model.WaitsForNode
		b.expandStatefulSet(w, c)
	case object.DaemonSet:
		w.Owner = model.Unscalable
		b.expandDaemonSet(w, c)
	default:
		pod, selector := c.NewPod(), c.Selector().DeepCopy()
		key := c.InCluster().RevisionKey
		if model.IsRevisionLabel(group.RevisionKey) {
			key = group.RevisionKey
		}
		if key != "" && selector != nil {
			pod.Labels = object.WithKey(pod.Labels, key, c.RevisionHash())
			selector.MatchLabels = object.WithKey(selector.MatchLabels, key, c.RevisionHash())
		}
		w.Template = b.shapes.NewTemplate(c, pod, selector)
	}
	b.markOutdated(w, tree)
	kept := c.Operated.KeepsOld.Up(max(w.Desired, w.Active()))
	for i := range w.Replicas {
		if replica := &w.Replicas[i]; replica.Outdated && kept > 0 && !replica.Template.Shape.Terminating {
			replica.Outdated = false
			kept--
		}
	}
	if w.Mode == model.Replicated {
		b.addRevisions(w, tree, nil)
	}
}
