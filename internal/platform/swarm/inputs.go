// Package swarm turns stack files and `docker inspect` output into the model, and words the engine's refusals as Swarm does.
// The packages beneath it do one job each on the documents, and know nothing of Inputs.
package swarm

import (
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// Inputs gathers a swarm's nodes, services and tasks, and the files of some stacks.
type Inputs struct {
	// KeepsDigests is set if a deploy does not resolve an unchanged image again, as with --resolve-image changed or never.
	KeepsDigests bool
	// Growing holds the NodePools that may add nodes, whose tenant labels count as the present nodes' do.
	Growing []model.Pool
	// Revising makes a stack file replace the one of the same name, where it would be merged with it.
	Revising bool

	// stack names the one that files are being added to.
	stack      string
	stackFiles *stackfile.Set

	nodes    []*node
	services []*service
	// positions finds one of the services by its name.
	positions map[string]int
	tasks     map[string]*task // by ID
	// networkNames holds, by ID, the networks that tasks have joined.
	networkNames map[string]string
	// latest is the latest time on any object, which stands for the present.
	// capacityChanged is the latest at which a node was updated or a task ended.
	latest, capacityChanged time.Time
	// planned holds the services behind the last Scenario's workloads.
	planned map[*model.Workload]*service
	// pruned names the services that are removed before the stack is deployed.
	pruned []string

	firstObject model.Source
	notes       note.List
}

// NewInputs returns an empty set. The stack's name may be empty. The environment fills in the stack's variables.
func NewInputs(stack string, environment map[string]string) *Inputs {
	return &Inputs{
		stack: stack, stackFiles: stackfile.NewSet(environment),
		positions: map[string]int{}, tasks: map[string]*task{}, networkNames: map[string]string{},
	}
}

// Clone returns inputs that documents can be added to without changing these.
func (in *Inputs) Clone() *Inputs {
	clone := *in
	clone.nodes = slices.Clone(in.nodes)
	clone.services = slices.Clone(in.services)
	clone.stackFiles = in.stackFiles.Clone()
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
	switch inspect.TypeOf(doc) {
	case inspect.Stack:
		err = in.addStackFile(doc)
	case inspect.Task:
		err = inspect.DecodeThen(doc, in.addTask)
	case inspect.Service:
		err = inspect.DecodeThen(doc, in.addService)
	case inspect.Node:
		err = inspect.DecodeThen(doc, in.addNode)
	case inspect.Unrelated:
		return true, nil
	case inspect.ListRow:
		return true, document.Errorf(doc.Start, "this looks like the output of `docker ... ls`; berth needs that of `docker inspect`")
	default:
		return false, nil
	}
	if in.firstObject.File == "" {
		in.firstObject = doc.Start
	}
	return true, err
}

func (in *Inputs) addStackFile(doc *document.Document) error {
	if !in.Revising && in.stackFiles.HasEarlierDocument(doc) {
		in.notes.Add(note.FileNotRead.New("skipped, since docker stack deploy reads only a file's first document").At(doc.Start))
		return nil
	}
	return in.stackFiles.Add(doc, in.stack, in.Revising)
}

// Prune says that a service is removed before the stack is deployed, which frees the ports that it publishes.
func (in *Inputs) Prune(service string) { in.pruned = append(slices.Clip(in.pruned), service) }

// SetEnvironment gives the stack files other variables.
func (in *Inputs) SetEnvironment(environment map[string]string) {
	in.stackFiles.SetEnvironment(environment)
}

// SetStack names the stack that the stack files added from now on belong to.
func (in *Inputs) SetStack(name string) { in.stack = name }

// FirstFileOf returns where a stack begins, if the inputs hold any of it.
func (in *Inputs) FirstFileOf(stack string) (at model.Source, found bool) {
	if files := in.stackFiles.Named(stack).Documents(); len(files) > 0 {
		return files[0].Start, true
	}
	return at, false
}

// StackFiles returns the documents of every stack.
func (in *Inputs) StackFiles() []*document.Document { return in.stackFiles.AsOne(in.stack).Documents() }
