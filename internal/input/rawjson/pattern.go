package rawjson

import (
	"bytes"
	"strings"
)

// Paths is a tree of the places in a JSON value where a Pattern has holes.
type Paths[Role comparable] struct {
	name string
	role Role
	// children are few, so a search is quicker than a map. others is the one named *.
	children []*Paths[Role]
	others   *Paths[Role]
}

// Add gives the strings at a path a role, which must not be the zero one. In the path, a name follows each slash, and * stands
// for every item of an array and for the members that no other path names.
func (p *Paths[Role]) Add(path string, role Role) {
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		child := p.child([]byte(name))
		if child == nil || child.name != name {
			child = &Paths[Role]{name: name}
			p.children = append(p.children, child)
		}
		if name == "*" {
			p.others = child
		}
		p = child
	}
	p.role = role
}

// child returns nil if no path leads through a member.
func (p *Paths[Role]) child(name []byte) *Paths[Role] {
	for _, child := range p.children {
		if child.name == string(name) {
			return child
		}
	}
	return p.others
}

// Pattern is the text of a JSON value with holes in place of some strings. Comparing bytes is many times quicker than parsing
// them, and a text that matches is known to be valid and to differ only in the holes.
type Pattern[Role comparable] struct {
	text  []byte
	holes []hole[Role]
}

type hole[Role comparable] struct {
	start, end int
	role       Role
}

// Reset makes the pattern that of a valid value, with no holes.
func (p *Pattern[Role]) Reset(value []byte) {
	p.text, p.holes = append(p.text[:0], value...), p.holes[:0]
}

// MakeHoles makes one of each string at one of the paths that isHole accepts, given the name of its member and its content.
func (p *Pattern[Role]) MakeHoles(paths *Paths[Role], isHole func(role Role, name, content []byte) bool) {
	p.findHoles(0, nil, paths, isHole)
}

// findHoles returns the end of the value at i.
func (p *Pattern[Role]) findHoles(i int, name []byte, paths *Paths[Role], isHole func(Role, []byte, []byte) bool) int {
	var none Role
	text := p.text
	switch {
	case paths == nil:
	case text[i] == '"' && paths.role != none:
		content, end := Unquote(text, i)
		if isHole(paths.role, name, content) {
			p.holes = append(p.holes, hole[Role]{i, end, paths.role})
		}
		return end
	case text[i] == '{' || text[i] == '[':
		closing := text[i] + 2
		i, more := First(text, i)
		for more {
			beneath := paths.others
			if closing == '}' {
				name, i = Unquote(text, i)
				i, beneath = AfterName(text, i), paths.child(name)
			}
			i, more = Next(text, p.findHoles(i, name, beneath, isHole), closing)
		}
		return i
	}
	return ValueEnd(text, i)
}

// Match returns the length of the value that a text starts with, if that differs from the pattern only in its holes and fill
// accepts the content of each. Otherwise it returns Invalid.
func (p *Pattern[Role]) Match(text []byte, fill func(role Role, content []byte) bool) int {
	i, matched := 0, 0
	for _, hole := range p.holes {
		if !bytes.HasPrefix(text[i:], p.text[matched:hole.start]) {
			return Invalid
		}
		content, end := Unquote(text, i+hole.start-matched)
		if end == Invalid || !fill(hole.role, content) {
			return Invalid
		}
		i, matched = end, hole.end
	}
	if len(p.text) == 0 || !bytes.HasPrefix(text[i:], p.text[matched:]) {
		return Invalid
	}
	return i + len(p.text) - matched
}
