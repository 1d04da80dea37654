// Package inspect tells Docker's documents apart, and decodes the output of `docker inspect`.
package inspect

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Type is what a document is to Docker, whose objects do not say so themselves.
type Type uint8

// The types. Foreign is for a document that is not Docker's.
const (
	Foreign Type = iota
	Stack
	Node
	Service
	Task
	// Unrelated is for networks, volumes, configs and the like.
	Unrelated
	// ListRow is for the output of `docker ... ls`.
	ListRow
)

// TypeOf goes by the fields that a document has.
func TypeOf(doc *document.Document) Type {
	if doc.Kind != "" || doc.APIVersion != "" {
		return Foreign
	}
	members := doc.Members("")
	has := func(name string) bool { return slices.Contains(members, name) }
	switch {
	case isStack(members, doc.Found):
		return Stack
	case has("DesiredState") || has("ServiceID"):
		return Task
	case slices.Contains(doc.Members("/Spec"), "TaskTemplate"):
		return Service
	case has("Spec") && (has("Description") || has("Status")):
		return Node
	case has("Id") || has("ID") && has("Spec") || has("Driver") && has("Name"):
		return Unrelated
	case has("ID"):
		return ListRow
	}
	return Foreign
}

// IsObject reports whether a document is a stack, or anything that Docker prints.
func IsObject(doc *document.Document) bool { return TypeOf(doc) != Foreign }

// IsNode reports whether a document is a Swarm node.
func IsNode(doc *document.Document) bool { return TypeOf(doc) == Node }

// isStack judges by a document's top-level keys. In a folder, where Helm values can
// have a key called services too, all the keys must fit.
func isStack(keys []string, inFolder bool) bool {
	foreign := slices.ContainsFunc(keys, func(key string) bool {
		return !slices.Contains(StackSections, key) && key != "version" && key != "name" && !strings.HasPrefix(key, "x-")
	})
	if slices.Contains(keys, "services") {
		return !foreign || !inFolder
	}
	return !foreign && slices.Contains(keys, "version") && len(keys) > 1 && !slices.Contains(keys, "name")
}

// StackSections are the top-level keys of a stack file that hold objects.
var StackSections = []string{"services", "networks", "volumes", "secrets", "configs"}

// DecodeThen decodes a document and passes it on. It uses the standard decoder, as Docker does for these types.
func DecodeThen[T api.Node | api.Service | api.Task](doc *document.Document, add func(*T, *document.Document) error) error {
	var object T
	err := json.Unmarshal(doc.JSON, &object)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(wrong.Value, " ")
		wanted := wrong.Type.Kind().String()
		if strings.Contains(wanted, "int") {
			wanted = "a whole number with no point or quotes"
		}
		return document.Errorf(doc.AtOffset(int(wrong.Offset)), "%s: expected %s, found %s", wrong.Field, wanted, kind)
	}
	if err != nil {
		return document.Errorf(doc.Start, "%v", err)
	}
	return add(&object, doc)
}
