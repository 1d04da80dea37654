package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

var verdictTones = map[verdict.Verdict]tone{verdict.OK: good, verdict.Bad: bad, verdict.Unknown: undecided}

// headline gives a verdict its sign, and its sentence with no full stop. found says what berth found.
func headline(j verdict.Judgement, found string) (tone, string) {
	if j.Verdict == verdict.Unknown {
		found = fmt.Sprintf("Cannot tell: %s could change this answer. %s", count(len(j.With(note.Gap)), "gap"), found)
	}
	return verdictTones[j.Verdict], found
}

// sentenceOf words a note, with the others of its kind for which it stands.
func sentenceOf(r verdict.Remark) string {
	sentence := r.Message
	if len(r.Others) > 0 {
		var names []string
		for _, other := range r.Others {
			names = append(names, other.Path())
		}
		switch {
		case slices.Contains(names, "") || slices.Contains(names, r.Subject.Path()):
			sentence += " (and " + number(len(names)) + " more like this)"
		case r.Subject.Kind == "":
			// These are whole kinds of object, of which there are few.
			sentence += " (likewise " + strings.Join(names, ", ") + ")"
		default:
			sentence += " (likewise " + english.Abridge(names, 3) + ")"
		}
	}
	if r.Effect == note.Assumption && r.Assumed != "" {
		sentence += "; as --assume asks, berth assumes that " + r.Assumed
	}
	if r.Effect == note.Info && r.Assumed != "" {
		sentence += fmt.Sprintf("; to assume that %s, add --assume %s", r.Assumed, r.ID)
	}
	return sentence
}

// Warnings returns the notes that are only information.
func Warnings(j verdict.Judgement) []string { return convertEach(j.With(note.Info), sentenceOf) }

// NotModelled returns the gaps, and then the assumptions.
func NotModelled(j verdict.Judgement) []string {
	return convertEach(slices.Concat(j.With(note.Gap), j.With(note.Assumption)), sentenceOf)
}

// gapGroup is the gaps of one kind.
type gapGroup struct {
	Lines []string
	// Acceptance says how to accept them.
	Acceptance string
}

func gapGroups(j verdict.Judgement) (groups []gapGroup) {
	const mostOfAKind = 3
	var byKind [][]verdict.Remark
	at := map[*note.Kind]int{}
	for _, gap := range j.With(note.Gap) {
		i := position(at, &byKind, gap.Kind, nil)
		byKind[i] = append(byKind[i], gap)
	}
	for _, gaps := range byKind {
		group := gapGroup{Lines: convertEach(gaps[:min(len(gaps), mostOfAKind)], sentenceOf)}
		if hidden := len(gaps) - mostOfAKind; hidden > 0 {
			group.Lines = append(group.Lines, "… and "+number(hidden)+" more of this kind; -o json lists all")
		}
		if first := gaps[0]; first.Assumed != "" {
			group.Acceptance = fmt.Sprintf("To assume that %s, add --assume %s", first.Assumed, first.ID)
		}
		groups = append(groups, group)
	}
	return groups
}

func (p *page) notModelled(j verdict.Judgement) {
	gaps, assumptions := gapGroups(j), j.With(note.Assumption)
	if len(gaps)+len(assumptions) == 0 {
		return
	}
	p.heading("Not modelled")
	for _, group := range gaps {
		for _, line := range group.Lines {
			p.line(undecided.item(), text("%s", line))
		}
		if group.Acceptance != "" {
			p.line(text("    %s", group.Acceptance).in(faint))
		}
	}
	for _, assumption := range assumptions {
		p.line(doubt.item(), text("%s", sentenceOf(assumption)))
	}
}

// setNotes fills in the foot of a page.
func (f *frame) setNotes(j verdict.Judgement) {
	f.Gaps = gapGroups(j)
	f.Assumptions = convertEach(j.With(note.Assumption), sentenceOf)
	f.Warnings = Warnings(j)
}

// judgementJSON is in every JSON document. Its names are a promise to users.
type judgementJSON struct {
	Verdict     verdict.Verdict `json:"verdict"`
	Notes       []noteJSON      `json:"notes"`
	NotModelled []string        `json:"notModelled"`
	Warnings    []string        `json:"warnings"`
}

type noteJSON struct {
	ID        string      `json:"id"`
	Effect    note.Effect `json:"effect"`
	Message   string      `json:"message"`
	Kind      string      `json:"kind,omitzero"`
	Namespace string      `json:"namespace,omitzero"`
	Name      string      `json:"name,omitzero"`
	Source    string      `json:"source,omitzero"`
	More      int         `json:"more,omitzero"`
}

func judgementJSONOf(j verdict.Judgement) judgementJSON {
	notes := convertEach(j.Notes, func(r verdict.Remark) noteJSON {
		return noteJSON{r.ID, r.Effect, sentenceOf(r), r.Subject.Kind, r.Subject.Namespace, r.Subject.Name, r.Source, len(r.Others)}
	})
	return judgementJSON{j.Verdict, notes, NotModelled(j), Warnings(j)}
}
