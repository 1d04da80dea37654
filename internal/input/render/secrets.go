package render

import (
	"cmp"
	"encoding/base64"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/secret"
)

const hidden = "(hidden)"

// secrets are texts that an error may quote, and must not show.
type secrets []string

// shortestHidden keeps values such as 1 and "on" from riddling a message, unless their keys say that they are secrets.
const shortestHidden = 4

// add takes a value in each form in which a message may have it.
func (s *secrets) add(key, text string) {
	if text == "true" || text == "false" || len(text) < shortestHidden && !secret.LooksLike(key, text) {
		return
	}
	quoted := strconv.Quote(text)
	*s = append(*s, text, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(text)))
	if secret.LooksLike(key, text) || strings.Contains(text, "\n") {
		*s = append(*s, piece.FindAllString(text, -1)...)
	}
}

var piece = regexp.MustCompile(`[\pL\pN]{4,}`)

// addAll adds the scalars in a value for which a test holds.
func (s *secrets) addAll(key string, v value, wanted func(key, text string) bool) {
	if !v.isNested() && !v.isAbsent() && wanted(key, v.text) {
		s.add(key, v.text)
	}
	for i, child := range v.children {
		name := key
		if v.kind == '{' {
			name = v.keys[i]
		}
		s.addAll(name, child, wanted)
	}
}

func (s secrets) hide(message string) string {
	var pairs []string
	for _, text := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, text, hidden)
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// secrets returns every value that the user gave, and those of the chart's own that look like secrets.
func (c *Chart) secrets() (s secrets) {
	for _, file := range c.options.Values {
		for _, values := range file.documents {
			s.addAll("", values, func(string, string) bool { return true })
		}
	}
	for _, setting := range c.options.Set {
		key, text, _ := strings.Cut(setting, "=")
		s.add(key, text)
		// One flag can hold several settings, lists in braces, and escapes.
		for part := range strings.SplitSeq(strings.ReplaceAll(setting, `\`, ""), ",") {
			if name, rest, isSetting := strings.Cut(part, "="); isSetting {
				key, part = name, rest
			}
			s.add(key, strings.Trim(part, "{}"))
		}
	}
	for name, content := range c.files {
		if path.Base(name) == "values.yaml" {
			docs, _ := readDocuments("", content) // Helm has said what is wrong with it
			for _, doc := range docs {
				s.addAll("", decode(doc.JSON), secret.LooksLike)
			}
		}
	}
	return s
}

// shorten puts a tool's message on one line, and cuts it off where it is more likely to be a dump than a cause.
func shorten(message string) string {
	const most = 600
	runes := []rune(strings.Join(strings.Fields(message), " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}
