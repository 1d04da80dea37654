package sizing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// The keys by which a workload's owner steers rightsize: annotations on Kubernetes, and labels of a Swarm service.
// A floor may have a dot and a container's name after it.
const (
	ScopeKey     = "berth/rightsize"
	MinCPUKey    = "berth/min-cpu"
	MinMemoryKey = "berth/min-memory"
)

// IsKey reports whether an annotation or label is one of those.
func IsKey(key string) bool {
	stem, _, _ := strings.Cut(key, ".")
	return key == ScopeKey || stem == MinCPUKey || stem == MinMemoryKey
}

// Scope says which resources may be changed.
type Scope string

// The scopes.
const (
	Both       Scope = ""
	CPUOnly    Scope = "cpu"
	MemoryOnly Scope = "memory"
	Off        Scope = "off"
)

// Has reports whether a resource may be changed.
func (s Scope) Has(resource model.Resource) bool { return s == Both || string(s) == string(resource) }

// ReadKeys takes a target's scope and floors from annotations or labels. Its containers must be set.
// Amount parses a quantity as the orchestrator writes it, and returns 0 if it cannot.
// The error is about the key that comes with it.
func (t *Target) ReadKeys(keys map[string]string, amount func(model.Resource, string) int64) (key string, err error) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		switch value := keys[key]; {
		case key == ScopeKey:
			t.Scope = Scope(value)
			if !slices.Contains([]Scope{CPUOnly, MemoryOnly, Off}, t.Scope) {
				return key, fmt.Errorf(`%s must be "off", "cpu" or "memory"`, key)
			}
		case IsKey(key):
			if err := t.readFloor(key, value, amount); err != nil {
				return key, err
			}
		case strings.HasPrefix(key, ScopeKey) || strings.HasPrefix(key, "berth/min"):
			return key, fmt.Errorf("%s is not known; the keys are %s, %s and %s", key, ScopeKey, MinCPUKey, MinMemoryKey)
		}
	}
	return "", nil
}

func (t *Target) readFloor(key, value string, amount func(model.Resource, string) int64) error {
	stem, only, _ := strings.Cut(key, ".")
	resource, least, example := model.CPU, int64(1), "0.5"
	if stem == MinMemoryKey {
		resource, least, example = model.Memory, 1<<20, "512Mi"
	}
	floor := Bound{Value: amount(resource, value), By: key}
	if floor.Value < least {
		return fmt.Errorf("%s must be a quantity such as %q", key, example)
	}
	found := false
	for _, container := range t.Containers {
		if only == "" || only == container.Name {
			t.SettingsOf(container.Name).RangeOf(resource).RaiseMin(floor)
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s names no container of this workload", key)
	}
	return nil
}
