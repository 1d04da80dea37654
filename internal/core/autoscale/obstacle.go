package autoscale

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Obstacle is why one pool adds no node for a replica.
type Obstacle struct {
	Pool model.PoolID
	// Reason is a clause that calls the pool "it". It is empty if nothing stops the pool.
	Reason string
	// Unsure is set if the pool might add a node all the same, in a way that the inputs do not show.
	Unsure bool
	// Limits are set if one of them stops it. PerNode is then what the cheapest node that would serve counts for against each.
	Limits  []model.PoolLimit
	PerNode model.Resources
}

// Obstacles says, for each pool, what stops it from adding a node for a replica.
func (a *Autoscalers) Obstacles(s State, r Replica) (all []Obstacle) {
	for _, p := range slices.Concat(a.karpenter, a.groups) {
		mark := s.Cluster.Mark()
		obstacle := a.newBatch(s).obstacle(p, r)
		s.Cluster.Rollback(mark)
		obstacle.Pool = p.PoolID
		all = append(all, obstacle)
	}
	return all
}

func certain(format string, args ...any) Obstacle {
	return Obstacle{Reason: fmt.Sprintf(format, args...)}
}

func unsure(format string, args ...any) Obstacle {
	return Obstacle{Reason: fmt.Sprintf(format, args...), Unsure: true}
}

func (b *batch) obstacle(p *pool, r Replica) Obstacle {
	if why := p.ignores(r.Template); why != "" {
		return certain("%s", why)
	}
	shape, limits := r.Template.Shape, b.limitsOf(p)
	found := b.obstacleAmongOffers(p, shape, limits)
	if found.Reason != "" && !found.Unsure {
		return found
	}
	// The rest holds whatever else the pool could buy.
	switch limit := exceeded(limits, &model.Node{Allocatable: shape.Requests}); {
	case p.Stopped != "":
		return certain("%s", p.Stopped)
	case limit != nil:
		found.Reason, found.Unsure = p.describeLimit(*limit), false
	case p.hasFailed(r):
		waited := english.Count(int(r.Waited/60), "minute")
		return certain("it has added none in the %s that the pod has waited; see the autoscaler's events", waited)
	case found.Reason == "" && p.Unknown != "":
		return unsure("%s", p.Unknown)
	case found.Reason == "" && claimsUnknownDevices(r.Template):
		return unsure("the inputs do not show the devices of its new nodes")
	case found.Reason == "" && p.unlistedResource(shape) != "":
		return unsure("Karpenter knows of no type with %s, unless a NodeOverlay adds that", p.unlistedResource(shape))
	}
	return found
}

// ignores says why a pool's autoscaler never acts for a replica, or returns "".
func (p *pool) ignores(template *model.Template) string {
	const lowestPriority = -10
	switch {
	case p.Autoscaler == model.Karpenter && (template.Shape.Devices != nil || claimsUnknownDevices(template)):
		return "Karpenter ignores pods that claim devices"
	case p.Autoscaler == model.Karpenter && unsupportedRule(template.Shape) != "":
		return "Karpenter ignores pods that choose their nodes by " + unsupportedRule(template.Shape)
	case p.Autoscaler == model.ClusterAutoscaler && template.Shape.Priority < lowestPriority:
		return fmt.Sprintf("the pod's priority, %d, is below the %d at which cluster-autoscaler acts", template.Shape.Priority, lowestPriority)
	}
	return ""
}

func claimsUnknownDevices(template *model.Template) bool {
	return slices.ContainsFunc(template.Notes, func(n note.Note) bool { return n.Kind == note.DeviceClaims })
}

