//go:build integration

package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const priorities = `---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: low}
value: -10
`

// user is a pod that takes its share of something, and then idles.
type user struct{ name, class, script, requests string }

// squeeze starts the pods, and once they have taken their shares makes the node short until all are evicted.
// They are given in the order in which that must happen.
func squeeze(b *box, threshold, condition string, resource model.Resource, press, release func(), users ...user) {
	manifests, order := priorities, []string(nil)
	for _, u := range users {
		script := u.script + "; echo taken; " + idle
		manifests += pod(u.name, container("app", script, "resources: {requests: {cpu: 100m, "+u.requests+"}}"), "priorityClassName: '"+u.class+"'")
		order = append(order, u.name)
	}
	b.write("files/pods.yaml", manifests)
	u := b.up("--eviction-hard", threshold, "--eviction-pressure-transition-period", "1h")
	for _, name := range order {
		u.awaitLog(name + " | taken")
	}
	if s := u.awaitReady(order[0], "node-1"); len(s.Events)+len(s.Pressure) > 0 {
		b.Fatalf("there is pressure too soon: %+v", s.Machine)
	}
	press()
	s := u.await("all to be evicted", func(s *status) bool { return len(s.Events) >= len(users) })
	var evicted []string
	for _, event := range s.Events {
		evicted = append(evicted, event.Replica)
		if event.Kind != string(model.PressureEvicted) || event.Resource != string(resource) {
			b.Errorf("not an eviction for %s: %+v", resource, event)
		}
	}
	if !slices.Equal(evicted, order) || !slices.Equal(s.Pressure[0].Conditions, []string{condition}) {
		b.Fatalf("evicted %q under %+v; want %q under %s", evicted, s.Pressure, order, condition)
	}
	release()
	b.write("files/late.yaml", pod("late", container("app", idle, ""), ""))
	u.awaitLog("Pod default/late has 1 replica waiting: 0/1 nodes are available: 1 node(s) had untolerated taint(s).")
	if got := u.metrics("kube_node_status_condition", condition); !slices.Equal(got, []float64{1}) {
		b.Errorf("the condition's metric is %v", got)
	}
}

// resize returns a change to the node, and its undoing.
func resize(b *box, resource, from, to string) (press, release func()) {
	size := "cpu: 1, memory: 512Mi, " + resource + ": " + from
	b.write("files/nodes.yaml", pool(1, strings.Replace(size, "memory: 512Mi, memory", "memory", 1)))
	return func() { b.edit("files/nodes.yaml", from, to) }, func() { b.edit("files/nodes.yaml", to, from) }
}

func TestEvictionOrderUnderMemoryPressure(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		hold := func(size string) string {
			return "mkfifo $TMPDIR/pipe; dd if=/dev/zero bs=" + size + " count=1 >$TMPDIR/pipe & exec 3<$TMPDIR/pipe; head -c1 <&3 >/dev/null"
		}
		press, release := resize(b, "memory", "400Mi", "208Mi")
		squeeze(b, "memory.available<200Mi", "MemoryPressure", model.Memory, press, release,
			user{"far-over", "", hold("20M"), "memory: 4Mi"},
			user{"bigger-but-less-over", "", hold("30M"), "memory: 26Mi"},
			user{"over-but-important", "high", hold("30M"), "memory: 1Mi"},
			user{"unimportant-but-within", "low", hold("12M"), "memory: 32Mi"})
	})
}

func TestEvictionOrderUnderDiskPressure(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		fill := func(mebibytes string) string {
			return "dd if=/dev/zero of=file bs=1M count=" + mebibytes + " 2>/dev/null"
		}
		press, release := resize(b, "ephemeral-storage", "400Mi", "101Mi")
		squeeze(b, "nodefs.available<100Mi", "DiskPressure", model.EphemeralStorage, press, release,
			user{"far-over", "", fill("4"), "ephemeral-storage: 1Mi"},
			user{"bigger-but-less-over", "", fill("6"), "ephemeral-storage: 5Mi"},
			user{"over-but-important", "high", fill("8"), "ephemeral-storage: 1Mi"},
			user{"unimportant-but-within", "low", fill("2"), "ephemeral-storage: 8Mi"})
	})
}

