package kube

import (
	"cmp"

	"github.com/go-json-experiment/json"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/note"
)

// podAutoscaler is a HorizontalPodAutoscaler, a ScaledObject or a VerticalPodAutoscaler.
type podAutoscaler struct {
	ownerRef
	target   ownerRef
	at       model.Source
	intended bool
	// least and most bound the target's count. Both are 0 where nothing does.
	least, most int
}

func (r reading) addPodAutoscaler() {
	type target struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	}
	var spec struct {
		ScaleTarget     target `json:"scaleTargetRef"`
		Target          target `json:"targetRef"`
		MinReplicas     int    `json:"minReplicas"`
		MaxReplicas     int    `json:"maxReplicas"`
		MinReplicaCount int    `json:"minReplicaCount"`
		MaxReplicaCount int    `json:"maxReplicaCount"`
	}
	_ = json.Unmarshal(r.doc.Value("/spec"), &spec, lenient) // one that cannot be read bounds nothing
	r.namespaced = true
	scaled := cmp.Or(spec.ScaleTarget, spec.Target)
	scaler := podAutoscaler{ownerRef: r.ownRef(), at: r.doc.Start, intended: r.origin == FromFile}
	scaler.target = ownerRef{cmp.Or(scaled.Kind, kindDeployment), ref{scaler.namespace, scaled.Name}}
	switch r.doc.Kind {
	case "HorizontalPodAutoscaler":
		scaler.least, scaler.most = spec.MinReplicas, spec.MaxReplicas
	case "ScaledObject":
		const defaultMost = 100
		scaler.least, scaler.most = spec.MinReplicaCount, cmp.Or(spec.MaxReplicaCount, defaultMost)
	}
	r.podAutoscalers.put(scaler.ownerRef, scaler)
}

// holdWithinBounds gives a workload the count that its autoscaler will, once the files are applied.
func (b *builder) holdWithinBounds(w *model.Workload) {
	if b.boundsOf == nil {
		b.boundsOf = map[ownerRef]podAutoscaler{}
		for _, scaler := range b.podAutoscalers.values {
			// KEDA makes an autoscaler of its own, which follows the ScaledObject.
			if scaler.most > 0 && b.boundsOf[scaler.target].kind != "ScaledObject" {
				b.boundsOf[scaler.target] = scaler
			}
		}
	}
	scaler, bounded := b.boundsOf[refOfWorkload(w)]
	// A HorizontalPodAutoscaler leaves alone a target that is scaled to zero.
	if !bounded || !w.Intended && !scaler.intended || w.Desired == 0 && scaler.kind != "ScaledObject" {
		return
	}
	if held := min(max(w.Desired, scaler.least), scaler.most, model.MaxReplicas); held != w.Desired {
		b.notes.Add(note.AutoscalerBound.New("%s holds it at %s, not %d", scaler.subject(), model.Count(held, "replica"), w.Desired).Of(w.Subject()))
		w.Desired = held
	}
}

func (b *builder) notePodAutoscalers() {
	for _, scaler := range b.podAutoscalers.values {
		what := "replica count; the count in the inputs is"
		if scaler.kind == "VerticalPodAutoscaler" {
			what = "requests; those in the inputs are"
		}
		n := note.PodAutoscaler.New("%s may change its target's %s planned", scaler.subject(), what).At(scaler.at).About(scaler.subject())
		if scaler.target.name != "" {
			n = n.On(scaler.target.subject())
		}
		b.notes.Add(n)
	}
}
