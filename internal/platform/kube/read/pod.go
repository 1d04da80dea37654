package read

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// addPod keeps a few fields of each pod, and one pruned copy of all the pods that are alike.
func (r documentReader) addPod() error {
	if prepared, isPrepared := r.doc.Prepared.(*preparedPod); isPrepared {
		return r.addPreparedPod(prepared)
	}
	_, err := r.addWholePod()
	return err
}

// addWholePod returns what it stores, if anything.
func (r documentReader) addWholePod() (*store.Pod, error) {
	pod, err := decodeObject[corev1.Pod](r)
	if err != nil {
		return nil, err
	}
	if err := r.checkBlockPlace(pod, ""); err != nil {
		return nil, err
	}
	release.WalkPod(&pod.Spec, r.gatedFieldVisitor("/spec", nil))
	isNew := r.origin == store.FromFile && !object.WrittenByServer(pod) && (pod.Spec.NodeName == "" || pod.Status.Phase == "")
	if !isNew {
		r.store.RecordKubeletRefusal(pod)
	} else if r.newPod == nil {
		if previous, exists := r.store.Pods.Get(object.RefOf(pod)); exists && r.applyOverPod(pod, *previous) {
			return nil, nil
		}
	}
	if object.OwnerOf(pod).Kind == "" && r.origin == store.FromCluster && pod.ResourceVersion != "" {
		r.keepLive(object.ID{Kind: object.Pod, Ref: object.RefOf(pod)})
	}
	summary := r.summarizePod(pod, isNew)
	return r.putPod(&summary), nil
}

// putPod stores a pod, which takes the SharedPod of an earlier one that is like it.
func (r documentReader) putPod(summary *podSummary) *store.Pod {
	pod := summary.pod
	pod.FromFile = r.origin == store.FromFile
	summary.details.File = r.doc.Start.File
	if r.lastDetails == nil || *r.lastDetails != summary.details {
		r.lastDetails = new(summary.details)
	}
	pod.PodDetails = r.lastDetails
	if pod.Shared != nil {
		pod.Shared = r.sharedPodOf(summary)
	}
	r.recordPod(pod, summary.namespace, summary.lastTransition)
	return pod
}

// recordPod gives a pod its line and its order among the inputs, and stores it.
func (r documentReader) recordPod(pod *store.Pod, namespace string, lastTransition int64) {
	pod.Line, pod.Order = int32(r.doc.Start.Line), int32(r.store.Added)
	r.store.ObserveTime(max(lastTransition, pod.Since()))
	r.store.Pods.Put(object.NewRef(namespace, pod.Name), pod)
}

func (r documentReader) sharedPodOf(summary *podSummary) *store.SharedPod {
	own, key := summary.pod.Shared, summary.key
	if first, found := r.store.SharedPods.Get(key); found && key.Alone.Name == "" {
		key.Encoded = podspec.Encode(own.Pruned.ViewIn(&r.view))
		if key.Encoded == r.encodingOf(first) {
			return first
		}
		if known, found := r.store.SharedPods.Get(key); found {
			return known
		}
	}
	own.At = r.doc.Start
	if !key.Bound {
		own.Doc = r.doc.Lasting()
	}
	r.store.SharedPods.Put(key, own)
	r.store.RecordSelectedKeys(summary.selectedKeys)
	return own
}

func (r *Reader) encodingOf(shared *store.SharedPod) string {
	if r.lastEncoded != shared {
		r.lastEncoded, r.lastEncoding = shared, podspec.Encode(shared.Pruned.ViewIn(&r.view))
	}
	return r.lastEncoding
}

// checkBlockPlace refuses a block that would be passed over: a misspelt one, or one beside the template.
func (r documentReader) checkBlockPlace(pod metav1.Object, podPointer string) error {
	if r.origin != store.FromFile {
		return nil
	}
	own := pod.GetAnnotations()[object.BlockAnnotation]
	for _, owner := range object.OwnerPointers(podPointer) {
		// A copy of the template's own block loses nothing.
		var beside string
		if json.Unmarshal(r.doc.Value(owner+object.BlockPointer), &beside) == nil && beside != "" && beside != own {
			return r.errorAt(owner+object.BlockPointer,
				"the placement block belongs in the pod template's annotations, at %s.metadata.annotations",
				document.FieldPath(jsontext.Pointer(podPointer)))
		}
	}
	for key := range pod.GetAnnotations() {
		if hint := spelling.Hint(key, []string{object.BlockAnnotation}); hint != "" {
			return r.errorAt(podPointer+object.AnnotationPointer(key), "unknown annotation%s", hint)
		}
	}
	return nil
}
