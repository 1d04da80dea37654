package taskspec

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// Fingerprint stands for the whole of a task's specification, but for the parts that normalized leaves out.
//
// Snapshots store it, so it must never change for a given specification. It is made from the values that are
// set, in order of name, so a field that a later version of Docker's types adds or moves does not change it.
func Fingerprint(spec *api.TaskSpec) string {
	if c := spec.ContainerSpec; c != nil && snapshot.IsSealed(c.Labels[snapshot.FingerprintKey]) {
		return c.Labels[snapshot.FingerprintKey]
	}
	sum := sha256.Sum256([]byte(strings.Join(setValues(normalized(spec)), "\n")))
	return hex.EncodeToString(sum[:16])
}

// setValues lists each value that a specification sets, after its JSON pointer. An empty list, map or struct adds nothing.
func setValues(spec *api.TaskSpec) (lines []string) {
	// Nothing in a TaskSpec fails to encode once invalid UTF-8 is allowed.
	text, _ := json.Marshal(spec, json.OmitZeroStructFields(true), jsonv1.FormatDurationAsNano(true),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			slices.Sort(lines)
			return lines
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		isName := within == '{' && read%2 == 1
		if !isName && !strings.ContainsRune("{}[]", rune(token.Kind())) {
			lines = append(lines, fmt.Sprintf("%q %q", decoder.StackPointer(), token.String()))
		}
	}
}

// OptionalParts says which optional parts a specification has. Swarm replaces a task when one is added or
// removed, even with its default value. The fingerprint cannot show that, since `docker inspect` fills
// these parts in for a service. It does not for a task.
type OptionalParts struct {
	gracePeriod, restartPolicy, restartDelay, restartWindow, limits, reservations bool
}

// OptionalPartsOf lists the optional parts that a specification has.
func OptionalPartsOf(spec *api.TaskSpec) OptionalParts {
	restart := cmp.Or(spec.RestartPolicy, &api.RestartPolicy{})
	resources := cmp.Or(spec.Resources, &api.ResourceRequirements{})
	return OptionalParts{
		gracePeriod:   spec.ContainerSpec != nil && spec.ContainerSpec.StopGracePeriod != nil,
		restartPolicy: spec.RestartPolicy != nil, restartDelay: restart.Delay != nil, restartWindow: restart.Window != nil,
		limits: resources.Limits != nil, reservations: resources.Reservations != nil,
	}
}
