package stackfile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
)

// merger writes an override file into the text of its base, as docker stack deploy merges them. Docker's own
// merge works on loaded stacks, whose comments are gone and whose variables, secrets among them, are filled in.
type merger struct {
	*document.Editor
	override *document.Document
}

func (m merger) merge() {
	m.override.Index("/services")
	for _, section := range inspect.StackSections {
		for _, name := range m.override.Members("/" + section) {
			pointer := string(jsontext.Pointer("/" + section).AppendToken(name))
			if section == "services" && m.Get(pointer).Kind() == '{' {
				m.mergeService(pointer)
			} else {
				m.Set(pointer, m.override.Value(pointer))
			}
		}
	}
}

func (m merger) mergeService(service string) {
	base := AsMap(m.Get(service), "")
	for _, key := range m.override.Members(service) {
		m.mergeField(service, jsontext.Pointer("").AppendToken(key))
	}
	for key, keyOf := range keyedLists {
		// Docker leaves a list as it is if only the override has it.
		if base[key] != nil {
			m.keepLastOfEach(service+"/"+key, keyOf)
		}
	}
}

const loggingOptions = "/logging/options"

// Docker merges these fields of a service in ways of their own.
var (
	// mapsOrLists may be written as a map, or as a list of KEY=VALUE or of keys.
	mapsOrLists = []jsontext.Pointer{"/environment", "/labels", LabelsField, "/sysctls", "/networks", loggingOptions}
	// listsOrWords may be written as one word in place of a list.
	listsOrWords = []jsontext.Pointer{"/dns", "/dns_search", "/tmpfs", "/env_file", "/healthcheck/test"}
	// countsFromZero take an override of 0, which anywhere else stands for "not set".
	countsFromZero = []string{"replicas", "parallelism", "max_attempts", "retries"}
	// keyedLists keep one item for each key.
	keyedLists = map[string]func(jsontext.Value) string{
		"ports": publishedPort, "volumes": mountTarget, "secrets": referenceSource, "configs": referenceSource,
	}
	// uniqueLists may not repeat an item within one file, though Docker's merge does.
	uniqueLists = strings.Fields(`cap_add cap_drop depends_on devices dns dns_search env_file expose ` +
		`external_links extra_hosts links security_opt tmpfs`)
)

func (m merger) mergeField(service string, field jsontext.Pointer) {
	pointer := service + string(field)
	base, value := m.Get(pointer), m.override.Value(pointer)
	switch {
	case field == BlockField:
		m.Set(pointer, policy.MergeBlocks(base, value))
	case base == nil && field == loggingOptions:
		// Docker loses the options of an override whose base has a logging section with none.
	case base == nil || base.Kind() == 'n':
		m.Set(pointer, value)
	case isUnset(value) && (string(value) != "0" || !slices.Contains(countsFromZero, field.LastToken())):
	case field == "/command" || field == "/entrypoint" || field.Parent() == "/ulimits" || field == "/logging" && changesDriver(base, value):
		m.Set(pointer, value)
	case slices.Contains(mapsOrLists, field):
		m.mergeMap(service, field, base, value)
	case field == "/extra_hosts":
		m.appendAll(pointer, hostList(base), hostList(value))
	case slices.Contains(listsOrWords, field):
		m.appendAll(pointer, wordList(field, base), wordList(field, value))
	case base.Kind() == '[' && value.Kind() == '[':
		m.appendAll(pointer, items(base), items(value))
	case base.Kind() == '{' && value.Kind() == '{':
		for _, key := range m.override.Members(pointer) {
			m.mergeField(service, field.AppendToken(key))
		}
	default:
		m.Set(pointer, value)
	}
}

func isUnset(value jsontext.Value) bool {
	return slices.Contains([]string{"null", "false", "0", `""`, `"0s"`, "[]", "{}"}, string(value))
}

func changesDriver(base, override jsontext.Value) bool {
	before, after := member(base, "driver"), member(override, "driver")
	return before != "" && after != "" && before != after
}

