package mix

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// lack is something that a mix has too little of.
type lack struct {
	// helpers are the offers that would supply it.
	helpers offerSet
	// resource is empty if it lacks nodes, whatever their size.
	resource     model.Resource
	losesLargest bool
	// amount is how much the waiting replicas ask for, and largest the most that one of them does.
	amount  float64
	largest int64
	// workload is one that waits.
	workload *model.Workload
}

func (l *lack) sameKind(other *lack) bool {
	return l.helpers == other.helpers && l.resource == other.resource && l.losesLargest == other.losesLargest
}

func (c *candidate) addLack(l lack) {
	for i := range c.lacks {
		if known := &c.lacks[i]; known.sameKind(&l) {
			known.largest = max(known.largest, l.largest)
			// The replicas of one failure add up, but not those of different nodes' failures.
			if l.resource == "" || l.losesLargest {
				known.amount = max(known.amount, l.amount)
			} else {
				known.amount += l.amount
			}
			return
		}
	}
	c.lacks = append(c.lacks, l)
}

func (s *search) lackOfPresence(p *guard.Presence, c *candidate) lack {
	have := p.Count(c.nodes)
	helps := func(at int) bool {
		return at < len(s.offers) && p.Count(append(slices.Clip(c.nodes), s.offers[at].node)) > have
	}
	return lack{helpers: newOfferSet(len(s.columns), helps), amount: 1, workload: p.Workload}
}

// examine gives a candidate the lacks that leave some replicas waiting, if any offer would help. stranded is nil but in a failure.
func (s *search) examine(c *candidate, w *model.Workload, attempt sim.Attempt, replicas int, stranded *guard.Stranded) {
	if attempt.Gang != nil && attempt.Gang.Existing < attempt.Gang.Size {
		return
	}
	if !s.hasPeers(attempt.Shape) || s.isForAnotherPart(attempt.Shape) {
		return
	}
	helpers := s.helpersOf(c, w, attempt, stranded)
	if !s.buyable(helpers) {
		if stranded == nil && s.mayBeBadLuck(w) {
			c.addLack(s.lackOfOthers(w, attempt.Shape))
		}
		return
	}
	l := lack{helpers: helpers, workload: w, losesLargest: stranded != nil && namesOneNode(stranded.Failure.Attribute)}
	for _, resource := range causes(c, attempt, helpers) {
		l.resource, l.largest = resource, attempt.Shape.Requests.Of(resource)
		l.amount = float64(replicas) * float64(max(l.largest, 1))
		c.addLack(l)
	}
}

// mayBeBadLuck is for a replica that no new node would take, in a trial. Others may have filled the only nodes that take it, or a
// full zone may have kept its peers out. If today's nodes hold it, more room is tried a few times before it is given up.
func (s *search) mayBeBadLuck(w *model.Workload) bool {
	const mostDoubts = 8
	if s.best != nil {
		return s.best.shortInPlan()[w.Object()] == 0
	}
	s.doubts[w.Subject()]++
	return s.placedToday[w.Subject()] && s.doubts[w.Subject()] <= mostDoubts
}

// lackOfOthers asks for more room for the replicas that a shape wants to be near or, if there are none, for all.
func (s *search) lackOfOthers(w *model.Workload, shape *model.Shape) lack {
	l := lack{workload: w, helpers: newOfferSet(len(s.columns), func(int) bool { return false }), resource: model.Memory}
	for _, d := range s.demands {
		isPeer := func(rule model.PeerRule) bool { return rule.Peers.Include(d.shape.Namespace, d.shape.Labels) }
		if len(shape.Affinity) == 0 || slices.ContainsFunc(shape.Affinity, isPeer) {
			l.helpers = l.helpers.union(d.takers)
		}
	}
	return l
}

// hasPeers is false for a shape whose affinity selects no replica of any workload.
func (s *search) hasPeers(shape *model.Shape) bool {
	selected := func(template *model.Template) bool {
		return template != nil && !slices.ContainsFunc(shape.Affinity, func(rule model.PeerRule) bool {
			return !rule.Peers.Include(template.Shape.Namespace, template.Shape.Labels)
		})
	}
	return len(shape.Affinity) == 0 || slices.ContainsFunc(s.scenario.Workloads, func(w *model.Workload) bool {
		return w.Desired > 0 && selected(w.Template) || w.Mode == model.PerNode && selected(w.Template) ||
			slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return selected(r.Template) })
	})
}

