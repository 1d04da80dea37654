package kube

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
)

// applyPolicy gives a workload what its block and the policy ask of the replicas that have a node already.
func (b *builder) applyPolicy(w *model.Workload, f *family) {
	if bad, refused := errors.AsType[*document.Error](policy.CheckNamespace(b.own.Policy(), w.Namespace)); refused && !w.Intended {
		w.PolicyFaults = append(w.PolicyFaults, model.Fault{Kind: model.MayCrossBoundary, Cause: fmt.Sprintf("It gets no tenant's rules: %s.", bad.Rejection())})
	}
	var pod *corev1.Pod
	var l locator
	switch c := f.maker(); {
	case c != nil && c.template.Annotations[blockAnnotation] != "":
		pod, l = c.newPod(), c.locator()
	case c == nil && len(f.pods) > 0:
		v := f.pods[0].variant
		pod, l = v.pod(), locator{doc: v.doc, fallback: v.at}
	default:
		return
	}
	// A refusal is the template's to report.
	intent, _ := b.intentOf(pod, l, false)
	for _, other := range intent.separations {
		w.Apart = append(w.Apart, model.Separation{Name: other.Name, Peers: other.peers(w.Namespace), Source: other.Source})
	}
}
