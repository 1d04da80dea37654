//go:build integration

package rightsize

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	mi   = 1 << 20
	hour = 60
	day  = 24 * hour
	week = 7 * day
)

// crowd is how many workloads the namespace of that name has.
const crowd = 200

// weekEnds is when the last sample was taken.
var weekEnds = time.Now().Truncate(time.Minute)

// curve gives a value for each minute of the week.
type curve func(minute int) float64

func flat(value float64) curve { return func(int) float64 { return value } }

// spike is there for one sample, which no evaluation at 5-minute steps would be sure to meet.
func spike(usual, peak float64, at int) curve {
	return func(minute int) float64 {
		if minute == at {
			return peak
		}
		return usual
	}
}

func stepUp(before, after float64, at int) curve {
	return func(minute int) float64 {
		if minute < at {
			return before
		}
		return after
	}
}

// daily climbs from 10m to 240m through each day. Its 90th percentile is 220m and its 95th 230m.
func daily(minute int) float64 { return float64(minute%day/hour+1) / 100 }

// series writes samples, one a minute, under some labels.
type series struct {
	out      *bufio.Writer
	labels   string
	from, to int
}

func (s series) with(format string, args ...any) series {
	s.labels = strings.TrimPrefix(s.labels+","+fmt.Sprintf(format, args...), ",")
	return s
}

func (s series) during(from, to int) series {
	s.from, s.to = from, to
	return s
}

func (s series) pod(name string) series { return s.with(`pod=%q,container="app"`, name) }

func (s series) gauge(metric string, value curve) series {
	for minute := s.from; minute <= s.to; minute++ {
		fmt.Fprintf(s.out, "%s{%s} %g %d\n", metric, s.labels, value(minute), weekEnds.Unix()-int64(week-minute)*60)
	}
	return s
}

// counter rises at a rate per second, and starts again from zero every two days.
func (s series) counter(metric string, rate curve) series {
	total := 0.0
	return s.gauge(metric, func(minute int) float64 {
		if minute%(2*day) == 17 {
			total = 0
		}
		total += 60 * rate(minute)
		return total
	})
}

func (s series) cpu(cores curve) series { return s.counter("container_cpu_usage_seconds_total", cores) }

func (s series) memory(bytes curve) series {
	return s.gauge("container_memory_working_set_bytes", bytes)
}

// uses writes the history of a container that has never restarted.
func (s series) uses(cores, bytes curve) series { return s.cpu(cores).memory(bytes).restarts(flat(0)) }

func (s series) restarts(count curve) series {
	return s.gauge("kube_pod_container_status_restarts_total", count)
}

func (s series) neverKilled() series { return s.gauge("container_oom_events_total", flat(0)) }

func (s series) throttled(share curve) series {
	s.counter("container_cpu_cfs_periods_total", flat(10))
	return s.counter("container_cpu_cfs_throttled_periods_total", func(minute int) float64 { return 10 * share(minute) })
}

func (s series) cpuLimit(cores float64) series {
	return s.gauge("container_spec_cpu_quota", flat(cores*100_000)).gauge("container_spec_cpu_period", flat(100_000))
}

func (s series) owner(metric, label, name, kind, owner string) {
	s.with(`%s=%q,owner_kind=%q,owner_name=%q,owner_is_controller="true"`, label, name, kind, owner).gauge(metric, flat(1))
}

// replicaOf records the owners of a Deployment's pod, and returns its container.
func (s series) replicaOf(deployment, set, pod string) series {
	s.owner("kube_pod_owner", "pod", pod, "ReplicaSet", set)
	s.with("instance=%q", pod).owner("kube_replicaset_owner", "replicaset", set, "Deployment", deployment)
	return s.pod(pod)
}

func writeWeek(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	all := series{out: bufio.NewWriter(file), to: week}
	writeShop(all.with(`namespace="shop"`))
	writeUnowned(all.with(`namespace="unowned"`).during(week-2*day, week))
	writeTroubles(all.with(`namespace="troubles"`).during(week-2*day, week))
	writeThin(all.with(`namespace="thin"`))
	writeHazards(all.with(`namespace="hazards"`).during(week-2*day, week))
	writeSwarmHazards(all.during(week-2*day, week))
	writeSwarm(all.during(week-2*day, week))
	for i := range 120 {
		all.with(`namespace="many"`).during(i*hour, (i+1)*hour).replicaOf("web", "web-5d4f8b7c9", fmt.Sprintf("web-5d4f8b7c9-%05d", i)).uses(flat(0.1), flat(float64(128-i)*mi))
	}
	for i := range crowd {
		all.with(`namespace="crowd"`).during(week-hour, week).pod(fmt.Sprintf("app%03d-0", i)).uses(flat(0.1), flat(128*mi))
	}
	all.with(`namespace="few"`).during(week-2*day, week).replicaOf("web", "web-5d4f8b7c9", "web-5d4f8b7c9-x7k2p").uses(flat(0.1), flat(128*mi))
	for cluster, cores := range map[string]float64{"staging": 0.1, `prod "eu"\1`: 0.4} {
		all.with(`namespace="fleet",cluster=%q`, cluster).during(week-2*day, week).pod("web-5d4f8b7c9-x7k2p").uses(flat(cores), flat(128*mi))
	}
	fmt.Fprintln(all.out, "# EOF")
	return errors.Join(all.out.Flush(), file.Close())
}