// obstacleAmongOffers narrows a pool's offers rule by rule, and names the rule that leaves none.
func (b *batch) obstacleAmongOffers(p *pool, shape *model.Shape, limits []model.PoolLimit) Obstacle {
	taints := p.Taints
	if p.offers != nil {
		taints = p.offers[0].node.Taints
	} else if p.Autoscaler != model.Karpenter {
		return unsure("%s", p.Unknown)
	}
	if taint := untolerated(taints, shape); taint != nil {
		return certain("its nodes have the taint %s, which is not tolerated", taint)
	}
	if key := p.unpromisedLabel(shape); key != "" {
		return certain("Karpenter cannot tell that a new node would get the label %s; add it to the NodePool's labels", key)
	}
	suited := those(p.offers, func(o *offer) bool { return p.suits(o, shape) })
	if suited == nil {
		return p.obstacleInRules(shape)
	}
	otherTypes := p.allowsOtherTypes(shape)
	large := those(suited, func(o *offer) bool { return o.holds(shape.Requests) })
	if large == nil {
		return orOtherType(describeShortage(suited, shape), otherTypes)
	}
	alive := those(large, func(o *offer) bool { return !b.isOut(b.State, o) })
	if alive == nil {
		return certain("the only nodes that would serve are of the kind that is down")
	}
	within := those(alive, func(o *offer) bool { return exceeded(limits, o.node) == nil })
	if within == nil {
		return p.obstacleInLimits(limits, alive[0], shape, otherTypes)
	}
	if wanted := p.tooFew(within); wanted != nil {
		const format = "its minValues asks for %d values of %s, and the known types that would serve have fewer"
		return orOtherType(fmt.Sprintf(format, wanted.Count, wanted.Key), otherTypes)
	}
	switch {
	case !b.open(p, within, shape, shape):
		return certain("a new node would %s", describeRefusal(b.refusals))
	case p.Autoscaler == model.ClusterAutoscaler && (p.mayMissZone(shape) || !b.nextZoneTakes(p, shape)):
		return unsure("only some of its zones would serve, and the cloud chooses the zone; give each zone a group of its own")
	}
	return Obstacle{}
}

// nextZoneTakes undoes the one claim that the batch has, and tries the zone in which the cloud would put a group's next node.
func (b *batch) nextZoneTakes(p *pool, shape *model.Shape) bool {
	b.Cluster.Rollback(b.claims[0].before)
	b.claims = nil
	return b.openInGroup(p, shape)
}

func orOtherType(reason string, otherTypes bool) Obstacle {
	if otherTypes {
		return unsure("%s; it allows other types, which --prices can list", reason)
	}
	return certain("%s", reason)
}

func (p *pool) obstacleInLimits(limits []model.PoolLimit, cheapest *offer, shape *model.Shape, otherTypes bool) Obstacle {
	least := &model.Node{Allocatable: sum(shape.Requests, cheapest.overhead, 1)}
	found := orOtherType(p.describeLimit(*exceeded(limits, cheapest.node)), otherTypes && exceeded(limits, least) == nil)
	found.Limits = limits
	for _, limit := range limits {
		found.PerNode = append(found.PerNode, model.Amount{Resource: limit.Resource, Value: cheapest.node.CapacityOf(limit.Resource)})
	}
	return found
}

func (p *pool) describeLimit(limit model.PoolLimit) string {
	if p.Autoscaler == model.ByMaxCount {
		return fmt.Sprintf("it has reached its maxCount of %d", limit.Max)
	}
	if p.Autoscaler == model.ClusterAutoscaler {
		return fmt.Sprintf("it has reached its maximum size of %d", limit.Max)
	}
	r := limit.Resource
	return fmt.Sprintf("another node would pass its limit of %s %s, of which %s is in use", r.Readable(limit.Max), r, r.Readable(limit.Used))
}

// describeShortage names a request that no offer has room for.
func describeShortage(offers []*offer, shape *model.Shape) string {
	for _, request := range shape.Requests {
		r := request.Resource
		largest := slices.MaxFunc(offers, func(a, b *offer) int {
			return cmp.Or(cmp.Compare(a.room.Of(r), b.room.Of(r)), cmp.Compare(a.room.Of(model.Memory), b.room.Of(model.Memory)))
		})
		room, node := max(0, largest.room.Of(r)), "a new node"
		if request.Value <= room {
			continue
		}
		if name := largest.node.InstanceType(); name != "" {
			node = "its largest known type, " + name + ","
		}
		has := r.Readable(room) + " " + r.Name()
		if largest.overhead.Of(r) > 0 {
			has += " left beside its daemons"
		}
		return fmt.Sprintf("%s has %s, and %s is requested", node, has, r.Readable(request.Value))
	}
	return "no node that it is known to add has room for both its daemons and all that is requested"
}

func describeRefusal(refusals []model.Refusal) string {
	if len(refusals) == 0 {
		return "leave too few types for its minValues"
	}
	switch r := refusals[0]; {
	case r.Spread != nil:
		return "break the spread over " + r.Spread.Key
	case r.Kind == model.RulePodAffinity:
		return "not be with the pods that the affinity asks for"
	case r.Peer != nil:
		return "break an anti-affinity over " + r.Peer.Key
	case r.Port != nil:
		return fmt.Sprintf("have port %d taken by a daemon", r.Port.Port)
	case r.Devices != nil:
		return "lack the devices that are claimed"
	case r.Claim != nil:
		return "have no volume for the claim " + r.Claim.Name
	}
	return "be refused as the others are"
}

