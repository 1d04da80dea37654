package swarm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
)

// serviceEditor changes a service in a stack file, or as `docker inspect` prints it.
type serviceEditor struct {
	*document.Editor
	// prefix leads to the service in a stack file, and is empty otherwise.
	prefix string
	// flags make the same change with `docker service update`.
	flags []string
}

// Edit returns the document that some edits change, and the file that it replaces,
// if any. The edits are all for one service, or all for nodes.
func (in *Inputs) Edit(edits []model.Edit) (patch model.Patch, replaces string, err error) {
	w := edits[0].Workload
	if w == nil {
		patch, err = editNodes(edits[0])
		return patch, "", err
	}
	in = in.stackOf(w)
	if edits[0].Kind == model.EditConstrain {
		return in.constrain(edits)
	}
	e, live := &serviceEditor{}, in.liveService(w.Name)
	var earlier *service
	var file *document.Document
	switch {
	case w.Intended:
		e.prefix, earlier = in.pointerOf(w), live
		file = in.fileToEdit(e.prefix, edits[0])
		e.Editor, replaces = document.Edit(file), file.Start.File
	case live != nil:
		e.Editor, earlier = document.Edit(live.doc), live.previous
		dropHistory(e.Editor)
	default:
		return patch, "", document.ErrNotEditable
	}
	// The later of two constraints goes first, so that the earlier keeps its position.
	for _, edit := range slices.Backward(edits) {
		if holder, field := in.fileOfItem(e.prefix, edit.Field); w.Intended && holder != nil {
			edit.Field = field
			if holder != file {
				return patch, "", document.ErrNotEditable // a fix is one file
			}
		}
		if !e.apply(edit, earlier) {
			return patch, "", document.ErrNotEditable
		}
	}
	patch.Text, err = e.Text()
	if !w.Intended {
		patch.Command = updateCommand(w.Name, e.flags)
	} else if len(in.stackFiles) > 1 && !strings.HasPrefix(patch.Text, "{") {
		patch.Text = fmt.Sprintf("# This takes the place of %q; the stack's other files stay.\n", replaces) + patch.Text
	}
	return patch, replaces, err
}

// pointerOf leads to a workload in the stack's files.
func (in *Inputs) pointerOf(w *model.Workload) string {
	return servicePointer(strings.TrimPrefix(w.Name, in.scoped("")))
}

// dropHistory takes from an inspected service what a new update would replace.
func dropHistory(e *document.Editor) {
	e.Remove("/UpdateStatus")
	e.Remove("/PreviousSpec")
}

func updateCommand(service string, flags []string) string {
	return document.CommandLine(slices.Concat([]string{"docker", "service", "update"}, flags, []string{"--", service})...)
}

// fileToEdit returns the last of the stack's files that sets what an edit changes, or else that has the service.
func (in *Inputs) fileToEdit(service string, edit model.Edit) *document.Document {
	if holder, _ := in.fileOfItem(service, edit.Field); holder != nil {
		return holder
	}
	field := "/deploy/placement"
	switch {
	case edit.Kind == model.EditPin:
		// Other stacks may share an earlier file, and have their data elsewhere.
		field = ""
	case edit.Kind == model.EditLower || edit.Rule == model.RuleResource:
		field = reservationsField
	case strings.HasPrefix(edit.Field, blockField):
		field = blockField
	}
	for _, pointer := range []string{service + field, service} {
		for _, file := range slices.Backward(in.stackFiles) {
			if len(file.doc.Members(pointer)) > 0 {
				return file.doc
			}
		}
	}
	return in.stackFiles[0].doc
}

// pointer picks a field by its name in a stack file or in the API.
func (e *serviceEditor) pointer(inStack, inAPI string) string {
	if e.prefix == "" {
		return "/Spec" + inAPI
	}
	return e.prefix + inStack
}

