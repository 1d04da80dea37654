package document

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

// converter writes YAML as the JSON that kubectl would send, with each value on
// the line where it was written. What an alias brings in is on the alias's line.
type converter struct {
	place func(line int) model.Source
	warn  func(IgnoredKey)
	// firstLine is where the user's document starts: an anchor before it is out of reach.
	firstLine int
	// forDocker is set for a stack, where a key is the text that was written and a map's own key outranks a <<.
	forDocker bool

	json      []byte
	line      int
	expansion int
	// expandedBefore is the sum over the earlier documents.
	expandedBefore int
}

// convert returns JSON that is valid until the next call.
func (c *converter) convert(root *yaml.Node) ([]byte, error) {
	c.expandedBefore += c.expansion
	c.json = c.json[:0]
	c.line = root.Line
	c.expansion = 0
	err := c.value(root, 0, false)
	return c.json, err
}

func (c *converter) moveTo(line int) {
	for ; c.line < line; c.line++ {
		c.json = append(c.json, '\n')
	}
}

// resolve follows an alias, and charges what aliases add against the limit.
func (c *converter) resolve(node *yaml.Node, depth int, aliased bool) (*yaml.Node, bool, error) {
	if node.Kind == yaml.AliasNode {
		if node.Alias.Line < c.firstLine {
			return nil, false, Errorf(c.place(node.Line), "this alias names an anchor in another document")
		}
		node, aliased = node.Alias, true
	}
	if aliased {
		c.expansion += 8 + len(node.Value) + 8*len(node.Content)
	}
	switch {
	case depth > maxDepth:
		return nil, false, Errorf(c.place(c.line), "nested more than %d levels deep, which is berth's limit", maxDepth)
	case c.expansion > maxExpansion:
		return nil, false, Errorf(c.place(c.line), "aliases expand this document by more than %d MiB, which is berth's limit",
			maxExpansion>>20)
	case c.expandedBefore+c.expansion > maxFileExpansion:
		return nil, false, Errorf(c.place(c.line), "aliases expand this file by more than %d MiB, which is berth's limit",
			maxFileExpansion>>20)
	}
	return node, aliased, nil
}

func (c *converter) value(node *yaml.Node, depth int, aliased bool) error {
	node, aliased, err := c.resolve(node, depth, aliased)
	switch {
	case err != nil:
		return err
	case node.Kind == yaml.MappingNode:
		return c.mapping(node, depth, aliased)
	case node.Kind == yaml.SequenceNode:
		return c.sequence(node, depth, aliased)
	}
	text, isString, err := c.scalar(node)
	if isString {
		c.quote(text)
	} else {
		c.json = append(c.json, text...)
	}
	return err
}

// countExpansion counts a value that is overridden against the limits all the same, since an editor expands it.
func (c *converter) countExpansion(node *yaml.Node, depth int, aliased bool) error {
	node, aliased, err := c.resolve(node, depth, aliased)
	for i := 0; err == nil && i < len(node.Content); i++ {
		err = c.countExpansion(node.Content[i], depth+1, aliased)
	}
	return err
}

func (c *converter) quote(text string) {
	// The only error is invalid UTF-8, which is replaced.
	c.json, _ = jsontext.AppendQuote(c.json, text)
}

func (c *converter) sequence(node *yaml.Node, depth int, aliased bool) error {
	c.json = append(c.json, '[')
	for i, item := range node.Content {
		if i > 0 {
			c.json = append(c.json, ',')
		}
		c.moveTo(item.Line)
		if err := c.value(item, depth+1, aliased); err != nil {
			return err
		}
	}
	c.json = append(c.json, ']')
	return nil
}

type member struct {
	name    string
	line    int
	value   *yaml.Node
	aliased bool
	merged  bool
}

func (c *converter) mapping(node *yaml.Node, depth int, aliased bool) error {
	members, err := c.members(nil, node, depth, aliased, false)
	if err != nil {
		return err
	}
	members, err = c.lastOfEach(members, depth)
	if err != nil {
		return err
	}
	c.json = append(c.json, '{')
	for i, m := range members {
		if i > 0 {
			c.json = append(c.json, ',')
		}
		c.moveTo(m.line)
		c.quote(m.name)
		c.json = append(c.json, ':')
		if err := c.value(m.value, depth+1, m.aliased); err != nil {
			return err
		}
	}
	c.json = append(c.json, '}')
	return nil
}