func TestEvictionOrderUnderInodePressure(t *testing.T) {
	b := processBox(t)
	disk := b.path(".berth")
	must(t, os.Mkdir(disk, 0o700))
	must(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=16m,nr_inodes=1000"))
	t.Cleanup(func() { must(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	b.write("files/nodes.yaml", pool(1, "cpu: 1, memory: 512Mi"))
	press := func() {
		for i := range 600 {
			must(t, os.WriteFile(fmt.Sprint(disk, "/filler", i), nil, 0o600))
		}
	}
	touch := func(count string) string { return "touch $(seq " + count + ")" }
	squeeze(b, "nodefs.inodesFree<50%", "DiskPressure", "inodes", press, func() {},
		user{"few-but-unimportant", "low", touch("5"), ""}, user{"many", "", touch("60"), ""},
		user{"fewer", "", touch("20"), ""}, user{"most-but-important", "high", touch("100"), ""})
}

func TestEvictionOrderUnderPIDPressure(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		fork := func(count string) string { return "for i in $(seq " + count + "); do sleep 1000 & done" }
		press, release := resize(b, "pid", "999", "201")
		squeeze(b, "pid.available<200", "PIDPressure", "pids", press, release,
			user{"few-but-unimportant", "low", fork("1"), ""}, user{"many", "", fork("12"), ""},
			user{"fewer", "", fork("4"), ""}, user{"most-but-important", "high", fork("20"), ""})
	})
}

func TestNothingStartsOnAMachineThatIsShortAlready(t *testing.T) {
	b := processBox(t)
	b.write("files/all.yaml", pod("web", container("app", idle, ""), ""))
	u := b.up("--eviction-hard", "nodefs.available<1Ei")
	u.awaitLog("this machine has DiskPressure", "web has 1 replica waiting")
	if got := u.metrics("kube_node_status_condition", "DiskPressure"); !slices.Equal(got, []float64{1}) || strings.Contains(u.log(), "starting") {
		t.Fatalf("it started, or the condition's metric is %v", got)
	}
}

func TestAnEvictedReplicaWaitsOutThePressure(t *testing.T) {
	b := processBox(t)
	once := b.path("once")
	script := "[ -e " + once + " ] || { touch " + once + "; dd if=/dev/zero of=file bs=1M count=9; }; " + idle
	b.write("files/all.yaml", pool(1, "cpu: 1, memory: 512Mi, ephemeral-storage: 10Mi")+deployment("web", 1, container("app", script, ""), ""))
	u := b.up("--eviction-hard", "nodefs.available<2Mi", "--eviction-pressure-transition-period", "1s")
	u.awaitLog("Evicted: node node-1 was low on ephemeral-storage", "node node-1 has enough ephemeral-storage again")
	u.awaitReady("web", "node-1")
	if _, after, _ := strings.Cut(u.log(), "again"); !strings.Contains(after, "starting web-") || strings.Count(u.log(), "starting web-") != 2 {
		t.Fatal("its successor did not wait")
	}
}

func TestAReplicaPastItsStorageLimitIsEvicted(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		write := "dd if=/dev/zero of=${BERTH_VOLUME_DATA:-$0}/file bs=1M count=3; " + idle
		limit := func(size string) string { return "args: [.], resources: {limits: {ephemeral-storage: " + size + "}}" }
		b.write("files/all.yaml", pod("over", container("app", write, limit("2Mi")), "")+pod("under", container("app", write, limit("4Mi")), "")+
			pod("volume", container("app", write, "args: [/data], volumeMounts: [{name: data, mountPath: /data}]"), "volumes: [{name: data, emptyDir: {sizeLimit: 1Mi}}]"))
		u := b.up()
		u.awaitLog("over: Evicted: the ephemeral storage of container app holds ", "over its limit of 2Mi", "volume: Evicted: its volume data holds ", "over its limit of 1Mi")
		s := u.await("both to have gone", func(s *status) bool { return s.of("over")[0].Phase == "Failed" && s.of("volume")[0].Phase == "Failed" })
		if len(s.Events) != 2 || s.Events[0].Kind != string(model.StorageEvicted) || len(s.Pressure) > 0 {
			b.Fatalf("got %+v", s.Machine)
		}
		u.awaitReady("under", "")
	})
}
