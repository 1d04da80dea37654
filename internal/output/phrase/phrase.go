// Package phrase holds the words and sentences that more than one format uses, so that text and pages say the same.
package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// The reports count something on nearly every line.
var number, count = english.Number, english.Count

// Tone is how good a piece of news is. Each has one sign and one colour, in text and on a page.
type Tone string

// The tones. Their values are also the pages' class names.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Doubt   Tone = "doubt"
	Bad     Tone = "bad"
	// Undecided is only ever a verdict's, or a gap's.
	Undecided Tone = "undecided"
)

var (
	signs         = map[Tone]string{Good: "✓", Doubt: "!", Bad: "✗", Undecided: "?"}
	levelTones    = map[api.Level]Tone{api.Fine: Good, api.Warning: Doubt, api.Problem: Bad}
	verdictTones  = map[api.Verdict]Tone{api.OK: Good, api.Bad: Bad, api.Unknown: Undecided}
	severityTones = map[api.Severity]Tone{api.SeverityError: Bad, api.SeverityWarning: Doubt}
)

// Sign is the tone for those who cannot see its colour.
func (t Tone) Sign() string { return signs[t] }

// ToneOf returns a level's tone.
func ToneOf(level api.Level) Tone { return levelTones[level] }

// ToneOfSeverity returns a finding's tone.
func ToneOfSeverity(severity api.Severity) Tone { return severityTones[severity] }

// ToneOfFill returns the tone for the share of something that is in use.
func ToneOfFill(share float64) Tone {
	switch {
	case share > 0.9:
		return Bad
	case share > 0.75:
		return Doubt
	}
	return Good
}

// Toned is some words with a tone.
type Toned struct {
	Tone Tone
	Text string
}

// Join puts some words together without their tones.
func Join(parts []Toned) (text string) {
	for _, part := range parts {
		text += part.Text
	}
	return text
}

// Headline gives an answer the tone of its verdict, and a sentence with no full stop. found says what berth found.
func Headline(answer *api.Answer, found string) Toned {
	if answer.Verdict == api.Unknown {
		found = fmt.Sprintf("Cannot tell: %s could change this answer. %s", count(len(answer.NotesWith(api.Gap)), "gap"), found)
	}
	return Toned{verdictTones[answer.Verdict], found}
}

// GapGroup is the gaps of one kind.
type GapGroup struct {
	Lines []string
	// Acceptance says how to accept them.
	Acceptance string
}

// Gaps lists the first few gaps of each kind.
func Gaps(answer *api.Answer) (groups []GapGroup) {
	const mostOfAKind = 3
	for _, gaps := range GroupBy(answer.NotesWith(api.Gap), func(gap api.Note) string { return gap.ID }) {
		group := GapGroup{Lines: Messages(First(gaps, mostOfAKind))}
		if hidden := len(gaps) - mostOfAKind; hidden > 0 {
			group.Lines = append(group.Lines, "… and "+number(hidden)+" more of this kind; -o json lists all")
		}
		if first := gaps[0]; first.IfAssumed != "" {
			group.Acceptance = fmt.Sprintf("To assume that %s, add --assume %s", first.IfAssumed, first.ID)
		}
		groups = append(groups, group)
	}
	return groups
}

// Messages returns the messages of some notes.
func Messages(notes []api.Note) (messages []string) {
	for _, note := range notes {
		messages = append(messages, note.Message)
	}
	return messages
}

// GroupBy puts together the items that have the same key, in the order in which the keys first appear.
func GroupBy[Item any, Key comparable](items []Item, keyOf func(Item) Key) (groups [][]Item) {
	positions := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		at, known := positions[key]
		if !known {
			at = len(groups)
			positions[key] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

// First returns at most so many items.
func First[Item any](items []Item, most int) []Item { return items[:min(len(items), most)] }

// Pointers returns the address of each item, so that a long list of big items can be filtered and grouped without copying them.
func Pointers[Item any](items []Item) []*Item {
	pointers := make([]*Item, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// Those returns, in a new slice, the items that pass a test.
func Those[Item any](items []Item, test func(Item) bool) (passed []Item) {
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

// NonEmpty returns the texts that are not empty.
func NonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// Capital starts a sentence or a heading with one of berth's own words.
func Capital(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
