package prometheus

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// matcher writes a label matcher. PromQL's strings have Go's escapes.
func matcher(label, operator, value string) string { return label + operator + strconv.Quote(value) }

const quotedText = `"(?:[^"\\]|\\.)*"|'[^']*'`

var (
	matcherForm = regexp.MustCompile(`^\s*(` + quotedText + `|[\pL_][\pL\pN_./-]*)\s*(=~|!~|!=|=)\s*(` +
		quotedText + `|[^\s,"'{}]*)\s*(?:,|$)`)
	// Any other name needs quotes, which servers before Prometheus 3 refuse.
	classicName = regexp.MustCompile(`^[a-zA-Z_]\w*$`)
)

func unquote(text string) (string, error) {
	if strings.HasPrefix(text, `"`) {
		return strconv.Unquote(text)
	}
	return strings.Trim(text, "'"), nil
}

// parseSelector reads matchers with or without braces and quotes, and writes each
// anew, so that nothing else can get into a query.
func parseSelector(selector string) (matchers []string, err error) {
	rest := strings.TrimSpace(selector)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	for strings.TrimSpace(rest) != "" {
		parts := matcherForm.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`--prometheus-selector: cannot read %q; write it like cluster="prod",region=~"eu-.*"`, rest)
		}
		label, err := unquote(parts[1])
		if err != nil || label == "" || !utf8.ValidString(label) {
			return nil, fmt.Errorf("--prometheus-selector: %s is not the name of a label", parts[1])
		}
		if !classicName.MatchString(label) {
			label = strconv.Quote(label)
		}
		operator := parts[2]
		value, err := unquote(parts[3])
		if err == nil && strings.HasSuffix(operator, "~") {
			_, err = regexp.Compile(value)
		}
		if err != nil {
			return nil, fmt.Errorf("--prometheus-selector: the value of %s: %w", label, err)
		}
		matchers = append(matchers, matcher(label, operator, value))
		rest = rest[len(parts[0]):]
	}
	return matchers, nil
}
