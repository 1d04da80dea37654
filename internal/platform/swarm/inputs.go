// Package swarm turns stack files and `docker inspect` output into the model, and
// words the engine's refusals as Swarm does.
package swarm

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Inputs gathers a swarm's nodes, services and tasks, and the files of some stacks.
type Inputs struct {
	// KeepsDigests is set if a deploy does not resolve an unchanged image again, as with --resolve-image changed or never.
	KeepsDigests bool
	// Growing holds the NodePools that may add nodes, whose tenant labels count as the present nodes' do.
	Growing []model.Pool
	// Revising makes a stack file replace the one of the same name, where it would be merged with it.
	Revising bool

	// stack is the one that files are being added to or, in the result of only, the one that they are all of.
	stack       string
	environment map[string]string

	nodes    []*node
	services []*service
	// positions finds one of the services by its name.
	positions map[string]int
	tasks     map[string]*task // by ID
	// networkNames holds, by ID, the networks that tasks have joined.
	networkNames map[string]string
	stackFiles   []stackFile
	// latest is the latest time on any object, which stands for the present.
	// roomChanged is the latest at which a node was updated or a task ended.
	latest, roomChanged time.Time
	// planned holds the services behind the last Scenario's workloads.
	planned map[*model.Workload]*service

	firstObject model.Source
	notes       note.List
}

// NewInputs returns an empty set. The stack's name may be empty. The environment fills in the stack's variables.
func NewInputs(stack string, environment map[string]string) *Inputs {
	return &Inputs{
		stack: stack, environment: environment,
		positions: map[string]int{}, tasks: map[string]*task{}, networkNames: map[string]string{},
	}
}

// Clone returns inputs that documents can be added to without changing these.
func (in *Inputs) Clone() *Inputs {
	clone := *in
	clone.nodes = slices.Clone(in.nodes)
	clone.services = slices.Clone(in.services)
	clone.stackFiles = slices.Clone(in.stackFiles)
	clone.positions = maps.Clone(in.positions)
	clone.notes = in.notes.Clone()
	clone.tasks = maps.Clone(in.tasks)
	clone.networkNames = maps.Clone(in.networkNames)
	return &clone
}

// FirstObject returns the place of the first object that was taken.
func (in *Inputs) FirstObject() (at model.Source, found bool) {
	return in.firstObject, in.firstObject.File != ""
}

// Add takes a document if it is Docker's, and says whether it was.
func (in *Inputs) Add(doc *document.Document) (taken bool, err error) {
	switch objectTypeOf(doc) {
	case stackType:
		err = in.addStackFile(doc)
	case taskType:
		err = decodeThen(doc, in.addTask)
	case serviceType:
		err = decodeThen(doc, in.addService)
	case nodeType:
		err = decodeThen(doc, in.addNode)
	case unrelatedType:
		return true, nil
	case listRowType:
		return true, document.Errorf(doc.Start, "this looks like the output of `docker ... ls`; berth needs that of `docker inspect`")
	default:
		return false, nil
	}
	if in.firstObject.File == "" {
		in.firstObject = doc.Start
	}
	return true, err
}

// decodeThen uses the standard decoder, as Docker does for these types.
func decodeThen[T api.Node | api.Service | api.Task](doc *document.Document, add func(*T, *document.Document) error) error {
	var object T
	err := json.Unmarshal(doc.JSON, &object)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(wrong.Value, " ")
		wanted := wrong.Type.Kind().String()
		if strings.Contains(wanted, "int") {
			wanted = "a whole number with no point or quotes"
		}
		return document.Errorf(doc.AtOffset(int(wrong.Offset)), "%s: expected %s, found %s", wrong.Field, wanted, kind)
	}
	if err != nil {
		return document.Errorf(doc.Start, "%v", err)
	}
	return add(&object, doc)
}