func (e *serviceEditor) constraints() (pointer string, list []string) {
	pointer = e.pointer(strings.TrimSuffix(constraintsField, "/"), "/TaskTemplate/Placement/Constraints")
	_ = json.Unmarshal(e.Get(pointer), &list)
	return pointer, list
}

func (e *serviceEditor) apply(edit model.Edit, earlier *service) bool {
	pointer, constraints := e.constraints()
	index, err := strconv.Atoi(strings.TrimPrefix(edit.Field, constraintsField))
	isConstraint := err == nil && index < len(constraints)
	switch {
	case strings.HasPrefix(edit.Field, blockField):
		return policy.EditBlock(e.Editor, jsontext.Pointer(e.prefix+edit.Field), edit)
	case edit.Kind == model.EditCorrect && isConstraint:
		e.Set(pointer+"/"+strconv.Itoa(index), edit.Requirement.String())
		e.flags = append(e.flags, "--constraint-rm="+constraints[index], "--constraint-add="+edit.Requirement.String())
	case edit.Kind == model.EditSoften && isConstraint:
		if len(constraints) == 1 && e.prefix != "" && e.Get(e.prefix+"/image") == nil {
			// An override file may hold nothing else, and must stay a stack.
			e.Set(pointer, []string{})
		} else {
			e.Remove(pointer + "/" + strconv.Itoa(index))
		}
		e.flags = append(e.flags, "--constraint-rm="+constraints[index])
	case edit.Kind == model.EditPin:
		e.Set(pointer+"/-", edit.Requirement.String())
		e.flags = append(e.flags, "--constraint-add="+edit.Requirement.String())
	case edit.Kind == model.EditRaiseCap:
		e.setCap(edit.Amount.Value)
	case edit.Kind == model.EditLower:
		e.reserve(edit.Amount)
	case edit.Kind == model.EditStrategy:
		e.Set(e.pointer(updateField+"/order", "/UpdateConfig/Order"), api.UpdateOrderStopFirst)
		e.flags = append(e.flags, "--update-order=stop-first")
	case edit.Kind == model.EditRestore && earlier != nil:
		return e.restore(edit.Rule, earlier.task)
	default:
		return false
	}
	return true
}

func (e *serviceEditor) setCap(most int64) {
	e.Set(e.pointer(capField, "/TaskTemplate/Placement/MaxReplicas"), most)
	e.flags = append(e.flags, "--replicas-max-per-node="+strconv.FormatInt(most, 10))
}

func (e *serviceEditor) reserve(amount model.Amount) {
	a := assignment{reservedCPU, amount.Value}
	if amount.Resource == model.Memory {
		a.setting = reservedMemory
	}
	switch pointer := e.pointer(a.inStack, a.inAPI); {
	case amount.Value == 0:
		e.Remove(pointer)
	case e.prefix == "":
		e.Set(pointer, amount.Value)
	default:
		e.Set(pointer, a.text())
	}
	e.flags = append(e.flags, a.flag+a.text())
}

func (e *serviceEditor) restore(kind model.RuleKind, earlier *taskSpec) bool {
	switch kind {
	case model.RuleReplicaCap:
		e.setCap(int64(min(earlier.placement.MaxReplicas, model.MaxAmount)))
	case model.RuleResource:
		for _, resource := range []model.Resource{model.NanoCPU, model.Memory} {
			e.reserve(model.Amount{Resource: resource, Value: earlier.reservations.Of(resource)})
		}
	case model.RuleConstraint:
		pointer, now := e.constraints()
		was := earlier.placement.Constraints
		e.Set(pointer, was)
		if len(was) == 0 {
			e.Remove(pointer)
		}
		for _, text := range slices.Concat(now, was) {
			if !slices.Contains(was, text) {
				e.flags = append(e.flags, "--constraint-rm="+text)
			} else if !slices.Contains(now, text) {
				e.flags = append(e.flags, "--constraint-add="+text)
			}
		}
	default:
		return false
	}
	return true
}
