package workload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// outranks reports whether an autoscaler has the last word over another of the same target.
// KEDA makes a HorizontalPodAutoscaler of its own, which follows the ScaledObject.
func outranks(a, other *store.PodAutoscaler) bool {
	if a.Kind != other.Kind {
		return other.Kind != object.ScaledObject
	}
	return a.FromFile || !other.FromFile
}

// boundsOf returns the autoscaler that holds a workload's count, if one does.
func (b *builder) boundsOf(w *model.Workload) (scaler store.PodAutoscaler, found bool) {
	if b.countAutoscalers == nil {
		b.countAutoscalers = findCountAutoscalers(b.store.PodAutoscalers.Values)
	}
	if chosen := b.countAutoscalers.Get(digest.Of(object.IDOfWorkload(w))); chosen.PodAutoscaler != nil {
		scaler = *chosen.PodAutoscaler
		scaler.InCluster = chosen.anyInCluster
	}
	return scaler, scaler.Bounds != nil
}

// countAutoscaler is the one that has the last word over a target's count.
type countAutoscaler struct {
	*store.PodAutoscaler
	// anyInCluster is set if the cluster has this one, or one that it outranks.
	anyInCluster bool
}

func findCountAutoscalers(all []store.PodAutoscaler) *digest.Map[countAutoscaler] {
	byTarget := &digest.Map[countAutoscaler]{}
	for i := range all {
		scaler := &all[i]
		if scaler.Kind == object.VerticalPodAutoscaler {
			continue
		}
		target := digest.Of(scaler.Target)
		chosen := byTarget.Get(target)
		if chosen.PodAutoscaler == nil || outranks(scaler, chosen.PodAutoscaler) {
			chosen.PodAutoscaler = scaler
		}
		chosen.anyInCluster = chosen.anyInCluster || scaler.InCluster
		byTarget.Put(target, chosen)
	}
	return byTarget
}

// holdWithinBounds gives a workload the count that its autoscaler will, once the files are applied.
func (b *builder) holdWithinBounds(w *model.Workload, c *store.Controller) {
	scaler, bounded := b.boundsOf(w)
	w.Autoscaled = scaler.Name != ""
	if !bounded || !c.IsScalable() || w.Desired == 0 && scaler.Bounds.MayIdle {
		return
	}
	held := min(max(w.Desired, scaler.Bounds.Min), scaler.Bounds.Max, model.MaxReplicas)
	if held > w.Desired && scaler.Bounds.Min < scaler.Bounds.Max {
		w.RaisedBy, w.RaisedFrom = scaler.Subject().String(), w.Desired
	}
	if held != w.Desired {
		b.notes.Add(note.AutoscalerBound.New("%s holds it at %s, not %d",
			scaler.Subject(), english.Count(held, "replica"), w.Desired).Of(w.Subject()))
		w.Desired, w.RescaledByAutoscaler = held, scaler.FromFile
	}
}

// noteSuddenScaleDown finds a fall in the count that the file's author is unlikely to have meant.
func (b *builder) noteSuddenScaleDown(w *model.Workload, c *store.Controller) {
	if c.Merge == nil || c.Live == nil || c.Job != nil || c.Kind == object.DaemonSet || len(c.Merge.Conflicts) > 0 {
		return
	}
	from, to := c.Live.Desired(0), c.Desired(0)
	if to >= from {
		return
	}
	scaler, autoscaled := b.boundsOf(w)
	cause := ""
	switch {
	case c.Replicas == nil:
		cause = "the file no longer sets replicas, so the count is reset"
	case to == 0:
		return // that is how a workload is turned off, autoscaled or not
	case c.Merge.Record.ScaledByOthers(to):
		cause = fmt.Sprintf("it has been scaled in the cluster, and the file still says replicas: %d", to)
	case autoscaled && scaler.InCluster:
		cause = fmt.Sprintf("the file says replicas: %d, though an autoscaler sets the count", to)
	default:
		return
	}
	problem := fmt.Sprintf("from %d replicas to %d at once: %s", from, to, cause)
	if autoscaled {
		problem += fmt.Sprintf("; %s can scale it up again only afterwards", scaler.Subject())
	}
	w.SuddenScaleDown = &model.SuddenScaleDown{Problem: problem, Source: c.Doc().At("/spec/replicas")}
	b.notes.Add(note.SuddenScaleDown.New("applying this cuts it %s", problem).Of(w.Subject()).At(w.SuddenScaleDown.Source))
	if w.Desired > to {
		deleteSurplus(w, to)
	}
}

// deleteSurplus deletes the replicas beyond a count, as their controller does before an autoscaler
// asks for them again. Those that take their place have to be admitted and placed anew.
func deleteSurplus(w *model.Workload, count int) {
	var active []*model.Replica
	for i := range w.Replicas {
		if replica := &w.Replicas[i]; !replica.Template.Shape.Terminating {
			active = append(active, replica)
		}
	}
	if w.Mode == model.Numbered {
		for _, replica := range active {
			replica.Evicted = replica.Ordinal >= w.FirstOrdinal+count
		}
		return
	}
	slices.SortStableFunc(active, func(a, b *model.Replica) int {
		return cmp.Or(model.TrueFirst(a.Node != "", b.Node != ""), model.TrueFirst(!a.Unready, !b.Unready),
			cmp.Compare(b.DeletionCost, a.DeletionCost), cmp.Compare(a.Created, b.Created))
	})
	for _, replica := range active[min(count, len(active)):] {
		replica.Evicted = true
	}
}
