package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// A snapshot hides values that look like secrets. This file plans a template that differs from a snapshot's in nothing else.

// mayEqual reports whether a file's template is a saved one, if its secrets are.
func (c *controller) mayEqual(saved *controller) bool {
	if c.masked == "" || c.restart != saved.restart {
		return false
	}
	return snapshot.MatchesButForSecrets(saved.fingerprint, c.masked) ||
		saved == c.live && snapshot.MatchesButForSecrets(c.unchanged, c.masked)
}

// assumingSameSecrets returns the inputs with each such template taken for the saved one. It also returns those controllers as they were read.
func (in *Inputs) assumingSameSecrets() (assumed *Inputs, asRead map[ownerRef]*controller) {
	asRead = map[ownerRef]*controller{}
	for _, c := range in.controllers.values {
		if c.masked != "" && c.live != nil && c.fingerprint != c.live.fingerprint {
			asRead[c.ownerRef] = c
		}
	}
	history := map[ownerRef][]*controller{}
	for _, revision := range slices.Concat(in.controllers.values, in.revisions.values) {
		if asRead[revision.owner] != nil && revision.job == nil {
			history[revision.owner] = append(history[revision.owner], revision)
		}
	}
	assumed = in
	for name, c := range asRead {
		// A file that is not the cluster's version may be a rollback.
		slices.SortStableFunc(history[name], func(a, b *controller) int { return cmp.Compare(b.revision, a.revision) })
		candidates := slices.Insert(history[name], 0, c.live)
		at := slices.IndexFunc(candidates, c.mayEqual)
		if at < 0 {
			delete(asRead, name)
			continue
		}
		if assumed == in {
			assumed = new(*in)
			assumed.controllers = in.controllers.clone()
		}
		same := *c
		same.fingerprint = candidates[at].fingerprint
		assumed.controllers.put(name, &same)
	}
	return assumed, asRead
}

// addPossibleRollouts gives each of those workloads the form that it has if a secret has changed after all.
func (b *builder) addPossibleRollouts(workloads []*model.Workload, asRead map[ownerRef]*controller) {
	if len(asRead) == 0 {
		return
	}
	changed := map[ownerRef]*family{}
	for _, f := range b.families() {
		f.top = asRead[f.ownerRef]
		if f.top != nil {
			changed[f.ownerRef] = f
		}
	}
	// What would be said of a rollout is not to be said of this plan.
	quiet := *b
	quiet.notes, quiet.refusedWorkloads = note.List{}, maps.Clone(b.refusedWorkloads)
	for _, w := range workloads {
		switch f := changed[refOfWorkload(w)]; {
		case f == nil:
		case f.kind == kindJob:
			// A Job's template cannot be changed, so there is no rollout to plan.
			b.notes.Add(model.RolloutOfSecrets(w).HarmlessNote())
		default:
			w.Possible = model.RolloutOfSecrets(quiet.completeWorkload(f))
		}
	}
}

// hidesHashes reports whether a snapshot hides some of the hashes in a family's names and labels.
func (b *builder) hidesHashes(f *family) bool {
	holdsSecrets := func(c *controller) bool { return c != nil && c.inCluster().holdsSecrets && !c.inCluster().intended }
	return holdsSecrets(f.top) || slices.ContainsFunc(f.children, holdsSecrets) || slices.ContainsFunc(b.revisionsOf[f.ownerRef], holdsSecrets)
}

// sortWithoutHashes puts a Deployment's pods in an order that is the same in a dump and in its snapshot.
func (f *family) sortWithoutHashes() {
	if f.kind != kindDeployment {
		return
	}
	suffix := func(pod *podEntry) string { return pod.name[max(0, len(pod.name)-podSuffixLength):] }
	slices.SortStableFunc(f.pods, func(a, b *podEntry) int {
		return cmp.Or(strings.Compare(suffix(a), suffix(b)), cmp.Compare(a.created, b.created))
	})
}

// keepHashesFromTies has a workload placed alike whether its hashes are hidden or not.
func keepHashesFromTies(w *model.Workload) {
	mark := func(template *model.Template) {
		if template != nil {
			template.Shape.HiddenRevision = true
			cmp.Or(template.Shape.Enforced, template.Shape).HiddenRevision = true
		}
	}
	mark(w.Template)
	for _, template := range w.ByOrdinal {
		mark(template)
	}
	for _, revision := range w.Revisions {
		mark(revision.Template)
	}
	for i := range w.Replicas {
		mark(w.Replicas[i].Template)
	}
}
