package store

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Change is one controller in two stores. Either version is nil if its store lacks the controller.
type Change struct {
	object.ID
	From, To *Controller
	// Started holds the controller's pods, if only the second store has it running.
	Started []*Pod
}

// ChangedControllers returns the controllers in which two stores differ. Both must come from one store, by Clone.
func ChangedControllers(from, to *Store) (changes []Change) {
	before, after := from.Controllers.Values, to.Controllers.Values
	// A controller that is replaced keeps its position, and none is ever removed.
	for i := range max(len(before), len(after)) {
		var change Change
		if i < len(before) {
			change.From = before[i]
		}
		if i < len(after) {
			change.To = after[i]
		}
		if change.From != change.To {
			change.ID = cmp.Or(change.From, change.To).ID
			changes = append(changes, change)
		}
	}
	return changes
}

// AddStartedPods gives each change the pods that the second of two stores has gained.
// It reports false if their pods differ in any other way.
func AddStartedPods(changes []Change, from, to *Store) bool {
	before, after := from.Pods.Values, to.Pods.Values
	if len(after) < len(before) || !slices.Equal(before, after[:len(before)]) {
		return false
	}
	position := make(map[object.ID]int, len(changes))
	for i, change := range changes {
		position[change.ID] = i
	}
	for _, pod := range after[len(before):] {
		if pod.Shared == nil || pod.FromFile {
			return false
		}
		at, changed := position[to.RootOwner(pod, nil)]
		if !changed || changes[at].From == nil || changes[at].To == nil {
			return false
		}
		changes[at].Started = append(changes[at].Started, pod)
	}
	return true
}
