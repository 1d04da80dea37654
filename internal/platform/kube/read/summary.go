package read

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/secret"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// specSummary is all that is kept of the pod spec in a template of the cluster's. A Deployment and its current ReplicaSet have
// the same text there, and so do a CronJob's Jobs. They share one summary, and the text is decoded once.
type specSummary struct {
	// textDigest is that of the spec as it was written.
	textDigest     digest.Digest
	pruned         *podspec.Compact
	serviceAccount string
	restartPolicy  corev1.RestartPolicy
	holdsSecrets   bool
	selectedKeys   []string
	// localVolumes are those that can tie a pod to its node.
	localVolumes []corev1.Volume
	// features are those whose fields it uses.
	features []release.Feature
}

// summarizer is for one goroutine. The zero value is ready to use.
type summarizer struct {
	pruner  podspec.Pruner
	secrets secret.Memo
}

func (s *summarizer) summarize(spec *corev1.PodSpec, textDigest digest.Digest) *specSummary {
	s.pruner.Prune(&metav1.ObjectMeta{}, spec)
	summary := &specSummary{
		textDigest: textDigest, pruned: s.pruner.Compacted(), serviceAccount: serviceAccountOf(spec), restartPolicy: spec.RestartPolicy,
		holdsSecrets: podspec.SpecHoldsSecrets(spec, &s.secrets), selectedKeys: store.SelectedKeysOf(spec),
	}
	for i := range spec.Volumes {
		if tieOf(nil, spec.Volumes[i:i+1]) != model.NotTied {
			summary.localVolumes = append(summary.localVolumes, spec.Volumes[i])
		}
	}
	summary.features = featuresOf(spec)
	return summary
}

// featuresOf lists the features whose fields a spec uses.
func featuresOf(spec *corev1.PodSpec) (features []release.Feature) {
	release.WalkPod(spec, func(feature release.Feature, _ string) (drop bool) {
		features = append(features, feature)
		return false
	})
	return features
}

// markInUse takes the features of one of the cluster's objects.
func (r documentReader) markInUse(features []release.Feature) {
	for _, feature := range features {
		r.store.Versions.MarkInUse(feature, "")
	}
}

// summaries holds them by their text's digest. Goroutines may share it. The zero value is empty.
type summaries struct {
	lock   sync.Mutex
	byText digest.Map[*specSummary]
}

func (s *summaries) get(textDigest digest.Digest) *specSummary {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.byText.Get(textDigest)
}

func (s *summaries) put(summary *specSummary) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.byText.Put(summary.textDigest, summary)
}
