package host

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// The names and labels are cAdvisor's and kube-state-metrics', and a promise to users.
var (
	containerLabels = []string{
		"namespace", "pod", "container", "node", "image", "id",
		"container_label_com_docker_swarm_service_name", "container_label_com_docker_swarm_task_name",
	}

	cpuUsage         = counter("container_cpu_usage_seconds_total", "CPU time used.", containerLabels...)
	cpuPeriods       = counter("container_cpu_cfs_periods_total", "CFS periods in which it ran.", containerLabels...)
	throttledPeriods = counter("container_cpu_cfs_throttled_periods_total", "CFS periods in which it was throttled.", containerLabels...)
	throttledSeconds = counter("container_cpu_cfs_throttled_seconds_total", "Time spent throttled.", containerLabels...)
	oomEvents        = counter("container_oom_events_total", "Kills by the OOM killer.", containerLabels...)
	workingSet       = level("container_memory_working_set_bytes", "Memory in use, less inactive file cache.", containerLabels...)
	threads          = level("container_threads", "Processes and threads.", containerLabels...)
	startTime        = level("container_start_time_seconds", "When it started, in Unix seconds.", containerLabels...)
	cpuQuota         = level("container_spec_cpu_quota", "CPU limit, in microseconds of each period.", containerLabels...)
	cpuPeriod        = level("container_spec_cpu_period", "Length of a CFS period, in microseconds.", containerLabels...)
	cpuShares        = level("container_spec_cpu_shares", "CPU weight.", containerLabels...)
	memoryLimit      = level("container_spec_memory_limit_bytes", "Memory limit, or 0 for none.", containerLabels...)

	podOwner      = level("kube_pod_owner", "The workload that a replica belongs to.", "namespace", "pod", "owner_kind", "owner_name", "owner_is_controller")
	restarts      = counter("kube_pod_container_status_restarts_total", "Restarts of a container.", "namespace", "pod", "container")
	lastReason    = level("kube_pod_container_status_last_terminated_reason", "Why a container last ended.", "namespace", "pod", "container", "reason")
	requests      = level("kube_pod_container_resource_requests", "A container's requests.", "namespace", "pod", "container", "node", "resource", "unit")
	limits        = level("kube_pod_container_resource_limits", "A container's limits.", "namespace", "pod", "container", "node", "resource", "unit")
	nodeCondition = level("kube_node_status_condition", "Whether a node is under pressure.", "node", "condition", "status")
)

type family struct {
	description *prometheus.Desc
	kind        prometheus.ValueType
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

func level(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

// kill is a container that was OOM-killed. Its cgroup has gone, but a scrape must still see the kill.
type kill struct {
	at           time.Time
	labels       []string
	count, limit int64
}

const killsShownFor = 2 * time.Minute

func (h *host) noteKill(r *replica, c *state.Container, last *containerRun) {
	h.kills = slices.DeleteFunc(h.kills, func(k kill) bool { return time.Since(k.at) > killsShownFor })
	h.kills = append(h.kills, kill{time.Now(), h.desired.labelsOf(r, c, last), max(last.sample.OOMKills, 1), c.Resources.Limits.Memory})
}

func (in *desiredState) labelsOf(r *replica, c *state.Container, run *containerRun) []string {
	service, task := "", ""
	if in.Scenario.Behaviour.TaskMetrics {
		service, task = r.Owner.Name, r.Name
	}
	return []string{r.Owner.Namespace, r.Name, c.Name, r.Node, c.Image, run.Group().Name(), service, task}
}

// scrape is one collection of the metrics.
type scrape []prometheus.Metric

func (s *scrape) add(f family, value float64, labels ...string) {
	// This fails only for a name that is not UTF-8, whose series is then left out.
	if metric, err := prometheus.NewConstMetric(f.description, f.kind, value, labels...); err == nil {
		*s = append(*s, metric)
	}
}

// Describe implements prometheus.Collector. Saying nothing leaves the series unchecked until they are gathered.
func (h *host) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. It reads the cgroups afresh, so that a rate over a few scrapes is exact.
func (h *host) Collect(metrics chan<- prometheus.Metric) {
	var s scrape
	list, in := h.watchList()
	if in == nil {
		return
	}
	shown := map[string]bool{}
	for _, w := range list {
		for _, c := range w.Containers {
			if run := w.containers[c.Name]; run != nil && s.addUse(run, c.Resources, in.labelsOf(w.replica, c, run)) {
				shown[run.Group().Name()] = true
			}
		}
	}
	h.locked(func() {
		for _, k := range h.kills {
			if time.Since(k.at) < killsShownFor && !shown[k.labels[slices.Index(containerLabels, "id")]] {
				s.add(oomEvents, float64(k.count), k.labels...)
				s.add(memoryLimit, float64(k.limit), k.labels...)
			}
		}
		// A replica that is stopping can have the name of its successor.
		named := map[[2]string]bool{}
		for _, r := range h.replicas {
			if key := [2]string{r.Owner.Namespace, r.Name}; !named[key] {
				named[key] = true
				s.addStatus(r)
			}
		}
		for name := range in.nodes {
			for _, signal := range []evict.Signal{evict.Memory, evict.Disk, evict.PIDs} {
				value := 0.0
				if slices.Contains(h.conditionsOf(name), signal.Condition()) {
					value = 1
				}
				s.add(nodeCondition, value, name, signal.Condition(), "true")
			}
		}
	})
	for _, metric := range s {
		metrics <- metric
	}
}

func (s *scrape) addUse(run *containerRun, resources spec.Resources, labels []string) (alive bool) {
	sample, err := run.Group().Sample()
	if err != nil {
		return false
	}
	s.add(cpuUsage, sample.CPUSeconds, labels...)
	s.add(workingSet, float64(sample.WorkingSet), labels...)
	s.add(oomEvents, float64(sample.OOMKills), labels...)
	s.add(threads, float64(sample.PIDs), labels...)
	s.add(startTime, float64(run.Started().Unix()), labels...)
	s.add(cpuPeriod, cgroup.Period, labels...)
	s.add(cpuShares, float64(cgroup.Shares(resources.Requests.CPU)), labels...)
	s.add(memoryLimit, float64(resources.Limits.Memory), labels...)
	// As in cAdvisor, these exist only under a CPU limit.
	if resources.Limits.CPU > 0 {
		s.add(cpuQuota, float64(cgroup.Quota(resources.Limits.CPU)), labels...)
		s.add(cpuPeriods, float64(sample.Periods), labels...)
		s.add(throttledPeriods, float64(sample.ThrottledPeriods), labels...)
		s.add(throttledSeconds, sample.ThrottledSeconds, labels...)
	}
	return true
}

func (s *scrape) addStatus(r *replica) {
	namespace := r.Owner.Namespace
	s.add(podOwner, 1, namespace, r.Name, r.Owner.Kind, r.Owner.Name, "true")
	for _, c := range r.Containers {
		s.add(restarts, float64(c.Restarts), namespace, r.Name, c.Name)
		if c.LastReason != "" {
			s.add(lastReason, 1, namespace, r.Name, c.Name, c.LastReason)
		}
		for f, amounts := range map[family]spec.Amounts{requests: c.Resources.Requests, limits: c.Resources.Limits} {
			if amounts.CPU > 0 {
				s.add(f, float64(amounts.CPU)/1000, namespace, r.Name, c.Name, r.Node, "cpu", "core")
			}
			if amounts.Memory > 0 {
				s.add(f, float64(amounts.Memory), namespace, r.Name, c.Name, r.Node, "memory", "byte")
			}
		}
	}
}