// obstacleInRules is for a shape whose rules about nodes no offer meets.
func (p *pool) obstacleInRules(shape *model.Shape) Obstacle {
	unseen := false
	for i := range shape.NodeRules {
		rule := &shape.NodeRules[i]
		if slices.ContainsFunc(p.offers, func(o *offer) bool { return rule.Admits(o.node) }) {
			continue
		}
		possible := func(term model.Term) bool {
			return !slices.ContainsFunc(term, func(r model.Requirement) bool { return !p.mayMeet(r) })
		}
		if !slices.ContainsFunc(rule.AnyOf, possible) {
			return certain("its nodes would not meet %s", describeRule(rule))
		}
		unseen = true
	}
	switch {
	case p.offers == nil && p.allowsOtherTypes(shape):
		return unsure("no running node shows a type that it allows; list the types, with their cpu and memory, in --prices")
	case p.offers == nil:
		return unsure("no type that the inputs show is known to meet its requirements")
	case unseen:
		return unsure("the inputs show no type or zone of it that meets the pod's rules")
	}
	return orOtherType("no one node that it is known to add meets all the rules together", p.allowsOtherTypes(shape))
}

func describeRule(rule *model.NodeRule) string {
	if rule.BroughtBy != "" {
		return rule.String() + ", which comes of " + rule.BroughtBy
	}
	return rule.String()
}

// mayMeet reports whether any node of the pool could meet a requirement, whether or not the inputs show such a node.
func (p *pool) mayMeet(r model.Requirement) bool {
	meets := func(node *model.Node) bool { return r.Accepts(node.Get(r.Attribute)) }
	switch {
	case slices.ContainsFunc(p.offers, func(o *offer) bool { return meets(o.node) }):
		return true
	case p.Autoscaler != model.Karpenter:
		return false
	case nodepool.DescribesType(r.Key):
		return p.hasUnknownTypes() && p.isCompatible(r)
	case slices.ContainsFunc(p.bases, meets), r.Scope == model.InFacts:
		return true
	case r.Scope == model.InName || r.Key == model.HostnameLabel || p.Labels[r.Key] != "" || r.Key == model.KarpenterPoolLabel:
		return false
	case nodepool.RepeatsZone(r.Key) && r.Key != model.ZoneLabel && r.Key != "topology.k8s.aws/zone-id":
		// A storage driver's label has the zone's own name.
		r.Key = model.ZoneLabel
	}
	_, chosen := listedValues(p.Requirements, r.Key)
	return (setByProvider(r.Key) || chosen || p.Unknown != "" && model.AnyHas(r.Attribute, p.Members)) && p.isCompatible(r)
}

// isCompatible is false only where a list of values shows that a requirement and the pool's own exclude each other.
func (p *pool) isCompatible(r model.Requirement) bool {
	both := append(slices.Clip(p.Requirements), r)
	values, listed := listedValues(both, r.Key)
	return !listed || slices.ContainsFunc(values, func(value string) bool { return accepts(both, r.Key, value) })
}

// hasUnknownTypes reports whether a pool may buy types of which the inputs do not show the size.
func (p *pool) hasUnknownTypes() bool {
	names, listed := listedValues(p.Requirements, model.InstanceTypeLabel)
	return p.Autoscaler == model.Karpenter && (!listed || p.anyUnknown(names))
}

func (p *pool) anyUnknown(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !p.knownTypes[name] })
}

// allowsOtherTypes reports whether one of those types could serve a shape.
func (p *pool) allowsOtherTypes(shape *model.Shape) bool {
	for _, rule := range shape.NodeRules {
		names, listed := listedValues(slices.Concat(rule.AnyOf...), model.InstanceTypeLabel)
		if listed && len(rule.AnyOf) == 1 && !p.anyUnknown(names) {
			return false
		}
	}
	cores := (shape.Requests.Of(model.CPU) + 999) / 1000
	enough := model.Requirement{Attribute: model.Label(cpuLabel), Operator: model.Gt, Values: []string{fmt.Sprint(cores - 1)}}
	return p.hasUnknownTypes() && p.isCompatible(enough)
}

// ChoosesAmongKnownTypes reports whether a pool may really buy types that berth could not choose.
func (a *Autoscalers) ChoosesAmongKnownTypes(id model.PoolID) bool {
	return slices.ContainsFunc(a.karpenter, func(p *pool) bool { return p.PoolID == id && p.hasUnknownTypes() })
}
