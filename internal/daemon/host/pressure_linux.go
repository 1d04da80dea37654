package host

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// shortage is one signal of one node. With no node it is the machine's, which all nodes share.
type shortage struct {
	signal evict.Signal
	node   string
}

func (s shortage) place() string {
	if s.node == "" {
		return "this machine"
	}
	return "node " + s.node
}

type signalReading struct {
	shortage
	cgroup.Headroom
}

type pressure struct {
	// seen is when each shortage that still counts was last seen.
	seen map[shortage]time.Time
	// staleBefore is when an evicted replica last went, or an adopted one was found.
	// No replica is evicted on figures from before then.
	staleBefore time.Time
}

func (h *host) low(g signalReading) bool {
	floor := h.Thresholds.Floor(g.signal, g.Capacity)
	return g.Capacity > 0 && floor > 0 && g.Available < floor
}

// handlePressure sets the conditions that some readings call for, and evicts at most one replica.
func (h *host) handlePressure(measured time.Time, readings []signalReading) {
	mayEvict := !h.stopping && measured.After(h.pressure.staleBefore) &&
		!slices.ContainsFunc(h.replicas, func(r *replica) bool { return r.Evicted && r.Phase == state.Terminating })
	slices.SortStableFunc(readings, func(a, b signalReading) int {
		return slices.Index(evict.Signals, a.signal) - slices.Index(evict.Signals, b.signal)
	})
	for _, g := range readings {
		if !h.low(g) {
			continue
		}
		floor, resource := h.Thresholds.Floor(g.signal, g.Capacity), g.signal.Resource()
		low := fmt.Sprintf("%s is %s, below %s", g.signal, resource.Readable(max(g.Available, 0)), resource.Readable(floor))
		if _, known := h.pressure.seen[g.shortage]; !known {
			h.say("%s has %s: %s (see --eviction-hard)", g.place(), g.signal.Condition(), low)
			h.wake()
		}
		// What a container has written is known only once it has been found.
		unmeasured := (g.signal == evict.Disk || g.signal == evict.Inodes) &&
			slices.ContainsFunc(h.replicas, func(r *replica) bool { return r.awaitsAdoption })
		h.pressure.seen[g.shortage] = time.Now()
		if !mayEvict || unmeasured {
			continue
		}
		if victim, found := evict.First(g.signal, h.candidates(g.shortage)); found {
			r := h.where(func(r *replica) bool { return r.ID == victim.ID })[0]
			use := "it used " + resource.Readable(victim.Use)
			if resource.InBytes() {
				use += " and requested " + resource.Readable(victim.Request)
			}
			h.evict(r, state.Failure{
				Kind: model.PressureEvicted, Resource: resource, Message: fmt.Sprintf("%s was low on %s; %s", g.place(), resource, use),
			})
			mayEvict = false
		}
	}
}

// candidates returns the replicas that could be evicted. Those that are stopping are included,
// or others would be evicted for what they hold through their grace period.
func (h *host) candidates(s shortage) (all []evict.Candidate) {
	for _, r := range h.replicas {
		if !r.holdsRoom() || s.node != "" && r.Node != s.node {
			continue
		}
		c := evict.Candidate{ID: r.ID, Priority: r.Reservation.Priority}
		switch requests := r.Resources.Requests; s.signal {
		case evict.Memory:
			c.Use, c.Request = r.sample.WorkingSet, requests.Memory
		case evict.Disk:
			c.Use, c.Request = r.disk.Bytes, requests.Storage
		case evict.Inodes:
			c.Use = r.disk.Inodes
		case evict.PIDs:
			c.Use = r.sample.PIDs
		}
		all = append(all, c)
	}
	return all
}

const evictionGrace = time.Second

// evict ends a replica, which its owner then replaces. A bare pod has none, and a Job counts it as failed.
func (h *host) evict(r *replica, failure state.Failure) {
	failure.Message = "Evicted: " + failure.Message
	r.Evicted = true
	if r.Phase == state.Running {
		r.KeepAsFailed = r.Owner.Kind == "Pod" || r.Owner.Kind == "Job"
	} else if r.cutShort != nil {
		time.AfterFunc(evictionGrace, r.cutShort)
	}
	h.recordFailure(r, failure)
	h.stop(r, "")
	h.wake()
}

// expireConditions clears those whose cause has not been seen for the transition period.
func (h *host) expireConditions() {
	// However short that period, a condition lasts from one look to the next.
	lasts := max(h.Transition, 3*time.Second)
	for s, seen := range h.pressure.seen {
		if time.Since(seen) < lasts {
			h.retry(seen.Add(lasts))
			continue
		}
		delete(h.pressure.seen, s)
		h.say("%s has enough %s again", s.place(), s.signal.Resource())
	}
}

// signalsOf returns what a node is short of.
func (h *host) signalsOf(node string) []evict.Signal {
	return slices.DeleteFunc(slices.Clone(evict.Signals), func(signal evict.Signal) bool {
		return cmp.Or(h.pressure.seen[shortage{signal, node}], h.pressure.seen[shortage{signal, ""}]).IsZero()
	})
}

func (h *host) conditionsOf(node string) (conditions []string) {
	for _, signal := range h.signalsOf(node) {
		conditions = append(conditions, signal.Condition())
	}
	return slices.Compact(conditions)
}

// nodesUnderPressure returns the nodes with the taints that their conditions bring.
func (h *host) nodesUnderPressure() []*model.Node {
	nodes := slices.Clone(h.desired.Scenario.Nodes)
	for i := 0; i < len(nodes) && len(h.pressure.seen) > 0; i++ {
		tainted := *nodes[i]
		for _, signal := range h.signalsOf(tainted.Name) {
			if !slices.Contains(tainted.Taints, signal.Taint()) {
				tainted.Taints = append(slices.Clip(tainted.Taints), signal.Taint())
			}
		}
		nodes[i] = &tainted
	}
	return nodes
}

// refusingCondition is the kubelet's own check, for a replica that got past the taints.
func (h *host) refusingCondition(r *replica, node string) string {
	for _, signal := range h.signalsOf(node) {
		passes := signal == evict.Memory && (r.QoS != spec.BestEffort || r.shape.Tolerations.Tolerate(signal.Taint()))
		if !passes && r.Reservation.Priority < model.CriticalPriority {
			return signal.Condition()
		}
	}
	return ""
}
