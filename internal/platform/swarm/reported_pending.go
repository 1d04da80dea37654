package swarm

import (
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// settlesWithin covers the scheduler's next pass after a change, and the time between the dumps of nodes and tasks.
const settlesWithin = 30 * time.Second

// unschedulable returns the fault of a task for which the scheduler has found no node.
func (b *builder) unschedulable(t *task, replica *model.Replica) *model.Fault {
	// Swarm tries again after any change, but writes to the task only if the answer differs.
	mayBeStale := t.changed.IsZero() || b.latest.Sub(later(t.changed, b.capacityChanged)) < settlesWithin
	hidden := b.causeIsHidden(t, replica)
	return &model.Fault{
		Kind: model.Unschedulable, Quote: t.reason, Seconds: b.secondsSince(t.created),
		FilesMayCure: !hidden && mayBeStale, OtherNodeMayCure: !hidden,
		IfReplaced: new(note.FailureMayRecur.New("Swarm finds no node for its present tasks for a cause that berth does not see, " +
			"and may find none for the new ones")),
	}
}

// causeIsHidden reports whether the scheduler names a cause that berth cannot check against the nodes as they are now.
func (b *builder) causeIsHidden(t *task, replica *model.Replica) bool {
	if !strings.Contains(t.reason, taskspec.MissingPlugin) {
		return strings.Contains(t.reason, taskspec.VolumesNotMet)
	}
	needsOne := slices.ContainsFunc(replica.Template.Shape.NodeRules,
		func(rule model.NodeRule) bool { return rule.Kind == model.RulePlugin })
	return !needsOne || slices.ContainsFunc(replica.Template.Notes, func(n note.Note) bool { return n.Kind == note.PluginsUnknown })
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
