package podshape

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (s *shaper) noteUnmodelled() {
	if s.pod.Spec.SchedulingGroup != nil {
		s.note(note.SchedulingGroup, "it belongs to a scheduling group, which may hold it back")
	}
	if !s.IsNew {
		return
	}
	s.noteWebhooks()
	s.noteSecrets()
	s.noteUnreadKinds()
}

// noteWebhooks names those that select a new pod.
func (s *shaper) noteWebhooks() {
	labels, known := s.store.Namespaces[s.pod.Namespace]
	for _, hook := range s.store.Webhooks.Values {
		if slices.ContainsFunc(hook.Hooks, func(scope inject.Webhook) bool {
			return (!known || scope.Namespaces.MatchesLabels(labels)) && scope.Pods.MatchesLabels(s.pod.Labels)
		}) {
			s.notes = append(s.notes, hook.Note)
		}
	}
}

// noteSecrets names the Secrets that a file's pod newly needs, where its ConfigMaps are checked and they might seem to be.
func (s *shaper) noteSecrets() {
	if !s.fromFile || !s.dryRun.ShowsAll(object.ConfigMap, s.pod.Namespace) {
		return
	}
	var inUse []string
	if c, found := s.store.Controllers.Get(s.workload); found && c.Live != nil {
		if c.Live.SameTemplate(c) {
			return
		}
		inUse = secretsIn(c.Live.Doc(), c.Live.TemplatePointer)
	}
	unseen := slices.DeleteFunc(secretsIn(s.Doc, s.Prefix), func(name string) bool {
		_, dumped := s.store.Existing[store.KindIn{Kind: object.Secret, Namespace: s.pod.Namespace}][name]
		return dumped || slices.Contains(inUse, name) || s.store.HasManifest(object.Secret, object.NewRef(s.pod.Namespace, name))
	})
	if len(unseen) > 0 {
		s.note(note.SecretExists, "berth reads no Secrets, and assumes that those it needs exist (%s)", english.Abridge(unseen, 3))
	}
}

func (s *shaper) noteUnreadKinds() {
	for _, kind := range s.store.UnreadKinds {
		if !kind.ForClaims || len(s.shape.Claims) > 0 {
			s.notes = append(s.notes, kind.Note)
		}
	}
}

// noteUncompiled says so where the cluster's own scheduler would not do as the plan does.
func (s *shaper) noteUncompiled() {
	followed := s.pod.Spec.SchedulerName == object.OwnScheduler &&
		!slices.ContainsFunc(s.asked.AntiAffinities, func(other placement.AntiAffinity) bool { return other.OtherScheduler })
	if followed || s.asked.Empty() {
		return
	}
	ignored := len(placement.Unenforced(s.shape))+len(s.asked.Soft)+len(s.asked.Spread)+len(s.asked.Apart)+s.asked.Gang > 0
	s.uncompiled = ignored && s.fromFile
	if ignored && !s.fromFile {
		s.note(note.PolicyNotDeployed,
			"it is placed under its placement block or the policy, which kube-scheduler ignores until they are compiled")
	}
}
