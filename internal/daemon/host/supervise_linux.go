package host

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

// supervisor keeps one container of a replica running, as far as its restart policy says.
// It alone writes the container's record, so it may read that without the lock.
type supervisor struct {
	*worker
	status *state.Container
	task   *driver.Task
	// found is what an earlier berth started, or nil.
	found driver.Container
	// started is closed when the container has first started, and passed any startup probe.
	started     chan struct{}
	markStarted func()
	// onlyAdopt keeps it from starting anything.
	onlyAdopt bool
	restarts  []time.Time
	// killsBefore is the OOM kills that the whole replica had before this start.
	killsBefore int64
}

func (w *worker) supervisor(i int) *supervisor {
	s := &supervisor{worker: w, status: w.replica.Containers[i], task: w.task(&w.target.Pod.Containers[i]), started: make(chan struct{})}
	s.killsBefore = math.MaxInt64 // for an adopted container it is not known
	s.markStarted = sync.OnceFunc(func() { close(s.started) })
	return s
}

func startFailure(container string, err error) state.Failure {
	cause := oneLine(err)
	return state.Failure{Kind: model.NotStarted, Container: container, StartError: cause, Message: "cannot start: " + cause}
}

// engineTimeout bounds a request that should be answered at once.
const engineTimeout = time.Minute

func withEngineTimeout(do func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	do(ctx)
}

func (s *supervisor) supervise(ctx context.Context) {
	container := s.found
	for s.status.Outcome == "" {
		if container == nil {
			container = s.start(ctx)
			if container == nil {
				return
			}
		}
		exit, failedProbe := s.runUntilExit(ctx, container)
		s.update(func() {
			if ctx.Err() == nil {
				s.recordExit(container, exit, failedProbe)
			}
			s.status.Ready = false
			delete(s.replica.running, s.status.Name)
		})
		// Until its end is on record, the container is the only proof that it ran.
		if ctx.Err() == nil {
			_ = s.save() // the loop reports a failure
		}
		withEngineTimeout(func(ctx context.Context) {
			if err := container.Remove(ctx); err != nil {
				s.warn(fmt.Sprintf("%s cannot be removed: %v", s.replica.titleOf(s.status.Name), err))
			}
		})
		container = nil
	}
}

// find looks for what an earlier berth started. Until the driver can tell, nothing is started beside it.
func (s *supervisor) find(ctx context.Context) {
	for again := s.replica.adopted; again; {
		var err error
		withEngineTimeout(func(ctx context.Context) { s.found, err = s.driver.Find(ctx, s.task) })
		if err != nil {
			s.found = nil
			s.warnOnce(fmt.Sprintf("%s cannot be adopted yet: %v", s.replica.title(), err))
		}
		again = err != nil && sleep(ctx, time.Second)
	}
	s.locked(func() {
		if s.found == nil {
			s.status.Ready = false
		} else if s.status.Outcome == "" {
			s.replica.running[s.status.Name] = &containerRun{Container: s.found}
		}
	})
}

// start waits out any back-off and starts the container, or returns nil if it is not to run.
func (s *supervisor) start(ctx context.Context) driver.Container {
	name := s.status.Name
	for tries := 1; !s.onlyAdopt && ctx.Err() == nil; tries++ {
		if s.specUnknown {
			s.update(func() { s.stop(s.replica, "it needs a restart, and its spec is no longer in the files") })
			return nil
		}
		if wait := time.Until(s.status.NotBefore); wait > 0 {
			s.locked(func() {
				s.replica.waiting[name] = "CrashLoopBackOff"
				if s.target.Pod.Restart.Delay != nil {
					s.replica.waiting[name] = "RestartDelay"
				}
			})
			if !sleep(ctx, wait) {
				break
			}
		}
		var container driver.Container
		err := checkStartable(s.task)
		if err == nil {
			whole, _ := s.target.Group.Sample()
			s.killsBefore = whole.OOMKills
			container, err = s.driver.Start(ctx, s.task)
		}
		if err == nil {
			return container
		}
		if ctx.Err() == nil {
			s.update(func() {
				s.replica.waiting[name], s.status.LastReason = state.StartError, state.StartError
				s.recordFailure(s.replica, startFailure(name, unexpanded(err, s.task)))
			})
		}
		sleep(ctx, backOff(tries))
	}
	return nil
}

// runUntilExit follows one run of the container until it ends. It stops the container
// if the context ends, or if a probe has failed too often.
func (s *supervisor) runUntilExit(ctx context.Context, container driver.Container) (exit driver.Exit, failed *probeFailure) {
	s.locked(func() {
		s.replica.running[s.status.Name] = &containerRun{Container: container}
		delete(s.replica.waiting, s.status.Name)
	})
	lifetime, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	exited := make(chan struct{})
	logged := make(chan struct{})
	probeFailed := make(chan *probeFailure, 1)
	go func() {
		exit = container.Wait(lifetime)
		close(exited)
	}()
	go func() {
		lines := &prefixWriter{replicaLog: s.replicaLog, prefix: s.replica.titleOf(s.status.Name)}
		container.Logs(lifetime, lines)
		lines.flush()
		close(logged)
	}()
	probing, stopProbing := context.WithCancel(ctx)
	var probes sync.WaitGroup
	probes.Go(func() { s.probe(probing, container, probeFailed) })
	select {
	case <-exited:
	case failed = <-probeFailed:
	case <-ctx.Done():
	}
	stopProbing()
	probes.Wait()
	if !closedWithin(exited, 0, nil) {
		s.update(func() { s.status.Ready = false })
		withEngineTimeout(container.Stop)
		if !closedWithin(exited, s.graceLeft(), s.graceEnded) {
			withEngineTimeout(container.Kill)
		}
	}
	if !closedWithin(exited, engineTimeout/4, nil) || !closedWithin(logged, 5*time.Second, nil) {
		giveUp()
	}
	<-exited
	return exit, failed
}

func closedWithin(done <-chan struct{}, patience time.Duration, graceEnded <-chan struct{}) bool {
	select {
	case <-done:
	case <-graceEnded:
	case <-time.After(patience):
	}
	select {
	case <-done:
		return true
	default:
		return false
	}
}
