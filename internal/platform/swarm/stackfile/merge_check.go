package stackfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	compose "github.com/docker/cli/cli/compose/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// MergeOverrides writes the later files into the first one's editor. It then has Docker's loader read
// both the files and the result, so that a case that merger gets wrong is an error and never a deploy.
func (s *Stack) MergeOverrides(e *document.Editor) error {
	if len(s.files) == 1 {
		return nil
	}
	filled := s.withPlaceholders()
	wanted, err := filled.loadAll()
	if err != nil {
		return err
	}
	for _, file := range s.files[1:] {
		merger{e, file.doc}.merge()
	}
	text, err := e.Text()
	if err != nil {
		return err
	}
	base := s.files[0].doc
	got, err := filled.load([]stackFile{{doc: base, text: []byte(text)}})
	if err != nil {
		return document.Errorf(base.Start, "berth cannot merge the stack's files into one that Docker reads: %v", err)
	}
	if field := firstDifference(asJSON(wanted), asJSON(got), ""); field != "" {
		return document.Errorf(base.At(string(field)),
			"berth cannot write one file that gives %s the value which Docker merges from these files; "+
				"set it in only one of them", document.FieldPath(field))
	}
	return nil
}

// asJSON leaves out the order of the lists that Docker sorts only when it merges, and all that it does not deploy.
func asJSON(stack *compose.Config) jsontext.Value {
	for i := range stack.Services {
		service := &stack.Services[i]
		slices.SortStableFunc(service.Ports, func(a, b compose.ServicePortConfig) int { return cmp.Compare(a.Published, b.Published) })
		slices.SortStableFunc(service.Volumes, func(a, b compose.ServiceVolumeConfig) int { return cmp.Compare(a.Target, b.Target) })
		slices.SortStableFunc(service.Secrets, func(a, b compose.ServiceSecretConfig) int { return cmp.Compare(a.Source, b.Source) })
		slices.SortStableFunc(service.Configs, func(a, b compose.ServiceConfigObjConfig) int { return cmp.Compare(a.Source, b.Source) })
		service.Extras, service.Build = nil, compose.BuildConfig{}
	}
	stack.Extras = nil
	text, _ := json.Marshal(stack) // Docker's own types have an encoding
	return text
}

// firstDifference returns a pointer to a field in which two stacks differ, or "".
func firstDifference(a, b jsontext.Value, at jsontext.Pointer) jsontext.Pointer {
	distinct := func(list jsontext.Value) []string { return slices.Compact(slices.Sorted(slices.Values(scalars(list)))) }
	if bytes.Equal(a, b) || slices.Contains(uniqueLists, at.LastToken()) && slices.Equal(distinct(a), distinct(b)) {
		return ""
	}
	if a.Kind() != '{' || b.Kind() != '{' {
		return at
	}
	ours, theirs := AsMap(a, ""), AsMap(b, "")
	for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs)))) {
		if field := firstDifference(ours[key], theirs[key], at.AppendToken(key)); field != "" {
			return field
		}
	}
	return ""
}
