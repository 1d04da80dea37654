package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// NewPodShaper returns a function that turns a pod into a template of the scenario. load.Cluster.NewPodShaper has the contract.
func (p *Platform) NewPodShaper() func(*corev1.Pod) *model.Template {
	shapes := p.built().shapes.Clone()
	known := map[store.Signature]*model.Template{}
	return func(pod *corev1.Pod) *model.Template {
		meta := pod.ObjectMeta
		meta.Namespace = p.objects.NamespaceOf(meta.Namespace, store.FromFile)
		pruned := podspec.Prune(&meta, &pod.Spec)
		if podspec.OwnsClaims(&pod.Spec) {
			pruned.Name = pod.Name
		}
		signature := store.Signature{Encoded: podspec.Encode(pruned), Owner: object.OwnerOf(&meta)}
		signature.IsNew = !object.WrittenByServer(pod)
		if template := known[signature]; template != nil {
			return template
		}
		shared := store.NewSharedPod(signature, podspec.Compacted(podspec.Decode(signature.Encoded)), model.Source{File: "<pod>"})
		template := shapes.BuildPodTemplate(&store.Pod{Shared: shared, Name: pod.Name})
		// A rejection names its pod.
		if template.Rejection == "" {
			known[signature] = template
		}
		return template
	}
}
