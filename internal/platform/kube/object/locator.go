package object

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
)

// Locator finds the lines of a pod's fields, in a Pod or in a template.
type Locator struct {
	Doc      *document.Document // nil if it was not kept
	Prefix   string
	Fallback model.Source
	// Merge is set if the fields are those of a file's object once it is merged into the cluster's.
	Merge *apply.Result
	// Places is set if Doc is a custom resource, and the fields are those of a controller that stands in for it.
	Places Places
}

// At takes a format for a JSON pointer from the pod's root.
func (l Locator) At(format string, args ...any) model.Source {
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	return l.AtPointer(format)
}

// AtPointer takes a JSON pointer from the pod's root.
func (l Locator) AtPointer(field string) model.Source {
	at := l.Fallback
	if l.Doc == nil {
		at.Field = field
		return at
	}
	pointer := l.Prefix + field
	if l.Places != nil {
		pointer = l.Places.Nearest(pointer)
	}
	if l.Merge != nil {
		pointer = l.Merge.InFile(pointer)
	}
	at = l.Doc.At(pointer)
	at.Field = field
	return at
}

var pathToPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// AtField takes a path as validation writes it.
func (l Locator) AtField(path string) model.Source { return l.At("/%s", pathToPointer.Replace(path)) }
