// Package apply works out the object that a cluster holds once a file has been applied over it.
//
// It follows the method that the live object shows to have been used before: kubectl's or
// Helm's three-way merge, or server-side apply. Objects are JSON, and their Go type says how
// their lists merge.
package apply

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// MethodAnnotation, on an object of the files, overrides the method that the live object shows.
const MethodAnnotation = "berth/apply"

// The values of MethodAnnotation.
const (
	AskClientSide     = "client-side"
	AskForceConflicts = "force-conflicts"
)

// ErrNoPatch means that kubectl could not work out a patch. The library's own error is dropped, as it quotes values.
var ErrNoPatch = errors.New("kubectl cannot merge it with the cluster's version, since an entry of one of its lists " +
	"lacks its key (such as a name or a containerPort) or shares it with another")

// Result is a file applied over a live object.
type Result struct {
	// JSON is the merged object, with no status and only the metadata that a file can set.
	JSON []byte
	// Record is what the live object shows of earlier applies. Its Method is the one that was followed.
	Record Record
	// Conflicts are why the API server would refuse a server-side apply. JSON is then what forcing it gives.
	Conflicts []Conflict
	// AsInFile is set if the merged object has just the spec and the labels of the file.
	AsInFile bool

	live   []byte
	schema schema
	// moved gives the file's pointer for each list entry that has another in JSON. For an
	// entry that the file lacks, it ends in "-".
	moved map[jsontext.Pointer]jsontext.Pointer
}

// Merge applies a file over a live object. The type is nil for a custom resource, whose lists are replaced whole.
func Merge(live, file []byte, goType reflect.Type) (*Result, error) {
	current, wanted := parse(live), parse(file)
	result := &Result{Record: recordOf(current, schema{goType}), live: live, schema: schema{goType}}
	asked := annotation(wanted, MethodAnnotation)
	if asked == AskClientSide && result.Record.Method == ServerSide {
		result.Record.Method = ClientSide
	}
	dropServerFields(current)
	if result.Record.Complete {
		for _, template := range templatesOf(current) {
			delete(asObject(lookUp(template, "metadata", "annotations")), sizing.PlainContainersKey)
		}
	}

	var merged object
	var err error
	switch record := &result.Record; record.Method {
	case ServerSide:
		merged, result.Conflicts = applyServerSide(current, wanted, record)
		if asked == AskForceConflicts || record.forcesConflicts() {
			result.Conflicts = nil
		}
	case ClientSide:
		merged, err = threeWay(record.LastApplied.valuesIn(current).(object), withAnnotations(wanted, current), current, result.schema)
	default:
		merged, err = threeWay(object{}, wanted, usuallyKept(current), result.schema)
	}
	if err != nil {
		return nil, err
	}
	result.JSON = encode(merged)
	result.AsInFile = equal(merged["spec"], wanted["spec"]) &&
		equal(lookUp(merged, "metadata", "labels"), lookUp(wanted, "metadata", "labels"))
	result.noteMoves("", "", merged, wanted, result.schema, "")
	return result, nil
}

// withAnnotations gives a file an empty map of annotations if it has none. kubectl and Helm add their own to every
// object, so the map never leaves the file, and does not take with it those that were set by hand.
func withAnnotations(file, live object) object {
	metadata := maps.Clone(asObject(file["metadata"]))
	if metadata == nil || metadata["annotations"] != nil || len(asObject(lookUp(live, "metadata", "annotations"))) == 0 {
		return file
	}
	metadata["annotations"] = object{}
	file = maps.Clone(file)
	file["metadata"] = metadata
	return file
}

// Writes reports whether the apply is known to reach admission. kubectl sends no patch where nothing changes.
func (r *Result) Writes() bool {
	live := parse(r.live)
	dropServerFields(live)
	return r.Record.Method == ServerSide || r.Record.Method == ClientSide && !equal(live, parse(r.JSON))
}

// threeWay does as kubectl and the API server do between them: one makes a patch, and the other applies it.
func threeWay(lastApplied, file, live object, s schema) (object, error) {
	patch, err := strategicpatch.CreateThreeWayMergePatch(encode(lastApplied), encode(file), encode(live), s, true)
	if err != nil {
		return nil, ErrNoPatch
	}
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(live, parse(patch), s)
	if err != nil {
		return nil, ErrNoPatch
	}
	return merged, nil
}

func (r *Result) noteMoves(inMerged, inFile jsontext.Pointer, merged, file any, s schema, key string) {
	if equal(merged, file) {
		return
	}
	switch merged := merged.(type) {
	case object:
		for name, value := range asObject(file) {
			if !isCollection(merged[name]) {
				continue
			}
			child, childKey := s.field(name)
			r.noteMoves(inMerged.AppendToken(name), inFile.AppendToken(name), merged[name], value, child, childKey)
		}
	case list:
		if key == "" {
			return
		}
		for i, at := range pair(merged, asList(file), key) {
			token := strconv.Itoa(at)
			if at < 0 {
				token = "-"
			}
			from, to := inMerged.AppendToken(strconv.Itoa(i)), inFile.AppendToken(token)
			if from != to {
				if r.moved == nil {
					r.moved = map[jsontext.Pointer]jsontext.Pointer{}
				}
				r.moved[from] = to
			}
			if at >= 0 {
				r.noteMoves(from, to, merged[i], asList(file)[at], s, "")
			}
		}
	}
}

// InFile turns a JSON pointer into the merged object into one into the file, which may have nothing there.
func (r *Result) InFile(pointer string) string {
	for entry := jsontext.Pointer(pointer); entry != ""; entry = entry.Parent() {
		if to, moved := r.moved[entry]; moved {
			return string(to) + pointer[len(entry):]
		}
	}
	return pointer
}

// Added names the fields that after has and before lacks, in order.
func Added(before, after []byte, goType reflect.Type) []string {
	return slices.Sorted(slices.Values(added("", parse(before), parse(after), schema{goType}, "")))
}

func added(path string, before, after any, s schema, key string) (paths []string) {
	switch after := after.(type) {
	case nil:
		return nil
	case object:
		for name, value := range after {
			if !isCollection(value) && asObject(before)[name] != nil {
				continue
			}
			child, childKey := s.field(name)
			paths = append(paths, added(fieldPath(path, name), asObject(before)[name], value, child, childKey)...)
		}
		return paths
	case list:
		if key == "" || before == nil {
			break
		}
		for i, at := range pair(after, asList(before), key) {
			entry := entryPath(path, asObject(after[i])[key])
			if at < 0 {
				paths = append(paths, entry)
			} else {
				paths = append(paths, added(entry, asList(before)[at], after[i], s, "")...)
			}
		}
		return paths
	}
	if before == nil {
		return []string{path}
	}
	return nil
}
