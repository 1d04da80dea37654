package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// All nodes share the machine's ports, so each port goes to one replica at a time.

func portName(port spec.Port) string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%d/%s", port.HostIP, port.Host, port.Protocol), ":")
}

func (h *host) wantedPorts(r *replica) (names []string) {
	if r.pod == nil || h.Runtime != DockerRuntime {
		return nil
	}
	for _, c := range r.pod.Containers {
		for _, port := range c.Ports {
			if port.Host != 0 {
				names = append(names, portName(port))
			}
		}
	}
	return names
}

func (h *host) portIsFree(name string) bool {
	return !slices.ContainsFunc(h.replicas, func(r *replica) bool { return r.holdsRoom() && slices.Contains(r.Published, name) })
}

func (h *host) claimPorts(r *replica) {
	r.Published = slices.DeleteFunc(h.wantedPorts(r), func(name string) bool { return !h.portIsFree(name) })
}

// handOverPorts replaces a replica that wants a port whose holder has gone with no successor,
// since Docker cannot publish a port of a container that is running.
func (h *host) handOverPorts() {
	for _, r := range h.replicas {
		busy := func(other *replica) bool {
			return other.Owner == r.Owner && (other.Phase == state.Terminating || other.Phase == state.Running && !other.ready())
		}
		wanted := h.wantedPorts(r)
		at := slices.IndexFunc(wanted, h.portIsFree)
		if at >= 0 && r.Phase == state.Running && !h.outdated(r, h.desired.byOwner[r.Owner]) && !slices.ContainsFunc(h.replicas, busy) {
			r.Published = append(r.Published, wanted[at])
			h.stop(r, "its successor will take over the port "+wanted[at])
			h.wake()
		}
	}
}

// portsOf gives a replica any free port in place of one that another holds.
func portsOf(pod *spec.Pod, published []string) (ports []spec.Port) {
	for _, c := range pod.Containers {
		for _, port := range c.Ports {
			if !slices.Contains(published, portName(port)) {
				port.Host = 0
			}
			ports = append(ports, port)
		}
	}
	return ports
}
