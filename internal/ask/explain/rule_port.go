package explain

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func portText(port *model.HostPort) string {
	return fmt.Sprintf("port %d/%s", port.Port, port.Protocol)
}

func portName(f *FailedRule) string { return "host " + portText(f.Port) }

func portDetail(r *model.Refusal, _ *model.Node) string { return portText(r.Port) + " is taken" }

func portSettings(_ *FailedRule, shape *model.Shape) (all []string) {
	for _, port := range shape.Ports {
		all = append(all, "host "+portText(&port))
	}
	return all
}

func (an *Analysis) portEvidence(f *FailedRule, nodes []engine.NodeID) []string {
	return an.blame(f.Name()+" is held by", an.placedNear(nodes, model.NodeName, func(shape *model.Shape) bool {
		return slices.ContainsFunc(shape.Ports, func(p model.HostPort) bool { return p.Port == f.Port.Port && p.Protocol == f.Port.Protocol })
	}))
}
