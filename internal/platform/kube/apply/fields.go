package apply

import (
	"maps"
	"slices"
	"strings"
)

// Fields is a set of an object's fields, without their values, in the form of managedFields'
// fieldsV1. A member of a map is "f:NAME" and an entry of a list is "k:" and its key as JSON.
// "." is the map or the entry itself. A node with no children stands for a whole value.
type Fields map[string]Fields

const (
	memberPrefix = "f:"
	entryPrefix  = "k:"
	itself       = "."
)

// fieldsOf returns the fields that a value sets.
func fieldsOf(value any, s schema, key string) Fields {
	fields := Fields{}
	switch value := value.(type) {
	case object:
		for name, member := range value {
			child, childKey := s.field(name)
			if member != nil {
				fields[memberPrefix+name] = fieldsOf(member, child, childKey)
			}
		}
	case list:
		if key == "" {
			return fields
		}
		for _, entry := range value {
			id := entryPrefix + string(encode(object{key: lookUp(entry, key)}))
			fields[id] = fields[id].union(fieldsOf(entry, s, ""))
		}
	default:
		return fields
	}
	return fields.orItself()
}

// orItself keeps a map or a list with nothing in it from being taken for a whole value.
func (f Fields) orItself() Fields {
	if len(f) == 0 {
		return Fields{itself: {}}
	}
	return f
}

func (f Fields) member(name string) Fields { return f[memberPrefix+name] }

func (f Fields) whole() bool { return f != nil && len(f) == 0 }

func (f Fields) union(other Fields) Fields {
	both := Fields{}
	maps.Copy(both, f)
	for name, child := range other {
		both[name] = both[name].union(child)
	}
	return both
}

func (f Fields) size() int {
	size := len(f)
	for _, child := range f {
		size += child.size()
	}
	return size
}

// keyNames returns the members that identify a list's entries, or nil if the set has no entries.
func (f Fields) keyNames() []string {
	for name := range f {
		if key, isEntry := strings.CutPrefix(name, entryPrefix); isEntry {
			return slices.Sorted(maps.Keys(parse([]byte(key))))
		}
	}
	return nil
}

// entryName is what a set calls an entry of a list.
func entryName(entry any, keyNames []string) string {
	key := object{}
	for _, name := range keyNames {
		key[name] = lookUp(entry, name)
		// This is the one member of a key that has a default.
		if name == "protocol" && key[name] == nil {
			key[name] = "TCP"
		}
	}
	return entryPrefix + string(encode(key))
}

// valuesIn returns the part of a value that is in the set.
func (f Fields) valuesIn(value any) any {
	if f.whole() {
		return value
	}
	switch value := value.(type) {
	case object:
		part := object{}
		for name, member := range value {
			if child := f.member(name); child != nil {
				part[name] = child.valuesIn(member)
			}
		}
		return part
	case list:
		part, keyNames := list{}, f.keyNames()
		for _, entry := range value {
			child := f[entryName(entry, keyNames)]
			if child == nil {
				continue
			}
			for _, name := range keyNames {
				child = child.union(Fields{memberPrefix + name: {}})
			}
			part = append(part, child.valuesIn(entry))
		}
		return part
	}
	return value
}

// within returns the part of the set that a value has.
func (f Fields) within(value any) Fields {
	if len(f) == 0 {
		return f
	}
	part := Fields{}
	if f[itself] != nil {
		part[itself] = Fields{}
	}
	for name, member := range asObject(value) {
		if child := f.member(name); child != nil {
			part[memberPrefix+name] = child.within(member)
		}
	}
	keyNames := f.keyNames()
	for _, entry := range asList(value) {
		if name := entryName(entry, keyNames); f[name] != nil {
			part[name] = f[name].within(entry)
		}
	}
	return part.orItself()
}

// lessEmptyMaps takes out each map that was empty when it was set, and that others have filled.
// The server writes it like a whole value.
func (f Fields) lessEmptyMaps(others Fields) Fields {
	if len(f) == 0 {
		return f
	}
	rest := Fields{}
	for name, child := range f {
		if !child.whole() || len(others[name]) == 0 {
			rest[name] = child.lessEmptyMaps(others[name])
		}
	}
	return rest.orItself()
}
