package cli

import (
	"context"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// replan edits the documents, reads them back and plans again, so that what is checked is what --write would leave.
func (w *world) replan(result *rightsize.Result, before *sim.Result, options sim.Options) error {
	editors := map[*document.Document]*document.Editor{}
	var planned []*document.Document
	for _, workload := range result.Workloads {
		changes := workload.Changes()
		if changes == nil {
			continue
		}
		patch, err := w.Platform.Resize(workload.Workload, changes, func(doc *document.Document) (*document.Editor, error) {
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
	var revisions []load.Revision
	for _, doc := range planned {
		text, err := editors[doc].Text()
		if err != nil {
			return document.Errorf(doc.Start, "%v", err)
		}
		revisions = append(revisions, load.Revision{File: doc.Start.File, Text: text, Of: doc})
	}
	revised, err := w.Revise(revisions...)
	if err != nil {
		return err
	}
	edited := &world{revised, revised.Scenario, w.wording}
	if err := edited.confirm(result.Planned()); err != nil {
		return err
	}
	after, err := sim.Run(context.TODO(), edited.scenario, options)
	if err == nil {
		result.Compare(before, after)
	}
	return err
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
	for i, target := range w.Platform.Targets(workloads) {
		if !resized[i].TookEffect(target) {
			return document.Errorf(resized[i].Workload.Source, "new values for %s would be overridden, as by a << that follows its resources; put the << first", target.Workload)
		}
	}
	return nil
}
