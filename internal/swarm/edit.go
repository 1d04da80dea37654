package swarm

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/policy"
	"github.com/berth-scheduler/berth/internal/source"
)

// Clone returns inputs that documents can be added to without changing these. A
// stack file that is added to them replaces the one of the same name.
func (in *Inputs) Clone() *Inputs {
	clone := *in
	clone.nodes, clone.services, clone.stackFiles = slices.Clone(in.nodes), slices.Clone(in.services), slices.Clone(in.stackFiles)
	clone.warnings, clone.revising = in.warnings.Clone(), true
	return &clone
}

var errNoDocument = errors.New("the inputs do not hold the document to change")

// serviceEditor changes a service in a stack file, or as `docker inspect` prints it.
type serviceEditor struct {
	*source.Editor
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
	var live, earlier *service
	if i := slices.IndexFunc(in.services, func(s *service) bool { return s.name == w.Name }); i >= 0 {
		live, earlier = in.services[i], in.services[i].previous
	}
	e := &serviceEditor{}
	var file *source.Document
	switch {
	case w.Intended:
		e.prefix, earlier = servicePointer(strings.TrimPrefix(w.Name, in.scoped(""))), live
		file = in.fileToEdit(e.prefix, edits[0])
		e.Editor, replaces = source.Edit(file), file.Start.File
	case live != nil:
		e.Editor = source.Edit(live.doc)
		e.Remove("/UpdateStatus")
		e.Remove("/PreviousSpec")
	default:
		return patch, "", errNoDocument
	}
	// The later of two constraints goes first, so that the earlier keeps its position.
	for _, edit := range slices.Backward(edits) {
		if holder, field := in.fileOfItem(e.prefix, edit.Field); w.Intended && holder != nil {
			if edit.Field = field; holder != file {
				return patch, "", errNoDocument // a fix is one file
			}
		}
		if !e.apply(edit, earlier) {
			return patch, "", errNoDocument
		}
	}
	if patch.Text, err = e.Text(); !w.Intended {
		patch.Command = source.CommandLine(slices.Concat([]string{"docker", "service", "update"}, e.flags, []string{"--", w.Name})...)
	} else if len(in.stackFiles) > 1 && !strings.HasPrefix(patch.Text, "{") {
		patch.Text = fmt.Sprintf("# This takes the place of %q; the stack's other files stay.\n", replaces) + patch.Text
	}
	return patch, replaces, err
}

// fileToEdit returns the last of the stack's files that sets what an edit changes, or else that has the service.
func (in *Inputs) fileToEdit(service string, edit model.Edit) *source.Document {
	if holder, _ := in.fileOfItem(service, edit.Field); holder != nil {
		return holder
	}
	field := "/deploy/placement"
	if edit.Kind == model.EditLower || edit.Rule == model.RuleResource {
		field = reservationsField
	} else if strings.HasPrefix(edit.Field, blockField) {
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
	inStack, inAPI, flag, text := "/cpus", "NanoCPUs", "--reserve-cpu=", amount.Resource.Format(amount.Value)
	if amount.Resource == model.Memory {
		inStack, inAPI, flag, text = "/memory", "MemoryBytes", "--reserve-memory=", strconv.FormatInt(amount.Value, 10)
		if amount.Value%(1<<20) == 0 {
			text = strconv.FormatInt(amount.Value>>20, 10) + "M"
		}
	}
	switch pointer := e.pointer(reservationsField+inStack, "/TaskTemplate/Resources/Reservations/"+inAPI); {
	case amount.Value == 0:
		e.Remove(pointer)
	case e.prefix == "":
		e.Set(pointer, amount.Value)
	default:
		e.Set(pointer, text)
	}
	e.flags = append(e.flags, flag+text)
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
		if e.Set(pointer, was); len(was) == 0 {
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

func editNodes(edit model.Edit) (patch model.Patch, err error) {
	var nodes []*api.Node
	var commands []string
	for _, n := range edit.Nodes {
		node := inspected(n)
		flag := ""
		switch edit.Kind {
		case model.EditUncordon:
			node.Spec.Availability, flag = api.NodeAvailabilityActive, "--availability=active"
		case model.EditLabel:
			node.Spec.Labels[edit.Requirement.Key] = edit.Requirement.Values[0]
			flag = "--label-add=" + edit.Requirement.Key + "=" + edit.Requirement.Values[0]
		}
		if nodes = append(nodes, node); flag != "" {
			commands = append(commands, source.CommandLine("docker", "node", "update", flag, "--", n.Facts[hostnameFact]))
		}
	}
	text, err := json.MarshalIndent(nodes, "", "  ")
	return model.Patch{Text: string(text) + "\n", Command: strings.Join(commands, " && ")}, err
}

// inspected returns a node as `docker node inspect` would print it.
func inspected(n *model.Node) *api.Node {
	node := &api.Node{ID: n.Facts[idFact], Status: api.NodeStatus{State: api.NodeStateReady, Addr: n.Facts[ipFact]}}
	node.Spec.Labels, node.Spec.Role, node.Spec.Availability = map[string]string{}, api.NodeRole(n.Facts[model.RoleFact]), api.NodeAvailabilityActive
	maps.Copy(node.Spec.Labels, n.Labels)
	d := &node.Description
	d.Hostname, d.Platform = n.Facts[hostnameFact], api.Platform{OS: n.Facts[osFact], Architecture: n.Facts[archFact]}
	d.Resources = api.Resources{NanoCPUs: n.Allocatable.Of(model.NanoCPU), MemoryBytes: n.Allocatable.Of(model.Memory)}
	for _, amount := range n.Allocatable {
		if !amount.Resource.Standard() {
			d.Resources.GenericResources = append(d.Resources.GenericResources,
				api.GenericResource{DiscreteResourceSpec: &api.DiscreteGenericResource{Kind: string(amount.Resource), Value: amount.Value}})
		}
	}
	d.Engine.Labels = map[string]string{}
	for _, fact := range slices.Sorted(maps.Keys(n.Facts)) {
		if key, isLabel := strings.CutPrefix(fact, engineFactPrefix); isLabel {
			d.Engine.Labels[key] = n.Facts[fact]
		} else if parts := strings.SplitN(fact, ":", 3); len(parts) == 3 && parts[2] != "" {
			d.Engine.Plugins = append(d.Engine.Plugins, api.PluginDescription{Type: parts[1], Name: parts[2]})
		}
	}
	return node
}