func (m merger) mergeMap(service string, field jsontext.Pointer, base, override jsontext.Value) {
	pointer, members := jsontext.Pointer(service+string(field)), AsMap(base, "=")
	if base.Kind() == '[' {
		m.Set(string(pointer), members)
	}
	overrides := AsMap(override, "=")
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		at, value := string(pointer.AppendToken(key)), overrides[key]
		switch {
		case value.Kind() == 'n' && members[key] != nil && (field == "/environment" || field == "/networks"):
			// A bare name takes nothing from the base.
		case field == "/environment" && string(value) == `""` && members[key] != nil && members[key].Kind() != 'n':
			// An empty value does not replace a variable's.
		case field == "/networks" && value.Kind() == '{' && members[key].Kind() == '{':
			m.Set(at, mergedAttachment(AsMap(members[key], ""), AsMap(value, "")))
		default:
			m.Set(at, value)
		}
	}
}

// mergedAttachment takes from an override its addresses, and its aliases even if it has none.
func mergedAttachment(base, override map[string]jsontext.Value) map[string]jsontext.Value {
	delete(base, "aliases")
	for _, key := range []string{"aliases", "ipv4_address", "ipv6_address"} {
		if value, given := override[key]; given {
			base[key] = value
		}
	}
	return base
}

func (m merger) appendAll(pointer string, base, more []jsontext.Value) {
	if m.Get(pointer).Kind() != '[' {
		m.Set(pointer, base)
	}
	for _, item := range more {
		if !slices.Contains(uniqueLists, jsontext.Pointer(pointer).LastToken()) || !slices.Contains(scalars(m.Get(pointer)), scalar(item)) {
			m.Set(pointer+"/-", item)
		}
	}
}

func (m merger) keepLastOfEach(pointer string, keyOf func(jsontext.Value) string) {
	seen := map[string]bool{}
	for i, item := range slices.Backward(items(m.Get(pointer))) {
		if seen[keyOf(item)] {
			m.Remove(pointer + "/" + strconv.Itoa(i))
		}
		seen[keyOf(item)] = true
	}
}

// The functions below take what has the wrong form to be empty. Docker's loader has refused it by then.

func items(list jsontext.Value) (all []jsontext.Value) {
	_ = json.Unmarshal(list, &all)
	return all
}

// scalar returns a string's text, or a number's digits.
func scalar(value jsontext.Value) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func scalars(list jsontext.Value) (all []string) {
	for _, item := range items(list) {
		all = append(all, scalar(item))
	}
	return all
}

func quoted(text string) jsontext.Value {
	value, _ := json.Marshal(text)
	return value
}

func member(object jsontext.Value, key string) string { return scalar(AsMap(object, "=")[key]) }

// AsMap reads a map, or a list of keys that may each have a value after a separator.
func AsMap(value jsontext.Value, separator string) (members map[string]jsontext.Value) {
	if json.Unmarshal(value, &members) == nil {
		return members
	}
	members = map[string]jsontext.Value{}
	for _, item := range items(value) {
		key, text, hasValue := strings.Cut(scalar(item), separator)
		members[key] = jsontext.Value("null")
		if hasValue {
			members[key] = quoted(text)
		}
	}
	return members
}

func wordList(field jsontext.Pointer, value jsontext.Value) []jsontext.Value {
	switch {
	case value.Kind() == '[':
		return items(value)
	case field == "/healthcheck/test":
		return []jsontext.Value{quoted("CMD-SHELL"), value}
	}
	return []jsontext.Value{value}
}

func hostList(value jsontext.Value) (hosts []jsontext.Value) {
	if value.Kind() == '[' {
		return items(value)
	}
	addresses := AsMap(value, ":")
	for _, host := range slices.Sorted(maps.Keys(addresses)) {
		hosts = append(hosts, quoted(host+":"+scalar(addresses[host])))
	}
	return hosts
}

// shortPart matches one part of a port or a mount in the short form. A variable may hold a colon.
var shortPart = regexp.MustCompile(`(\$\{[^}]*\}|[^:])+`)

func publishedPort(port jsontext.Value) string {
	if port.Kind() == '{' {
		return member(port, "published")
	}
	if parts := shortPart.FindAllString(scalar(port), -1); len(parts) > 1 {
		return parts[len(parts)-2]
	}
	return ""
}

func mountTarget(mount jsontext.Value) string {
	if parts := shortPart.FindAllString(scalar(mount), -1); mount.Kind() == '"' && len(parts) > 0 {
		return parts[min(1, len(parts)-1)]
	}
	return member(mount, "target")
}

func referenceSource(reference jsontext.Value) string {
	return cmp.Or(member(reference, "source"), scalar(reference))
}
