package workload

import (
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// raiseToMaximum gives a workload the most replicas that its autoscaler can ask for, if the plan is at peak. It reports whether it did.
func (b *builder) raiseToMaximum(w *model.Workload, c *store.Controller) bool {
	if !b.store.AtPeak {
		return false
	}
	scaler, bounded := b.boundsOf(w)
	scalesItself := scaler.ID == scaler.Target
	switch {
	case scaler.Name == "" || !scalesItself && !c.IsScalable():
		return false
	case scaler.Paused:
		w.Peak = &model.Peak{Held: scaler.Subject().String() + " is paused"}
		return false
	case !bounded:
		return false
	case w.Desired == 0 && !scalesFromZero(scaler):
		w.Peak = &model.Peak{Held: "it is scaled to zero, which turns " + scaler.Subject().String() + " off"}
		return false
	}
	w.Peak = &model.Peak{By: scaler.Subject().String(), From: w.Desired}
	w.Desired = min(scaler.Bounds.Max, model.MaxReplicas)
	w.Autoscaled, w.RescaledByAutoscaler = true, scaler.FromFile && w.Desired != w.Peak.From
	return true
}

// scalesFromZero holds too for a HorizontalPodAutoscaler that KEDA has made, since KEDA itself starts the first replica.
func scalesFromZero(scaler store.PodAutoscaler) bool {
	return scaler.Kind != object.HorizontalPodAutoscaler || scaler.Bounds.Min == 0 || strings.HasPrefix(scaler.Name, "keda-hpa-")
}

// startRun counts a CronJob's pods once a run has started. w.Desired comes as the size of one run.
// It returns false if that run takes the place of one that is under way with another template.
func startRun(w *model.Workload, tree *store.OwnerTree) bool {
	c := tree.Root
	run, underWay := w.Desired, 0
	for _, job := range tree.Children {
		if !job.Deleting {
			underWay += job.Desired(0)
		}
	}
	underWay = max(underWay, w.Active())
	w.Peak = &model.Peak{By: "a run", From: underWay}
	switch {
	case underWay == 0:
	case c.Job.Overlaps:
		w.Peak.By = "a run beside the one under way, as concurrencyPolicy Allow permits"
		w.Desired = min(underWay+run, model.MaxReplicas)
	case !c.InCluster().SameTemplate(c):
		return false
	default:
		w.Desired = max(underWay, run)
	}
	return true
}

func (b *builder) markSuspendedAtPeak(w *model.Workload, tree *store.OwnerTree) {
	if b.store.AtPeak && tree.Kind == object.CronJob && tree.Root != nil && tree.Root.Job.Suspended() {
		w.Peak = &model.Peak{Held: "it is suspended"}
	}
}

// PeakGaps returns a gap for each autoscaler whose peak could not be planned.
func PeakGaps(objects *store.Store, workloads []*model.Workload) (gaps []note.Note) {
	if !objects.AtPeak {
		return nil
	}
	byID := make(map[object.ID]*model.Workload, len(workloads))
	for _, w := range workloads {
		byID[object.IDOfWorkload(w)] = w
	}
	for _, scaler := range objects.PodAutoscalers.Values {
		if cause := whyPeakIsUnknown(objects, scaler, byID[scaler.Target]); cause != "" {
			gaps = append(gaps, note.PeakUnknown.New("the peak of %s is not planned: %s", scaler.Subject(), cause).
				At(scaler.At).About(scaler.Subject()))
		}
	}
	return gaps
}

// whyPeakIsUnknown takes an autoscaler's target, or nil. It returns "" if the peak is planned, or if the autoscaler can add nothing.
func whyPeakIsUnknown(objects *store.Store, scaler store.PodAutoscaler, target *model.Workload) string {
	switch {
	case scaler.Kind == object.VerticalPodAutoscaler, scaler.Paused, target != nil && (target.Peak != nil || target.Halt == stoppedDeleting):
		return ""
	case scaler.ID == scaler.Target:
		return "it adds pods under load, and has no maximum"
	case scaler.Bounds == nil:
		return "its bounds cannot be used"
	case target == nil && objects.ListedKinds[scaler.Target.Kind] && object.IsWorkload(scaler.Target.Kind):
		return ""
	case target == nil:
		return "the inputs do not show the pods of its target, " + scaler.Target.Subject().String()
	case target.Mode == model.PerNode:
		return ""
	}
	return "berth does not know which pods it would add to " + target.String()
}
