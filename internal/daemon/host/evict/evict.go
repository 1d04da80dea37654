// Package evict says when a node is under pressure, and whom the kubelet would evict for it.
package evict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// Signal is something that a node can run short of, by the kubelet's name for it.
type Signal string

// The signals.
const (
	Memory Signal = "memory.available"
	Disk   Signal = "nodefs.available"
	Inodes Signal = "nodefs.inodesFree"
	PIDs   Signal = "pid.available"
)

// Signals are in the order in which they are acted on.
var Signals = []Signal{Memory, Disk, Inodes, PIDs}

var meanings = map[Signal]struct {
	resource         model.Resource
	condition, taint string
}{
	Memory: {model.Memory, "MemoryPressure", corev1.TaintNodeMemoryPressure},
	Disk:   {model.EphemeralStorage, "DiskPressure", corev1.TaintNodeDiskPressure},
	Inodes: {"inodes", "DiskPressure", corev1.TaintNodeDiskPressure},
	PIDs:   {"pids", "PIDPressure", corev1.TaintNodePIDPressure},
}

// Resource is what the signal measures.
func (s Signal) Resource() model.Resource { return meanings[s].resource }

// Condition is the node condition that the signal sets.
func (s Signal) Condition() string { return meanings[s].condition }

// Taint is what keeps new replicas off a node with that condition.
func (s Signal) Taint() model.Taint {
	return model.Taint{Effect: model.NoSchedule, Key: meanings[s].taint}
}

// threshold is an amount or a percentage of the capacity. With both, the smaller counts.
type threshold struct {
	amount  int64
	percent float64
}

// Thresholds say how little of each signal is too little. They are a command-line flag.
type Thresholds struct {
	of   map[Signal]threshold
	text string
}

// DefaultThresholds are the kubelet's, with three changes. PIDs have one. A node too small to spare 100Mi keeps a
// quarter of its memory free. And a big disk is not short while it has 1Gi and 100,000 inodes left, however full it is.
func DefaultThresholds() Thresholds {
	return Thresholds{
		of:   map[Signal]threshold{Memory: {100 << 20, 25}, Disk: {1 << 30, 10}, Inodes: {100_000, 5}, PIDs: {percent: 10}},
		text: "memory.available<100Mi,nodefs.available<1Gi,nodefs.inodesFree<100k,pid.available<10%",
	}
}

func (t *Thresholds) String() string { return t.text }

// Type names the flag's value.
func (t *Thresholds) Type() string { return "LIST" }

// Set replaces them all, as the kubelet's flag does.
func (t *Thresholds) Set(text string) error {
	t.of, t.text = map[Signal]threshold{}, text
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, value, _ := strings.Cut(entry, "<")
		if !slices.Contains(Signals, Signal(name)) {
			return fmt.Errorf("%q is not SIGNAL<AMOUNT; the signals are %s, %s, %s and %s", entry, Memory, Disk, Inodes, PIDs)
		}
		var limit threshold
		var valid bool
		if number, isShare := strings.CutSuffix(value, "%"); isShare {
			percent, err := strconv.ParseFloat(number, 64)
			limit.percent, valid = percent, err == nil && percent >= 0 && percent <= 100
		} else {
			amount, ok := quantity.Parse(value)
			limit.amount = amount.Scaled(1, model.MaxAmount)
			valid = ok && !amount.Negative()
		}
		if !valid {
			return fmt.Errorf("%s needs an amount, such as 100Mi, or a percentage", name)
		}
		t.of[Signal(name)] = limit
	}
	return nil
}

// Floor is the least of a signal that must stay available. It is 0 if there is no threshold.
func (t *Thresholds) Floor(signal Signal, capacity int64) int64 {
	limit := t.of[signal]
	share := int64(float64(capacity) * limit.percent / 100)
	if limit.amount > 0 && limit.percent > 0 {
		return min(limit.amount, share)
	}
	return max(limit.amount, share)
}

// Candidate is a replica, with its use and request of what is short.
type Candidate struct {
	ID           string
	Priority     int32
	Use, Request int64
}

// First returns whom the kubelet evicts: one that is above its request, then the lowest
// priority, then the furthest above its request. The QoS class plays no part. PIDs have
// no request to be above.
func First(signal Signal, candidates []Candidate) (victim Candidate, found bool) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return c.Priority >= model.CriticalPriority })
	if len(candidates) == 0 {
		return victim, false
	}
	within := func(c Candidate) int {
		if signal != PIDs && c.Use <= c.Request {
			return 1
		}
		return 0
	}
	return slices.MinFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(within(a)-within(b), cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Use-b.Request, a.Use-a.Request),
			cmp.Compare(a.ID, b.ID))
	}), true
}
