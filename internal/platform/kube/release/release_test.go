package release_test

import (
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

func TestVersionsAsVendorsWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"v1.33.5": "1.33.5", "1.33": "1.33", "v1.33.5-eks-113cf36": "1.33.5", "v1.32.9-gke.1207000": "1.32.9", "v1.31.2+k3s1": "1.31.2",
		"v1.35.0-rc.1": "1.35.0", "v1.30.7-kubeedge-v1.20.0": "1.30.7", "v1.41.0": "1.41.0",
		"": "", "fake": "", "v0.0.0-master+$Format:%H$": "", "v2.1.0": "", "1": "",
	} {
		got := ""
		if version := release.ParseVersion(text); version.Known() {
			got = version.String()
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func TestFeaturesByVersion(t *testing.T) {
	for _, c := range []struct {
		feature              release.Feature
		refused, off, having []string
	}{
		{release.PodLevelResources, []string{"1.25.0", "1.31"}, []string{"1.32.0", "1.33"}, []string{"1.34.0", "1.37", "1.40", ""}},
		{release.MatchLabelKeysInPodAffinity, nil, []string{"1.29.3", "1.30"}, []string{"1.31.0"}},
		{release.MaxUnavailableStatefulSet, nil, []string{"1.34", "1.35.4", "1.35", "1.36.0"}, []string{"1.35.0", "1.35.3", "1.37.0"}},
		{release.GenericWorkload, []string{"1.35"}, []string{"1.36.0", "1.37"}, []string{"1.38.0", ""}},
	} {
		for _, version := range slices.Concat(c.refused, c.off, c.having) {
			r := release.Of(release.ParseVersion(version))
			if r.Has(c.feature) != slices.Contains(c.having, version) || r.Accepts(c.feature) == slices.Contains(c.refused, version) {
				t.Errorf("%q has %s: %t, and accepts it: %t", version, c.feature, r.Has(c.feature), r.Accepts(c.feature))
			}
		}
	}
}

func TestWithChangesOnlyTheCopy(t *testing.T) {
	old := release.Of(release.ParseVersion("1.30"))
	if turnedOn := old.With(release.ImageVolume); !turnedOn.Has(release.ImageVolume) || old.Has(release.ImageVolume) {
		t.Error("the feature should be on in the copy, and only there")
	}
}

const gatedPod = `
resources: {requests: {cpu: 1}}
hostUsers: false
resourceClaims: [{name: gpu, resourceClaimName: gpu}]
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone, mismatchLabelKeys: [tenant]}}]
initContainers:
- {name: sidecar, restartPolicy: Always}
- {name: once, restartPolicy: Never}
containers:
- name: app
  securityContext: {procMount: Unmasked}
  lifecycle: {stopSignal: SIGINT}
  volumeMounts: [{name: model, mountPath: /model}, {name: scratch, mountPath: /tmp, recursiveReadOnly: Enabled}]
volumes:
- {name: model, image: {reference: model}}
- {name: scratch, emptyDir: {}}
`

const podAsStored = `
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]
initContainers:
- {name: sidecar, restartPolicy: Always}
- {name: once}
containers:
- name: app
  securityContext: {procMount: Default}
  volumeMounts: [{name: scratch, mountPath: /tmp}]
volumes:
- {name: scratch, emptyDir: {}}
`

func podSpec(t *testing.T, text string) *corev1.PodSpec {
	t.Helper()
	var spec corev1.PodSpec
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return &spec
}

func TestWalkFindsAndDropsFields(t *testing.T) {
	spec := podSpec(t, gatedPod)
	var found []string
	release.WalkPod(spec, func(_ release.Feature, pointer string) bool {
		found = append(found, pointer)
		return false
	})
	want := []string{
		"/resources", "/hostUsers", "/resourceClaims",
		"/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/0/podAffinityTerm/mismatchLabelKeys",
		"/initContainers/1/restartPolicy", "/containers/0/securityContext/procMount", "/containers/0/volumeMounts/1/recursiveReadOnly",
		"/containers/0/lifecycle/stopSignal", "/volumes/0/image",
	}
	if !slices.Equal(found, want) {
		t.Errorf("found %q, want %q", found, want)
	}
	if !reflect.DeepEqual(spec, podSpec(t, gatedPod)) {
		t.Errorf("looking changed the pod to %v", spec)
	}
	release.WalkPod(spec, release.Of(release.ParseVersion("1.30")).Drops)
	if !reflect.DeepEqual(spec, podSpec(t, podAsStored)) {
		t.Errorf("the pod is stored as %v", spec)
	}
}
