package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// desiredState is a Desired with its indexes.
type desiredState struct {
	*Desired
	workloads []*workload
	byOwner   map[state.Owner]*workload
	nodes     map[string]*model.Node
	// notices have been printed, and are on the page.
	notices []string
}

// workload is one workload of the files, with the pod that it runs.
type workload struct {
	*model.Workload
	owner    state.Owner
	pod      *spec.Pod
	revision string
}

func measureMachine(options *Options) (spec.Machine, error) {
	group, err := cgroup.Beneath(options.CgroupParent)
	if err != nil {
		return spec.Machine{}, err
	}
	name, err := os.Hostname()
	if err != nil {
		return spec.Machine{}, err
	}
	dir, err := filepath.Abs(options.StateDir)
	// The state folder may not exist yet, and its nearest parent that does is on the same disk.
	for err == nil && dir != "/" {
		if _, absent := os.Stat(dir); absent == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	disk, _ := diskRoom(dir)
	return spec.Machine{Name: strings.ToLower(name), Replicas: MaxReplicas, Amounts: spec.Amounts{
		CPU: group.CPUWithin(int64(runtime.NumCPU()) * 1000), Memory: group.MachineMemory().Capacity, Storage: disk.Capacity,
	}}, err
}

func (h *host) load() (*desiredState, error) {
	read, err := h.Load(h.machine)
	if err != nil {
		return nil, err
	}
	in := &desiredState{Desired: read, byOwner: map[state.Owner]*workload{}, nodes: map[string]*model.Node{}}
	for _, node := range read.Scenario.Nodes {
		in.nodes[node.Name] = node
	}
	total := 0
	for _, given := range read.Scenario.Workloads {
		pod := read.Pods[given]
		if pod == nil {
			continue
		}
		w := *given
		if w.Template == nil {
			// A bare pod is replaced when its file changes, as by a controller of one.
			w.Template, w.Desired = w.Replicas[0].Template, 1
		}
		if w.Mode == model.Listed || pod.Job != nil {
			w.Mode, w.ByOrdinal = model.Replicated, nil
		}
		total += w.Desired
		if w.Mode == model.PerNode {
			total += len(in.nodes)
		}
		if total > MaxReplicas {
			return nil, fmt.Errorf("%s: with %s the files ask for more than %d replicas, which is the limit of up",
				w.Source, &w, MaxReplicas)
		}
		want := &workload{Workload: &w, owner: state.Owner{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}, pod: pod}
		in.workloads = append(in.workloads, want)
		in.byOwner[want.owner] = want
	}
	return in, nil
}

func (h *host) reload(still func() bool) {
	in, err := h.load()
	if !still() {
		return
	}
	h.update(func() {
		h.brokenEdit = err
		if err != nil {
			h.say("the files have changed and cannot be used, so all stays as it was: %s", oneLine(err))
			return
		}
		h.say("the files have changed")
		h.accept(in)
	})
}

// accept makes a reading of the files the one to follow, and prints the notices that are new.
func (h *host) accept(in *desiredState) {
	var gaps spec.Gaps
	for _, w := range in.workloads {
		w.revision = w.pod.Revision(h.state.Salt)
		h.driver.Lacks(w.pod, func(what string) { gaps.Add(what, w.Name) })
	}
	for _, gap := range slices.Concat(in.NotProvided, gaps.List()) {
		in.notices = append(in.notices, "not provided: "+gap)
	}
	if excess := h.overcommitNotice(in); excess != "" {
		in.notices = append(in.notices, excess)
	}
	var known []string
	if h.desired != nil {
		known = slices.Concat(h.desired.notices, note.Messages(h.desired.Scenario.Notes))
	} else if in.OnMachine {
		h.say("this machine is the node %s, with %s CPU and %s of memory",
			h.machine.Name, model.CPU.Format(h.machine.CPU), model.Memory.Readable(h.machine.Memory))
	}
	for _, notice := range slices.Concat(in.notices, note.Messages(in.Scenario.Notes)) {
		if !slices.Contains(known, notice) {
			h.warn(notice)
		}
	}
	maps.DeleteFunc(h.lastStatus, func(owner state.Owner, _ string) bool { return in.byOwner[owner] == nil })
	h.desired = in
	if len(in.workloads) == 0 {
		h.say("the files hold nothing to run")
	}
}

// overcommitNotice returns a notice if the nodes add up to more than the machine has, or "".
func (h *host) overcommitNotice(in *desiredState) string {
	var cpu, memory int64
	for _, node := range in.Scenario.Nodes {
		size := sizeOf(node)
		cpu, memory = min(cpu+size.CPU, model.MaxAmount), min(memory+size.Memory, model.MaxAmount)
	}
	var sums, own []string
	if cpu > h.machine.CPU {
		sums = append(sums, model.CPU.Format(cpu)+" CPU")
		own = append(own, model.CPU.Format(h.machine.CPU))
	}
	if memory > h.machine.Memory {
		sums = append(sums, model.Memory.Readable(memory)+" of memory")
		own = append(own, model.Memory.Readable(h.machine.Memory))
	}
	if in.OnMachine || sums == nil {
		return ""
	}
	return fmt.Sprintf("the nodes add up to %s, more than this machine's %s: placement is exact, but a request is no guarantee",
		strings.Join(sums, " and "), strings.Join(own, " and "))
}
