package swarm

import (
	"fmt"
	"regexp"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
)

var validName = regexp.MustCompile(`^[a-zA-Z0-9]([-\w]*[a-zA-Z0-9])?$`)

// refusal returns why a manager would refuse a service from a stack, given the
// services that it has accepted so far. Constraints are checked as they are parsed.
func refusal(s, live *service, accepted []*service) string {
	placed := func(field, format string, args ...any) string {
		return fmt.Sprintf("%s (%s)", fmt.Sprintf(format, args...), s.at(field))
	}
	switch {
	case !validName.MatchString(s.name):
		return placed("", "name must be valid as a DNS name component")
	case len(s.name) > 63:
		return placed("", "name must be 63 characters or fewer")
	case live != nil && modeName(live.mode) != modeName(s.mode):
		return placed("/deploy/mode", "service mode change is not allowed")
	}
	for _, resources := range []model.Resources{s.task.limits, s.task.reservations} {
		if cpu := resources.Of(model.NanoCPU); cpu > 0 && cpu < 1e6 {
			return placed("/deploy/resources", "invalid cpu value %g: Must be at least 0.001", float64(cpu)/1e9)
		}
		if memory := resources.Of(model.Memory); memory > 0 && memory < 4<<20 {
			return placed("/deploy/resources", "invalid memory value %d: Must be at least 4MiB", memory)
		}
	}
	for i, port := range s.ports {
		if s.dnsOnly && port.PublishMode == api.PortConfigPublishModeIngress {
			return placed(portsField, "EndpointSpec: port published with ingress mode can't be used with dnsrr mode")
		}
		if _, repeated := samePort(port, s.ports[:i]); repeated {
			return placed(portsField, "EndpointSpec: duplicate published ports provided")
		}
		for _, other := range accepted {
			switch theirs, shared := samePort(port, other.ports); {
			case !shared || other.name == s.name:
			case theirs.PublishMode == api.PortConfigPublishModeIngress:
				return placed(portsField, "port '%d' is already in use by service '%s' as an ingress port", port.PublishedPort, other.name)
			case port.PublishMode == api.PortConfigPublishModeIngress:
				return placed(portsField, "port '%d' is already in use by service '%s' as a host-published port", port.PublishedPort, other.name)
			}
		}
	}
	return ""
}

func samePort(port api.PortConfig, others []api.PortConfig) (api.PortConfig, bool) {
	for _, other := range others {
		if port.PublishedPort != 0 && port.PublishedPort == other.PublishedPort && port.Protocol == other.Protocol {
			return other, true
		}
	}
	return api.PortConfig{}, false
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
