// Package markdown writes answers as comments for a pull request, on GitHub or GitLab.
package markdown

import (
	"io"
	"regexp"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// MaxBytes bounds a comment. GitHub takes 65,536 characters, and a job may want to add a line.
const MaxBytes = 60_000

// mostLetters bounds one sentence, name or command, so that a few of them always fit.
const mostLetters = 1500

// Comment is one being written.
type Comment struct {
	text strings.Builder
	// Most is how many rows, causes or notes a list may show.
	Most int
}

// Write writes a comment that starts with a marker, by which a job can find and update it, and then with the verdict.
// It calls body again, with shorter lists, until the comment is small enough.
func Write(w io.Writer, command string, headline phrase.Toned, body func(*Comment)) error {
	var c *Comment
	for _, most := range []int{20, 8, 3, 1, 0} {
		c = &Comment{Most: most}
		c.text.WriteString("<!-- berth:" + command + " -->\n")
		c.text.WriteString("### " + headline.Tone.Sign() + " " + escape(headline.Text) + "\n")
		body(c)
		if c.text.Len() <= MaxBytes {
			break
		}
	}
	_, err := io.WriteString(w, c.text.String())
	return err
}

func shorten(text string) string {
	if letters := []rune(text); len(letters) > mostLetters {
		return string(letters[:mostLetters]) + "…"
	}
	return text
}

var (
	// markup is what could start any construct, a table's cell or a piece of mathematics included.
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$!{}#]")
	// autolink is what a forge turns into a link, a mention or an emoji even when it is escaped.
	autolink = regexp.MustCompile(`(?i)(@|www\.|[#!%~]|\bGH-)([\w+-])`)
	// schemeOrEmoji is a colon that does the same.
	schemeOrEmoji = regexp.MustCompile(`:(//|[\w+-]+:)`)
	// lineStart is what starts a list, a rule or one of GitLab's quick actions.
	lineStart = regexp.MustCompile(`^\s*(?:(\d+)([.)])|([-+=/]))`)
)

// escape makes text stay text.
func escape(text string) string {
	const zeroWidthSpace = "\u200b"
	text = autolink.ReplaceAllString(printable.Line(shorten(text)), "$1"+zeroWidthSpace+"$2")
	text = schemeOrEmoji.ReplaceAllStringFunc(text, func(match string) string { return strings.ReplaceAll(match, ":", ":"+zeroWidthSpace) })
	return lineStart.ReplaceAllString(markup.ReplaceAllString(text, `\$0`), `$1\$2$3`)
}

// Paragraph writes some text, after its tone's sign if that has one.
func (c *Comment) Paragraph(text phrase.Toned) {
	if text.Text != "" {
		c.text.WriteString("\n" + strings.TrimSpace(text.Tone.Sign()+" "+escape(text.Text)) + "\n")
	}
}

// List writes the first few items, and counts the rest.
func (c *Comment) List(items []phrase.Toned) {
	if len(items) > 0 {
		c.text.WriteString("\n")
	}
	for _, item := range phrase.First(items, c.Most) {
		c.text.WriteString("- " + strings.TrimSpace(item.Tone.Sign()+" "+escape(item.Text)) + "\n")
	}
	c.More(len(items)-c.Most, "line")
}

// More says how many entries a list left out, if any.
func (c *Comment) More(hidden int, noun string) {
	if hidden > 0 {
		c.text.WriteString("\n… and " + english.Count(hidden, "more "+noun) + "; `-o json` lists all.\n")
	}
}

// Table writes the first few rows, and counts the rest.
func (c *Comment) Table(header []string, rows [][]string, noun string) {
	if len(rows) > 0 && c.Most > 0 {
		c.text.WriteString("\n| " + strings.Join(header, " | ") + " |\n" + strings.Repeat("|---", len(header)) + "|\n")
	}
	for _, row := range phrase.First(rows, c.Most) {
		for _, cell := range row {
			c.text.WriteString("| " + escape(cell) + " ")
		}
		c.text.WriteString("|\n")
	}
	c.More(len(rows)-c.Most, noun)
}

var backticks = regexp.MustCompile("`+")

// Code writes a block to copy. One that is too long is left out, since half a command must not be run.
func (c *Comment) Code(language, code string) {
	if code == "" || len(code) > 2*mostLetters {
		return
	}
	fence := "```"
	for _, run := range backticks.FindAllString(code, -1) {
		fence = max(fence, run+"`")
	}
	c.text.WriteString("\n" + fence + language + "\n" + printable.Lines(code) + fence + "\n")
}

// Folded writes a section that the reader has to open.
func (c *Comment) Folded(summary phrase.Toned, body func()) {
	// Markdown is not read within a line of HTML, so the summary is a paragraph of its own.
	c.text.WriteString("\n<details><summary>\n")
	c.Paragraph(summary)
	c.text.WriteString("\n</summary>\n")
	body()
	c.text.WriteString("\n</details>\n")
}

// Fix writes what a fix does and gives up, its changed lines and its command.
func (c *Comment) Fix(fix api.Fix, whose string, words api.Words) {
	effect := phrase.Effect(fix, whose, words)
	c.text.WriteString("\n**Fix:** " + escape(strings.Join(phrase.NonEmpty(fix.Summary, effect.Text, phrase.Cost(fix)), " ")) + "\n")
	if fix.InSources != "" {
		c.text.WriteString("\n" + escape("To make it: "+fix.InSources+".") + "\n")
	}
	c.Code("diff", fix.Diff)
	c.Code("sh", fix.Command)
}

// Peak says what was raised, if the answer is about peak load.
func (c *Comment) Peak(answer *api.Answer) {
	for _, sentence := range phrase.Peak(answer.Peak, phrase.MostRaised) {
		c.Paragraph(phrase.Toned{Text: sentence})
	}
}

// Notes writes the gaps, and folds the assumptions and the warnings away.
func (c *Comment) Notes(answer *api.Answer) {
	var gaps []phrase.Toned
	for _, group := range phrase.Gaps(answer) {
		for _, line := range group.Lines {
			gaps = append(gaps, phrase.Toned{Tone: phrase.Undecided, Text: line})
		}
		gaps = append(gaps, neutral(phrase.NonEmpty(group.Acceptance))...)
	}
	c.List(gaps)
	fold := func(lines []string, noun string) {
		if len(lines) > 0 {
			c.Folded(phrase.Toned{Text: english.Count(len(lines), noun)}, func() { c.List(neutral(lines)) })
		}
	}
	fold(phrase.Messages(answer.NotesWith(api.Assumption)), "assumption")
	fold(answer.Warnings, "warning")
}

func neutral(lines []string) (toned []phrase.Toned) {
	for _, line := range lines {
		toned = append(toned, phrase.Toned{Text: line})
	}
	return toned
}
