package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Answer returns the opening of a document of some kind, such as Plan.
func (j Judgement) Answer(kind string) api.Answer {
	answer := api.Answer{
		APIVersion: api.Version, Kind: kind, Verdict: j.Verdict,
		Notes: []api.Note{}, NotModelled: []string{}, Warnings: []string{},
	}
	for _, r := range j.Notes {
		answer.Notes = append(answer.Notes, api.Note{
			ID: r.ID, Effect: api.Effect(r.Effect), Message: r.sentence(), Source: r.Source, More: len(r.Others), IfAssumed: r.Assumed,
			Kind: r.Subject.Kind, Namespace: r.Subject.Namespace, Name: r.Subject.Name,
		})
	}
	for _, n := range slices.Concat(answer.NotesWith(api.Gap), answer.NotesWith(api.Assumption)) {
		answer.NotModelled = append(answer.NotModelled, n.Message)
	}
	for _, n := range answer.NotesWith(api.Info) {
		answer.Warnings = append(answer.Warnings, n.Message)
	}
	return answer
}

// sentence words a note, with the others of its kind for which it stands.
func (r Remark) sentence() string {
	sentence := r.Message
	var names []string
	for _, other := range r.Others {
		names = append(names, other.Path())
	}
	switch {
	case names == nil:
	case slices.Contains(names, "") || slices.Contains(names, r.Subject.Path()):
		sentence += " (and " + english.Number(len(names)) + " more like this)"
	case r.Subject.Kind == "":
		// These are whole kinds of object, of which there are few.
		sentence += " (likewise " + strings.Join(names, ", ") + ")"
	default:
		sentence += " (likewise " + english.Abridge(names, 3) + ")"
	}
	if r.Effect == note.Assumption && r.Assumed != "" {
		sentence += "; as --assume asks, berth assumes that " + r.Assumed
	}
	if r.Effect == note.Info && r.Assumed != "" {
		sentence += fmt.Sprintf("; to assume that %s, add --assume %s", r.Assumed, r.ID)
	}
	return sentence
}
