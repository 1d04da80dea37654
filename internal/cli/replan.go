package cli

import (
	"strings"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/rightsize"
	"github.com/berth-scheduler/berth/internal/sizing"
	"github.com/berth-scheduler/berth/internal/source"
)

// resizer is an orchestrator's inputs.
type resizer interface {
	Targets([]*model.Workload) []sizing.Target
	Resize(*model.Workload, []sizing.Change, func(*source.Document) (*source.Editor, error)) (sizing.Patch, error)
}

func (g *gathering) resizer() resizer {
	if g.forSwarm() {
		return g.stack
	}
	return g.manifests
}

// replan edits the documents, reads them back and plans again, so that what is checked is what --write would leave.
func (w *world) replan(result *rightsize.Result, before *plan.Result, options plan.Options) error {
	editors := map[*source.Document]*source.Editor{}
	var planned []*source.Document
	for _, workload := range result.Workloads {
		changes := workload.Changes()
		if changes == nil {
			continue
		}
		patch, err := w.inputs.resizer().Resize(workload.Workload, changes, func(doc *source.Document) (*source.Editor, error) {
			if editors[doc] == nil {
				if editors[doc] = source.Edit(doc); workload.Fixed == "" {
					planned = append(planned, doc)
				}
			}
			return editors[doc], nil
		})
		if err != nil {
			return err
		}
		workload.Command, workload.Notes = patch.Command, append(workload.Notes, patch.Notes...)
		if workload.Fixed != "" {
			workload.Notes = append(workload.Notes, "its new values are not in the plan: "+workload.Fixed)
		}
	}
	if planned == nil {
		return nil
	}
	revised := w.inputs.fork()
	for _, doc := range planned {
		if err := revised.addEdited(doc, editors[doc]); err != nil {
			return err
		}
	}
	edited, err := revised.world()
	if err != nil {
		return err
	}
	if err := edited.confirm(result.Planned()); err != nil {
		return err
	}
	after, err := plan.Run(edited.scenario, options)
	if err == nil {
		result.Compare(before, after)
	}
	return err
}

func (g *gathering) addEdited(original *source.Document, editor *source.Editor) error {
	text, err := editor.Text()
	if err != nil {
		return source.Errorf(original.Start, "%v", err)
	}
	reader := source.Reader{Visit: func(doc *source.Document) error {
		// An item of a typed list has no kind of its own.
		doc.Start, doc.APIVersion, doc.Kind = original.Start, original.APIVersion, original.Kind
		return g.addIntended(doc)
	}}
	return reader.Read(original.Start.File, strings.NewReader(text))
}

// confirm fails unless the edits gave each workload its recommended values.
func (w *world) confirm(resized []*rightsize.Workload) error {
	named := map[string]*model.Workload{}
	for _, workload := range w.scenario.Workloads {
		named[workload.String()] = workload
	}
	workloads := make([]*model.Workload, len(resized))
	for i, workload := range resized {
		if workloads[i] = named[workload.Workload.String()]; workloads[i] == nil {
			return source.Errorf(workload.Workload.Source, "%s cannot be told from its document alone, so it cannot be planned again", workload.Workload)
		}
	}
	for i, target := range w.inputs.resizer().Targets(workloads) {
		if !resized[i].TookEffect(target) {
			return source.Errorf(resized[i].Workload.Source, "new values for %s would be overridden, as by a << that follows its resources; put the << first", target.Workload)
		}
	}
	return nil
}
