package cli

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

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
	revised := &gathering{manifests: w.inputs.manifests.Clone(), stack: w.inputs.stack.Clone()}
	reader := source.Reader{Visit: revised.addIntended}
	if err := reader.Read(cmp.Or(file, "the fix"), strings.NewReader(patch.Text)); err != nil {
		return patch, nil, err
	}
	after, err := revised.world()
	if err != nil {
		return patch, nil, err
	}
	return patch, after.scenario, nil
}
