// Package printable makes users' text safe to show on a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line escapes the characters that a terminal would act on or hide.
func Line(text string) string {
	unsafe := func(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Lines is Line for each line of a file's text, in which a tab is only space.
func Lines(text string) string {
	var safe strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		safe.WriteString(Line(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return safe.String()
}
