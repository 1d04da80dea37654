package blockyaml

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/input/packed"
)

// Most of a cluster's items have the lines of an earlier one, and differ from it in a few values. Only those values are converted.
// The rest of the text is compared with the earlier item's, and the rest of the JSON is copied from that.

// pattern is an item that has been converted.
type pattern struct {
	text, json []byte
	values     []value
}

// value is the place of one that follows a key or a dash on the same line.
type value struct {
	// It takes up the text from start to the line at end, and the JSON from jsonStart to jsonEnd.
	start, end         int
	jsonStart, jsonEnd int
	// column is that of its key or its dash, and lines is how many it takes up.
	column, lines int
}

// maxPatterns bounds the time that is lost on an item like no other.
const maxPatterns = 12

// recordInlineValue is inlineValue for an item that may become a pattern.
func (c *Converter) recordInlineValue(column int) {
	start, jsonStart := c.at, len(c.json)
	c.inlineValue(column)
	c.values = append(c.values, value{start, c.start, jsonStart, len(c.json), column, c.breaks})
}

// addPattern takes the item that has just been converted whole, whose JSON starts at an offset.
func (c *Converter) addPattern(text []byte, jsonStart int) {
	p := &pattern{}
	if len(c.patterns) == maxPatterns {
		p, c.patterns = c.patterns[maxPatterns-1], c.patterns[:maxPatterns-1]
	}
	c.patterns = slices.Insert(c.patterns, 0, p)
	p.text, p.json = append(p.text[:0], text...), append(p.json[:0], c.json[jsonStart:]...)
	p.values, c.values = c.values, p.values
	for i := range p.values {
		p.values[i].jsonStart -= jsonStart
		p.values[i].jsonEnd -= jsonStart
	}
}

// matchAnyPattern returns the length of the item that it has converted, or 0.
func (c *Converter) matchAnyPattern(json, text []byte) (length int) {
	for i, p := range c.patterns {
		c.reset(json, text)
		if length := c.match(p); length > 0 {
			copy(c.patterns[1:], c.patterns[:i])
			c.patterns[0] = p
			return length
		}
	}
	return 0
}

func (c *Converter) match(p *pattern) (length int) {
	values, matched, copied := p.values, 0, 0
	for {
		same := packed.CommonPrefix(c.text[length:], p.text[matched:])
		length, matched = length+same, matched+same
		if matched == len(p.text) {
			break
		}
		for len(values) > 0 && values[0].end <= matched {
			values = values[1:]
		}
		if len(values) == 0 || values[0].start > matched {
			return 0
		}
		differing := &values[0]
		c.json = append(c.json, p.json[copied:differing.jsonStart]...)
		if !c.convertInPlaceOf(differing, length-(matched-differing.start)) {
			return 0
		}
		length, matched, copied = c.start, differing.end, differing.jsonEnd
	}
	if !c.endsItemAt(length) {
		return 0
	}
	c.json = append(c.json, p.json[copied:]...)
	return length
}

// convertInPlaceOf converts the value at an offset. That must take up as many lines as the pattern's, since the JSON that is
// copied after it has their breaks.
func (c *Converter) convertInPlaceOf(other *value, offset int) bool {
	c.start, c.at, c.breaks = offset, offset, 0
	c.findLineEnd()
	c.inlineValue(other.column)
	return !c.failed && c.breaks == other.lines
}
