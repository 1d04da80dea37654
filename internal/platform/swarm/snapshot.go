package swarm

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// matchSavedFingerprints gives a stack's services the fingerprints under which a
// snapshot holds the same specifications.
func (in *Inputs) matchSavedFingerprints(intended []*service) {
	var saved snapshot.Fingerprints
	note := func(spec *taskSpec) {
		if snapshot.IsSealed(spec.fingerprint) {
			saved.Add(spec.fingerprint)
		}
	}
	for _, s := range in.services {
		note(s.task)
		if s.previous != nil {
			note(s.previous.task)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(in.tasks)) {
		note(in.tasks[id].spec)
	}
	for _, s := range intended {
		s.task.fingerprint = saved.Match(s.task.fingerprint)
		if snapshot.IsSealed(s.task.fingerprint) {
			continue
		}
		if partial := saved.Match(taskspec.PartialFingerprint(&s.written.Spec.TaskTemplate)); snapshot.IsSealed(partial) {
			s.task.fingerprint, s.matchedInPart = partial, true
		}
	}
}

// assumeSameSecrets assumes that a stack's specification equals a snapshot's, if they differ at most in values that look like secrets.
func (b *builder) assumeSameSecrets(live, s *service) {
	if snapshot.IsSealed(s.task.fingerprint) {
		return
	}
	masked := taskspec.MaskedFingerprint(&s.written.Spec.TaskTemplate)
	// A stack that is not the swarm's version may be a rollback to that of some tasks.
	candidates := []*taskSpec{live.task}
	if live.previous != nil {
		candidates = append(candidates, live.previous.task)
	}
	for _, t := range b.tasksOf[live.id] {
		candidates = append(candidates, t.spec)
	}
	at := slices.IndexFunc(candidates, func(saved *taskSpec) bool { return snapshot.MatchesButForSecrets(saved.fingerprint, masked) })
	if at >= 0 {
		s.task.fingerprint, s.secretsAssumed = candidates[at].fingerprint, true
	}
}
