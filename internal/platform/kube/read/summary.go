package read

import (
	"crypto/sha256"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/secret"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// specSummary is all that is kept of the pod spec in a template of the cluster's. A Deployment and its current ReplicaSet have
// the same text there, and so do a CronJob's Jobs. They share one summary, and the text is decoded once.
type specSummary struct {
	// textDigest is that of the spec as it was written.
	textDigest     [sha256.Size]byte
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

func (s *summarizer) summarize(spec *corev1.PodSpec, textDigest [sha256.Size]byte) *specSummary {
	pruned := s.pruner.Prune(&metav1.ObjectMeta{}, spec)
	summary := &specSummary{
		textDigest: textDigest, pruned: podspec.Compacted(pruned), serviceAccount: serviceAccountOf(spec), restartPolicy: spec.RestartPolicy,
		holdsSecrets: podspec.SpecHoldsSecrets(spec, &s.secrets), selectedKeys: store.SelectedKeysOf(spec),
	}
	for i := range spec.Volumes {
		if tieOf(nil, spec.Volumes[i:i+1]) != model.NotTied {
			summary.localVolumes = append(summary.localVolumes, spec.Volumes[i])
		}
	}
	release.WalkPod(spec, func(feature release.Feature, _ string) (drop bool) {
		summary.features = append(summary.features, feature)
		return false
	})
	return summary
}

// summaries holds them by their text's digest. Goroutines may share it. The zero value is empty.
type summaries struct {
	lock     sync.Mutex
	byDigest map[[sha256.Size]byte]*specSummary
}

func (s *summaries) get(textDigest [sha256.Size]byte) *specSummary {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.byDigest[textDigest]
}

func (s *summaries) put(summary *specSummary) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.byDigest == nil {
		s.byDigest = map[[sha256.Size]byte]*specSummary{}
	}
	s.byDigest[summary.textDigest] = summary
}
