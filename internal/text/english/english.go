// Package english writes numbers, plurals and lists for people.
package english

import (
	"fmt"
	"strconv"
	"strings"
)

// Number writes a count for people, as in 5,000.
func Number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count writes a number with its noun, as in "1 node" and "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// FullStop ends a sentence, unless it ends with a question.
func FullStop(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// Abridge joins the first few of some names, and counts the rest.
func Abridge(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + Number(len(names)-most) + " more"
}

// List joins some names as a sentence does: "a, b and c".
func List(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Sentence formats some words, and gives them a capital and a full stop.
func Sentence(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	return FullStop(strings.ToUpper(text[:1]) + text[1:])
}

// LowerFirst lets one of berth's own sentences go on from another's start. None of them begins with a name.
func LowerFirst(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToLower(text[:1]) + text[1:]
}
