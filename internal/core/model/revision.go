package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/note"
)

// PossibleRollout is one that a deploy may or may not start, where the inputs cannot tell. The plan shows it not starting.
type PossibleRollout struct {
	// Workload is the workload as it is if the rollout starts.
	Workload *Workload
	// Cause is a clause that says why it may start.
	Cause string
	// IfHarmless is the kind of note to give if the rollout would finish, and IfHarmful the gap if not.
	IfHarmless, IfHarmful *note.Kind
	// Likely is set if it is too likely to pass over. Should it do harm, the plan shows it starting, and IfHarmful says so.
	Likely bool
}

// RolloutOfSecrets is the rollout that starts if a file changes a value that a snapshot hides.
func RolloutOfSecrets(rolling *Workload) *PossibleRollout {
	const cause = "it has values that look like secrets, and a snapshot cannot show whether the files change them"
	return &PossibleRollout{Workload: rolling, Cause: cause, IfHarmless: note.SecretUnchanged, IfHarmful: note.SecretMayRollOut}
}

// RolloutOfVarying is the rollout that starts if a deploy gives new values to texts that differ on every render.
func RolloutOfVarying(rolling *Workload) *PossibleRollout {
	const cause = "it has values that differ on every render, and the inputs show no other change"
	return &PossibleRollout{Workload: rolling, Cause: cause, IfHarmless: note.VaryingUnchanged, IfHarmful: note.VaryingMayRollOut}
}

// HarmlessNote says that berth assumes the rollout does not start.
func (p *PossibleRollout) HarmlessNote() note.Note {
	return p.IfHarmless.New("%s; berth assumes that nothing has changed", p.Cause).Of(p.Workload.Subject())
}

// IsRevisionLabel reports whether a label is one in which a controller puts a hash of its whole template.
func IsRevisionLabel(key string) bool {
	return strings.HasSuffix(key, "template-hash") || strings.HasSuffix(key, "revision-hash") || strings.HasSuffix(key, "spec-hash") ||
		key == "controller.kubernetes.io/hash"
}

// NextRevision returns a copy with another revision hash, in its labels and in the rules that test for its own.
func (s *Shape) NextRevision() *Shape {
	const hashLabel = "pod-template-hash"
	next := *s
	if s.Enforced != nil {
		next.Enforced = s.Enforced.NextRevision()
	}
	own, hashed := s.Labels[hashLabel]
	if !hashed {
		return &next
	}
	hash := own + "-next"
	next.Labels = maps.Clone(s.Labels)
	next.Labels[hashLabel] = hash
	renew := func(peers *Peers) {
		peers.Labels = slices.Clone(peers.Labels)
		for i, r := range peers.Labels {
			if r.Key == hashLabel && slices.Equal(r.Values, []string{own}) {
				peers.Labels[i].Values = []string{hash}
			}
		}
	}
	next.Spread = slices.Clone(s.Spread)
	next.Affinity = slices.Clone(s.Affinity)
	next.AntiAffinity = slices.Clone(s.AntiAffinity)
	for i := range next.Spread {
		renew(&next.Spread[i].Peers)
	}
	for _, rules := range [][]PeerRule{next.Affinity, next.AntiAffinity} {
		for i := range rules {
			renew(&rules[i].Peers)
		}
	}
	return &next
}

// ScaleInProportion shares a change in count among a Deployment's active revisions, which may then have so much room in all.
func ScaleInProportion(sets []*Revision, room, change int) {
	if change > 0 {
		slices.Reverse(sets) // among equals, the newer grows first and the older shrinks first
	}
	slices.SortStableFunc(sets, func(a, b *Revision) int { return cmp.Compare(b.Target, a.Target) })
	left := change
	for _, set := range sets {
		if left == 0 || set.SizedWithin == 0 {
			continue
		}
		share := int(math.Round(float64(set.Target*room)/float64(set.SizedWithin))) - set.Target
		if change > 0 {
			share = min(share, left)
		} else {
			share = max(share, left)
		}
		set.Target, left = set.Target+share, left-share
	}
	sets[0].Target = max(0, sets[0].Target+left)
}
