package podspec

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const pinnedTemplate = `
metadata: {labels: {app: web}, annotations: {checksum: abc}}
spec:
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaceSelector: {}}]}}
  containers:
    - name: app
      image: example.com/web:1
      args: [--fast]
      env: [{name: MODE, value: live}]
      resources: {requests: {cpu: 500m, memory: 1Gi}}
      readinessProbe: {httpGet: {port: 80}}
      securityContext: {runAsUser: 0, privileged: false}
  volumes: [{name: scratch, emptyDir: {}}]
`

func fingerprintOf(t *testing.T, text string) string {
	t.Helper()
	var template corev1.PodTemplateSpec
	if err := yaml.UnmarshalStrict([]byte(text), &template); err != nil {
		t.Fatal(err)
	}
	return Fingerprint(&template)
}

// If this value changes, every saved snapshot shows every file as a rollout.
func TestFingerprintIsPinned(t *testing.T) {
	if got, want := fingerprintOf(t, pinnedTemplate), "d412fd162e4475f578be04b069ac12d3"; got != want {
		t.Errorf("the fingerprint is %s, want %s", got, want)
	}
}

func TestFingerprintChangesWhenPodsWouldBeReplaced(t *testing.T) {
	for _, c := range []struct {
		from, to string
		replaces bool
	}{
		{"value: live", "value: test", true},
		{"runAsUser: 0, ", "", true},
		{", privileged: false", "", true},
		{", namespaceSelector: {}", "", true},
		{"1Gi", "1073741824", false},
		{"{port: 80}", "{port: 80, path: /, httpHeaders: []}", false},
		{"args: [--fast]", "args: [--fast]\n      tty: false", false},
	} {
		edited := strings.Replace(pinnedTemplate, c.from, c.to, 1)
		if differs := fingerprintOf(t, edited) != fingerprintOf(t, pinnedTemplate); differs != c.replaces || edited == pinnedTemplate {
			t.Errorf("from %q to %q: the fingerprint differs: %t, want %t", c.from, c.to, differs, c.replaces)
		}
	}
}

// If this value changes, snapshots show every template that holds a secret as changed.
func TestMaskedFingerprintIsPinned(t *testing.T) {
	var template corev1.PodTemplateSpec
	text := strings.NewReplacer("name: MODE", "name: PASSWORD", "[--fast]",
		"[--token, abc, --fast]", "checksum:", "checksum/secret:").Replace(pinnedTemplate)
	if err := yaml.UnmarshalStrict([]byte(text), &template); err != nil {
		t.Fatal(err)
	}
	if _, got := Fingerprints(&template); got != "5707c84d34bf5bb170087cec01492336" {
		t.Errorf("the fingerprint is %s", got)
	}
}