// helpersOf returns the offers whose empty node would take a waiting replica, as things stand.
func (s *search) helpersOf(c *candidate, w *model.Workload, attempt sim.Attempt, stranded *guard.Stranded) offerSet {
	shape := attempt.Shape
	survives := func(node *model.Node) bool {
		return stranded == nil || namesOneNode(stranded.Failure.Attribute) || !stranded.Failure.Takes(node)
	}
	if shape.Binding == model.Pinned {
		// A daemon that comes late finds its node full. Emptier nodes of that site are what helps.
		for id, column := range c.columns {
			if refusals := attempt.RefusalsOn(engine.NodeID(id), nil); len(refusals) > 0 && !slices.ContainsFunc(refusals, isNotAboutRoom) {
				return newOfferSet(len(s.columns), func(at int) bool { return s.sites.of[at] == s.sites.of[column] })
			}
		}
		return newOfferSet(len(s.columns), func(int) bool { return false })
	}
	takers := s.sites.taking(shape)
	closed := s.closedTo(c, attempt, takers, stranded)
	if stranded != nil && stranded.Preempted {
		// With more room, nothing would have taken its place.
		closed = &closedDomains{}
	}
	helpers := newOfferSet(len(s.columns), func(at int) bool {
		return takers.has(at) && survives(s.columns[at].node) && !closed.closes(s.columns[at].node, s.sites.of[at])
	})
	return helpers
}

func isNotAboutRoom(r model.Refusal) bool { return r.Kind != model.RuleResource }

// closedDomains is where a replica may not go, however much room there is.
type closedDomains struct {
	// values holds the topology domains that a rule about its peers closes.
	values map[[2]string]bool
	// openSites is nil unless something else, such as a volume that it has been given, closes all the other sites.
	openSites map[int]bool
}

func (d *closedDomains) closes(node *model.Node, site int) bool {
	for domain := range d.values {
		if value, present := node.Labels[domain[0]]; present && value == domain[1] {
			return true
		}
	}
	return d.openSites != nil && !d.openSites[site]
}

// closedTo asks one live node of each site.
func (s *search) closedTo(c *candidate, attempt sim.Attempt, takers offerSet, stranded *guard.Stranded) *closedDomains {
	closed := &closedDomains{values: map[[2]string]bool{}}
	takingSites, asked, open := map[int]bool{}, map[int]bool{}, map[int]bool{}
	for at := range takers.members() {
		takingSites[s.sites.of[at]] = true
	}
	var refusals []model.Refusal
	for id, column := range c.columns {
		site, node := s.sites.of[column], c.nodes[id]
		if asked[site] || !takingSites[site] {
			continue
		}
		// A dead node still shows the rules about its domain.
		dead := stranded != nil && stranded.Failure.Takes(node)
		asked[site], open[site] = !dead, true
		refusals = attempt.RefusalsOn(engine.NodeID(id), refusals[:0])
		for i := range refusals {
			switch r := &refusals[i]; {
			case guard.LacksOnlyRoom(refusals[i : i+1]):
			case r.TopologyKey() != "":
				closed.values[[2]string{r.TopologyKey(), node.Labels[r.TopologyKey()]}] = true
			case !dead || r.Kind.Traits().Category == model.CategoryVolumes:
				closed.openSites, open[site] = open, false
			}
		}
	}
	return closed
}

// causes returns what many of the helpers' nodes have too little of. An empty resource stands for any rule that takes a whole node.
func causes(c *candidate, attempt sim.Attempt, helpers offerSet) (resources []model.Resource) {
	const mostAsked = 48
	var nodes []engine.NodeID
	for id, column := range c.columns {
		if helpers.has(column) {
			nodes = append(nodes, engine.NodeID(id))
		}
	}
	counts := map[model.Resource]int{}
	var refusals []model.Refusal
	for at := 0; at < len(nodes); at += 1 + len(nodes)/mostAsked {
		refusals = attempt.RefusalsOn(nodes[at], refusals[:0])
		if len(refusals) == 0 || !guard.LacksOnlyRoom(refusals) {
			continue
		}
		for _, r := range refusals {
			// If a node lacks the replica's peers, it is their node that is full.
			if r.Kind == model.RulePodAffinity {
				continue
			}
			counts[r.Resource]++
			if counts[r.Resource] == 1 {
				resources = append(resources, r.Resource)
			}
		}
	}
	most := 0
	for _, count := range counts {
		most = max(most, count)
	}
	resources = slices.DeleteFunc(resources, func(r model.Resource) bool { return 2*counts[r] < most })
	if len(resources) == 0 {
		return []model.Resource{""}
	}
	return resources
}
