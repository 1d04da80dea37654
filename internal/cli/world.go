package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

// world is what the inputs describe, and how its scheduler talks.
type world struct {
	scenario *model.Scenario
	wording  explain.Wording
	inputs   *gathering
}

// world is called once, when all documents are in.
func (g *gathering) world() (*world, error) {
	if err := g.checkOneOrchestrator(); err != nil {
		return nil, err
	}
	for _, coverage := range g.coverages {
		g.manifests.Cover(coverage)
	}
	if !g.forSwarm() {
		scenario := g.manifests.Scenario()
		scenario.Described = g.manifests.PoolNames()
		return &world{scenario, kube.Wording{}, g}, nil
	}
	g.stack.Growing = g.manifests.Pools()
	scenario, err := g.stack.Scenario(g.manifests.Nodes(), g.manifests.Policy())
	if err != nil {
		return nil, err
	}
	scenario.Pools = swarm.Pools(g.manifests.Pools())
	scenario.Described = g.manifests.PoolNames()
	scenario.Notes = slices.Concat(g.manifests.Notes(), scenario.Notes)
	return &world{scenario, swarm.Wording{}, g}, nil
}

func (w *world) authored(workload *model.Workload) model.Authored {
	if w.inputs.forSwarm() {
		return w.inputs.stack.Authored(workload, w.scenario.Policy)
	}
	return w.inputs.manifests.Authored(workload)
}

// Try edits the documents and reads the printed result back, so that what is proved
// is the very text that `why --fix` gives.
func (w *world) Try(edits []model.Edit) (patch model.Patch, scenario *model.Scenario, err error) {
	file := ""
	if w.inputs.forSwarm() && edits[0].Pool == "" {
		patch, file, err = w.inputs.stack.Edit(edits)
	} else {
		patch, err = w.inputs.manifests.Edit(edits)
	}
	if err != nil {
		return patch, nil, err
	}
	revised := w.inputs.fork()
	reader := document.Reader{Visit: revised.addIntended}
	if err := reader.Read(cmp.Or(file, "the fix"), strings.NewReader(patch.Text)); err != nil {
		return patch, nil, err
	}
	after, err := revised.world()
	if err != nil {
		return patch, nil, err
	}
	return patch, after.scenario, nil
}
