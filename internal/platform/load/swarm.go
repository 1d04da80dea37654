package load

import (
	"cmp"
	"encoding/json"
	"errors"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	docker "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

// swarmPlatform is the platform.Platform of stack files and the output of docker inspect.
type swarmPlatform struct {
	stacks *swarm.Inputs
	// config holds the NodePools and the Policy.
	config *config.Set
	// notes are on the documents that are not Swarm's, such as a file that was skipped.
	notes []note.Note
}

func (s swarmPlatform) Scenario() (*model.Scenario, error) {
	scenario, err := s.stacks.Scenario(s.config.Nodes(), s.config.Policy())
	if err != nil {
		return nil, err
	}
	scenario.Pools = swarm.Pools(s.config.Pools())
	scenario.Notes = slices.Concat(s.notes, scenario.Notes)
	return scenario, nil
}

func (swarmPlatform) Wording() model.Wording { return swarm.Wording{} }

func (swarmPlatform) DrainCommands(d model.Drain) []string { return swarm.DrainCommands(d) }

func (swarmPlatform) MoveCommand(m model.Move) string { return swarm.MoveCommand(m) }

func (s swarmPlatform) Authored(w *model.Workload) model.Authored {
	return s.stacks.Authored(w, s.config.Policy())
}

func (s swarmPlatform) Written() map[api.Object]uint64 { return s.stacks.Written() }

func (s swarmPlatform) Deployed(placed platform.Placed) ([]jsontext.Value, error) {
	return s.stacks.Deployed(placed)
}

func (s swarmPlatform) Edit(edits []model.Edit) (model.Patch, string, error) {
	if edits[0].Kind == model.EditRaiseLimits {
		patch, err := s.config.RaiseMaxCount(edits[0])
		return patch, "", err
	}
	if edits[0].Pool == "" {
		return s.stacks.Edit(edits)
	}
	patch, err := s.config.GrowPool(edits[0])
	return patch, "", err
}

func (s swarmPlatform) Targets(workloads []*model.Workload) []sizing.Target {
	return s.stacks.Targets(workloads)
}

func (s swarmPlatform) Resize(w *model.Workload, changes []sizing.Change, open platform.OpenEditor) (sizing.Patch, error) {
	return s.stacks.Resize(w, changes, open)
}

func (s swarmPlatform) Runnables(scenario *model.Scenario) (*spec.Set, error) {
	return s.stacks.Runnables(scenario)
}

func (swarmPlatform) NodeDocument(m spec.Machine) ([]byte, error) {
	const nanoCPUsPerMillicore = 1e6
	architecture := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)
	return json.Marshal(&docker.Node{
		ID:     m.Name,
		Spec:   docker.NodeSpec{Role: docker.NodeRoleManager, Availability: docker.NodeAvailabilityActive},
		Status: docker.NodeStatus{State: docker.NodeStateReady},
		Description: docker.NodeDescription{
			Hostname:  m.Name,
			Platform:  docker.Platform{OS: "linux", Architecture: architecture},
			Engine:    docker.EngineDescription{EngineVersion: "29"},
			Resources: docker.Resources{NanoCPUs: m.CPU * nanoCPUsPerMillicore, MemoryBytes: m.Memory},
		},
	})
}

func (s swarmPlatform) Compile(c *platform.Compilation) (string, error) {
	files := s.stacks.StackFiles()
	if len(files) == 0 {
		return "", errors.New("the files hold no stack to compile")
	}
	// The later files are merged into the first.
	first := files[0].Start
	var mergeErr error
	isFirst := func(doc *document.Document) bool { return doc.Start == first }
	text, err := c.Rewrite(first.File, isFirst, func(_ *document.Document, e *document.Editor) (result policy.Compiled) {
		result, mergeErr = s.stacks.Compile(e, s.config.Nodes(), s.config.Policy())
		return result
	})
	return text, cmp.Or(mergeErr, err)
}
