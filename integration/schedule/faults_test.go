//go:build integration

package schedule

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A burst has more pods than places, so a scheduler that loses count overfills a node.
const burstPods, burstPlaces = 110, 100

func (c *cluster) addBurst() {
	for i := range 10 {
		c.addNode(fmt.Sprint("n", i), "10")
	}
	for i := range burstPods {
		c.addPod(fmt.Sprint("burst-", i), "1")
	}
}

func (c *cluster) awaitBurst() {
	c.t.Helper()
	c.awaitCounts("burst", burstPlaces, burstPods-burstPlaces)
}

func isBinding(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/binding") }

// gate lets so many bindings through, and holds the rest until it opens or their client gives up.
type gate struct {
	free          int32
	seen          atomic.Int32
	reached, open chan struct{}
}

func newGate(free int32) *gate {
	return &gate{free: free, reached: make(chan struct{}), open: make(chan struct{})}
}

func (g *gate) intercept(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if isBinding(r) {
		number := g.seen.Add(1)
		if number == g.free+1 {
			close(g.reached)
		}
		if number > g.free {
			select {
			case <-g.open:
			case <-r.Context().Done():
				return
			}
		}
	}
	server.ServeHTTP(w, r)
}

func (g *gate) awaitReached(t *testing.T) {
	t.Helper()
	select {
	case <-g.reached:
	case <-time.After(2 * time.Minute):
		t.Fatalf("only %d bindings were sent", g.seen.Load())
	}
}

func TestKilledMidBurst(t *testing.T) {
	c := newCluster(t)
	c.addBurst()
	for range 2 {
		g := newGate(25)
		b := c.start(g.intercept)
		g.awaitReached(t)
		b.Kill()
	}
	c.start(passThrough)
	c.awaitBurst()
}

func TestTheAPIServerRestartsMidBurst(t *testing.T) {
	c, g := newCluster(t), newGate(30)
	c.addBurst()
	b := c.start(g.intercept, staleAfter)
	g.awaitReached(t)
	c.RestartAPIServer(t, func() {
		close(g.open)
		b.awaitLogged("Binding to n")
		b.awaitStale("has not been in full contact")
	})
	c.awaitBurst()
	b.awaitLogged("regained contact with the API server")
	// The watches are back too.
	c.addNode("extra", "10")
	c.awaitCounts("burst", burstPods, 0)
}

// detached returns a copy of a request that can be sent after its client has gone.
func detached(r *http.Request) *http.Request {
	body, _ := io.ReadAll(r.Body)
	late := r.Clone(context.Background())
	late.Body = io.NopCloser(bytes.NewReader(body))
	return late
}

func TestBindingsFailInEveryWay(t *testing.T) {
	c := newCluster(t)
	c.addBurst()
	var seen, refusedLate atomic.Int32
	var stragglers sync.WaitGroup
	b := c.start(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !isBinding(r) {
			server.ServeHTTP(w, r)
			return
		}
		switch number := seen.Add(1); number % 8 {
		case 1:
			http.Error(w, "etcd is unwell", http.StatusInternalServerError)
		case 2:
			w.Header().Set("Retry-After", "1")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case 3:
			http.Error(w, "a webhook says no", http.StatusForbidden)
		case 4: // It takes effect, and the answer is lost.
			server.ServeHTTP(httptest.NewRecorder(), detached(r))
			panic(http.ErrAbortHandler)
		case 5: // It times out, and reaches the server after all.
			late := detached(r)
			stragglers.Go(func() {
				time.Sleep(time.Duration(number%7) * 300 * time.Millisecond)
				answer := httptest.NewRecorder()
				server.ServeHTTP(answer, late)
				if answer.Code == http.StatusConflict {
					refusedLate.Add(1)
				}
			})
			http.Error(w, "timed out", http.StatusGatewayTimeout)
		default:
			server.ServeHTTP(w, r)
		}
	})
	c.awaitBurst()
	stragglers.Wait()
	c.awaitBurst()
	b.awaitLogged("etcd is unwell", "a webhook says no")
	t.Logf("of %d bindings, %d came too late and were refused", seen.Load(), refusedLate.Load())
}

// The pod's room must not go to another until the binding can no longer take effect.
func TestABindingThatArrivesAfterItsTimeoutIsRefused(t *testing.T) {
	c := newCluster(t)
	c.addNode("n1", "1")
	c.addPod("unlucky", "1")
	c.addPod("waiting", "1")
	late := make(chan func() int, 1)
	c.start(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/unlucky/binding") {
			server.ServeHTTP(w, r)
			return
		}
		request := detached(r)
		select {
		case late <- func() int {
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, request)
			return answer.Code
		}:
		default:
		}
		http.Error(w, "timed out", http.StatusGatewayTimeout)
	})
	c.awaitBound("waiting", "n1")
	c.awaitEvent("unlucky", "FailedScheduling", "Binding to n1 failed (attempt 1)")
	if status := (<-late)(); status != http.StatusConflict {
		t.Errorf("the late binding got status %d", status)
	}
	c.awaitCounts("unlucky", 0, 1)
}

func TestAPodIsDeletedMidBind(t *testing.T) {
	c, g := newCluster(t), newGate(0)
	c.addNode("n1", "2")
	c.addPod("app-0", "2")
	c.start(g.intercept)
	g.awaitReached(t)
	c.addPod("heir", "2")
	c.awaitRefusal("heir", "Insufficient cpu")
	// The binding that is under way names the successor too, as with a StatefulSet.
	c.deletePod("app-0")
	c.addPod("app-0", "2")
	c.awaitRefusal("app-0", "Insufficient cpu")
	close(g.open)
	c.awaitBound("heir", "n1")
	c.awaitCounts("app", 0, 1)
}

func TestANodeIsDeletedMidBind(t *testing.T) {
	c, g := newCluster(t), newGate(0)
	c.addNode("doomed", "8")
	c.addNode("full", "1")
	c.addPod("resident", "1", on("full"))
	c.addPod("app", "1")
	c.start(g.intercept)
	g.awaitReached(t)
	c.check(c.Client.CoreV1().Nodes().Delete(t.Context(), "doomed", metav1.DeleteOptions{}))
	c.awaitEvent("app", "FailedScheduling", "Binding to doomed failed (attempt 1): the node was deleted")
	c.awaitRefusal("app", "0/1 nodes are available: 1 Insufficient cpu.")
	close(g.open)
	c.addNode("new", "1")
	c.awaitBound("app", "new")
}
