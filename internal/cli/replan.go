package cli

import (
	"context"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// resizer is an orchestrator's inputs.
type resizer interface {
	Targets([]*model.Workload) []sizing.Target
	Resize(*model.Workload, []sizing.Change, func(*document.Document) (*document.Editor, error)) (sizing.Patch, error)
}

func (g *gathering) resizer() resizer {
	if g.forSwarm() {
		return g.stack
	}
	return g.manifests
}

// replan edits the documents, reads them back and plans again, so that what is checked is what --write would leave.
func (w *world) replan(result *rightsize.Result, before *sim.Result, options sim.Options) error {
	editors := map[*document.Document]*document.Editor{}
	var planned []*document.Document
	for _, workload := range result.Workloads {
		changes := workload.Changes()
		if changes == nil {
			continue
		}
		patch, err := w.inputs.resizer().Resize(workload.Workload, changes, func(doc *document.Document) (*document.Editor, error) {
			if editors[doc] == nil {
				editors[doc] = document.Edit(doc)
				if workload.WhyNotPlannable == "" {
					planned = append(planned, doc)
				}
			}
			return editors[doc], nil
		})
		if err != nil {
			return err
		}
		workload.Command, workload.Notes = patch.Command, append(workload.Notes, patch.Notes...)
		if workload.WhyNotPlannable != "" {
			workload.Notes = append(workload.Notes, "its new values are not in the plan: "+workload.WhyNotPlannable)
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
	after, err := sim.Run(context.TODO(), edited.scenario, options)
	if err == nil {
		result.Compare(before, after)
	}
	return err
}

func (g *gathering) addEdited(original *document.Document, editor *document.Editor) error {
	text, err := editor.Text()
	if err != nil {
		return document.Errorf(original.Start, "%v", err)
	}
	reader := document.Reader{Visit: func(doc *document.Document) error {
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
		workloads[i] = named[workload.Workload.String()]
		if workloads[i] == nil {
			return document.Errorf(workload.Workload.Source, "%s cannot be told from its document alone, so it cannot be planned again", workload.Workload)
		}
	}
	for i, target := range w.inputs.resizer().Targets(workloads) {
		if !resized[i].TookEffect(target) {
			return document.Errorf(resized[i].Workload.Source, "new values for %s would be overridden, as by a << that follows its resources; put the << first", target.Workload)
		}
	}
	return nil
}
