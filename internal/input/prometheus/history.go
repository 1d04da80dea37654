package prometheus

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/api"
)

// serviceLabel is the label in which cAdvisor names the service of a Swarm task.
const serviceLabel = "container_label_com_docker_swarm_service_name"

// namespaceReader builds the histories of one namespace's workloads, or of a swarm's services.
type namespaceReader struct {
	*querier
	// base has the parts that every query about containers shares.
	base   query
	owners *ownerIndex
	// histories has an entry for each wanted workload.
	histories map[*api.QueriedWorkload]*api.WorkloadHistory
	// containers holds every container that an answer has named so far, with nil for those of no wanted workload.
	containers map[containerID]*api.ContainerHistory
	// firstSteps holds the step of each container's first CPU rate.
	firstSteps map[containerID]int
	// nothingFound is set if the server has no CPU or memory use for any container here.
	nothingFound bool
}

// containerID is one container of one pod, or one task of one service.
type containerID struct{ name, container string }

// ReadHistory returns the history of each wanted workload. It is safe for concurrent use.
func (c *Client) ReadHistory(ctx context.Context, q api.HistoryQuery) ([]api.WorkloadHistory, error) {
	r := &namespaceReader{
		querier:    c.newQuerier(q.Window),
		owners:     newOwnerIndex(q.Workloads),
		histories:  map[*api.QueriedWorkload]*api.WorkloadHistory{},
		containers: map[containerID]*api.ContainerHistory{},
		firstSteps: map[containerID]int{},
	}
	var names []string
	for i, w := range q.Workloads {
		if w.Wanted {
			r.histories[&q.Workloads[i]] = &api.WorkloadHistory{Kind: w.Kind, Name: w.Name, Containers: map[string]*api.ContainerHistory{}}
			names = append(names, regexp.QuoteMeta(w.Name))
		}
	}
	if q.Namespace == "" {
		r.where = "the swarm"
		withAnyStack := "(.+_)?(" + strings.Join(names, "|") + ")"
		r.base = query{by: serviceLabel + ", id, name", shardBy: "id", scope: []string{matcher(serviceLabel, "=~", withAnyStack)}}
	} else {
		r.where = "namespace " + q.Namespace
		// The series with no container are a whole pod's, and POD is the pause container.
		scope := []string{matcher("namespace", "=", q.Namespace), `container!=""`, `container!="POD"`}
		r.base = query{by: "pod, container", shardBy: "pod", scope: scope}
		if err := r.owners.readOwners(ctx, r.querier, q.Namespace); err != nil {
			return nil, err
		}
		if err := r.readAutoscalers(ctx, q.Namespace); err != nil {
			return nil, err
		}
	}
	for _, read := range []func(context.Context) error{r.readCPU, r.readMemory, r.readThrottling, r.readOOMKills, r.readRestarts} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.readStarts(ctx, q.MeasureStarts); err != nil {
		return nil, err
	}
	var all []api.WorkloadHistory
	for i := range q.Workloads {
		if history := r.histories[&q.Workloads[i]]; history != nil {
			history.Warnings = r.warnings.List
			history.NothingFound = r.nothingFound
			all = append(all, *history)
		}
	}
	return all, nil
}

// ofPods is false for a swarm.
func (r *namespaceReader) ofPods() bool { return r.base.shardBy == "pod" }

// sample is one value of a container of a wanted workload.
type sample struct {
	containerID
	history *api.ContainerHistory
	labels  prom.Metric
	step    int
	value   float64
}

// each runs a query about containers, and visits the samples of the wanted workloads.
func (r *namespaceReader) each(ctx context.Context, q query, visit func(sample)) error {
	q.by = r.base.by
	q.shardBy = r.base.shardBy
	q.scope = slices.Concat(r.base.scope, q.scope)
	return r.run(ctx, q, func(labels prom.Metric, step int, value float64) {
		id := containerID{string(labels["pod"]), string(labels["container"])}
		if service := labels[serviceLabel]; service != "" {
			id = containerID{string(cmp.Or(labels["name"], labels["id"])), string(service)}
		}
		history, known := r.containers[id]
		if !known {
			history = r.historyOf(id, labels[serviceLabel] != "")
			r.containers[id] = history
		}
		if history != nil {
			visit(sample{id, history, labels, step, value})
		}
	})
}

// historyOf returns the history that a container's samples belong in, or nil if its workload is not wanted.
func (r *namespaceReader) historyOf(id containerID, isTask bool) *api.ContainerHistory {
	w, byName := r.owners.workloads[object{"Service", id.container}], false
	if !isTask {
		w, byName = r.owners.workloadOf(id.name)
		if w == nil && byName {
			r.noteSimilarPod(id.name)
		}
	} else if w == nil {
		r.noteStack(id.container)
	}
	workload := r.histories[w]
	if workload == nil {
		return nil
	}
	workload.MatchedByName = workload.MatchedByName || byName && w.Kind != "Pod"
	if workload.Containers[id.container] == nil {
		workload.Containers[id.container] = &api.ContainerHistory{
			ReplicaCPU: map[string][]float64{}, ReplicaMemory: map[string]api.ReplicaSeries{}, Restarts: map[string][]int{},
		}
	}
	return workload.Containers[id.container]
}

// noteSimilarPod tells the workloads whose names start that of an unmatched pod. The least name is kept, so that order does not matter.
func (r *namespaceReader) noteSimilarPod(pod string) {
	for w := range r.owners.withNamePrefixOf(pod) {
		if history := r.histories[w]; history != nil {
			history.SimilarPod = min(cmp.Or(history.SimilarPod, pod), pod)
		}
	}
}

// noteStack tells the wanted services that differ from an unmatched one only by its stack's name.
func (r *namespaceReader) noteStack(service string) {
	for w, history := range r.histories {
		if stack, found := strings.CutSuffix(service, "_"+w.Name); found {
			history.Stacks = addSorted(history.Stacks, stack)
		}
	}
}

// addSorted adds a value to a sorted set.
func addSorted[T cmp.Ordered](set []T, value T) []T {
	if i, found := slices.BinarySearch(set, value); !found {
		return slices.Insert(set, i, value)
	}
	return set
}
