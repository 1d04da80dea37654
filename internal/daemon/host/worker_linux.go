package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// worker takes one replica from its start to its end. It reads without the lock only
// those fields of the replica that do not change once it has a node.
type worker struct {
	*host
	replica *replica
	target  *driver.Replica
	// specUnknown is set if the spec is not known. The containers can then be watched and stopped, but not started.
	specUnknown bool
	ports       []spec.Port
	nodeMemory  int64
	// graceEnded is closed when the replica gets no more grace.
	graceEnded <-chan struct{}
}

func (h *host) dirOf(r *replica) string { return filepath.Join(h.folder.Path, "replicas", r.ID) }

func (h *host) groupOf(r *replica) cgroup.Group {
	return h.node(r.Node).class(r.QoS).Child("pod" + r.ID)
}

func (h *host) startWorker(r *replica) {
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel = cancel
	if r.Phase == state.Terminating {
		cancel()
	}
	grace, cutShort := context.WithCancel(h.grace)
	r.cutShort = cutShort
	w := &worker{
		host: h, replica: r, specUnknown: r.pod == nil, nodeMemory: h.machine.Memory, graceEnded: grace.Done(),
		target: &driver.Replica{
			Run: h.state.ID, ID: r.ID, Name: r.Name, Dir: h.dirOf(r), Group: h.groupOf(r), Pod: r.pod,
			EarlierVolumes: h.state.EarlierVolumes,
		},
	}
	// The machine's volumes do not go by its name, which can change.
	if !h.desired.OnMachine {
		w.target.Node = r.Node
	}
	if w.specUnknown {
		w.target.Pod = &spec.Pod{}
		for _, c := range r.Containers {
			w.target.Pod.Containers = append(w.target.Pod.Containers, spec.Container{
				Name: c.Name, Role: c.Role, Resources: c.Resources, StopSignal: c.StopSignal,
			})
		}
	}
	if node := h.desired.nodes[r.Node]; node != nil {
		w.nodeMemory = node.Allocatable.Of(model.Memory)
	}
	w.ports = portsOf(w.target.Pod, r.Published)
	go func() {
		defer cancel()
		defer cutShort()
		w.runContainers(ctx)
		w.cleanUp()
	}()
}

// prepare gives the replica its cgroup and its volumes.
func (w *worker) prepare() error {
	resources := w.replica.Resources
	var err error
	// Beneath a node whose cgroup could not be made, it would run with no bound on the node.
	w.locked(func() {
		if n := w.node(w.replica.Node); n.applied == (nodeLimits{}) {
			err = n.apply()
		}
	})
	if err != nil {
		return err
	}
	limits := cgroup.Limits{Shares: cgroup.Shares(resources.Requests.CPU), CPU: resources.Limits.CPU, Memory: resources.Limits.Memory}
	if err := w.target.Group.Apply(limits); err != nil {
		return err
	}
	if err := os.MkdirAll(w.target.Dir, 0o700); err != nil {
		return err
	}
	return w.makeVolumes()
}

// supervisors returns one for each container, with whatever an earlier berth left of it.
func (w *worker) supervisors(ctx context.Context) (all []*supervisor) {
	for i := range w.target.Pod.Containers {
		s := w.supervisor(i)
		s.find(ctx)
		all = append(all, s)
	}
	w.locked(func() {
		if w.replica.awaitsAdoption {
			w.replica.awaitsAdoption, w.pressure.staleBefore = false, time.Now()
		}
	})
	return all
}

// runContainers returns when the containers have ended, by themselves or because the context has.
func (w *worker) runContainers(ctx context.Context) {
	supervisors := w.supervisors(ctx)
	for tries := 1; !w.specUnknown && ctx.Err() == nil; tries++ {
		err := w.prepare()
		if err == nil {
			break
		}
		w.update(func() {
			w.recordFailure(w.replica, startFailure(w.replica.Containers[0].Name, err))
		})
		sleep(ctx, backOff(tries))
	}
	// Sidecars outlast the other containers, and stop in the reverse of their order.
	var stopSidecars []func()
	defer func() {
		for _, stop := range slices.Backward(stopSidecars) {
			stop()
		}
	}()
	var mains sync.WaitGroup
	defer mains.Wait()
	for i, s := range supervisors {
		switch s.task.Container.Role {
		case spec.Init:
			s.supervise(ctx)
			if s.status.Outcome != state.Succeeded {
				return
			}
		case spec.Sidecar:
			own, cancel := context.WithCancel(context.Background())
			ended := make(chan struct{})
			stopSidecars = append(stopSidecars, func() {
				cancel()
				<-ended
			})
			if ctx.Err() != nil {
				s.onlyAdopt = true
			}
			go func() {
				s.supervise(own)
				close(ended)
			}()
			// What runs already does not wait for a sidecar that is between two starts.
			if slices.ContainsFunc(supervisors[i+1:], func(later *supervisor) bool { return later.found != nil }) {
				continue
			}
			select {
			case <-s.started:
			case <-ended:
			case <-ctx.Done():
			}
		default:
			mains.Go(func() { s.supervise(ctx) })
		}
	}
}

// cleanUp removes all that the replica had, and settles its record.
func (w *worker) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	r := w.replica
	err := errors.Join(w.driver.Release(ctx, w.target), w.target.Group.Remove(), driver.RemoveAll(w.target.Dir),
		driver.RemoveAll(w.memoryDirOf(r)))
	if err != nil {
		w.leftBehind.Store(true)
		w.warn(fmt.Sprintf("not all of %s could be removed: %v", r.title(), err))
	}
	w.update(func() {
		clear(r.running)
		failed := slices.ContainsFunc(r.Containers, func(c *state.Container) bool {
			return c.Role != spec.Sidecar && c.Outcome != state.Succeeded
		})
		switch {
		// Its work may have been done when up was stopped, with only its sidecars left to end.
		case r.leaving() && (failed || !w.stopping):
			w.forget(r)
		case r.KeepAsFailed || failed:
			r.enter(state.Failed)
		default:
			r.enter(state.Succeeded)
			w.say("%s has completed", r.title())
		}
		if r.Evicted {
			w.pressure.staleBefore = time.Now()
		}
	})
}

// graceLeft is how long a container may take to stop, from now.
func (w *worker) graceLeft() (left time.Duration) {
	w.locked(func() {
		r := w.replica
		left = time.Duration(r.GraceSeconds * float64(time.Second))
		if r.Evicted {
			left = min(left, evictionGrace)
		}
		if r.Phase == state.Terminating && left > 0 {
			// A sidecar's turn may come when the grace has run out, and it still gets a moment.
			left = max(left-time.Since(r.Since), min(left, 2*time.Second))
		}
	})
	return left
}
