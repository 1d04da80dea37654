// Package platform is what berth needs of an orchestrator's documents, whichever it is.
// Package load chooses one Platform. How the orchestrators decide differently is in model.Behaviour.
package platform

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Platform is the documents that were read, for Kubernetes or for Swarm.
type Platform interface {
	// Scenario returns the cluster with the files applied over it.
	Scenario() (*model.Scenario, error)
	// Wording puts refusals in the words of the platform's scheduler.
	Wording() model.Wording
	// Authored returns what the author of one of the scenario's workloads wrote.
	Authored(*model.Workload) model.Authored
	// Written returns a digest of each object of the files, which is the same however the object is laid out.
	Written() map[api.Object]uint64
	// Deployed returns the documents that the cluster would hold if a new workload of the files ran there, or none.
	Deployed(Placed) ([]jsontext.Value, error)
	// Edit returns the documents with some edits made, and the name of the file that they replace, if any.
	Edit([]model.Edit) (patch model.Patch, replaces string, err error)
	// DrainCommands returns the commands that carry a drain out, in order, or nil if none can restart its workloads.
	DrainCommands(model.Drain) []string
	// Targets returns the containers of some workloads, for sizing.
	Targets([]*model.Workload) []sizing.Target
	// Resize writes new requests and limits through the editors that open returns.
	Resize(w *model.Workload, changes []sizing.Change, open OpenEditor) (sizing.Patch, error)
	// MoveCommand returns the shell command that carries out one step of a rebalance.
	MoveCommand(model.Move) string
	// Compile returns the files with placement blocks and the Policy written as native rules.
	Compile(*Compilation) (string, error)
	// Runnables returns the containers that the scenario's workloads run.
	Runnables(*model.Scenario) (*spec.Set, error)
	// NodeDocument describes a machine as its own kubelet or Docker Engine would.
	NodeDocument(spec.Machine) ([]byte, error)
}

// Placed is a workload with the node of each of its replicas.
type Placed struct {
	Workload *model.Workload
	Nodes    []string
	// Devices has what the replica on each of the Nodes holds.
	Devices [][]*model.DeviceAllocation
}

// OpenEditor returns the editor through which a document is to be changed.
type OpenEditor = func(*document.Document) (*document.Editor, error)
