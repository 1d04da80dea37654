package autoscale

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// pool is a ScaledPool with what it could add.
type pool struct {
	*model.ScaledPool
	// offers has the cheapest first.
	offers    []*offer
	launching []*offer
	// spare are the nodes that a described pool would add, for their names.
	spare []*model.Node
	// membersIn counts its nodes by zone.
	membersIn map[string]int
	// suited remembers which offers meet a shape's rules about nodes, by their position.
	suited        map[*model.Shape][]bool
	suitedByRules map[string][]bool

	// bases are Karpenter's nodes before they have a type: one for each zone and each choice of the pool's other labels.
	bases []*model.Node
	// knownTypes holds the names of all types whose size the inputs show, whether or not the pool allows them.
	knownTypes map[string]bool
}

// offer is one kind of node that a pool could add.
type offer struct {
	position int
	node     *model.Node
	zone     string
	price    model.Price
	// like names the node whose ownerless daemons it gets.
	like    string
	daemons []*model.Shape
	// overhead is what the daemons request, and room what they leave. That is below 0 if they do not fit.
	overhead, room model.Resources
}

// newNodeName is that of every offer's node. No real node can have it.
const newNodeName = "(new node)"

func newPool(spec *model.ScaledPool, scenario *model.Scenario) *pool {
	p := &pool{ScaledPool: spec, membersIn: map[string]int{}, suited: map[*model.Shape][]bool{}, suitedByRules: map[string][]bool{}}
	for _, member := range spec.Members {
		p.membersIn[member.Labels[scenario.Keys.Zone]]++
	}
	return p
}

// newGroup returns a pool that copies its templates.
func newGroup(spec *model.ScaledPool, scenario *model.Scenario, daemons *daemons) *pool {
	p := newPool(spec, scenario)
	for i, template := range spec.Templates {
		like := ""
		if slices.ContainsFunc(spec.Members, func(n *model.Node) bool { return n.Name == template.Name }) {
			like = template.Name
		}
		o := newOffer(nodepool.NewNodeLike(template, newNodeName), like, scenario, daemons)
		o.position = i
		p.offers = append(p.offers, o)
	}
	return p
}

// describedPool takes a NodePool's maxCount for an autoscaler that may use any of the pool's zones.
func describedPool(described model.Pool, scenario *model.Scenario) *model.ScaledPool {
	spec := &model.ScaledPool{PoolID: model.PoolID{Autoscaler: model.ByMaxCount, Name: described.Name}, Edited: true}
	for _, node := range scenario.Nodes {
		if node.Labels[model.PoolLabel] == described.Name {
			spec.Members = append(spec.Members, node)
		}
	}
	most := int64(described.MaxCount)
	spec.Limits = []model.PoolLimit{{Resource: model.NodeCount, Max: most, Used: max(int64(described.Count), int64(len(spec.Members)))}}
	for _, zone := range described.Zones {
		spec.Templates = append(spec.Templates, nodepool.InZone(described.Spare[0], zone, scenario))
	}
	if spec.Templates == nil {
		spec.Templates = described.Spare[:1]
	}
	return spec
}

func newOffer(node *model.Node, like string, scenario *model.Scenario, daemons *daemons) *offer {
	o := &offer{node: node, zone: node.Labels[scenario.Keys.Zone], price: scenario.Prices.PriceOf(node), like: like}
	o.daemons = daemons.on(node, like)
	for _, daemon := range o.daemons {
		o.overhead = sum(o.overhead, daemon.Requests, 1)
	}
	o.room = sum(node.Allocatable, o.overhead, -1)
	return o
}

// compareOffers puts the cheaper first. Where prices do not tell, it takes the smaller for the cheaper.
func compareOffers(a, b *offer) int {
	size := func(r model.Resource) int { return cmp.Compare(a.node.Allocatable.Of(r), b.node.Allocatable.Of(r)) }
	return cmp.Or(model.ComparePrices(a.price, b.price), size(a.node.Allocatable.CPUResource()), size(model.Memory))
}

// holds reports whether a node of this kind has room for its daemons and for some requests.
func (o *offer) holds(requests model.Resources) bool {
	return !slices.ContainsFunc(requests, func(a model.Amount) bool { return a.Value > o.room.Of(a.Resource) }) &&
		!slices.ContainsFunc(o.room, func(a model.Amount) bool { return a.Value < 0 })
}

// suits reports whether an offer meets a shape's rules about a node's labels and taints.
func (p *pool) suits(o *offer, shape *model.Shape) bool {
	if p.suited[shape] == nil {
		// Many shapes have the same rules.
		rules := string(mapkey.Key(nil).NodeRules(shape.NodeRules).Tolerations(shape.Tolerations))
		if p.suitedByRules[rules] == nil {
			promisable := p.promisable(shape.NodeRules)
			for _, other := range p.offers {
				suited := other.node.Meets(promisable) && untolerated(other.node.Taints, shape) == nil
				p.suitedByRules[rules] = append(p.suitedByRules[rules], suited)
			}
		}
		p.suited[shape] = p.suitedByRules[rules]
	}
	return p.suited[shape][o.position]
}

func untolerated(taints []model.Taint, shape *model.Shape) *model.Taint {
	for i, taint := range taints {
		if taint.Effect != model.PreferNoSchedule && !shape.Tolerations.Tolerate(taint) {
			return &taints[i]
		}
	}
	return nil
}

// sum returns a + times*b.
func sum(a, b model.Resources, times int64) model.Resources {
	total := a.Union(b)
	for i, amount := range total {
		total[i].Value = min(a.Of(amount.Resource)+times*b.Of(amount.Resource), model.MaxAmount)
	}
	return total
}

func those[T any](all []T, test func(T) bool) (passed []T) {
	for _, one := range all {
		if test(one) {
			passed = append(passed, one)
		}
	}
	return passed
}

// daemons tells what runs on a node only because the node exists.
type daemons struct {
	owned []*model.Workload
	// ownerless holds, by node, the replicas of the daemons whose owner the inputs leave out.
	ownerless map[string][]*model.Shape
}

func daemonsOf(scenario *model.Scenario) *daemons {
	d := &daemons{ownerless: map[string][]*model.Shape{}}
	for _, w := range scenario.Workloads {
		if w.Mode == model.PerNode && !w.Removed && w.Template != nil {
			d.owned = append(d.owned, w)
		}
		if w.Mode != model.Listed {
			continue
		}
		for _, replica := range w.Replicas {
			if shape := replica.Template.Shape; shape.Binding == model.Pinned && !shape.Terminating && !replica.New && replica.Node != "" {
				d.ownerless[replica.Node] = append(d.ownerless[replica.Node], shape)
			}
		}
	}
	return d
}

func (d *daemons) on(node *model.Node, like string) []*model.Shape {
	shapes := those(d.ownerless[like], func(shape *model.Shape) bool { return shape.WantsCopyOn(node) })
	for _, w := range d.owned {
		if gets, _ := w.Eligible.Suits(node); gets {
			shapes = append(shapes, w.Template.Shape)
		}
	}
	return shapes
}
