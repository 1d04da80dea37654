package kube

import (
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
)

const (
	kindSecurityConfig = "PodSecurityConfiguration"
	enforceLabel       = "pod-security.kubernetes.io/enforce"
)

func (r reading) addSecurityConfig() error {
	var config podsecurity.Config
	if err := json.Unmarshal(r.doc.JSON, &config, manifest.Lenient); err != nil {
		return document.Errorf(r.doc.Start, "this is not a valid %s: %v", kindSecurityConfig, err)
	}
	if err := config.Validate(); err != nil {
		return r.errorAt("/defaults", "%v", err)
	}
	r.podSecurity = config
	return nil
}

// securityNotSaved reports whether a template is from a snapshot that kept no security settings, or is berth's
// own edit of such a one. Later snapshots give every template a securityContext.
func (c *controller) securityNotSaved() bool {
	live := c.inCluster()
	if live.intended || !snapshot.IsSealed(live.fingerprint) || live.template.Spec.SecurityContext != nil || c.template.Spec.SecurityContext != nil {
		return false
	}
	return c == live || c.doc != nil && (c.doc.Has("/metadata/uid") || c.doc.Has(annotationPointer(planningOnlyKey)))
}

// securityViolation words Pod Security's refusal of a new pod, or returns "". Containers of unknown settings are taken to comply.
func (b *builder) securityViolation(pod *corev1.Pod, context podContext, outcome *admit.Outcome) string {
	standard := b.podSecurity.StandardFor(pod, b.namespaces[pod.Namespace], b.cluster.number.Minor)
	if !standard.Enforced() || b.withoutAPIServer {
		return ""
	}
	if context.securityNotSaved {
		standard = standard.AtMostBaseline()
		outcome.Notes = append(outcome.Notes, note.SecurityNotSaved.New(
			"the snapshot does not hold its security settings, so berth assumes that Pod Security admits its pods; a new snapshot would say"))
	}
	judged := *pod
	unjudged := func(c corev1.Container) bool { return slices.Contains(context.injected.Unjudged, c.Name) }
	judged.Spec.InitContainers = slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), unjudged)
	judged.Spec.Containers = slices.DeleteFunc(slices.Clone(pod.Spec.Containers), unjudged)
	return standard.Violation(&judged)
}

// harden adds the settings that the restricted level requires, where the manifest is silent. It changes none that is there.
func (e *templateEditor) harden() bool {
	pod := e.prefix + "/spec/securityContext"
	e.eachContainer(func(pointer, _ string, _ bool) {
		own := pointer + "/securityContext"
		if e.Get(own+"/runAsNonRoot") == nil && e.Get(pod+"/runAsNonRoot") == nil {
			e.Set(pod+"/runAsNonRoot", true)
		}
		if e.Get(own+"/seccompProfile") == nil && e.Get(pod+"/seccompProfile") == nil {
			e.Set(pod+"/seccompProfile/type", corev1.SeccompProfileTypeRuntimeDefault)
		}
		if e.Get(own+"/allowPrivilegeEscalation") == nil {
			e.Set(own+"/allowPrivilegeEscalation", false)
		}
		var dropped []string
		_ = json.Unmarshal(e.Get(own+"/capabilities/drop"), &dropped) // it may have none
		if !slices.Contains(dropped, "ALL") {
			e.Set(own+"/capabilities/drop", []string{"ALL"})
		}
	})
	return len(e.Operations) > 0
}
