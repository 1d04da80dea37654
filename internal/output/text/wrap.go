package text

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/berth-scheduler/berth/internal/text/printable"
)

// columns returns how wide a terminal draws some text.
func columns(text string) (total int) {
	for _, r := range printable.Line(text) {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}

// word is text that is never broken, with the spaces that follow it.
type word []span

func (w word) text() (text string) {
	for _, s := range w {
		text += s.text
	}
	return text
}

// columns leaves out the spaces at the end, which may hang over the margin.
func (w word) columns() int { return columns(strings.TrimRight(w.text(), " ")) }

// splitWords keeps a `command` whole, and a --flag with its value.
func splitWords(spans []span) (words []word) {
	var current word
	for _, s := range spans {
		for _, piece := range strings.SplitAfter(s.text, " ") {
			if strings.TrimSpace(piece) != "" && isComplete(current.text()) {
				words = append(words, current)
				current = nil
			}
			current = append(current, span{piece, s.style})
		}
	}
	return append(words, current)
}

func isComplete(text string) bool {
	const longestCommand = 200
	letters := strings.TrimRight(text, " ")
	inCommand := strings.Count(text, "`")%2 == 1 && len(text) < longestCommand
	awaitsValue := strings.HasPrefix(letters, "--") && !strings.ContainsAny(letters, " =,.;")
	return letters != text && !inCommand && !awaitsValue
}

// joinClauses makes one word of each short clause.
func joinClauses(words []word, room int) (joined []word) {
	const longestClause = 64
	start := 0
	var clause word
	for i, w := range words {
		clause = append(clause, w...)
		text := strings.TrimRight(w.text(), " ")
		if i < len(words)-1 && strings.TrimRight(text, ",;:.") == text {
			continue
		}
		if clause.columns() <= min(room, longestClause) {
			joined = append(joined, clause)
		} else {
			joined = append(joined, words[start:i+1]...)
		}
		start = i + 1
		clause = nil
	}
	return joined
}

// wrap fills lines with words. A word that is too long has a line to itself.
func wrap(words []word, room int) (lines [][]span) {
	var line []span
	used := 0
	for _, w := range words {
		if used > 0 && used+w.columns() > room {
			lines = append(lines, trimEnd(line))
			line = nil
			used = 0
		}
		for _, s := range w {
			if last := len(line) - 1; last >= 0 && line[last].style == s.style {
				line[last].text += s.text
			} else {
				line = append(line, s)
			}
		}
		used += columns(w.text())
	}
	return append(lines, trimEnd(line))
}

func trimEnd(line []span) []span {
	for i := len(line) - 1; i >= 0; i-- {
		line[i].text = strings.TrimRight(line[i].text, " ")
		if line[i].text != "" {
			break
		}
	}
	return line
}
