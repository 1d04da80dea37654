package apply

import (
	"cmp"
	"slices"
)

// Conflict is a field that a server-side apply would change, and that another manager owns.
type Conflict struct{ Field, Manager string }

// ownership is who owns what beneath one field. It also shows which maps and lists are atomic,
// and by what key the entries of the others merge, so no schema is needed.
type ownership struct {
	path string
	// applier holds the fields of the manager that applies the file, and others those of the rest.
	applier Fields
	others  []Manager
}

func (o ownership) child(name, path string) ownership {
	child := ownership{path: path, applier: o.applier[name]}
	for _, other := range o.others {
		if fields := other.Fields[name]; fields != nil {
			child.others = append(child.others, Manager{other.Name, fields})
		}
	}
	return child
}

func (o ownership) unowned() bool { return o.applier == nil && o.others == nil }

// atomic reports whether the field is owned, and only ever as a whole.
func (o ownership) atomic() bool {
	return !o.unowned() && len(o.applier) == 0 && !slices.ContainsFunc(o.others, func(m Manager) bool { return len(m.Fields) > 0 })
}

func (o ownership) keyNames() []string {
	names := o.applier.keyNames()
	for _, other := range o.others {
		if names == nil {
			names = other.Fields.keyNames()
		}
	}
	return names
}

type serverSideApply struct{ conflicts []Conflict }

// applyServerSide sets the file's fields, and removes those that only the applier owns and the file has dropped.
func applyServerSide(live, file object, record *Record) (object, []Conflict) {
	var a serverSideApply
	merged := a.mergeMap(live, file, ownership{applier: record.Applier.Fields, others: record.Others})
	slices.SortFunc(a.conflicts, func(a, b Conflict) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Manager, b.Manager))
	})
	return merged, a.conflicts
}

func (a *serverSideApply) merge(live, file any, owners ownership) any {
	liveMap, isMap := live.(object)
	switch {
	case isMap && len(liveMap) == 0:
		return file
	case isMap && !owners.atomic():
		return a.mergeMap(liveMap, asObject(file), owners)
	case asList(live) != nil && owners.keyNames() != nil:
		return a.mergeList(asList(live), asList(file), owners)
	case live != nil && !equal(live, file):
		for _, other := range owners.others {
			a.conflicts = append(a.conflicts, Conflict{owners.path, other.Name})
		}
	}
	return file
}

func (a *serverSideApply) mergeMap(live, file object, owners ownership) object {
	merged := object{}
	for name, value := range live {
		if _, given := file[name]; given {
			continue
		}
		switch child := owners.child(memberPrefix+name, fieldPath(owners.path, name)); {
		case child.applier == nil || child.others != nil && child.atomic():
			merged[name] = value
		case child.others != nil:
			merged[name] = a.merge(value, nil, child)
		}
	}
	for name, value := range file {
		merged[name] = a.merge(live[name], value, owners.child(memberPrefix+name, fieldPath(owners.path, name)))
	}
	for name, value := range merged {
		if value == nil {
			delete(merged, name)
		}
	}
	return merged
}

// mergeList puts the file's entries in the file's order, and leaves the others where they are among them.
func (a *serverSideApply) mergeList(live, file list, owners ownership) list {
	keyNames := owners.keyNames()
	ownersOf := func(entry any) ownership {
		return owners.child(entryName(entry, keyNames), entryPath(owners.path, lookUp(entry, keyNames[0])))
	}
	liveByName, inFile := map[string]any{}, map[string]bool{}
	for _, entry := range live {
		liveByName[entryName(entry, keyNames)] = entry
	}
	for _, entry := range file {
		inFile[entryName(entry, keyNames)] = true
	}
	merged := list{}
	// takeFromFile takes entries up to and including the next one that the live list has too.
	takeFromFile := func() {
		for len(file) > 0 {
			entry := file[0]
			file = file[1:]
			before := liveByName[entryName(entry, keyNames)]
			merged = append(merged, a.merge(before, entry, ownersOf(entry)))
			if before != nil {
				return
			}
		}
	}
	for _, entry := range live {
		entryOwners := ownersOf(entry)
		shared := slices.ContainsFunc(entryOwners.others, func(m Manager) bool { return m.Fields.whole() || m.Fields[itself] != nil })
		switch {
		case inFile[entryName(entry, keyNames)]:
			takeFromFile()
		case entryOwners.applier == nil:
			merged = append(merged, entry)
		case shared:
			merged = append(merged, a.merge(entry, nil, entryOwners))
		}
	}
	for len(file) > 0 {
		takeFromFile()
	}
	return merged
}
