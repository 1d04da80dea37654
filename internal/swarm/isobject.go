package swarm

import "github.com/berth-scheduler/berth/internal/source"

// IsObject reports whether a document is a stack, or anything that Docker prints.
func IsObject(doc *source.Document) bool { return objectTypeOf(doc) != foreignType }
