package mix

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// demand is some like replicas of one workload that any mix must place.
type demand struct {
	original *model.Workload
	shape    *model.Shape
	replicas int
	// takers are the columns whose empty node would take one.
	takers offerSet
	// perNode, if above 0, is how many of the workload's replicas one node may have, of all its demands together.
	perNode int
	// replaced is set if a replica that loses its node is sure to need another, as long as one of the takers is left.
	replaced bool
}

func (m *market) listDemands() (demands []*demand) {
	rejected := map[*model.Workload]int{}
	for _, o := range m.planned.Outcomes {
		rejected[o.Workload] = o.Worst.Rejected
	}
	barred := barredFromDomains(m.fresh.Workloads)
	for at, w := range m.fresh.Workloads {
		own := demandsOf(w, rejected[m.fresh.originals[at]])
		perNode := mostPerNode(own)
		for _, d := range own {
			d.original, d.takers, d.perNode = m.fresh.originals[at], m.sites.taking(d.shape), perNode
			d.replaced = isReplaced(w, d.shape, &m.scenario.Behaviour) && !slices.ContainsFunc(barred, func(peers model.Peers) bool {
				return peers.Include(d.shape.Namespace, d.shape.Labels)
			})
			if !d.takers.empty() {
				demands = append(demands, d)
			}
		}
	}
	return demands
}

// demandsOf leaves out the replicas that stay on their nodes, and as many as admission may refuse.
func demandsOf(w *model.Workload, rejected int) (demands []*demand) {
	add := func(template *model.Template, replicas int) {
		refused := min(rejected, max(replicas, 0))
		rejected, replicas = rejected-refused, replicas-refused
		switch last := len(demands) - 1; {
		case replicas <= 0 || template.Rejection != "" || guard.IsDaemon(w, template.Shape):
		case last >= 0 && demands[last].shape == template.Shape:
			demands[last].replicas += replicas
		default:
			demands = append(demands, &demand{shape: template.Shape, replicas: replicas})
		}
	}
	switch {
	case w.Hook.Runs() || w.Mode == model.PerNode:
	case w.Mode == model.Listed:
		for _, replica := range w.Replicas {
			if replica.Node == "" {
				add(replica.Template, 1)
			}
		}
	case w.Mode == model.Numbered:
		stays := map[int]bool{}
		for _, replica := range w.Replicas {
			stays[replica.Ordinal] = replica.Node != ""
		}
		for ordinal := w.FirstOrdinal; ordinal < w.FirstOrdinal+w.Desired; ordinal++ {
			if !stays[ordinal] {
				add(w.TemplateFor(ordinal), 1)
			}
		}
	default:
		add(w.Template, w.Desired-len(w.Replicas))
	}
	return demands
}

// mostPerNode returns 0 unless a rule caps how many of all these replicas share a node.
func mostPerNode(demands []*demand) int {
	// Comparing each shape with each would take too long, and leaving a cap out only weakens the bound.
	const mostShapes = 100
	if len(demands) == 0 || len(demands) > mostShapes {
		return 0
	}
	apart := true
	for _, a := range demands {
		apart = apart && !slices.ContainsFunc(demands, func(b *demand) bool { return !keepsApart(a.shape, b.shape) })
	}
	switch batch := demands[0].shape.Batch; {
	case apart:
		return 1
	case batch != nil && len(demands) == 1:
		return int(batch.MaxPerNode)
	}
	return 0
}

func keepsApart(a, b *model.Shape) bool {
	repels := func(rule model.PeerRule) bool {
		return rule.Key == model.HostnameLabel && rule.Peers.Include(b.Namespace, b.Labels)
	}
	clashes := func(port model.HostPort) bool {
		return slices.ContainsFunc(b.Ports, func(other model.HostPort) bool {
			return port.Port == other.Port && port.Protocol == other.Protocol && port.IP == other.IP
		})
	}
	return a.Binding == model.Scheduled && slices.ContainsFunc(a.AntiAffinity, repels) || slices.ContainsFunc(a.Ports, clashes)
}

// isReplaced is false wherever something other than room may keep a replacement from running.
func isReplaced(w *model.Workload, shape *model.Shape, behaviour *model.Behaviour) bool {
	overDomains := func(rule model.PeerRule) bool { return rule.Key != model.HostnameLabel }
	return w.Recovery == model.Replaces && w.MaxRestarts == 0 && !w.InOrder && len(w.Volumes) == 0 &&
		len(shape.Claims) == 0 && shape.Gang <= 1 && shape.Binding == model.Scheduled &&
		behaviour.AvoidsDeadNodes(shape) && !shape.Tolerations.TolerateForever(model.UnreachableTaints[1]) &&
		len(shape.Affinity) == 0 && !slices.ContainsFunc(shape.AntiAffinity, overDomains) &&
		!slices.ContainsFunc(shape.Spread, func(s model.Spread) bool { return s.Hard && s.Key != model.HostnameLabel })
}

// barredFromDomains returns the replicas that some workload's anti-affinity may keep out of whole zones.
func barredFromDomains(workloads []*model.Workload) (barred []model.Peers) {
	add := func(template *model.Template) {
		for _, rule := range template.Shape.AntiAffinity {
			if rule.Key != model.HostnameLabel {
				barred = append(barred, rule.Peers)
			}
		}
	}
	for _, w := range workloads {
		if w.Template != nil {
			add(w.Template)
		}
		for i := range w.Replicas {
			add(w.Replicas[i].Template)
		}
	}
	return barred
}
