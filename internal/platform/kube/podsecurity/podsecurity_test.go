package podsecurity_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
)

func enforcing(level string) map[string]string {
	return map[string]string{"pod-security.kubernetes.io/enforce": level}
}

func podOf(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	if err := yaml.UnmarshalStrict([]byte(spec), &pod.Spec); err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestACopyIsJudgedAsTheWholeAndHoldsNoSecret(t *testing.T) {
	host := regexp.MustCompile(`host "[^"]*"`)
	for _, spec := range []string{
		`{hostPID: true, hostIPC: true, containers: [{name: a}]}`,
		`{volumes: [{name: a, hostPath: {path: SECRET}}, {name: b, nfs: {server: SECRET}}, {name: c, ` +
			`secret: {secretName: SECRET}}], containers: [{name: a}]}`,
		`{securityContext: {sysctls: [{name: kernel.msgmax, value: SECRET}], seLinuxOptions: {type: spc_t, ` +
			`level: SECRET}, runAsUser: 0}, containers: [{name: a}]}`,
		`{securityContext: {windowsOptions: {hostProcess: true, gmsaCredentialSpec: SECRET}, ` +
			`appArmorProfile: {type: Unconfined}}, containers: [{name: a}]}`,
		`{initContainers: [{name: a, securityContext: {privileged: true, procMount: Unmasked, ` +
			`capabilities: {add: [NET_ADMIN]}, seccompProfile: {type: Unconfined}}}]}`,
		`{containers: [{name: a, startupProbe: {httpGet: {host: SECRET, path: SECRET}}}]}`,
		`{containers: [{name: a, lifecycle: {preStop: {tcpSocket: {host: SECRET}}, postStart: {exec: {command: [SECRET]}}}}]}`,
		`{securityContext: {runAsNonRoot: true, seccompProfile: {type: Localhost, localhostProfile: SECRET}},
		  containers: [{name: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], hostPID: true}`,
	} {
		whole, copied := podOf(t, strings.ReplaceAll(spec, "\t", " ")), &corev1.Pod{}
		for _, c := range whole.Spec.InitContainers {
			copied.Spec.InitContainers = append(copied.Spec.InitContainers, corev1.Container{Name: c.Name})
		}
		for _, c := range whole.Spec.Containers {
			copied.Spec.Containers = append(copied.Spec.Containers, corev1.Container{Name: c.Name})
		}
		new(podsecurity.Copier).CopyFields(&copied.Spec, &whole.Spec)
		for _, level := range []string{"baseline", "restricted"} {
			standard := new(podsecurity.Config).StandardFor(whole, enforcing(level), 0)
			got := host.ReplaceAllString(standard.Violation(copied), "")
			want := host.ReplaceAllString(standard.Violation(whole), "")
			if got != want || want == "" {
				t.Errorf("%s\nthe copy %s\nthe whole %s", spec, got, want)
			}
		}
		if text, _ := json.Marshal(copied); strings.Contains(string(text), "SECRET") {
			t.Errorf("the copy is %s", text)
		}
	}
}

func TestLatestMeansTheClustersVersion(t *testing.T) {
	pod := podOf(t, `containers: [{name: a, livenessProbe: {tcpSocket: {host: other}}}]`)
	for minor, refused := range map[uint]bool{33: false, 34: true, 0: true} {
		violation := new(podsecurity.Config).StandardFor(pod, enforcing("baseline"), minor).Violation(pod)
		if strings.Contains(violation, "baseline:latest") != refused {
			t.Errorf("on 1.%d the violation is %q", minor, violation)
		}
	}
}