// writeShop has a cluster with kube-state-metrics, two kubelet jobs and two Prometheus replicas.
func writeShop(s series) {
	// The peak was in a revision that is long gone.
	s.during(0, 3*day).replicaOf("web", "web-old", "web-old-aaaaa").uses(daily, spike(200*mi, 512*mi, day+3))
	current := s.during(3*day, week)
	for _, pod := range []string{"web-5d4f8b7c9-x7k2p", "web-5d4f8b7c9-q9w4z"} {
		current.replicaOf("web", "web-5d4f8b7c9", pod).with(`job="kubelet",image="app",id="/%s",replica="a"`, pod).uses(daily, flat(300*mi))
	}
	first := current.pod("web-5d4f8b7c9-x7k2p")
	first.with(`job="kubelet",image="app",id="/web-5d4f8b7c9-x7k2p",replica="b"`).uses(daily, flat(300*mi))
	first.with(`job="resource"`).uses(daily, flat(300*mi))
	for _, container := range []string{``, `,container="POD"`} {
		current.with(`pod="web-5d4f8b7c9-x7k2p"%s`, container).uses(flat(3), flat(4096*mi))
	}
	// Only its owner tells this from a pod of web.
	s.replicaOf("web-cache", "web-7c9d8f6b5", "web-7c9d8f6b5-m4n8p").uses(flat(0.05), flat(1638*mi))
}

// writeUnowned has a cluster with no kube-state-metrics.
func writeUnowned(s series) {
	for pod, size := range map[string]float64{
		"web-5d4f8b7c9-x7k2p": 128, "web-cache-6c8d9f7b5-q9w4z": 1024, "web-cache-m4n8p": 2048, "web-0": 256, "web-db-0": 4096,
	} {
		s.pod(pod).uses(flat(0.1), flat(size*mi))
	}
	for run := range 7 {
		s.during(run*day+hour, run*day+hour+20).pod(fmt.Sprintf("web-2934567%d-b7k2p", run)).uses(flat(0.5), flat(512*mi))
	}
}

func writeTroubles(s series) {
	const killedAt = week - day
	oomKilled := func(s series) {
		s.with(`reason="OOMKilled"`).gauge("kube_pod_container_status_last_terminated_reason", flat(1))
	}
	// Its limit was raised soon after the kill, and the pod kept its name.
	reported := s.pod("reported-0").uses(flat(0.1), flat(100*mi))
	oomKilled(reported.with(`uid="1"`).during(killedAt, killedAt+hour))
	reported.with(`uid="1",resource="memory"`).during(s.from, killedAt+hour).gauge("kube_pod_container_resource_limits", flat(256*mi))
	reported.with(`uid="2",resource="memory"`).during(killedAt+hour, week).gauge("kube_pod_container_resource_limits", flat(2048*mi))

	counted := s.pod("counted-0").uses(flat(0.1), flat(100*mi))
	counted.with(`id="/first"`).during(s.from, killedAt).gauge("container_oom_events_total", stepUp(0, 1, killedAt))
	counted.with(`id="/second"`).during(killedAt+hour, killedAt+hour).gauge("container_oom_events_total", flat(1))
	counted.gauge("container_spec_memory_limit_bytes", flat(512*mi))
	oomKilled(counted.during(killedAt, week))

	oomKilled(s.pod("unlimited-0").uses(flat(0.1), flat(100*mi)).during(killedAt, week))
	s.pod("listed-0").uses(flat(0.1), flat(100*mi))
	s.pod("healed-0").uses(flat(0.1), flat(128*mi)).during(-hour, week).gauge("container_oom_events_total", flat(3))

	s.pod("pinned-0").uses(flat(0.199), flat(128*mi)).throttled(flat(0.8)).cpuLimit(0.2)
	s.pod("capped-0").uses(flat(0.399), flat(128*mi)).throttled(flat(0.6))
	s.pod("bursty-0").uses(flat(0.1), flat(128*mi)).throttled(flat(0.4)).with(`resource="cpu"`).gauge("kube_pod_container_resource_limits", flat(0.5))

	s.pod("spiky-0").uses(stepUp(0.1, 0.9, week-hour), flat(128*mi))
}

func writeThin(s series) {
	s.during(week-2*day, week).pod("uneven-0").uses(flat(1), flat(128*mi))
	for i := range 10 {
		s.during(week-2*day, week).pod(fmt.Sprint("uneven-", i+1)).uses(flat(0.1), flat(128*mi))
	}
	s.during(week-2*hour, week).pod("new-0").uses(flat(0.1), flat(128*mi))
	s.during(week-2*day, week).pod("cpu-only-0").cpu(flat(0.1))
	s.during(week-2*day, week).pod("memory-only-0").memory(flat(128 * mi))
	s.during(week-3*day, week).pod("patchy-0").cpu(flat(0.1)).during(week-day-hour, week).memory(flat(128 * mi))
	s.during(week-2*day, week).pod("lopsided-0").uses(flat(0.1), flat(128*mi))
	s.during(week-2*day, week).pod("lopsided-1").cpu(flat(0.1))
	s.during(week-2*day, week).pod("renamed-one").uses(flat(0.1), flat(128*mi))
	s.during(week-3*day, week-9*hour-30).pod("stopped-0").uses(flat(0.1), flat(128*mi))
}

func (s series) task(service string, slot int) series {
	return s.with(`container_label_com_docker_swarm_service_name=%q,name="%[1]s.%d.t",id="/docker/%[1]s%[2]d"`, service, slot)
}

// writeSwarm has a cAdvisor that gives a series for each core.
func writeSwarm(s series) {
	task := func(service string, slot int) series { return s.task(service, slot).neverKilled() }
	for slot := range 2 {
		api := task("shop_api.v1", slot).memory(flat(float64(128*(slot+1)) * mi))
		api.with(`cpu="cpu00"`).cpu(flat(0.1))
		api.with(`cpu="cpu01"`).cpu(flat(0.15))
	}
	task("shop_apixv1", 0).uses(flat(2), flat(4096*mi))
	task("shop_worker", 0).uses(flat(0.05), flat(64*mi))
}
