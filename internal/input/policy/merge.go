package policy

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MergeBlocks returns the block that an override file makes of a base file's. Either may be nil.
// Maps merge by key, and spread and apart add up. A residency list replaces the base's, since
// adding to it would allow more than either file does.
func MergeBlocks(base, override jsontext.Value) jsontext.Value {
	return mergePart(base, override, "")
}

// mergePart lets the override stand wherever the two differ in form, for ParseBlock to judge.
func mergePart(base, override jsontext.Value, at jsontext.Pointer) jsontext.Value {
	var baseMembers, members map[string]jsontext.Value
	var baseItems, items []jsontext.Value
	switch {
	case override == nil || override.Kind() == 'n' && base != nil:
		return base
	case base.Kind() == '{' && json.Unmarshal(base, &baseMembers) == nil && json.Unmarshal(override, &members) == nil:
		for key, value := range members {
			baseMembers[key] = mergePart(baseMembers[key], value, at.AppendToken(key))
		}
		merged, _ := json.Marshal(baseMembers, json.Deterministic(true)) // its parts were JSON
		return merged
	case (at == "/spread" || at == "/apart") && json.Unmarshal(base, &baseItems) == nil && json.Unmarshal(override, &items) == nil:
		items = slices.DeleteFunc(items, func(item jsontext.Value) bool {
			return slices.ContainsFunc(baseItems, func(other jsontext.Value) bool { return slices.Equal(item, other) })
		})
		merged, _ := json.Marshal(append(baseItems, items...))
		return merged
	}
	return override
}
