package workload

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// addRevisions groups a Deployment's or a CronJob's replicas by the set that made
// them. berth assumes that a set which the inputs lack wants just the pods that it has.
func (b *builder) addRevisions(w *model.Workload, tree *store.OwnerTree, current *store.Controller) {
	sizedFor := w.Desired
	if live := tree.Root.InCluster(); live.Replicas != nil {
		sizedFor = int(*live.Replicas)
	}
	sized := model.Revision{SizedFor: sizedFor, SizedWithin: sizedFor + tree.Root.InCluster().Rollout().Surge.Up(sizedFor)}
	position := map[object.ID]int{}
	if tree.Kind == object.Deployment {
		for _, rs := range slices.SortedStableFunc(slices.Values(tree.Children), func(a, b *store.Controller) int {
			return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Revision, b.Revision))
		}) {
			set := model.Revision{
				Target: rs.Desired(0), Current: rs == current, Template: w.Template,
				SizedFor: cmp.Or(rs.SizedFor, sized.SizedFor), SizedWithin: cmp.Or(rs.SizedWithin, sized.SizedWithin),
			}
			if !set.Current && set.Target == 0 {
				continue
			}
			if !set.Current {
				set.Template = b.shapes.NewTemplate(rs, b.shapes.PodOf(rs), rs.Selector())
			}
			position[rs.ID], w.Revisions = len(w.Revisions), append(w.Revisions, set)
		}
	}
	listedSets := len(w.Revisions)
	for i, pod := range tree.Pods {
		replica, owner := &w.Replicas[i], pod.Shared.Owner
		if pod.Shared.Terminating {
			continue
		}
		if !replica.Outdated && current == nil {
			owner = object.ID{} // whichever set they came from, there is one current revision
		}
		if _, known := position[owner]; !known {
			sized.Template, sized.Current = replica.Template, !replica.Outdated
			position[owner], w.Revisions = len(w.Revisions), append(w.Revisions, sized)
		}
		replica.Revision = int32(position[owner])
		if position[owner] < listedSets {
			continue
		}
		if _, listed := b.store.Controllers.Get(owner); !listed || tree.Kind != object.Deployment {
			w.Revisions[replica.Revision].Target++
		}
	}
}

// rolledBackTo reports whether a StatefulSet or a DaemonSet has gone back, or goes back
// with the files, to the revision that made a pod. Such a pod is not replaced.
func (b *builder) rolledBackTo(pod *store.SharedPod, c *store.Controller) bool {
	made, found := b.store.RevisionOf(pod, c.ID)
	return found && made.SameTemplate(c)
}

// markOutdated finds the replicas that were made from another template.
func (b *builder) markOutdated(w *model.Workload, tree *store.OwnerTree) {
	c, live := tree.Root, tree.Root.InCluster()
	changed := !live.SameTemplate(c)
	for i, pod := range tree.Pods {
		replica := &w.Replicas[i]
		revision := pod.Shared.Labels[live.RevisionKey]
		switch {
		case b.rolledBackTo(pod.Shared, c):
			replica.Outdated = false
		case changed:
			replica.Outdated = true
		case revision != "" && live.RevisionValue != "":
			replica.Outdated = revision != live.RevisionValue
		case live.FromFile || c.Kind == object.Deployment:
			replica.Outdated = !resembles(lessUnseenDefaults(b.store, replica.Template, w.Template), w.Template)
			if !replica.Outdated && live.FromFile {
				b.notes.Add(note.RevisionUnknown.New("the inputs hold pods of %s but not the revision that made them; "+
					"those with the same images and resources count as up to date", w).On(w.Subject()))
			}
		}
	}
}

// resembles reports whether a pod could have been made from a template, allowing
// for labels and containers that were added on the way.
func resembles(pod, template *model.Template) bool {
	for _, c := range template.OwnContainers() {
		if !slices.ContainsFunc(pod.Containers, func(other model.Container) bool {
			return other.Name == c.Name && slices.Equal(other.Requests, c.Requests) && slices.Equal(other.Limits, c.Limits)
		}) {
			return false
		}
	}
	labels := maps.Clone(template.Shape.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		return pod.Shape.Labels[key] == value || model.IsRevisionLabel(key)
	})
	return len(labels) == 0 && !slices.ContainsFunc(template.Shape.Images, func(image string) bool {
		return !slices.Contains(pod.Shape.Images, image)
	})
}

// lessUnseenDefaults returns a pod without the requests and limits that a LimitRange
// which could not be read may have added to a template.
func lessUnseenDefaults(objects *store.Store, pod, template *model.Template) *model.Template {
	if !objects.LimitRangesUnread {
		return pod
	}
	only := func(all, stated []model.Quantity) []model.Quantity {
		return slices.DeleteFunc(slices.Clone(all), func(q model.Quantity) bool {
			return !slices.ContainsFunc(stated, func(s model.Quantity) bool { return s.Resource == q.Resource })
		})
	}
	bare := *pod
	bare.Containers = slices.Clone(pod.Containers)
	for _, stated := range template.Containers {
		if i := slices.IndexFunc(bare.Containers, func(c model.Container) bool { return c.Name == stated.Name }); i >= 0 {
			c := &bare.Containers[i]
			c.Requests, c.Limits = only(c.Requests, stated.Requests), only(c.Limits, stated.Limits)
		}
	}
	return &bare
}
