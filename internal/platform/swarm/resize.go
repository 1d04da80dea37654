package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// Targets describes some of the scenario's workloads for resizing.
func (in *Inputs) Targets(workloads []*model.Workload) []sizing.Target {
	stack, err := in.stackServices()
	targets := make([]sizing.Target, len(workloads))
	for i, w := range workloads {
		targets[i].Workload = w
		if w.Template != nil {
			targets[i].Containers = w.Template.Containers
		} else {
			targets[i].Containers, targets[i].WhyNotPlannable = w.Replicas[0].Template.Containers, "the inputs hold its tasks but not the service"
		}
		targets[i].Err = cmp.Or(err, in.stackOf(w).readSettings(&targets[i], stack[w.Name]))
	}
	return targets
}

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
func (in *Inputs) Resize(w *model.Workload, changes []sizing.Change, open func(*document.Document) (*document.Editor, error)) (patch sizing.Patch, err error) {
	settings := assignmentsOf(changes[0])
	if w.Intended {
		stack := in.stackOf(w)
		patch.Notes, err = stack.resizeInStack(stack.pointerOf(w), settings, open)
		return patch, err
	}
	live := in.liveService(w.Name)
	if live == nil {
		return patch, nil
	}
	e, err := open(live.doc)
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
	patch.Command = updateCommand(w.Name, flags)
	return patch, nil
}

// resizeInStack edits only the last file, since other stacks may share those before it.
func (in *Inputs) resizeInStack(service string, settings []assignment, open func(*document.Document) (*document.Editor, error)) (notes []string, err error) {
	last := in.stackFiles[len(in.stackFiles)-1].doc
	e, err := open(last)
	if err != nil {
		return nil, err
	}
	for _, s := range settings {
		pointer := service + s.inStack
		files := in.filesWith(pointer)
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
		if use := variableUse.FindStringSubmatch(now); use != nil && use[1] != "" {
			notes = append(notes, fmt.Sprintf("%s takes its value from the variable %s, which will no longer count", setter.At(pointer), use[1]))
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

func (in *Inputs) filesWith(pointer string) (docs []*document.Document) {
	for _, file := range in.stackFiles {
		if file.doc.Has(pointer) {
			docs = append(docs, file.doc)
		}
	}
	return docs
}
