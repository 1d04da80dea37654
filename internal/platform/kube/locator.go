package kube

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// locator finds the lines of a pod's fields, in a Pod or in a template.
type locator struct {
	doc      *document.Document // nil if it was not kept
	prefix   string
	fallback model.Source
	// merge is set if the fields are those of a file's object once it is merged into the cluster's.
	merge *merge
}

func (c *controller) locator() locator { return locator{c.doc, c.templatePointer, c.at, c.merge} }

// at takes a format for a JSON pointer from the pod's root.
func (l locator) at(format string, args ...any) model.Source {
	field, at := fmt.Sprintf(format, args...), l.fallback
	switch {
	case l.doc != nil && l.merge != nil:
		at = l.doc.At(l.merge.InFile(l.prefix + field))
	case l.doc != nil:
		at = l.doc.At(l.prefix + field)
	}
	at.Field = field
	return at
}

var pathToPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// atField takes a path as validation writes it.
func (l locator) atField(path string) model.Source { return l.at("/%s", pathToPointer.Replace(path)) }
