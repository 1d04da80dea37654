package blockyaml

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// plain converts a scalar with no quotes. Its further lines are those that are indented beyond a column.
func (c *Converter) plain(column int) {
	value := c.plainLine()
	if c.indent > column {
		c.scalar = append(c.scalar[:0], value...)
		for c.indent > column && !c.failed {
			c.scalar = append(append(c.scalar, ' '), c.plainLine()...)
		}
		value = c.scalar
	}
	if c.failed {
		return
	}
	switch json := plainValue(value); json {
	case "":
		c.failed = true
	case isString:
		c.quote(value)
	default:
		c.json = append(c.json, json...)
	}
}

// plainLine takes the rest of the line, which must hold no key and no comment.
func (c *Converter) plainLine() []byte {
	line := c.rest()
	if len(line) == 0 || line[0] == '#' || line[len(line)-1] == ' ' || line[len(line)-1] == ':' ||
		bytes.IndexByte(line, ' ') >= 0 && (bytes.Contains(line, []byte(": ")) || bytes.Contains(line, []byte(" #"))) {
		c.failed = true
	}
	c.nextLine()
	return line
}

// isString is what plainValue returns for a string, which it leaves to its caller to quote.
const isString = `"`

// plainValue returns the JSON of a scalar with no quotes, or isString, or "" if it is not a plain scalar.
func plainValue(value []byte) string {
	switch first := value[0]; {
	case first|0x20 >= 'a' && first|0x20 <= 'z' || first == '/':
		if len(value) > len("false") {
			return isString
		}
		if word := string(value); word == "null" || word == "Null" || word == "NULL" {
			return "null"
		}
		return cmp.Or(Boolean(string(value)), isString)
	case first >= '1' && first <= '9' && !mayBeNumber(value):
		return isString
	case IsPlainInteger(value):
		return string(value)
	case strings.IndexByte(" ?:,[]{}#&*!|>'\"%@`<", first) >= 0, first == '-' && (len(value) == 1 || value[1] == ' '):
		return ""
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: string(value)}
	node.Tag = node.ShortTag()
	json, quoted := Resolve(node)
	if quoted {
		return isString
	}
	return json
}

// IsPlainInteger holds for a number that YAML and JSON write alike, and that fits in 64 bits.
func IsPlainInteger(value []byte) bool {
	allDigits := !slices.ContainsFunc(value, func(char byte) bool { return !isDigit(char) })
	return allDigits && len(value) < 19 && (value[0] != '0' || len(value) == 1)
}

// mayBeNumber is for a scalar that starts with a digit other than 0.
func mayBeNumber(value []byte) bool {
	for _, char := range value {
		if !isDigit(char) && char != '.' && char != '-' && char != '+' && char != '_' && char|0x20 != 'e' {
			return false
		}
	}
	return bytes.Count(value, []byte(".")) < 2
}

func isDigit(char byte) bool { return char-'0' <= 9 }

// literal converts the lines after a |, which keep their breaks.
func (c *Converter) literal(column int, keepsLastBreak bool) {
	c.nextLine()
	margin, length := c.indent, 0
	c.failed = c.failed || margin <= column
	c.scalar = c.scalar[:0]
	for !c.failed && c.start < len(c.text) && (c.indent >= margin || c.at == c.end) {
		if c.at < c.end {
			c.scalar = append(c.scalar, c.text[c.start+margin:c.end]...)
			length = len(c.scalar)
		} else if c.indent > 0 {
			c.failed = true
		}
		c.scalar = append(c.scalar, '\n')
		c.nextLine()
	}
	if keepsLastBreak && !c.failed {
		length++
	}
	c.quote(c.scalar[:length])
}

// quoted converts a scalar in single or double quotes. Its further lines must be indented beyond a column.
func (c *Converter) quoted(column int) {
	quote := c.text[c.at]
	c.at++
	if rest := c.rest(); quote == '"' && rawjson.PlainEnd(rest, 0) == len(rest)-1 && rest[len(rest)-1] == '"' {
		c.json = append(append(c.json, '"'), rest...)
		c.nextLine()
		return
	}
	c.scalar = c.scalar[:0]
	for !c.quotedLine(quote) && !c.failed {
		c.nextLine()
		c.failed = c.failed || c.indent <= column || c.at == c.end
	}
	c.quote(c.scalar)
	c.nextLine()
}

// escapes holds what follows a backslash in the common escapes, and unescaped what each stands for.
const (
	escapes   = `nrt"\ `
	unescaped = "\n\r\t\"\\ "
)

// quotedLine adds the rest of the line to the scalar, and reports whether that ends there.
func (c *Converter) quotedLine(quote byte) (closed bool) {
	line := c.rest()
	for i := 0; i < len(line); i++ {
		char, isLast := line[i], i+1 == len(line)
		switch {
		case char == quote && isLast:
			return true
		case char == quote && quote == '\'' && line[i+1] == quote:
			i++
		case char == quote, char == ' ' && isLast:
			c.failed = true
		case char == '\\' && quote == '"' && isLast:
			return false
		case char == '\\' && quote == '"':
			i++
			at := strings.IndexByte(escapes, line[i])
			c.failed = c.failed || at < 0
			char = unescaped[max(at, 0)]
		}
		c.scalar = append(c.scalar, char)
	}
	c.scalar = append(c.scalar, ' ')
	return false
}
