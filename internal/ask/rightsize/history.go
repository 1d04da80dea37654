package rightsize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// Queries returns what to ask of the source of history: one query for each namespace, so that only one
// namespace's samples need be in memory at a time. all is every workload in the inputs.
func (r *Result) Queries(all []*model.Workload) (queries []api.HistoryQuery) {
	wanted := map[*model.Workload]bool{}
	byNamespace := map[string]*api.HistoryQuery{}
	for _, w := range r.Workloads {
		wanted[w.Workload] = true
		namespace := w.Workload.Namespace
		if byNamespace[namespace] == nil {
			byNamespace[namespace] = &api.HistoryQuery{Window: r.Window, Namespace: namespace}
		}
		query := byNamespace[namespace]
		for _, container := range w.Containers {
			if w.SettingsOf(container.Name).Probe != sizing.NoProbe {
				query.MeasureStarts = append(query.MeasureStarts, container.Name)
			}
		}
	}
	for _, w := range all {
		query := byNamespace[w.Namespace]
		if query == nil {
			continue
		}
		queried := api.QueriedWorkload{Kind: w.Kind, Name: w.Name, Wanted: wanted[w]}
		for _, replica := range w.Replicas {
			queried.Replicas = append(queried.Replicas, replica.Name)
		}
		query.Workloads = append(query.Workloads, queried)
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		queries = append(queries, *byNamespace[namespace])
	}
	return queries
}

// Advise works out the advice for the workloads of one namespace, from the answer to its query.
// A workload that the answer leaves out has no data.
func (r *Result) Advise(namespace string, histories []api.WorkloadHistory) error {
	type key struct{ kind, name string }
	byName := map[key]api.WorkloadHistory{}
	for _, history := range histories {
		if err := r.checkHistory(history); err != nil {
			return err
		}
		byName[key{history.Kind, history.Name}] = history
	}
	for _, w := range r.Workloads {
		if w.Workload.Namespace == namespace {
			history := byName[key{w.Workload.Kind, w.Workload.Name}]
			r.advise(w, &history)
		}
	}
	return nil
}

// checkHistory refuses series that do not fit the window, since they would be read as covering another time.
func (o Options) checkHistory(history api.WorkloadHistory) error {
	misfits := func(series api.Series) bool { return series != nil && len(series) != o.Window.Steps }
	for _, name := range slices.Sorted(maps.Keys(history.Containers)) {
		c := history.Containers[name]
		if c == nil || misfits(c.CPU) || misfits(c.Memory) || misfits(c.Throttling) {
			return fmt.Errorf("the history of container %s of %s %s must have one value for each of the window's %d steps",
				name, history.Kind, history.Name, o.Window.Steps)
		}
	}
	return nil
}
