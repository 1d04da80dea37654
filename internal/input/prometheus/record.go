package prometheus

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// Record is what the server knows of one workload, over every replica and revision.
type Record struct {
	Containers map[string]*History
	// ByName is set if some replicas were known only by their names.
	ByName bool
	// Stacks have a service of this name, which has no stack's name itself.
	Stacks []string
	// Lookalike is a pod of no known workload, whose name starts with this one's but has not the form of its pods'.
	Lookalike string
	// Barren is set if nothing at all was found where it was looked for.
	Barren bool
	// Autoscalers are those that it had within the window.
	Autoscalers []sizing.Autoscaler
	// Warnings are the server's, and mean that it left data out.
	Warnings []string
}

// History is one container's use, in cores and bytes.
type History struct {
	// CPU and Memory hold the highest of any replica in each step.
	CPU, Memory Series
	// Rates holds each replica's CPU use in each of its steps.
	Rates map[string][]float64
	// Runs holds each replica's memory.
	Runs map[string]Run
	// Throttled counts those of the CFS Periods in which it had to wait.
	Throttled, Periods float64
	// Throttling holds the highest share of throttled periods of any replica in each step. Replicas that are starting are left out.
	Throttling Series
	// CPULimits are those of the replicas that were throttled, where the server has them.
	CPULimits []float64
	Kills     int
	// KilledAt is the highest memory limit at a kill, or 0 if the server has none.
	KilledAt float64
	// KillsRecorded is set if the server has a series for it that would show a kill.
	KillsRecorded bool
	// Restarts holds, for each replica, the steps in which it restarted or waited to, in order.
	Restarts map[string][]int
	// Unexplained names the replicas that restarted, or the tasks that ended, for a reason that the server does not have.
	Unexplained []string
	// StartSeen is set if the server has one of its starts, and StartRate is the highest CPU use during any.
	StartSeen bool
	StartRate float64
	// Clusters are the values of the cluster label, unless a selector chose among them.
	Clusters []string
}

// ServiceLabel is the one by which cAdvisor names the service of a Swarm task.
const ServiceLabel = "container_label_com_docker_swarm_service_name"

// reading is the gathering of one namespace's records, or a swarm's.
type reading struct {
	*asker
	// base has the parts that every query about containers shares.
	base    query
	family  *family
	records map[*model.Workload]*Record
	// known holds each container of each replica that has been met, with nil for those of no interest.
	known map[replica]*History
	// firstSteps holds the step of each one's first CPU rate.
	firstSteps map[replica]int
	// barren is set if no container at all has a measure of its use.
	barren bool
}

// replica is one container of one pod, or one task.
type replica struct{ name, container string }

// Request says what to read.
type Request struct {
	Window Window
	// Wanted are workloads of one namespace, or services of a swarm.
	Wanted []*model.Workload
	// All is every workload there, so that none gets another's pods.
	All []*model.Workload
	// Starts names the containers whose starts are to be measured, which costs the server more than the rest.
	Starts []string
}

// Read returns a Record for each of the wanted workloads.
func (c *Client) Read(ctx context.Context, request Request) (map[*model.Workload]*Record, error) {
	r := &reading{
		asker: &asker{Client: c, window: request.Window}, family: newFamily(request.All),
		records: map[*model.Workload]*Record{}, known: map[replica]*History{},
		firstSteps: map[replica]int{},
	}
	var names []string
	for _, w := range request.Wanted {
		r.records[w] = &Record{Containers: map[string]*History{}}
		names = append(names, regexp.QuoteMeta(w.Name))
	}
	if namespace := request.Wanted[0].Namespace; namespace == "" {
		r.subject, r.base = "the swarm", query{
			by: ServiceLabel + ", id, name", shardBy: "id", scope: []string{matcher(ServiceLabel, "=~", "(.+_)?("+strings.Join(names, "|")+")")},
		}
	} else {
		// The series with no container are a whole pod's, and POD is the pause container.
		r.subject, r.base = "namespace "+namespace, query{
			by: "pod, container", shardBy: "pod", scope: []string{matcher("namespace", "=", namespace), `container!=""`, `container!="POD"`},
		}
		if err := r.family.readOwners(ctx, r.asker, namespace); err != nil {
			return nil, err
		}
		if err := r.readAutoscalers(ctx, namespace); err != nil {
			return nil, err
		}
	}
	for _, read := range []func(context.Context) error{r.readCPU, r.readMemory, r.readThrottling, r.readKills, r.readRestarts} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.readStarts(ctx, request.Starts); err != nil {
		return nil, err
	}
	for _, record := range r.records {
		record.Warnings, record.Barren = r.warnings.List, r.barren
	}
	return r.records, nil
}

func (r *reading) ofPods() bool { return r.base.shardBy == "pod" }

// sample is a value of a container that is wanted.
type sample struct {
	replica
	history *History
	labels  prom.Metric
	step    int
	value   float64
}

func (r *reading) each(ctx context.Context, q query, visit func(sample)) error {
	q.by, q.scope, q.shardBy = r.base.by, slices.Concat(r.base.scope, q.scope), r.base.shardBy
	return r.ask(ctx, q, func(labels prom.Metric, step int, value float64) {
		who := replica{string(labels["pod"]), string(labels["container"])}
		if service := labels[ServiceLabel]; service != "" {
			who = replica{string(cmp.Or(labels["name"], labels["id"])), string(service)}
		}
		history, met := r.known[who]
		if !met {
			history = r.historyOf(who, labels[ServiceLabel] != "")
			r.known[who] = history
		}
		if history != nil {
			visit(sample{who, history, labels, step, value})
		}
	})
}

func (r *reading) historyOf(who replica, isTask bool) *History {
	w, byName := r.family.workloads[object{"Service", who.container}], false
	if !isTask {
		w, byName = r.family.workloadOf(who.name)
		if w == nil && byName {
			r.noteLookalike(who.name)
		}
	} else if w == nil {
		r.noteStack(who.container)
	}
	record := r.records[w]
	if record == nil {
		return nil
	}
	record.ByName = record.ByName || byName && w.Kind != "Pod"
	if record.Containers[who.container] == nil {
		record.Containers[who.container] = &History{Rates: map[string][]float64{}, Runs: map[string]Run{}, Restarts: map[string][]int{}}
	}
	return record.Containers[who.container]
}

func (r *reading) noteLookalike(pod string) {
	for w := range r.family.namesakes(pod) {
		if record := r.records[w]; record != nil {
			record.Lookalike = min(cmp.Or(record.Lookalike, pod), pod)
		}
	}
}

func (r *reading) noteStack(service string) {
	for w, record := range r.records {
		if stack, found := strings.CutSuffix(service, "_"+w.Name); found {
			record.Stacks = including(record.Stacks, stack)
		}
	}
}

// including adds a value to a sorted set.
func including[T cmp.Ordered](set []T, value T) []T {
	if i, found := slices.BinarySearch(set, value); !found {
		return slices.Insert(set, i, value)
	}
	return set
}
