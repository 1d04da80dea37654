//go:build integration

package histories

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// history is an apply, some edits by hand and a last apply, in a namespace and on nodes of its own.
type history struct {
	seed        uint64
	namespace   string
	nodes       []rig.Node
	serverSide  bool
	first, last file
	edits       []edit
	// story says in words what differs from the first file.
	story []string
}

func namespaceOf(seed uint64) string { return fmt.Sprint("h", seed) }

func drawHistory(seed uint64) *history {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	h := &history{seed: seed, namespace: namespaceOf(seed), serverSide: d.oneIn(4)}
	h.tell("server-side: %t", h.serverSide)
	h.drawNodes(d)
	h.first = file{namespace: h.namespace, step: "first", values: d.values(namespaceSettings)}
	for _, name := range []string{"web", "api", "worker"}[:pick(d, 1, 1, 2, 2, 3)] {
		h.first.workloads = append(h.first.workloads, d.workload(name))
	}
	for range pick(d, 0, 1, 1, 1, 2, 2) {
		h.edits = append(h.edits, h.drawEdit(d))
	}
	h.drawLastFile(d)
	return h
}

func (h *history) tell(format string, args ...any) {
	h.story = append(h.story, fmt.Sprintf(format, args...))
}

func (h *history) drawNodes(d dice) {
	for i := range pick(d, 2, 3, 3) {
		node := rig.Node{
			Name: fmt.Sprintf("%s-n%d", h.namespace, i), CPU: pick(d, "2", "3", "4"), Memory: pick(d, "4Gi", "8Gi"),
			Labels: map[string]string{ownLabel: h.namespace, corev1.LabelTopologyZone: pick(d, "a", "b", "c"), "disk": pick(d, "ssd", "hdd")},
		}
		switch {
		case i == 0:
			node.Labels[corev1.LabelTopologyZone] = "a"
		case i == 1:
			node.Labels["disk"] = "ssd"
		case d.oneIn(4):
			node.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		}
		h.nodes = append(h.nodes, node)
	}
}

func (d dice) workload(name string) workload {
	kind := pick(d, deployment, deployment, deployment, deployment, deployment, statefulSet, statefulSet, statefulSet, daemonSet, daemonSet, job, barePod)
	return workload{kind, name, d.values(settingsOf(kind))}
}

func (h *history) drawLastFile(d dice) {
	h.last = file{namespace: h.namespace, step: "last", values: maps.Clone(h.first.values)}
	if d.oneIn(3) {
		s := d.change(h.last.values, namespaceSettings)
		h.tell("the file changes the %s from %q to %q", s.name, h.first.values[s], h.last.values[s])
	}
	for i, before := range h.first.workloads {
		if i > 0 && d.oneIn(3) {
			h.tell("the file leaves out %s", before.name)
			continue
		}
		w := workload{before.kind, before.name, maps.Clone(before.values)}
		changes := pick(d, 0, 1, 1, 1, 2)
		if slices.Contains([]string{job, barePod}, w.kind) {
			// Most changes to these are refused, which says little about the rest of the history.
			changes = pick(d, 0, 1)
		}
		for range changes {
			s := d.change(w.values, settingsOf(w.kind))
			h.tell("the file changes the %s of %s %s from %q to %q", s.name, w.kind, w.name, before.values[s], w.values[s])
		}
		h.last.workloads = append(h.last.workloads, w)
	}
	if d.oneIn(4) {
		w := d.workload("extra")
		h.tell("the file adds %s %s", w.kind, w.name)
		h.last.workloads = append(h.last.workloads, w)
	}
}
