package object

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Place says where a custom resource keeps one field of the controller that stands in for it. Both are JSON pointers.
type Place struct {
	InController, InResource string
	// Whole is set if the operator has a default for the field, which it drops once any part of the field is written.
	Whole bool
}

// Places are all those of one controller. Where one lies within another, the inner one counts.
type Places []Place

func isWithin(pointer, ancestor string) bool {
	return pointer == ancestor || strings.HasPrefix(pointer, ancestor+"/")
}

// Find returns the place of a field of the controller, if the resource has one for it.
func (all Places) Find(pointer string) (place Place, found bool) {
	var around Place
	for _, p := range all {
		if isWithin(pointer, p.InController) && len(p.InController) >= len(around.InController) {
			around, found = p, true
		}
	}
	return Place{pointer, around.InResource + pointer[len(around.InController):], around.Whole}, found
}

// Nearest returns the resource's pointer for a field of the controller, or else for the first thing in it, or else "".
func (all Places) Nearest(pointer string) string {
	if place, found := all.Find(pointer); found {
		return place.InResource
	}
	for _, p := range all {
		if isWithin(p.InController, pointer) {
			return p.InResource
		}
	}
	return ""
}

// Carry makes in a resource the changes between two versions of its controller. It is false if one of them has no place there.
func (all Places) Carry(before, after jsontext.Value, resource *document.Editor) bool {
	var from, to any
	if json.Unmarshal(before, &from) != nil || json.Unmarshal(after, &to) != nil {
		return false
	}
	c := carrier{places: all}
	if !c.compare("", from, to) {
		return false
	}
	// Removing a field removes the maps that this leaves empty, and an empty map can be what turns a component on.
	for _, change := range c.changes {
		if change.value != nil {
			resource.Set(change.pointer, change.value)
		}
	}
	for _, change := range c.changes {
		if change.value == nil {
			resource.Remove(change.pointer)
		}
	}
	return true
}

type carrier struct {
	places  Places
	changes []fieldChange
}

// fieldChange has a pointer into the resource, and decoded JSON. nil removes the field.
type fieldChange struct {
	pointer string
	value   any
}

func (c *carrier) compare(pointer string, before, after any) bool {
	if reflect.DeepEqual(before, after) {
		return true
	}
	place, placed := c.places.Find(pointer)
	splits := slices.ContainsFunc(c.places, func(p Place) bool { return p.InController != pointer && isWithin(p.InController, pointer) })
	oldFields, wasMap := before.(map[string]any)
	newFields, isMap := after.(map[string]any)
	oldItems, wasList := before.([]any)
	newItems, isList := after.([]any)
	switch {
	case place.Whole && !splits:
	case wasMap && isMap, splits && (wasMap || isMap):
		names := slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))
		slices.Sort(names)
		return !slices.ContainsFunc(slices.Compact(names), func(name string) bool {
			return !c.compare(string(jsontext.Pointer(pointer).AppendToken(name)), oldFields[name], newFields[name])
		})
	case wasList && isList && len(newItems) >= len(oldItems):
		for i := range oldItems {
			if !c.compare(pointer+"/"+strconv.Itoa(i), oldItems[i], newItems[i]) {
				return false
			}
		}
		for _, item := range newItems[len(oldItems):] {
			c.changes = append(c.changes, fieldChange{place.InResource + "/-", item})
		}
		return placed || len(newItems) == len(oldItems)
	}
	c.changes = append(c.changes, fieldChange{place.InResource, after})
	return placed
}
