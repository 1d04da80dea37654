package document

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Empty is a file, or standard input, that holds no objects.
type Empty struct {
	File    string
	Content EmptyContent
}

// EmptyContent is what a file holds in place of objects.
type EmptyContent uint8

const (
	// Blank is nothing but white space, --- lines and null, as a command that failed leaves.
	Blank EmptyContent = iota
	// OnlyComments is Blank with at least one comment.
	OnlyComments
	// EmptyList is a whole list with no items, as kubectl writes when it finds nothing.
	EmptyList
)

// emptyContent is for a stream that has been read to its end, and gave no objects.
func (s *stream) emptyContent() EmptyContent {
	switch {
	case s.sawList:
		return EmptyList
	case bytes.ContainsRune(s.head, '#'):
		return OnlyComments
	}
	return Blank
}

// truncationError is the error for a file that ends too soon. Such a file is never skipped as something other than input.
func (s *stream) truncationError(line int, cause string) error {
	s.truncated = true
	return Errorf(s.at(line), "%s", cause)
}

const listTruncated = "the list ends here without its `kind: List` line, which kubectl writes last, so the file was cut short; " +
	"save it again, or add that line if you wrote the list yourself"

// lacksKind reports whether a YAML list of Kubernetes objects has ended before its kind did. YAML has no closing
// bracket, so that is the only sign of truncation. Other tools' files can have a list named items too.
func (l *list) lacksKind() bool {
	return !l.isList() && !l.isObject && (l.apiVersion != "" || l.hasTypedItem)
}

// isHeadOfList reports whether a YAML document is no more than what kubectl writes before a list's kind.
func isHeadOfList(root *yaml.Node) bool {
	if root == nil || root.Kind != yaml.MappingNode || childIndex(root, "apiVersion") < 0 {
		return false
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if key := pair[0].Value; key != "apiVersion" && key != "items" {
			return false
		}
	}
	return true
}

// seenKeys finds a repeat among the members of a JSON object that say what it is and holds.
// kubectl would take the last, and the object that the first belonged to would be lost unseen.
type seenKeys struct{ hasAPIVersion, hasKind, hasItems bool }

// repeats takes the name of the next member.
func (i *seenKeys) repeats(name string) bool {
	var seen *bool
	switch name {
	case "apiVersion":
		seen = &i.hasAPIVersion
	case "kind":
		seen = &i.hasKind
	case "items":
		seen = &i.hasItems
	default:
		return false
	}
	repeated := *seen
	*seen = true
	return repeated
}
