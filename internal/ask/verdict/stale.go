package verdict

import "github.com/berth-scheduler/berth/internal/core/note"

// OutOfDate returns the facts of a live page that has lost contact. Its problems may have
// passed, just as others may have come, so none of them counts as shown.
func (f Facts) OutOfDate(why string) Facts {
	f.Problems = nil
	f.Notes = append([]note.Note{note.Stale.New("%s", why)}, f.Notes...)
	return f
}
