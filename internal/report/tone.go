package report

import "cmp"

// tone is how good a piece of news is. Each has one sign and one colour, in text and on a page.
type tone string

// The order of their names is that of their gravity.
const (
	good    tone = "good"
	doubt   tone = "doubt"
	bad     tone = "bad"
	neutral tone = ""
	// undecided is only ever a verdict's, or a gap's.
	undecided tone = "undecided"
)

// Sign is the tone for those who cannot see its colour.
func (t tone) Sign() string {
	return map[tone]string{good: "✓", doubt: "!", bad: "✗", undecided: "?"}[t]
}

func (t tone) style() style {
	return map[tone]style{good: green, doubt: yellow, bad: red, undecided: yellow}[t]
}

// lead is a tone's sign at the start of a line of text.
func (t tone) lead() span { return span{cmp.Or(t.Sign(), " ") + " ", t.style()} }

// item is a tone's sign at the start of a line under a heading.
func (t tone) item() span { return span{"  " + t.lead().text, t.style()} }

func toneOfFill(share float64) tone {
	switch {
	case share > 0.9:
		return bad
	case share > 0.75:
		return doubt
	}
	return good
}
