package kube

import (
	"slices"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
)

// webhook is a configuration or a policy that may change new pods.
type webhook struct {
	note note.Note
	// hooks are those of its own that are called for a new pod.
	hooks []inject.Webhook
}

func (r reading) addWebhook() {
	own := r.ownRef()
	hook := webhook{note: note.Webhook.New("%s may change new pods, for instance by adding sidecars", own.subject()).At(r.doc.Start).About(own.subject())}
	earlier, exists := r.webhooks.get(own)
	isNew := r.origin == FromFile && (!exists || slices.ContainsFunc(earlier.hooks, func(h inject.Webhook) bool { return h.New }))
	if r.origin == FromCluster && r.doc.Kind == kindWebhook {
		r.clusterKinds[kindWebhook] = true
	}
	var config admissionv1.MutatingWebhookConfiguration
	if r.doc.Kind == kindMutatingPolicy || json.Unmarshal(r.doc.JSON, &config, manifest.Lenient) != nil {
		hook.hooks = []inject.Webhook{{New: isNew}}
	}
	takesPods := func(rule admissionv1.RuleWithOperations) bool {
		onCreate := len(rule.Operations) == 0 || slices.Contains(rule.Operations, admissionv1.Create) || slices.Contains(rule.Operations, admissionv1.OperationAll)
		return onCreate && slices.ContainsFunc(rule.Resources, func(r string) bool { return r == "pods" || r == "*" || r == "*/*" })
	}
	for _, one := range config.Webhooks {
		if slices.ContainsFunc(one.Rules, takesPods) {
			hook.hooks = append(hook.hooks, inject.Webhook{Namespaces: selectorTerm(one.NamespaceSelector), Pods: selectorTerm(one.ObjectSelector), New: isNew})
		}
	}
	r.webhooks.put(own, hook)
}

// noteWebhooks names those that select a new pod.
func (s *shaper) noteWebhooks() {
	labels, known := s.namespaces[s.pod.Namespace]
	for _, hook := range s.webhooks.values {
		if slices.ContainsFunc(hook.hooks, func(scope inject.Webhook) bool {
			return (!known || scope.Namespaces.MatchesLabels(labels)) && scope.Pods.MatchesLabels(s.pod.Labels)
		}) {
			s.notes = append(s.notes, hook.note)
		}
	}
}
