// Package edit writes a fix, or new reservations and limits, into a stack file or into the output of `docker inspect`.
// For the latter it also gives the docker command that makes the same change.
package edit

import (
	"cmp"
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
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// serviceEditor changes a service in a stack file, or as `docker inspect` prints it.
type serviceEditor struct {
	*document.Editor
	// prefix leads to the service in a stack file, and is empty otherwise.
	prefix string
	// flags make the same change with `docker service update`.
	flags []string
}

// Target is a service to change. Stack is nil if it is only in the swarm, and Live is nil if it is only in a stack.
type Target struct {
	Name  string
	Stack *stackfile.Stack
	// Live is the service as `docker inspect` prints it.
	Live *document.Document
	// Deployed is set if the swarm runs the service as its stack has it.
	Deployed bool
	// Earlier is the revision that an edit may restore, or nil.
	Earlier *Revision
}

// Revision is what can be restored of an earlier specification.
type Revision struct {
	Placement    api.Placement
	Reservations model.Resources
}

// Service returns the document that some edits to one service change, and the file that it replaces, if any.
func Service(target Target, edits []model.Edit) (patch model.Patch, replaces string, err error) {
	e := &serviceEditor{}
	var file *document.Document
	switch {
	case target.Stack != nil:
		e.prefix = target.Stack.PointerOf(target.Name)
		file = fileToEdit(target.Stack, e.prefix, edits[0])
		e.Editor, replaces = document.Edit(file), file.Start.File
	case target.Live != nil:
		e.Editor = document.Edit(target.Live)
		dropHistory(e.Editor)
	default:
		return patch, "", document.ErrNotEditable
	}
	before := e.Get("")
	// The later of two constraints goes first, so that the earlier keeps its position.
	for _, edit := range slices.Backward(edits) {
		if target.Stack != nil {
			var holder *document.Document
			holder, edit.Field = target.Stack.FileOfItem(e.prefix, edit.Field)
			if holder != nil && holder != file {
				return patch, "", document.ErrNotEditable // a fix is one file
			}
		}
		if !e.apply(edit, target.Earlier) {
			return patch, "", document.ErrNotEditable
		}
	}
	patch.Text, err = e.Text()
	patch.Diff = document.Diff(cmp.Or(replaces, "Service "+target.Name), before, e.Get(""))
	if target.Stack == nil {
		patch.Command = updateCommand(target.Name, e.flags)
		return patch, "", err
	}
	patch.Apply = deployCommand(target.Stack)
	// The swarm knows nothing of a placement block, nor of the stack's variables.
	inBlock := slices.ContainsFunc(edits, func(edit model.Edit) bool { return strings.HasPrefix(edit.Field, stackfile.BlockField) })
	if target.Deployed && !inBlock && len(e.flags) > 0 && !strings.Contains(strings.Join(e.flags, " "), "$") {
		patch.Command = updateCommand(target.Name, e.flags)
	}
	if len(target.Stack.Documents()) > 1 && !strings.HasPrefix(patch.Text, "{") {
		heading := fmt.Sprintf("# This takes the place of %q; the stack's other files stay.\n", replaces)
		patch.Text = heading + strings.TrimPrefix(patch.Text, heading)
	}
	return patch, replaces, err
}

// dropHistory takes from an inspected service what a new update would replace.
func dropHistory(e *document.Editor) {
	e.Remove("/UpdateStatus")
	e.Remove("/PreviousSpec")
}

func updateCommand(service string, flags []string) string {
	return shell.CommandLine(slices.Concat([]string{"docker", "service", "update"}, flags, []string{"--", service})...)
}

// deployCommand returns "" for a stack with no name, or one that was read from standard input.
func deployCommand(stack *stackfile.Stack) string {
	words := []string{"docker", "stack", "deploy"}
	for _, file := range stack.Documents() {
		words = append(words, "-c", file.Start.File)
	}
	if stack.Name == "" || slices.Contains(words, document.StdinName) {
		return ""
	}
	return shell.CommandLine(append(words, "--", stack.Name)...)
}

// fileToEdit returns the last of the stack's files that sets what an edit changes, or else that has the service.
func fileToEdit(stack *stackfile.Stack, service string, edit model.Edit) *document.Document {
	if holder, _ := stack.FileOfItem(service, edit.Field); holder != nil {
		return holder
	}
	field := "/deploy/placement"
	switch {
	case edit.Kind == model.EditPin:
		// Other stacks may share an earlier file, and have their data elsewhere.
		field = ""
	case edit.Kind == model.EditLower || edit.Rule == model.RuleResource:
		field = stackfile.ReservationsField
	case strings.HasPrefix(edit.Field, stackfile.BlockField):
		field = stackfile.BlockField
	}
	for _, pointer := range []string{service + field, service} {
		for _, file := range slices.Backward(stack.Documents()) {
			if len(file.Members(pointer)) > 0 {
				return file
			}
		}
	}
	return stack.Documents()[0]
}

// pointer picks a field by its name in a stack file or in the API.
func (e *serviceEditor) pointer(inStack, inAPI string) string {
	if e.prefix == "" {
		return "/Spec" + inAPI
	}
	return e.prefix + inStack
}

func (e *serviceEditor) constraints() (pointer string, list []string) {
	pointer = e.pointer(strings.TrimSuffix(stackfile.ConstraintsField, "/"), "/TaskTemplate/Placement/Constraints")
	_ = json.Unmarshal(e.Get(pointer), &list)
	return pointer, list
}

func (e *serviceEditor) apply(edit model.Edit, earlier *Revision) bool {
	pointer, constraints := e.constraints()
	index, err := strconv.Atoi(strings.TrimPrefix(edit.Field, stackfile.ConstraintsField))
	isConstraint := err == nil && index < len(constraints)
	switch {
	case strings.HasPrefix(edit.Field, stackfile.BlockField):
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
		e.Set(e.pointer(stackfile.UpdateField+"/order", "/UpdateConfig/Order"), api.UpdateOrderStopFirst)
		e.flags = append(e.flags, "--update-order=stop-first")
	case edit.Kind == model.EditRestore && earlier != nil:
		return e.restore(edit.Rule, earlier)
	default:
		return false
	}
	return true
}

func (e *serviceEditor) setCap(most int64) {
	e.Set(e.pointer(stackfile.CapField, "/TaskTemplate/Placement/MaxReplicas"), most)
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

func (e *serviceEditor) restore(kind model.RuleKind, earlier *Revision) bool {
	//exhaustive:ignore A Revision holds no other rule, and the edit is refused.
	switch kind {
	case model.RuleReplicaCap:
		e.setCap(int64(min(earlier.Placement.MaxReplicas, model.MaxAmount)))
	case model.RuleResource:
		for _, resource := range []model.Resource{model.NanoCPU, model.Memory} {
			e.reserve(model.Amount{Resource: resource, Value: earlier.Reservations.Of(resource)})
		}
	case model.RuleConstraint:
		pointer, now := e.constraints()
		was := earlier.Placement.Constraints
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

// Constrain adds constraints to some services of one stack. They add up over its files, so one file can take them all.
func Constrain(stack *stackfile.Stack, edits []model.Edit) (patch model.Patch, replaces string, err error) {
	file := fileToEdit(stack, stack.PointerOf(edits[0].Workload.Name), edits[0])
	e := document.Edit(file)
	before := e.Get("")
	for _, edit := range edits {
		e.Set(stack.PointerOf(edit.Workload.Name)+stackfile.ConstraintsField+"-", placement.ConstraintText(edit.Requirement))
	}
	patch.Diff, patch.Apply = document.Diff(file.Start.File, before, e.Get("")), deployCommand(stack)
	patch.Text, err = e.Text()
	return patch, file.Start.File, err
}
