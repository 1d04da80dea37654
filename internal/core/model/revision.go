package model

import (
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

// HarmlessNote says that berth assumes the rollout does not start.
func (p *PossibleRollout) HarmlessNote() note.Note {
	return p.IfHarmless.New("%s; berth assumes that nothing has changed", p.Cause).Of(p.Workload.Subject())
}

// IsRevisionLabel reports whether a label is one in which a controller puts a hash of its whole template.
func IsRevisionLabel(key string) bool {
	return strings.HasSuffix(key, "template-hash") || strings.HasSuffix(key, "revision-hash") || strings.HasSuffix(key, "spec-hash") ||
		key == "controller.kubernetes.io/hash"
}
