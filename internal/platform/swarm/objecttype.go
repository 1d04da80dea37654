package swarm

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// objectType is what a document is to Docker, whose objects do not say so themselves.
type objectType uint8

const (
	foreignType objectType = iota
	stackType
	nodeType
	serviceType
	taskType
	// unrelatedType is for networks, volumes, configs and the like.
	unrelatedType
	// listRowType is for the output of `docker ... ls`.
	listRowType
)

func objectTypeOf(doc *document.Document) objectType {
	if doc.Kind != "" || doc.APIVersion != "" {
		return foreignType
	}
	members := doc.Members("")
	has := func(name string) bool { return slices.Contains(members, name) }
	switch {
	case isStack(members, doc.Found):
		return stackType
	case has("DesiredState") || has("ServiceID"):
		return taskType
	case slices.Contains(doc.Members("/Spec"), "TaskTemplate"):
		return serviceType
	case has("Spec") && (has("Description") || has("Status")):
		return nodeType
	case has("Id") || has("ID") && has("Spec") || has("Driver") && has("Name"):
		return unrelatedType
	case has("ID"):
		return listRowType
	}
	return foreignType
}

// IsObject reports whether a document is a stack, or anything that Docker prints.
func IsObject(doc *document.Document) bool { return objectTypeOf(doc) != foreignType }

// IsNode reports whether a document is a Swarm node.
func IsNode(doc *document.Document) bool { return objectTypeOf(doc) == nodeType }
