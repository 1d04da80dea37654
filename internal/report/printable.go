package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes the characters that a terminal would act on or hide.
func Printable(text string) string {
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

// PrintableLines is Printable for each line of a file's text, in which a tab is only space.
func PrintableLines(text string) string {
	var safe strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		safe.WriteString(Printable(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return safe.String()
}
