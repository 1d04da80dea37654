// Package policy reads placement blocks and Policies, and resolves them into rules that
// belong to no orchestrator. Planning and compiling both start from those rules.
package policy

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Block says what matters about where a workload runs. The tags are its reference.
type Block struct {
	Prefer    map[string]string `json:"prefer,omitempty" jsonschema:"Soft. Draws replicas towards nodes with these labels; each label that matches counts the same."`
	Avoid     map[string]string `json:"avoid,omitempty" jsonschema:"Soft. Keeps replicas away from nodes with these labels."`
	Zone      string            `json:"zone,omitempty" jsonschema:"Soft. Draws replicas towards this zone."`
	Spread    []string          `json:"spread,omitempty" jsonschema:"Soft. Keeps replicas even over the first label's values, then over the next within each."`
	Require   map[string]string `json:"require,omitempty" jsonschema:"Hard. Only nodes with all these labels."`
	Node      string            `json:"node,omitempty" jsonschema:"Hard. Only this node, which must still meet every other rule."`
	Residency Residency         `json:"residency,omitzero" jsonschema:"Hard. Where the workload may run. It can narrow its tenant's residency, and never widen it."`
	Apart     []string          `json:"apart,omitempty" jsonschema:"Hard. Never on a node with a replica of these workloads of its namespace or stack."`
	Gang      int               `json:"gang,omitempty" jsonschema:"Hard. At least this many replicas start together, or none does."`

	// places holds where each part was written, by its JSON pointer.
	places map[jsontext.Pointer]model.Source
}

// Residency confines a workload. Each list that is given must hold.
type Residency struct {
	Countries []string `json:"countries,omitempty" jsonschema:"The node's country label must be one of these. A node without the label does not qualify."`
	Regions   []string `json:"regions,omitempty" jsonschema:"The node's region label must be one of these. A node without the label does not qualify."`
}

// Locate returns the place of a part of a block, given its pointer and its line within the block.
type Locate func(pointer jsontext.Pointer, line int) model.Source

// maxBlockBytes bounds a block's text.
const maxBlockBytes = 64 << 10

// ParseBlock reads a block from YAML or JSON.
func ParseBlock(text string, locate Locate) (*Block, error) {
	if len(text) > maxBlockBytes {
		return nil, document.Errorf(locate("", 0), "the placement block is over %d KiB, which is berth's limit", maxBlockBytes>>10)
	}
	r := &blockReader{locate: locate, block: &Block{places: map[jsontext.Pointer]model.Source{"": locate("", 0)}}}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, document.Errorf(locate("", 0), "the placement block is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(root.Content) > 0 {
		r.entries(part{node: root.Content[0]}, keysOf[Block](), r.readKey)
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.block, nil
}

// Source is where the block starts.
func (b *Block) Source() model.Source { return b.places[""] }

func keysOf[T Block | Residency]() (keys []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			keys = append(keys, name)
		}
	}
	return keys
}

// blockReader keeps the first error, and reads on harmlessly after it.
type blockReader struct {
	block  *Block
	locate Locate
	err    error
}

// part is one value of a block.
type part struct {
	node    *yaml.Node
	pointer jsontext.Pointer
}

func (r *blockReader) child(parent part, token string, line int, node *yaml.Node) part {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	pointer := parent.pointer.AppendToken(token)
	r.block.places[pointer] = r.locate(pointer, line)
	return part{node, pointer}
}

func (r *blockReader) fail(p part, format string, args ...any) {
	if r.err == nil {
		r.err = r.block.errorAt(p.pointer, format, args...)
	}
}

func (b *Block) errorAt(pointer jsontext.Pointer, format string, args ...any) error {
	subject := strings.TrimSpace("placement block " + document.FieldPath(pointer))
	return document.Errorf(b.places[pointer], "%s: "+format, append([]any{subject}, args...)...)
}

func (r *blockReader) readKey(key string, p part) {
	b := r.block
	switch key {
	case "prefer":
		b.Prefer = r.labels(p)
	case "avoid":
		b.Avoid = r.labels(p)
	case "require":
		b.Require = r.labels(p)
	case "zone":
		b.Zone = r.word(p)
	case "node":
		b.Node = r.word(p)
	case "spread":
		b.Spread = r.words(p)
	case "apart":
		b.Apart = r.words(p)
	case "residency":
		r.entries(p, keysOf[Residency](), func(key string, list part) {
			if key == "countries" {
				b.Residency.Countries = r.words(list)
			} else {
				b.Residency.Regions = r.words(list)
			}
		})
	case "gang":
		b.Gang, _ = strconv.Atoi(p.node.Value)
		if b.Gang < 1 || b.Gang > model.MaxReplicas {
			r.fail(p, "expected a whole number from 1 to %d", model.MaxReplicas)
		}
	}
}

// entries visits a map's members. With no known keys, any is allowed.
func (r *blockReader) entries(p part, known []string, visit func(key string, value part)) {
	if p.node.Kind != yaml.MappingNode {
		if p.node.Tag != "!!null" {
			r.fail(p, "expected a map, as in {key: value}")
		}
		return
	}
	for pair := range slices.Chunk(p.node.Content, 2) {
		key := pair[0].Value
		_, repeated := r.block.places[p.pointer.AppendToken(key)]
		switch value := r.child(p, key, pair[0].Line, pair[1]); {
		case r.err != nil:
			return
		case repeated:
			r.fail(value, "it is given twice")
		case known != nil && !slices.Contains(known, key):
			hint := spelling.Hint(key, known)
			if hint == "" {
				hint = "; the keys are " + strings.Join(known, ", ")
			}
			r.fail(value, "unknown key%s", hint)
		default:
			visit(key, value)
		}
	}
}

func (r *blockReader) labels(p part) map[string]string {
	labels := map[string]string{}
	r.entries(p, nil, func(key string, value part) { labels[key] = r.text(value) })
	return labels
}

// text takes a scalar as it is written, so that NO stays Norway.
func (r *blockReader) text(p part) string {
	switch {
	case p.node.Kind != yaml.ScalarNode || p.node.Tag == "!!null":
		r.fail(p, "expected one value")
	case p.node.Tag == "!!float":
		r.fail(p, "put the value in quotes: as a number, 1.10 is 1.1")
	}
	return p.node.Value
}

func (r *blockReader) word(p part) string {
	if r.text(p) == "" {
		r.fail(p, "it is empty")
	}
	return p.node.Value
}

func (r *blockReader) words(p part) (words []string) {
	if p.node.Kind != yaml.SequenceNode || len(p.node.Content) == 0 {
		r.fail(p, "expected a list of one or more, as in [a, b]")
		return nil
	}
	seen := map[string]bool{}
	for i, item := range p.node.Content {
		if word := r.word(r.child(p, strconv.Itoa(i), item.Line, item)); !seen[word] {
			words = append(words, word)
			seen[word] = true
		} else {
			r.fail(p, "%s is listed twice", word)
		}
	}
	return words
}
