//go:build integration

package host

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestWeightsDecideSharesUnderContention(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		burner := func(name, request string) string {
			return pod(name, container(name, fmt.Sprintf("exec %s sh -c '%s'", oneCPU(b.T), spin), "resources: {requests: {cpu: "+request+"}}"), "")
		}
		b.write("files/all.yaml", burner("heavy", "600m")+burner("light", "200m"))
		u := b.up()
		u.awaitReady("heavy", "")
		u.awaitReady("light", "")
		used := func() (heavy, light float64) {
			scrape, err := u.get("metrics")
			must(b.T, err)
			return valuesIn(scrape, "container_cpu_usage_seconds_total", `pod="heavy"`)[0], valuesIn(scrape, "container_cpu_usage_seconds_total", `pod="light"`)[0]
		}
		heavyBefore, lightBefore := used()
		var heavy, light float64
		rig.Eventually(b.T, "them to use a second and a half", func() error {
			heavy, light = used()
			if heavy-heavyBefore+light-lightBefore < 1.5 {
				return fmt.Errorf("they have used %v and %v", heavy, light)
			}
			return nil
		})
		ratio := (heavy - heavyBefore) / (light - lightBefore)
		b.Logf("requests of 3:1 gave %.2f:1", ratio)
		if ratio < 2.4 || ratio > 3.7 {
			b.Fail()
		}
	})
}

func TestUpThrottlesAndAChangedLimitReplaces(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		limit := 20.0
		if inGuest {
			limit = 300 // runc's own start counts against it, and is slow when emulated
		}
		cpu := fmt.Sprint(limit, "m")
		b.write("files/all.yaml", deployment("busy", 1, container("app", "trap exit TERM; "+spin, "resources: {limits: {cpu: "+cpu+", memory: 32Mi}}"), ""))
		u := b.up()
		before := u.await("it to be throttled", func(s *status) bool {
			return len(s.Replicas) == 1 && s.Replicas[0].Containers[0].ThrottledRatio > 0.5
		}).Replicas[0]
		scrape, err := u.get("metrics")
		must(b.T, err)
		of := func(family string) float64 { return valuesIn(scrape, family, `pod="`+before.Name+`"`)[0] }
		// runc does some of its own start before the quota applies, so only later use is held to it.
		usedBefore := of("container_cpu_usage_seconds_total")
		periodsBefore := of("container_cpu_cfs_periods_total")
		time.Sleep(2 * time.Second)
		scrape, err = u.get("metrics")
		must(b.T, err)
		allowed := (of("container_cpu_cfs_periods_total") - periodsBefore + 10) * limit / 1000 / 10
		if of("container_cpu_usage_seconds_total")-usedBefore > 1.5*allowed || of("container_cpu_cfs_throttled_periods_total") == 0 ||
			of("container_cpu_cfs_periods_total") == 0 || of("container_memory_working_set_bytes") == 0 ||
			of("container_spec_cpu_quota") != 100*limit || of("container_spec_cpu_period") != 100000 || of("container_spec_memory_limit_bytes") != 32*mebibyte {
			b.Fatal(scrape)
		}
		b.contains(scrape, `kube_pod_owner{namespace="default",owner_is_controller="true",owner_kind="Deployment",owner_name="busy",pod="`+before.Name+`"} 1`)
		page, err := u.get("")
		must(b.T, err)
		b.contains(page, "Use against request and limit", before.Name, "request "+cpu+", limit "+cpu, "% of periods")

		b.edit("files/all.yaml", "cpu: "+cpu, fmt.Sprint("cpu: ", 2*limit, "m"))
		u.awaitLog("its spec has changed")
		if after := u.awaitReady("busy", "").Replicas[0]; after.Name == before.Name || !slices.Equal(u.metrics("container_spec_cpu_quota", ""), []float64{200 * limit}) {
			b.Fatalf("%s became %+v", before.Name, after)
		}
	})
}

func TestAnOOMKillBacksOff(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		hog := "dd if=/dev/zero of=/dev/null bs=40M count=1 || exit; echo it fits; " + idle
		b.write("files/all.yaml", deployment("hog", 1, container("app", hog, "resources: {requests: {cpu: 500m}, limits: {memory: 24Mi}}"), "")+
			pod("shot", container("app", "sh -c 'kill -9 $$$$'; exit $?", "resources: {limits: {memory: 24Mi}}"), "restartPolicy: Never"))
		u := b.up()
		u.await("CrashLoopBackOff", func(s *status) bool {
			return len(s.of("hog")) == 1 && s.of("hog")[0].Containers[0].State == "CrashLoopBackOff" && s.of("hog")[0].Containers[0].LastReason == "OOMKilled"
		})
		if kills := u.metrics("container_oom_events_total", `pod="hog-`); len(kills) < 2 || slices.Max(kills) < 1 {
			b.Errorf("the kills in /metrics are %v", kills)
		}
		u.awaitLog("OOMKilled at its memory limit of 24Mi (exit 137); CrashLoopBackOff, restarting in 20s", "shot: exited with code 137; it is not restarted")
		s := u.await("the events", func(s *status) bool { return len(s.Events) >= 4 })
		var times []time.Time
		for _, event := range s.Events {
			if (event.Kind == string(model.OOMKilled)) != (event.Workload == "hog") {
				b.Errorf("wrong cause: %+v", event)
			}
			if at, _ := time.Parse(time.RFC3339, event.At); event.Workload == "hog" {
				times = append(times, at)
			}
		}
		if times[2].Sub(times[1]) < 10*time.Second {
			b.Errorf("it was killed at %v, with no back-off", times)
		}
		b.edit("files/all.yaml", "24Mi", "64Mi")
		u.awaitLog("| it fits")
		u.awaitReady("hog", "")
	})
}

func TestEachNodeIsACgroupOfItsSize(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		// Its own limits are above its node's, which cgroup v1 would refuse as they stand.
		greedy := container("app", "exec dd if=/dev/zero of=/dev/null bs=100M count=1", "resources: {requests: {cpu: 400m, memory: 8Mi}, limits: {cpu: 1, memory: 200Mi}}")
		b.write("files/all.yaml", pool(200, "cpu: 500m, memory: 48Mi")+pod("greedy", greedy, "restartPolicy: Never, nodeName: node-7"))
		u := b.up()
		u.awaitLog("the nodes add up to 100 CPU and 9600Mi of memory, more than this machine's", "greedy: OOMKilled because node node-7 ran out of memory")
		if log := u.log(); strings.Contains(log, "cannot") {
			b.Fatal(log)
		}
	})
}
