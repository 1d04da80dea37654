package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// origin is where a rendered object was written.
type origin struct {
	rendered value
	// file stands for it where no line is known.
	file string
	// objects are its text in that file, and then in each patch of it.
	objects []*field
	// advise words how to make a change in the sources.
	advise func(change) string
}

// attach has a document point at its origin.
func (o *origin) attach(doc *document.Document, folder, release string) {
	doc.Rendered = &document.Rendering{Folder: folder, Release: release, Locate: o.locate, Advise: o.adviseAll}
	doc.Start = o.locate("")
	for i := range doc.IgnoredKeys {
		doc.IgnoredKeys[i].Source = doc.Start
	}
}

// follow goes along a path as far as the sources do. It returns the fields that it reaches, and how many keys that took.
func (o *origin) follow(path []string) (fields []*field, used int) {
	fields, v := o.objects, o.rendered
	for _, key := range path {
		next := childrenOf(fields, key)
		if v.kind == '[' {
			next = itemsFor(fields, v.child(key))
		}
		if next == nil {
			break
		}
		fields, v, used = next, v.child(key), used+1
	}
	return fields, used
}

// fieldAt returns the field that gave the value at a path, or else its nearest ancestor, or nil.
func (o *origin) fieldAt(path []string) *field {
	fields, used := o.follow(path)
	v := o.rendered.at(path[:used])
	for _, f := range slices.Backward(fields) {
		if f.holds(v) {
			return f
		}
	}
	if used == 0 && fields != nil {
		return fields[0]
	}
	return mostLike(fields, v)
}

func (o *origin) locate(pointer string) model.Source {
	if f := o.fieldAt(slices.Collect(jsontext.Pointer(pointer).Tokens())); f != nil {
		return f.at
	}
	return model.Source{File: o.file}
}

// change gives the field at a path a new value, or with an absent one removes it.
type change struct {
	path []string
	to   value
	// edited is the whole object, with this change and any others.
	edited value
}

func (o *origin) adviseAll(editedText string) string {
	docs, err := readDocuments("", []byte(editedText))
	if err != nil || len(docs) != 1 {
		return ""
	}
	edited := decode(docs[0].JSON)
	var steps []string
	// An edit also leaves marks for berth among the annotations, which are no part of the change.
	for _, path := range [][]string{{"metadata", "labels"}, {"spec"}} {
		for _, c := range changesAt(path, o.rendered.at(path), edited.at(path)) {
			c.edited = edited
			if step := o.advise(c); !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
	}
	return strings.Join(steps, "; ")
}

// changesAt finds the scalars and the lists that differ.
func changesAt(path []string, from, to value) (changes []change) {
	keys := to.keys
	switch {
	case from.equals(to) || from.isAbsent() && to.isAbsent():
		return nil
	case from.kind == '[' && to.kind == '[' && len(from.keys) == len(to.keys):
	case (from.kind == '{' || from.isAbsent()) && (to.kind == '{' || to.isAbsent()):
		removed := slices.DeleteFunc(slices.Clone(from.keys), func(key string) bool { return slices.Contains(to.keys, key) })
		keys = slices.Concat(to.keys, removed)
	default:
		return []change{{path: path, to: to}}
	}
	for _, key := range keys {
		changes = append(changes, changesAt(append(slices.Clip(path), key), from.child(key), to.child(key))...)
	}
	return changes
}

// wording says what to do to the field of this name.
func (c change) wording(name string) string {
	if c.to.isAbsent() {
		return "remove " + name
	}
	return "set " + name + " to " + c.to.String()
}

// fieldName writes a path with each item that has a name under that name, since its position may be another in the sources.
func (o *origin) fieldName(path []string) string {
	var name strings.Builder
	for i, key := range path {
		if list := o.rendered.at(path[:i]); list.kind == '[' {
			name.WriteString("[" + cmp.Or(list.child(key).child("name").text, key) + "]")
		} else {
			name.WriteString(keyStep(key))
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func keyStep(key string) string {
	if plainKey.MatchString(key) {
		return "." + key
	}
	return "[" + value{kind: '"', text: key}.String() + "]"
}
