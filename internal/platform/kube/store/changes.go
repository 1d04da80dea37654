package store

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Change is one controller in two stores. Either version is nil if its store lacks the controller.
type Change struct {
	object.ID
	From, To *Controller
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
