package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

func assignmentsOf(change sizing.Change) []assignment {
	values := change.Values
	cpu := func(text string) int64 { return model.NanoCPU.Parse(text) }
	memory := func(text string) int64 { return model.Memory.Parse(text) }
	all := []assignment{
		{reservedCPU, cpu(values.Requests.CPU)}, {reservedMemory, memory(values.Requests.Memory)},
		{memoryLimit, memory(values.Limits.Memory)}, {cpuLimit, cpu(values.Limits.CPU)},
	}
	return slices.DeleteFunc(all, func(s assignment) bool {
		return !slices.Contains(change.Resources, model.Resource(s.resource.Name()))
	})
}

// Resize makes a change in the editors that open gives for a service's documents. For one
// that is only in the swarm, it returns the command that makes it there.
func Resize(target Target, change sizing.Change, open platform.OpenEditor) (patch sizing.Patch, err error) {
	settings := assignmentsOf(change)
	if target.Stack != nil {
		patch.Notes, err = resizeInStack(target.Stack, target.Stack.PointerOf(target.Name), settings, open)
		return patch, err
	}
	if target.Live == nil {
		return patch, nil
	}
	e, err := open(target.Live)
	if err != nil {
		return patch, err
	}
	dropHistory(e)
	// With its fingerprint, a snapshot's service would pass for unchanged.
	e.Remove(string(jsontext.Pointer("/Spec/TaskTemplate/ContainerSpec/Labels").AppendToken(snapshot.FingerprintKey)))
	var flags []string
	for _, s := range settings {
		e.Set("/Spec"+s.inAPI, s.amount)
		flags = append(flags, s.flag+s.text())
	}
	patch.Command = updateCommand(target.Name, flags)
	return patch, nil
}

// resizeInStack edits only the last file, since other stacks may share those before it.
func resizeInStack(stack *stackfile.Stack, service string, settings []assignment, open platform.OpenEditor) (notes []string, err error) {
	all := stack.Documents()
	last := all[len(all)-1]
	e, err := open(last)
	if err != nil {
		return nil, err
	}
	for _, s := range settings {
		pointer := service + s.inStack
		files := stack.FilesWith(pointer)
		if len(files) == 0 {
			if s.amount > 0 {
				e.Set(pointer, s.text())
			}
			continue
		}
		setter := files[len(files)-1]
		now := strings.Trim(string(setter.Value(pointer)), `"`)
		if s.isWritten(now) {
			continue
		}
		if used := stackfile.VariablesIn([]byte(now)); used != nil {
			notes = append(notes, fmt.Sprintf("%s takes its value from the variable %s, which will no longer count",
				setter.At(pointer), used[0].Name))
		}
		if s.amount == 0 && files[0] == last {
			e.Remove(pointer)
		} else {
			// A limit of 0 is none, and is the only way to undo that of an earlier file.
			e.Set(pointer, s.text())
		}
	}
	return notes, nil
}
