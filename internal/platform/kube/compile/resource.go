package compile

import (
	"bytes"
	"slices"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// groupsOf returns the groups of pods that are written in a custom resource of the files, or nil for any other document.
func groupsOf(objects *store.Store, doc *document.Document) []*custom.Group {
	kind := custom.Find(object.GroupKindOf(doc), objects.Config)
	if kind == nil {
		return nil
	}
	key := custom.Key{Group: kind.Group, ID: read.IDOf(objects, doc)}
	// The planned groups have what the cluster's version adds, which is not in this text.
	written := custom.NewResource(key, doc, true, 0, nil)
	var used *custom.Group
	if c, found := objects.Controllers.Get(key.ID); found && c.Operated != nil {
		used = c.Operated.Used
	}
	return written.ExpandUsing(kind, used).Groups
}

// compileResource compiles each group as the built-in controller that stands in for it, and carries the changes over.
// A group that has no place for rules is left to placement.OperatorNotes.
func compileResource(
	objects *store.Store, doc *document.Document, groups []*custom.Group, editor *document.Editor, scheduler string,
) (result policy.Compiled) {
	var done []object.Places
	for _, g := range groups {
		_, hasBlock := g.Written.Annotations[object.BlockAnnotation]
		sharesFields := slices.ContainsFunc(done, func(places object.Places) bool { return slices.Equal(places, g.Places) })
		if sharesFields || g.Inherited || !g.TakesNodeRules() && !hasBlock {
			continue
		}
		done = append(done, g.Places)
		c := compiler{Editor: document.Edit(g.Doc)}
		_, hasSelector := g.Places.Find(custom.TemplatePointer + "/spec/nodeSelector")
		c.affinityOnly = !hasSelector
		before := c.Get("")
		compiled := compileBuiltIn(objects, g.Doc, c, scheduler)
		result.Errors, result.Alterations = append(result.Errors, compiled.Errors...), append(result.Alterations, compiled.Alterations...)
		if compiled.Errors == nil && !g.Places.Carry(before, c.Get(""), editor) {
			result.Errors = append(result.Errors, document.Errorf(doc.Start, "this %s has no place for the rules of its placement block", doc.Kind))
		}
	}
	blocks := bytes.Count(doc.JSON, []byte(`"`+object.BlockAnnotation+`":`))
	if blocks > 0 && !slices.ContainsFunc(groups, func(g *custom.Group) bool { return g.Written.Annotations[object.BlockAnnotation] != "" }) {
		result.Errors = append(result.Errors, document.Errorf(doc.Start, "the placement block of this %s belongs among its pods' annotations", doc.Kind))
	}
	return result
}
