package host

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// recordExit records why the container ended, and decides whether and when it starts again.
func (s *supervisor) recordExit(container driver.Container, exit driver.Exit, failedProbe *probeFailure) {
	c, policy := s.status, s.target.Pod.Restart
	failure := s.diagnose(exit, failedProbe)
	succeeded := c.LastReason == state.Completed
	attempts := c.Restarts
	if policy.Window > 0 {
		s.restarts = slices.DeleteFunc(s.restarts, func(at time.Time) bool { return time.Since(at) > policy.Window })
		attempts = len(s.restarts)
		s.restarts = append(s.restarts, time.Now())
	}
	switch {
	case c.Role != spec.Sidecar && succeeded && (c.Role == spec.Init || policy.On != spec.Always):
		c.Outcome = state.Succeeded
		return
	case c.Role != spec.Sidecar && (policy.On == spec.Never || policy.Attempts > 0 && attempts >= policy.Attempts):
		c.Outcome, failure.Message = state.Failed, failure.Message+"; it is not restarted"
	default:
		if time.Since(container.Started()) > backOffResetsAfter {
			c.Streak = 0
		}
		wait := *cmp.Or(policy.Delay, new(backOff(c.Streak)))
		c.Restarts++
		c.Streak++
		c.NotBefore = time.Now().Add(wait)
		switch {
		case wait == 0:
			failure.Message += "; restarting"
		case policy.Delay == nil:
			failure.Message += fmt.Sprintf("; CrashLoopBackOff, restarting in %s", wait)
		default:
			failure.Message += fmt.Sprintf("; restarting in %s", wait)
		}
	}
	failure.Restarts = c.Restarts
	s.recordFailure(s.replica, failure)
}

func (s *supervisor) diagnose(exit driver.Exit, failedProbe *probeFailure) state.Failure {
	c, r := s.status, s.replica
	failure := state.Failure{
		Kind: model.Crashed, Container: c.Name, ExitCode: &exit.Code, Message: fmt.Sprintf("exited with code %d", exit.Code),
	}
	// The replica's cgroup outlasts the container's. Its peak is at least as high, and on
	// cgroup v2 it counts the kills beneath it, of which Docker can miss one.
	whole, _ := s.target.Group.Sample()
	// The kill that ends a failed probe's grace is also exit 137, so the probe comes first.
	switch last := r.running[c.Name]; {
	case failedProbe != nil:
		c.LastReason = state.ProbeFailed
		failure.Kind = failedProbe.kind
		failure.Message = failedProbe.message
	case exit.Code == model.ExitSIGKILL && (exit.OOM || last.sample.OOMKills > 0 || whole.OOMKills > s.killsBefore):
		c.LastReason, failure.Kind = state.OOMKilled, model.OOMKilled
		failure.Limit = cmp.Or(c.Resources.Limits.Memory, r.Resources.Limits.Memory)
		failure.SharedLimit = c.Resources.Limits.Memory == 0
		failure.Message = fmt.Sprintf("OOMKilled at its memory limit of %s (exit 137)", model.Memory.Format(failure.Limit))
		if !whole.Reached(failure.Limit) {
			failure.Kind = model.NodeOutOfMemory
			failure.Limit = 0
			failure.SharedLimit = false
			failure.Message = fmt.Sprintf("OOMKilled because node %s ran out of memory (exit 137)", r.Node)
		}
		s.noteKill(r, c, last)
	case exit.Code == 0:
		c.LastReason = state.Completed
	default:
		c.LastReason = state.Exited
	}
	return failure
}

// backOffResetsAfter is how long a container has to run for the kubelet to forget its earlier restarts.
const backOffResetsAfter = 10 * time.Minute

// crashLooping holds for a container that has failed twice in a row, until it has run for long enough to end its back-off.
func (r *replica) crashLooping(c *state.Container) bool {
	if r.Phase != state.Running || c.Outcome != "" || c.Streak < 2 || c.LastReason == state.Completed {
		return false
	}
	run := r.running[c.Name]
	return run == nil || time.Since(run.Started()) <= backOffResetsAfter
}

// backOff is the kubelet's wait before a restart, given how many came just before it: none, then 10 s, doubling up to 5 minutes.
func backOff(streak int) time.Duration {
	if streak == 0 {
		return 0
	}
	return min(10*time.Second<<min(streak-1, 5), 5*time.Minute)
}
