package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

// The results of an attempt.
const (
	resultScheduled     = "scheduled"
	resultUnschedulable = "unschedulable"
	resultError         = "error"
)

// metrics are those that count what the scheduler does. They outlast a term.
type metrics struct {
	registry                  *prometheus.Registry
	attempts, apiErrors       *prometheus.CounterVec
	victims, droppedEvents    prometheus.Counter
	deciding, binding, waited prometheus.Histogram
	leader                    prometheus.Gauge
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(m.registry)
	seconds := func(name, help string, least float64, buckets int) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 2, buckets)})
	}
	m.attempts = factory.NewCounterVec(prometheus.CounterOpts{Name: "berth_schedule_attempts_total", Help: "Attempts to place a pod. One refusal answers for all like pods."}, []string{"result"})
	m.apiErrors = factory.NewCounterVec(prometheus.CounterOpts{Name: "berth_api_errors_total", Help: "Failed requests, conflicts and deleted objects aside."}, []string{"operation"})
	m.victims = factory.NewCounter(prometheus.CounterOpts{Name: "berth_preempted_pods_total", Help: "Pods deleted to make room for others."})
	m.droppedEvents = factory.NewCounter(prometheus.CounterOpts{Name: "berth_dropped_events_total", Help: "Events that were never recorded."})
	m.leader = factory.NewGauge(prometheus.GaugeOpts{Name: "berth_leader", Help: "1 while this process is the one that binds pods."})
	m.deciding = seconds("berth_decision_duration_seconds", "Time to choose a node, or to explain why there is none.", 16e-6, 17)
	m.binding = seconds("berth_bind_duration_seconds", "Time from a decision to its binding's acceptance.", 1e-3, 15)
	m.waited = seconds("berth_pod_scheduling_duration_seconds", "Time from first seeing a pod without gates to its binding's acceptance.", 4e-3, 20)
	for _, result := range []string{resultScheduled, resultUnschedulable, resultError} {
		m.attempts.WithLabelValues(result)
	}
	for _, kind := range operations {
		m.apiErrors.WithLabelValues(string(kind))
	}
	return m
}

// These bound the series whose labels come from the cluster.
const (
	mostPools     = 50
	mostResources = 10
	mostWorkloads = 50
	otherPools    = "(other)"
)

var (
	waitingPods = prometheus.NewDesc("berth_waiting_pods", "Pods that have no node.", []string{"reason"}, nil)
	oldestWait  = prometheus.NewDesc("berth_oldest_waiting_pod_age_seconds", "Age of the oldest pod that has no node and no scheduling gate.", nil, nil)
	waitingOf   = prometheus.NewDesc("berth_workload_waiting_pods", "Pods that have no node, for the workloads with most.",
		[]string{"namespace", "kind", "workload", "reason"}, nil)
	poolNodes       = prometheus.NewDesc("berth_pool_nodes", "Nodes in a pool.", []string{"pool"}, nil)
	poolRequested   = prometheus.NewDesc("berth_pool_requested", "What a pool's pods request, in cores, bytes or units.", []string{"pool", "resource"}, nil)
	poolAllocatable = prometheus.NewDesc("berth_pool_allocatable", "What a pool's nodes offer, in cores, bytes or units.", []string{"pool", "resource"}, nil)
	workloadSkew    = prometheus.NewDesc("berth_workload_skew", "Pods in a workload's fullest domain less those in its emptiest, for the most uneven.",
		[]string{"namespace", "kind", "workload", "topology_key"}, nil)
)

// clusterCollector reports the gauges of a picture, and none while there is no picture.
type clusterCollector func() ([]prometheus.Metric, error)

func (clusterCollector) Describe(chan<- *prometheus.Desc) {}

func (c clusterCollector) Collect(out chan<- prometheus.Metric) {
	if all, err := c(); err == nil {
		for _, metric := range all {
			out <- metric
		}
	}
}

type gauges []prometheus.Metric

func (g *gauges) add(desc *prometheus.Desc, value float64, labels ...string) {
	*g = append(*g, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (pic *picture) gauges() ([]prometheus.Metric, error) {
	result, err := pic.result(func(p *shownPod) bool { return p.node != "" }, nil)
	if err != nil {
		return nil, err
	}
	assessed, err := capacity.Assess(context.Background(), result, kube.Wording{}, capacity.Options{})
	if err != nil {
		return nil, err
	}
	var g gauges
	g.addWaiting(pic)
	g.addPools(assessed)
	skews := slices.DeleteFunc(assessed.Skews, func(s capacity.Skew) bool { return s.Workload.Desired < 2 })
	for _, skew := range skews[:min(len(skews), mostWorkloads)] {
		g.add(workloadSkew, float64(skew.Skew()), skew.Workload.Namespace, skew.Workload.Kind, skew.Workload.Name, skew.Key)
	}
	return g, nil
}

func (g *gauges) addWaiting(pic *picture) {
	type series struct {
		workloadName
		reason reason
	}
	byReason, byWorkload, oldest := map[reason]int{}, map[series]int{}, 0.0
	for _, p := range pic.pods {
		if p.diagnosis == nil || p.foreign {
			continue
		}
		byReason[p.diagnosis.reason]++
		byWorkload[series{p.workload, p.diagnosis.reason}]++
		if p.diagnosis.reason != reasonGated {
			oldest = max(oldest, pic.takenAt.Sub(p.created).Seconds())
		}
	}
	for _, r := range reasons {
		g.add(waitingPods, float64(byReason[r]), string(r))
	}
	g.add(oldestWait, oldest)
	ranked := slices.SortedFunc(maps.Keys(byWorkload), func(a, b series) int {
		return cmp.Or(byWorkload[b]-byWorkload[a], a.compare(b.workloadName), cmp.Compare(a.reason, b.reason))
	})
	for _, s := range ranked[:min(len(ranked), mostWorkloads)] {
		g.add(waitingOf, float64(byWorkload[s]), s.namespace, s.kind, s.name, string(s.reason))
	}
}

// addPools names the largest, and sums the rest as one.
func (g *gauges) addPools(assessed *capacity.Result) {
	pools := slices.SortedFunc(slices.Values(assessed.Pools), func(a, b capacity.Group) int { return cmp.Or(b.Nodes-a.Nodes, cmp.Compare(a.Name, b.Name)) })
	for i := range min(len(pools), mostPools+1) {
		name, members := pools[i].Name, pools[i:i+1]
		if i == mostPools {
			name, members = otherPools, pools[i:]
		}
		sum := func(of func(*capacity.Group) int64) (total float64) {
			for i := range members {
				total += float64(of(&members[i]))
			}
			return total
		}
		g.add(poolNodes, sum(func(pool *capacity.Group) int64 { return int64(pool.Nodes) }), name)
		for _, resource := range assessed.Resources[:min(len(assessed.Resources), mostResources)] {
			unit := float64(max(resource.PerCore(), 1))
			g.add(poolRequested, sum(func(pool *capacity.Group) int64 { return pool.Requested.Of(resource) })/unit, name, resource.Name())
			g.add(poolAllocatable, sum(func(pool *capacity.Group) int64 { return pool.Allocatable.Of(resource) })/unit, name, resource.Name())
		}
	}
}
