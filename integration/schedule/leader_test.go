//go:build integration

package schedule

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// replica runs berth as the shipped Deployment does, with a shorter lease.
func (c *cluster) replica(intercept rig.Interceptor) *berth {
	c.t.Helper()
	return c.launch("berth", intercept, append(shippedArgs(c.t, "scheduler"), "--leader-elect-lease-duration=6s")...).awaitReady()
}

func TestTheLeaderIsKilledMidBurst(t *testing.T) {
	c, g := newCluster(t), newGate(30)
	leader := c.replica(g.intercept)
	standby := c.replica(passThrough)
	standby.awaitServed("/", "Standing by")
	c.addBurst()
	g.awaitReached(t)
	leader.Kill()
	c.awaitBurst()
	standby.awaitServed("/metrics", "berth_leader 1")
}

// A process that was paused wakes with decisions made and its timers not yet run.
func TestALeaderThatLostItsLeaseStopsWriting(t *testing.T) {
	c := newCluster(t)
	c.addBurst()
	var deposed atomic.Bool
	var sent, lateWrites atomic.Int32
	leader := c.replica(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if deposed.Load() && r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases") {
			lateWrites.Add(1)
		}
		// The client sends these again by itself, a second later.
		if isBinding(r) && sent.Add(1) > 30 && !deposed.Load() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		server.ServeHTTP(w, r)
	})
	c.await("bindings to be throttled", func() error { return atLeast(sent.Load(), 60) })
	leader.signal(syscall.SIGSTOP)
	successor := c.replica(passThrough)
	c.awaitBurst()
	deposed.Store(true)
	leader.signal(syscall.SIGCONT)
	leader.awaitLogged("lost the lease")
	leader.awaitServed("/", "Standing by")
	// The pause can fall between the last check and the system call, which only one request is in at a time.
	if lateWrites.Load() > 1 {
		t.Errorf("it sent %d writes after it had lost the lease", lateWrites.Load())
	}
	c.awaitBurst()

	// It can lead again.
	deposed.Store(false)
	sent.Store(-1000)
	successor.stop()
	c.addNode("extra", "10")
	c.awaitCounts("burst", burstPods, 0)
}

func atLeast(have, want int32) error {
	if have < want {
		return fmt.Errorf("%d of %d so far", have, want)
	}
	return nil
}

func TestShutdownFinishesBindingsAndFreesTheLease(t *testing.T) {
	c, g := newCluster(t), newGate(0)
	c.addNode("n1", "1")
	c.addPod("app", "1")
	b := c.launch("berth", g.intercept, shippedArgs(t, "scheduler")...)
	g.awaitReached(t)
	b.signal(syscall.SIGTERM)
	b.awaitLogged(`"stopping"`)
	close(g.open)
	b.awaitCleanExit()
	if pod := c.pod("app"); pod.Spec.NodeName != "n1" || condition(pod, corev1.PodScheduled).Status != corev1.ConditionTrue {
		t.Errorf("the pod is on %q", pod.Spec.NodeName)
	}
	c.awaitEvent("app", "Scheduled")
	lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), "berth", metav1.GetOptions{})
	c.check(err)
	if *lease.Spec.HolderIdentity != "" {
		t.Errorf("the lease is still held by %s", *lease.Spec.HolderIdentity)
	}
}
