package host

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// pids is the allocatable resource that bounds a node's processes and threads.
const pids model.Resource = "pid"

// node is the cgroup of a node that has had replicas. It is laid out as under a
// kubelet: Guaranteed replicas directly beneath it, and the others under their class.
type node struct {
	group         cgroup.Group
	want, applied nodeLimits
}

type nodeLimits struct {
	whole     cgroup.Limits
	burstable uint64
}

func sizeOf(n *model.Node) spec.Amounts {
	of := n.Allocatable.Of
	return spec.Amounts{CPU: int64(model.Millicores(of)), Memory: of(model.Memory), Storage: of(model.EphemeralStorage)}
}

func (h *host) node(name string) *node {
	if h.nodes[name] == nil {
		h.nodes[name] = &node{group: h.tree.Child("node-" + spec.SafeName(name))}
	}
	return h.nodes[name]
}

func (n *node) class(qos string) cgroup.Group {
	switch qos {
	case spec.Burstable:
		return n.group.Child("burstable")
	case spec.BestEffort:
		return n.group.Child("besteffort")
	}
	return n.group
}

// sizeNodes makes the nodes' cgroups follow the files, and the requests of their replicas.
func (h *host) sizeNodes() {
	burstable := map[string]int64{}
	for _, r := range h.holdingRoom() {
		h.node(r.Node)
		if r.QoS == spec.Burstable {
			burstable[r.Node] += r.Resources.Requests.CPU
		}
	}
	for name, n := range h.nodes {
		given := h.desired.nodes[name]
		if given == nil {
			continue
		}
		size := sizeOf(given)
		n.want = nodeLimits{cgroup.Limits{Shares: cgroup.Shares(size.CPU)}, cgroup.Shares(burstable[name])}
		if whole := &n.want.whole; !h.desired.OnMachine {
			whole.CPU = size.CPU
			whole.Memory = size.Memory
			whole.PIDs = given.Allocatable.Of(pids)
		}
		if err := n.apply(); err != nil {
			// cgroup v1 refuses a size below what the node's replicas hold.
			h.warnOnce(fmt.Sprintf("the cgroup of node %s cannot be given its size yet: %s", name, firstClause(err)))
			h.retry(time.Now().Add(2 * time.Second))
		}
	}
}

func (n *node) apply() error {
	if n.want == n.applied {
		return nil
	}
	err := n.group.Apply(n.want.whole)
	err = cmp.Or(err,
		n.class(spec.Burstable).Apply(cgroup.Limits{Shares: n.want.burstable}),
		n.class(spec.BestEffort).Apply(cgroup.Limits{Shares: cgroup.Shares(0)}))
	if err == nil {
		n.applied = n.want
	}
	return err
}

// firstClause leaves out figures that change from one try to the next.
func firstClause(err error) string {
	clause, _, _ := strings.Cut(err.Error(), " (")
	return clause
}