// members appends a mapping's entries, with those that << merges in its place.
func (c *converter) members(all []member, node *yaml.Node, depth int, aliased, merged bool) ([]member, error) {
	all = slices.Grow(all, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		key, _, err := c.resolve(pair[0], depth, aliased)
		switch {
		case err != nil:
		case key.Kind != yaml.ScalarNode:
			err = Errorf(c.place(key.Line), "a key here is not plain text; %s", unrendered)
		case key.Style == 0 && strings.HasPrefix(key.Value, noBreakSpace):
			// It would be a key of the map above, and its field would be lost.
			err = Errorf(c.place(key.Line), "%s", pastedSpace)
		case key.Tag == mergeTag:
			all, err = c.merge(all, pair[1], depth+1, aliased)
		case c.forDocker:
			all = append(all, member{key.Value, pair[0].Line, pair[1], aliased, merged})
		default:
			var name string
			name, _, err = c.scalar(key)
			all = append(all, member{name, pair[0].Line, pair[1], aliased, merged})
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *converter) merge(all []member, value *yaml.Node, depth int, aliased bool) ([]member, error) {
	from, aliased, err := c.resolve(value, depth, aliased)
	switch {
	case err != nil:
		return nil, err
	case from.Kind == yaml.MappingNode:
		return c.members(all, from, depth, aliased, true)
	case from.Kind != yaml.SequenceNode:
		return nil, Errorf(c.place(value.Line), "<< takes a map or a list of maps")
	}
	for _, item := range slices.Backward(from.Content) {
		all, err = c.merge(all, item, depth+1, aliased)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// lastOfEach drops all but the last member of each name, as kubectl does.
func (c *converter) lastOfEach(members []member, depth int) ([]member, error) {
	last := make(map[string]int, min(len(members), 8))
	for i, m := range members {
		if earlier, repeated := last[m.name]; !repeated || !c.forDocker || !m.merged || members[earlier].merged {
			last[m.name] = i
		}
	}
	if len(last) == len(members) {
		return members, nil
	}
	_, isObject := last["metadata"]
	var kept []member
	for i, m := range members {
		if i != last[m.name] {
			if err := c.countExpansion(m.value, depth+1, m.aliased); err != nil {
				return nil, err
			}
		}
		winner := members[last[m.name]]
		same := m.value.Kind == yaml.ScalarNode && winner.value.Kind == yaml.ScalarNode && m.value.Value == winner.value.Value
		switch {
		case i == last[m.name]:
			kept = append(kept, m)
		case m.merged || m.aliased:
		case depth == 0 && !winner.merged:
			return nil, Errorf(c.place(winner.line), "%q is already set on line %d; %s", m.name, c.place(m.line).Line, missingSeparator)
		case m.name == "kind" && !winner.merged && isObject:
			return nil, Errorf(c.place(winner.line), "%q is already set on line %d; is the - of a list's item missing?",
				m.name, c.place(m.line).Line)
		case same:
		case winner.merged:
			const cause = "is overridden by the << after it, as in kubectl; put the << first to keep this value"
			c.warn(IgnoredKey{Source: c.place(m.line), Key: m.name, Cause: cause, ByMerge: true})
		default:
			cause := "is set again on line " + strconv.Itoa(c.place(winner.line).Line) + "; the last value counts, as in kubectl"
			c.warn(IgnoredKey{Source: c.place(m.line), Key: m.name, Cause: cause})
		}
	}
	return kept, nil
}

// scalar returns a scalar's text as YAML 1.1 reads it, which Kubernetes follows.
func (c *converter) scalar(node *yaml.Node) (text string, isString bool, err error) {
	text, isString = blockyaml.Resolve(node)
	if text == "" && !isString {
		return "", false, Errorf(c.place(node.Line), "this is not a finite number; quote it if it is text")
	}
	return text, isString, nil
}
