package kube

import (
	"slices"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/note"
)

// webhook is a configuration or a policy that may change new pods.
type webhook struct {
	note note.Note
	// scopes has an entry for each of its hooks that takes pods.
	scopes []webhookScope
}

type webhookScope struct{ namespaces, pods model.Term }

func (r reading) addWebhook() {
	own := r.ownRef()
	hook := webhook{note: note.Webhook.New("%s may change new pods, for instance by adding sidecars", own.subject()).At(r.doc.Start).About(own.subject())}
	var config admissionv1.MutatingWebhookConfiguration
	if r.doc.Kind == kindMutatingPolicy || json.Unmarshal(r.doc.JSON, &config, lenient) != nil {
		hook.scopes = []webhookScope{{}}
	}
	takesPods := func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(rule.Resources, func(r string) bool { return r == "pods" || r == "*" || r == "*/*" })
	}
	for _, one := range config.Webhooks {
		if slices.ContainsFunc(one.Rules, takesPods) {
			hook.scopes = append(hook.scopes, webhookScope{selectorTerm(one.NamespaceSelector), selectorTerm(one.ObjectSelector)})
		}
	}
	r.webhooks.put(own, hook)
}

// noteWebhooks names those that select a new pod.
func (s *shaper) noteWebhooks() {
	labels, known := s.namespaces[s.pod.Namespace]
	for _, hook := range s.webhooks.values {
		if slices.ContainsFunc(hook.scopes, func(scope webhookScope) bool {
			return (!known || scope.namespaces.MatchesLabels(labels)) && scope.pods.MatchesLabels(s.pod.Labels)
		}) {
			s.notes = append(s.notes, hook.note)
		}
	}
}
