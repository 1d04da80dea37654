package apply

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Carry edits the file so that applying it gives wanted, which is the merged object with some
// changes. It writes only what changes, and null for a field that would otherwise stay.
//
// It reports whether the file must now be applied client-side, though the object is not: server-side
// apply stops at a field that was set by hand, and does not take null to mean "remove".
func (r *Result) Carry(wanted []byte, file *document.Editor) (clientSide bool) {
	c, target := carrier{file}, parse(wanted)
	// An edit that cannot be merged is left for whoever reads the file back to refuse.
	applyEdited := func() *Result {
		again, _ := Merge(r.live, file.Get(""), r.schema.goType)
		return cmp.Or(again, &Result{JSON: wanted})
	}
	c.change("", parse(r.JSON), target, r.schema, "")

	if again := applyEdited(); again.Record.Method == ServerSide {
		if len(again.Conflicts) <= len(r.Conflicts) && len(added("", target, parse(again.JSON), r.schema, "")) == 0 {
			return false
		}
		clientSide = true
		file.Set(string(jsontext.Pointer("/metadata/annotations").AppendToken(MethodAnnotation)), AskClientSide)
	}
	// A map that has left the file takes with it what was added to it by hand, which the file must now set.
	c.change("/spec", parse(applyEdited().JSON)["spec"], target["spec"], r.schema.spec(), "")
	c.nullExtras("/spec", parse(applyEdited().JSON)["spec"], target["spec"], r.schema.spec(), "")
	return clientSide
}

func (s schema) spec() schema {
	child, _ := s.field("spec")
	return child
}

type carrier struct{ file *document.Editor }

func (c carrier) value(at jsontext.Pointer) any {
	return parse(slices.Concat([]byte(`{"value":`), c.file.Get(string(at)), []byte("}")))["value"]
}

func (c carrier) set(at jsontext.Pointer, value any) {
	c.file.Set(string(at), jsontext.Value(encode(value)))
}

// change makes in the file the changes that lead from before to after.
func (c carrier) change(at jsontext.Pointer, before, after any, s schema, key string) {
	switch {
	case equal(before, after):
	case after == nil:
		c.file.Remove(string(at))
	case asObject(before) != nil && asObject(after) != nil:
		// What is added goes first, since a removal takes with it a map that it leaves empty.
		for _, name := range slices.Sorted(maps.Keys(asObject(after))) {
			child, childKey := s.field(name)
			c.change(at.AppendToken(name), lookUp(before, name), lookUp(after, name), child, childKey)
		}
		for _, name := range slices.Sorted(maps.Keys(asObject(before))) {
			if lookUp(after, name) == nil {
				c.file.Remove(string(at.AppendToken(name)))
			}
		}
	case asList(before) != nil && asList(after) != nil && key != "":
		c.changeEntries(at, asList(before), asList(after), s, key)
	case asList(after) != nil && asList(before) != nil && len(asList(c.value(at))) == len(asList(before)):
		c.changeInPlace(at, asList(before), asList(after), s)
	default:
		c.set(at, after)
	}
}

// changeEntries changes a list that merges by key, of which the file may have only some entries.
func (c carrier) changeEntries(at jsontext.Pointer, before, after list, s schema, key string) {
	inFile := pair(before, asList(c.value(at)), key)
	stays := make([]bool, len(before))
	for i, was := range pair(after, before, key) {
		if was < 0 {
			c.set(at.AppendToken("-"), after[i])
			continue
		}
		stays[was] = true
		if equal(before[was], after[i]) {
			continue
		}
		if inFile[was] < 0 {
			inFile[was] = len(asList(c.value(at)))
			c.set(at.AppendToken("-"), object{key: lookUp(after[i], key)})
		}
		c.change(at.AppendToken(strconv.Itoa(inFile[was])), before[was], after[i], s, "")
	}
	for was, position := range slices.Backward(inFile) {
		if !stays[was] && position >= 0 {
			c.file.Remove(string(at.AppendToken(strconv.Itoa(position))))
		}
	}
}

// changeInPlace changes a list that the file has whole, entry by entry so that its comments stay.
func (c carrier) changeInPlace(at jsontext.Pointer, before, after list, s schema) {
	for len(before) > len(after) {
		gone := 0
		for gone < len(after) && equal(before[gone], after[gone]) {
			gone++
		}
		c.file.Remove(string(at.AppendToken(strconv.Itoa(gone))))
		before = slices.Delete(slices.Clone(before), gone, gone+1)
	}
	for i, entry := range after {
		if i < len(before) {
			c.change(at.AppendToken(strconv.Itoa(i)), before[i], entry, s, "")
		} else {
			c.set(at.AppendToken("-"), entry)
		}
	}
}

// nullExtras writes null for each field that applying the file would leave, and that is not wanted.
func (c carrier) nullExtras(at jsontext.Pointer, merged, wanted any, s schema, key string) {
	for _, name := range slices.Sorted(maps.Keys(asObject(merged))) {
		child, childKey := s.field(name)
		switch value := lookUp(merged, name); {
		case lookUp(wanted, name) != nil:
			c.nullExtras(at.AppendToken(name), value, lookUp(wanted, name), child, childKey)
		case len(added("", nil, value, child, childKey)) > 0:
			c.set(at.AppendToken(name), nil)
		}
	}
	if key == "" {
		return
	}
	entries := asList(merged)
	for i, want := range pair(entries, asList(wanted), key) {
		if want < 0 || len(added("", asList(wanted)[want], entries[i], s, "")) == 0 {
			continue
		}
		inFile := asList(c.value(at))
		position := pair(entries, inFile, key)[i]
		if position < 0 {
			position = len(inFile)
			c.set(at.AppendToken("-"), object{key: lookUp(entries[i], key)})
		}
		c.nullExtras(at.AppendToken(strconv.Itoa(position)), entries[i], asList(wanted)[want], s, "")
	}
}
