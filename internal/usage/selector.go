package usage

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// matcher writes a label matcher. PromQL's strings have Go's escapes.
func matcher(label, operator, value string) string { return label + operator + strconv.Quote(value) }

var matcherForm = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s,"'{}]*)\s*(?:,|$)`)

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
		label, operator, value := parts[1], parts[2], strings.Trim(parts[3], "'")
		if strings.HasPrefix(parts[3], `"`) {
			value, err = strconv.Unquote(parts[3])
		}
		if err == nil && strings.HasSuffix(operator, "~") {
			_, err = regexp.Compile(value)
		}
		if err != nil {
			return nil, fmt.Errorf("--prometheus-selector: the value of %s: %w", label, err)
		}
		matchers, rest = append(matchers, matcher(label, operator, value)), rest[len(parts[0]):]
	}
	return matchers, nil
}
