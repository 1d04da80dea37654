package read

import (
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// preparedKinds makes an empty object of each kind of which a cluster has many. Their readers change nothing that
// a manifest.QuickDecoder shares.
var preparedKinds = map[string]func() any{
	object.Node:                    func() any { return spareNodes.get() },
	object.HorizontalPodAutoscaler: func() any { return spareAutoscalers.get() },
	object.Deployment:              func() any { return spareDeployments.get() },
	object.ReplicaSet:              func() any { return spareReplicaSets.get() },
	object.StatefulSet:             func() any { return &appsv1.StatefulSet{} },
	object.ControllerRevision:      func() any { return &appsv1.ControllerRevision{} },
	object.Job:                     func() any { return &batchv1.Job{} },
	object.Service:                 func() any { return &corev1.Service{} },
	object.PersistentVolume:        func() any { return &corev1.PersistentVolume{} },
	object.PersistentVolumeClaim:   func() any { return &corev1.PersistentVolumeClaim{} },
	object.PodDisruptionBudget:     func() any { return &policyv1.PodDisruptionBudget{} },
	object.ResourceSlice:           func() any { return &resourcev1.ResourceSlice{} },
	object.ResourceClaim:           func() any { return &resourcev1.ResourceClaim{} },
	object.CSINode:                 func() any { return &storagev1.CSINode{} },
}

// spares holds emptied objects of a type that is large or very common, and that no reader keeps a pointer into.
type spares[T any] struct{ pool sync.Pool }

var (
	spareDeployments spares[appsv1.Deployment]
	spareReplicaSets spares[appsv1.ReplicaSet]
	spareSiblings    spares[sibling]
	sparePods        spares[preparedPod]
	spareAutoscalers spares[autoscalingv2.HorizontalPodAutoscaler]
	spareNodes       spares[nodeObject]
)

func (s *spares[T]) get() *T {
	if spare, found := s.pool.Get().(*T); found {
		return spare
	}
	return new(T)
}

func (s *spares[T]) put(used *T) {
	var empty T
	*used = empty
	s.pool.Put(used)
}

// recyclePrepared takes back the object of a document that has been read.
func recyclePrepared(doc *document.Document) {
	switch used := doc.Prepared.(type) {
	case *appsv1.Deployment:
		spareDeployments.put(used)
	case *appsv1.ReplicaSet:
		spareReplicaSets.put(used)
	case *sibling:
		spareSiblings.put(used)
	case *preparedPod:
		sparePods.put(used)
	case *autoscalingv2.HorizontalPodAutoscaler:
		spareAutoscalers.put(used)
	case *nodeObject:
		spareNodes.put(used)
	}
	doc.Prepared = nil
}

// Preparers returns a function that makes a preparer of a cluster's documents, for one goroutine. What one prepares is only a
// shortcut: a Reader makes the same of a document with or without it.
func Preparers() func() document.Preparer {
	pool, shared := &manifest.Pool{}, &summaries{}
	return func() document.Preparer {
		decoder := manifest.NewQuickDecoder(pool)
		return (&preparer{decoder: decoder, borrowing: decoder.Borrowing(), summaries: shared}).prepare
	}
}

type preparer struct {
	// borrowing decodes the pods and pod specs of which only a summary is kept. It does so into pod and spec, which are used again.
	decoder, borrowing *manifest.QuickDecoder
	pod                corev1.Pod
	spec               corev1.PodSpec
	summarizer
	summaries *summaries

	// patterns are those of the last few pods that may have siblings, the one that matched last first.
	patterns     []*podPattern
	nodeNames    sharedNames
	lastTime     metav1.Time
	lastTimeText []byte
}

func (p *preparer) prepare(apiVersion, kind string, text []byte) (length int, prepared any) {
	k := object.Named(kind)
	switch {
	case k == nil || k.APIVersion != apiVersion:
	case kind == object.Pod:
		return p.preparePod(text)
	case kind == object.Deployment, kind == object.ReplicaSet, kind == object.StatefulSet, kind == object.Job:
		return p.prepareController(text, preparedKinds[kind]())
	case preparedKinds[kind] != nil:
		return p.prepareWhole(text, preparedKinds[kind]())
	}
	return 0, nil
}

func (p *preparer) prepareWhole(text []byte, target any) (length int, prepared any) {
	length, complete := p.decoder.Decode(text, target)
	if length > 0 && complete {
		return length, target
	}
	// A field that berth does not know is for the Reader to judge.
	return length, nil
}

// preparedController is an object whose template has an empty spec. summary stands for that, and is nil for a retired ReplicaSet.
type preparedController struct {
	object  any
	summary *specSummary
}

func (p *preparer) prepareController(text []byte, target any) (length int, prepared any) {
	length, complete, specText := p.decoder.DecodeButPodSpec(text, target)
	if length == 0 || !complete || specText == nil {
		return length, nil
	}
	if rs, isReplicaSet := target.(*appsv1.ReplicaSet); isReplicaSet && isRetired(rs) {
		return length, &preparedController{object: target}
	}
	textDigest := digest.OfText(specText)
	summary := p.summaries.get(textDigest)
	if summary == nil {
		p.spec = corev1.PodSpec{}
		if decoded, complete := p.borrowing.Decode(specText, &p.spec); decoded == 0 || !complete {
			return length, nil
		}
		summary = p.summarize(&p.spec, textDigest)
		p.summaries.put(summary)
	}
	return length, &preparedController{target, summary}
}
