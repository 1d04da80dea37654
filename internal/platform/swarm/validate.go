package swarm

import (
	"fmt"
	"regexp"
	"slices"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

var validName = regexp.MustCompile(`^[a-zA-Z0-9]([-\w]*[a-zA-Z0-9])?$`)

// validate returns why a manager would refuse a service from a stack, given the
// ports of those that it has accepted so far. Constraints are checked as they are parsed.
func validate(s, live *service, published publishedPorts) string {
	placed := func(field, format string, args ...any) string {
		return fmt.Sprintf("%s (%s)", fmt.Sprintf(format, args...), s.at(field))
	}
	switch {
	case !validName.MatchString(s.name):
		return placed("", "name must be valid as a DNS name component")
	case len(s.name) > 63:
		return placed("", "name must be 63 characters or fewer")
	case live != nil && modeName(live.mode) != modeName(s.mode):
		return placed(stackfile.ModeField, "service mode change is not allowed")
	}
	for _, resources := range []model.Resources{s.task.limits, s.task.reservations} {
		if cpu := resources.Of(model.NanoCPU); cpu > 0 && cpu < 1e6 {
			return placed("/deploy/resources", "invalid cpu value %g: Must be at least 0.001", float64(cpu)/1e9)
		}
		if memory := resources.Of(model.Memory); memory > 0 && memory < smallestAccepted {
			return placed("/deploy/resources", "invalid memory value %d: Must be at least 4MiB", memory)
		}
	}
	own := map[portKey]bool{}
	for _, port := range s.ports {
		if s.dnsOnly && port.PublishMode == api.PortConfigPublishModeIngress {
			return placed(stackfile.PortsField, "EndpointSpec: port published with ingress mode can't be used with dnsrr mode")
		}
		if own[keyOf(port)] {
			return placed(stackfile.PortsField, "EndpointSpec: duplicate published ports provided")
		}
		own[keyOf(port)] = port.PublishedPort != 0
		for _, other := range published[keyOf(port)] {
			switch {
			case other.name == s.name:
			case other.ingress:
				return placed(stackfile.PortsField, "port '%d' is already in use by service '%s' as an ingress port",
					port.PublishedPort, other.name)
			case port.PublishMode == api.PortConfigPublishModeIngress:
				return placed(stackfile.PortsField, "port '%d' is already in use by service '%s' as a host-published port",
					port.PublishedPort, other.name)
			}
		}
	}
	return ""
}

type portKey struct {
	number   uint32
	protocol string
}

func keyOf(port api.PortConfig) portKey { return portKey{port.PublishedPort, string(port.Protocol)} }

// publisher is a service's use of a port.
type publisher struct {
	name    string
	ingress bool
}

type publishedPorts map[portKey][]publisher

func (p publishedPorts) add(s *service) {
	for _, port := range s.ports {
		if port.PublishedPort != 0 {
			p[keyOf(port)] = append(p[keyOf(port)], publisher{s.name, port.PublishMode == api.PortConfigPublishModeIngress})
		}
	}
}

func (p publishedPorts) remove(s *service) {
	for _, port := range s.ports {
		p[keyOf(port)] = slices.DeleteFunc(p[keyOf(port)], func(other publisher) bool { return other.name == s.name })
	}
}

func modeName(mode api.ServiceMode) string {
	switch {
	case mode.Global != nil:
		return "global"
	case mode.GlobalJob != nil:
		return "global-job"
	case mode.ReplicatedJob != nil:
		return "replicated-job"
	}
	return "replicated"
}
