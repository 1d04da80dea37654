package swarm

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// inheritFrom gives a stack's service what a deploy takes from the running one, or resolves to the same.
func (b *builder) inheritFrom(live, s *service) {
	b.assumeSameSecrets(live, s)
	spec := s.task
	spec.forced = live.task.forced
	networks, guessed := b.networksByID(s, live)
	spec.networks = networks
	switch {
	case s.matchedInPart:
		spec.networks = live.task.networks
		b.notes.Add(note.PartialSnapshot.New("the snapshot does not record its networks, " +
			"the targets of its secrets or the options of its mounts, " +
			"so berth assumes that the stack leaves them alone; save a new snapshot to have them compared").Of(s.subject()))
	case guessed:
		s.mayChange = "no task in the inputs names the networks that it is on, and the stack's may be others; " +
			"give all of docker inspect for its tasks"
	}
	if taskspec.ImageName(spec.image) != taskspec.ImageName(live.task.image) {
		return
	}
	s.id, spec.placement.Platforms = live.id, live.task.placement.Platforms
	if taskspec.TagMoves(spec.image) && !b.KeepsDigests {
		s.mayChange = fmt.Sprintf("docker stack deploy resolves %s again, and the tag latest may have moved; "+
			"name a version or a digest, or give berth the --resolve-image that you deploy with", spec.image)
	}
	if taskspec.DigestOf(spec.image) == "" {
		spec.image = live.task.image
	}
}

func (s *service) subject() note.Subject { return note.Subject{Kind: kindService, Name: s.name} }

// addPossibleRollout gives a workload the form that it has if the deploy turns out to replace all its tasks.
func (b *builder) addPossibleRollout(w *model.Workload, s *service) {
	if s.mayChange == "" && !s.secretsAssumed || w.Template.RejectedWhole || w.Outdated() == w.Active() {
		return
	}
	replaced := *w
	replaced.Rollout = rolloutOf(s, s.update)
	replaced.Rollout.Paused = false
	replaced.Replicas, replaced.Vacated = slices.Clone(w.Replicas), slices.Clone(w.Vacated)
	for i := range replaced.Replicas {
		replaced.Replicas[i].Outdated, replaced.Replicas[i].Inherited = true, true
	}
	for i := range replaced.Vacated {
		replaced.Vacated[i].Outdated = true
	}
	b.planned[&replaced] = s
	w.Possible = &model.PossibleRollout{Workload: &replaced, Cause: s.mayChange, IfHarmful: note.LikelyRollout, Likely: true}
	if s.mayChange == "" {
		w.Possible = model.RolloutOfSecrets(&replaced)
	}
}

// addRescale records that a deploy changes a service's count of replicas, and why if the stack does not write the number out.
func (b *builder) addRescale(w *model.Workload, s, live *service) {
	if !w.Intended || live == nil || s.mode.Replicated == nil || w.Template.RejectedWhole ||
		w.Earlier().Desired < 0 || w.Earlier().Desired == w.Desired {
		return
	}
	w.Rescale = &model.Rescale{From: w.Earlier().Desired, To: w.Desired}
	stack := b.stackFiles.Named(s.stack)
	pointer := stack.PointerOf(w.Name) + stackfile.ReplicasField
	files := stack.FilesWith(pointer)
	if len(files) == 0 {
		w.Rescale.Cause = "The stack gives no replicas, so the deploy goes back to 1."
		return
	}
	for _, variable := range stackfile.VariablesIn(files[len(files)-1].Value(pointer)) {
		if stack.ValueOf(variable.Name) == "" {
			w.Rescale.Cause = fmt.Sprintf("The variable %s has no value, so its default counts (%s). Set it, or give --env-file.",
				variable.Name, s.at(stackfile.ReplicasField))
		}
	}
}
