package conformance

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	_ "k8s.io/kubernetes/pkg/features"

	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// Kubernetes keeps each gate's default for every release, until it removes the gate.
func TestReleaseTableFollowsTheFeatureGates(t *testing.T) {
	removed := map[release.Feature]bool{release.JobSuccessPolicy: true}
	gates := feature.DefaultMutableFeatureGate.GetAllVersioned()
	for _, f := range release.Features() {
		if hasNoGate := strings.Contains(string(f), " "); hasNoGate || removed[f] {
			continue
		}
		history := gates[featuregate.Feature(f)]
		if history == nil {
			t.Errorf("Kubernetes has no feature gate %s", f)
		}
		for minor := uint(release.OldestMinor); minor <= release.NewestMinor; minor++ {
			upstream, on := version.MajorMinor(1, minor), false
			for _, spec := range history {
				if upstream.AtLeast(spec.Version) {
					on = spec.Default
				}
			}
			if got := release.Of(release.ParseVersion(upstream.String())).Has(f); got != on {
				t.Errorf("in %s the gate %s is on: %t, but the table says %t", upstream, f, on, got)
			}
		}
	}
}
