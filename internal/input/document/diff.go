package document

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pmezard/go-difflib/difflib"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// Diff returns a unified diff, for reading, between two versions of a document. It has the values that differ and
// the keys that lead to them. It has no other context, since a neighbouring line may hold a password.
func Diff(name string, before, after jsontext.Value) string {
	before, after = withoutSameMembers(before, after)
	return diffOfTrees(name, before, after)
}

// withoutSameMembers does on the text what it can of dropCommon, so that trees are made only of what is left.
func withoutSameMembers(a, b []byte) (restOfA, restOfB []byte) {
	if !rawjson.Is(a, 0, '{') || !rawjson.Is(b, 0, '{') || bytes.Equal(a, b) {
		return a, b
	}
	membersOfB := map[string][]byte{}
	for name, value := range rawjson.Members(b) {
		membersOfB[string(name)] = value
	}
	restOfA, restOfB = []byte("{"), []byte("{")
	for name, value := range rawjson.Members(a) {
		switch other := membersOfB[string(name)]; {
		case namesEntry(string(name)):
		case bytes.Equal(value, other):
			delete(membersOfB, string(name))
			continue
		case other != nil:
			value, membersOfB[string(name)] = withoutSameMembers(value, other)
		}
		restOfA = appendMember(restOfA, name, value)
	}
	for name := range rawjson.Members(b) {
		if value := membersOfB[string(name)]; value != nil {
			restOfB = appendMember(restOfB, name, value)
		}
	}
	return append(restOfA, '}'), append(restOfB, '}')
}

func appendMember(object, name, value []byte) []byte {
	if len(object) > len("{") {
		object = append(object, ',')
	}
	// The only error is invalid UTF-8, which is replaced.
	object, _ = jsontext.AppendQuote(object, name)
	return append(append(object, ':'), value...)
}

// namesEntry is true of the keys that say which entry of a list a map is, and so are shown even if they do not change.
func namesEntry(key string) bool { return key == "name" || key == "topologyKey" }

func diffOfTrees(name string, before, after jsontext.Value) string {
	was, errBefore := nodeOf(before)
	is, errAfter := nodeOf(after)
	if errBefore != nil || errAfter != nil {
		return ""
	}
	dropCommon(was, is)
	a, b := excerptLines(was), excerptLines(is)
	// It writes to memory, which does not fail.
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: a, B: b, FromFile: name, ToFile: name, Context: len(a) + len(b)})
	return diff
}

var withoutEmpty = strings.NewReplacer(": {}\n", ":\n", ": []\n", ":\n")

func excerptLines(node *yaml.Node) []string {
	if len(node.Content) == 0 {
		return nil
	}
	var lines []string
	for line := range strings.Lines(renderFromJSON(node)) {
		// What dropCommon has emptied only leads to lines that the other side has.
		lines = append(lines, withoutEmpty.Replace(line))
	}
	return lines
}

// sameValue is for nodes that were made from JSON.
func sameValue(a, b *yaml.Node) bool {
	switch {
	case a.Kind != b.Kind || len(a.Content) != len(b.Content):
		return false
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, sameValue)
	case a.Kind == yaml.ScalarNode && a.Tag == b.Tag && a.Value == b.Value:
		return true
	case a.Kind == yaml.MappingNode && slices.EqualFunc(a.Content, b.Content, sameValue):
		return true
	case a.Kind == yaml.MappingNode && sameKeys(a, b):
		return false
	}
	return bytes.Equal(jsonOf(a), jsonOf(b))
}

// sameKeys reports whether two maps of one size have the same keys in the same order.
func sameKeys(a, b *yaml.Node) bool {
	for i := 0; i < len(a.Content); i += 2 {
		if a.Content[i].Value != b.Content[i].Value {
			return false
		}
	}
	return true
}

// dropCommon takes out of two maps, or two lists, all that they have in common.
func dropCommon(a, b *yaml.Node) {
	switch {
	case a.Kind == yaml.MappingNode && b.Kind == yaml.MappingNode:
		for i := len(a.Content) - 2; i >= 0; i -= 2 {
			key := a.Content[i].Value
			switch j := childIndex(b, key); {
			case j < 0:
			case !sameValue(a.Content[i+1], b.Content[j]):
				dropCommon(a.Content[i+1], b.Content[j])
			case !namesEntry(key):
				a.Content, b.Content = slices.Delete(a.Content, i, i+2), slices.Delete(b.Content, j-1, j+1)
			}
		}
	case a.Kind == yaml.SequenceNode && b.Kind == yaml.SequenceNode:
		a.Content = slices.DeleteFunc(a.Content, func(entry *yaml.Node) bool {
			j := slices.IndexFunc(b.Content, func(other *yaml.Node) bool { return sameValue(entry, other) })
			if j >= 0 {
				b.Content = slices.Delete(b.Content, j, j+1)
			}
			return j >= 0
		})
		for i := range min(len(a.Content), len(b.Content)) {
			dropCommon(a.Content[i], b.Content[i])
		}
	}
}
