package rebalance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// goal is something that should hold of a workload or a node.
type goal struct {
	measure
	subject api.Object
	cause   api.ImbalanceCause
	// needed is set for a hard rule.
	needed bool
	// passive goals are never mended. They only keep the moves for stacking and load from doing harm.
	passive bool
	// movers are the replicas that may be moved to mend it.
	movers *[]*replica
	// obstacle is why the last attempt failed, if there was a node to go to.
	obstacle string
	// failedIn is the situation of that attempt.
	failedIn situation
}

// measure keeps the cost of a goal.
type measure interface {
	// add counts a replica where it is, or with -1 takes it out.
	add(r *replica, by int)
	// cost is 0 if the goal is met.
	cost() int
	// blame is 0 for a replica whose going cannot help, and highest for the one that should go first.
	blame(r *replica) int
	// describe says what is wrong, in a clause, given a replica that is to blame.
	describe(r *replica) string
}

// declared reports whether the workload's author asked for it.
func (g *goal) declared() bool { return g.cause != api.Stacked && g.cause != api.FullNode }

func (g *goal) imbalance(r *replica) api.Imbalance {
	return api.Imbalance{Object: g.subject, Cause: g.cause, Needed: g.needed, Problem: g.describe(r)}
}

var causeOrder = []api.ImbalanceCause{api.BrokenRule, api.SkewedSpread, api.Stacked, api.UnmetPreference, api.FullNode}

func (l *layout) addGoals() {
	for _, w := range l.workloads {
		if len(w.replicas) == 0 || !isService(w) {
			continue
		}
		shape := w.replicas[0].shape
		if w.Template != nil {
			shape = w.Template.Shape
		}
		r := l.reachOf(shape)
		l.addNodeGoals(w, r)
		l.addSpreadGoals(w, shape, r)
		l.addPeerGoals(w, shape, r)
	}
	for _, n := range l.nodes {
		n.loadGoal = &goal{measure: n.load, subject: api.Object{Kind: "Node", Name: n.Name}, cause: api.FullNode, movers: &n.replicas}
		l.goals = append(l.goals, n.loadGoal)
	}
	slices.SortStableFunc(l.goals, func(a, b *goal) int {
		return cmp.Or(model.TrueFirst(a.needed, b.needed), slices.Index(causeOrder, a.cause)-slices.Index(causeOrder, b.cause))
	})
}

// isService is false for daemons, jobs, bare pods and pods that name their node. Where those are is not a matter of balance.
func isService(w *workload) bool {
	r := w.replicas[0]
	return w.Mode != model.PerNode && w.Owner == model.Scalable && r.successor.Binding == model.Scheduled && !r.shape.Finishes
}

// addGoal has a goal follow some replicas.
func (l *layout) addGoal(w *workload, g *goal, followed ...[]*replica) {
	g.subject, g.movers = w.Object(), &w.replicas
	for _, replicas := range followed {
		for _, r := range replicas {
			if len(r.goals) == 0 || r.goals[len(r.goals)-1] != g {
				r.goals = append(r.goals, g)
				g.add(r, 1)
			}
		}
	}
	if !g.passive {
		l.goals = append(l.goals, g)
	}
}

// byNode is a measure in which each replica's cost depends on its node alone.
type byNode struct {
	costOf func(r *replica) int
	words  func(r *replica) string
	total  int
}

func (m *byNode) add(r *replica, by int)     { m.total += by * m.costOf(r) }
func (m *byNode) cost() int                  { return m.total }
func (m *byNode) blame(r *replica) int       { return m.costOf(r) }
func (m *byNode) describe(r *replica) string { return m.words(r) }

func (l *layout) addNodeGoals(w *workload, reach *reach) {
	// A move keeps to the rules, so only those that are broken now need following.
	if slices.ContainsFunc(w.replicas, func(r *replica) bool { return l.brokenRule(r) != "" }) {
		broken := &byNode{costOf: func(r *replica) int { return min(1, len(l.brokenRule(r))) }, words: l.brokenRule}
		l.addGoal(w, &goal{measure: broken, cause: api.BrokenRule, needed: true}, w.replicas)
	}
	prefer := func(costs []int, words func(*replica) string) {
		m := &byNode{costOf: func(r *replica) int { return costs[r.node] }, words: words}
		l.addGoal(w, &goal{measure: m, cause: api.UnmetPreference}, w.replicas)
	}
	if reach.hasPreferences {
		prefer(reach.unpreferred, func(r *replica) string {
			var unmet []string
			for _, preference := range r.successor.Preferences {
				if !preference.Term.MatchesNode(l.nodes[r.node].Node) {
					unmet = append(unmet, preference.Term.String())
				}
			}
			return fmt.Sprintf("it prefers %s, which %s does not meet", strings.Join(unmet, " and "), l.nodes[r.node].Name)
		})
	}
	if reach.hasSoftTaints {
		prefer(reach.avoided, func(r *replica) string {
			return l.nodes[r.node].Name + " has a PreferNoSchedule taint that it does not tolerate"
		})
	}
}

// passingTaints start the keys of taints that a controller sets for a node's condition, or before it drains the node itself.
var passingTaints = []string{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/"}

// brokenRule words a hard rule that a replica's node no longer meets, or returns "".
func (l *layout) brokenRule(r *replica) string {
	n := l.nodes[r.node]
	for i := range r.shape.NodeRules {
		rule := &r.shape.NodeRules[i]
		if (rule.Kind.Traits().SelectsNodes || rule.Origin.Boundary()) && !rule.Admits(n.Node) {
			return fmt.Sprintf("it requires %s, which %s does not meet", rule, n.Name)
		}
	}
	for _, taint := range n.Taints {
		passing := slices.ContainsFunc(passingTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
		if taint.Effect == model.NoSchedule && !passing && !r.shape.Tolerations.Tolerate(taint) {
			return fmt.Sprintf("it does not tolerate the taint %s of %s", taint, n.Name)
		}
	}
	return ""
}

func (l *layout) addSpreadGoals(w *workload, shape *model.Shape, r *reach) {
	add := func(g *goal, attribute model.Attribute, m *spread, peers []*replica) {
		if len(peers) > 1 && len(m.values) > 0 {
			m.place, m.noun, m.counts = l.placeName(attribute, m.topology), w.Words().Replica(), map[int32]int{}
			g.measure = m
			l.addGoal(w, g, peers)
		}
	}
	soft := func(g *goal, attribute model.Attribute, maxSkew int, peers []*replica) {
		add(g, attribute, &spread{topology: l.usableDomains(r, attribute), maxSkew: maxSkew}, peers)
	}
	for i := range shape.Spread {
		rule := &shape.Spread[i]
		attribute, g := model.Label(rule.Key), &goal{cause: api.SkewedSpread, needed: rule.Hard}
		switch {
		case !rule.CountsSelf:
		case rule.Hard:
			t := l.hardDomains(r, shape, rule)
			m := &spread{topology: t, maxSkew: int(rule.MaxSkew), tooFewDomains: len(t.values) < int(rule.MinDomains)}
			add(g, attribute, m, l.selectedBy(rule.Peers))
		case !rule.KeyOptional:
			soft(g, attribute, int(rule.MaxSkew), l.selectedBy(rule.Peers))
		case rule.Key != model.HostnameLabel:
			// Nobody asked for the scheduler's default, so a big workload is given more play.
			soft(g, attribute, max(int(rule.MaxSkew), len(w.replicas)/5), w.replicas)
		}
	}
	if shape.Batch != nil && len(shape.Batch.Levels) > 0 {
		soft(&goal{cause: api.SkewedSpread}, shape.Batch.Levels[0].Attribute, 1, w.replicas)
	}
	soft(&goal{cause: api.SkewedSpread, passive: true}, model.Label(l.scenario.Keys.Zone), 1, w.replicas)
	if t := l.usableDomains(r, model.NodeName); len(t.values) > 0 {
		// Two of fifty on one node are not worth an eviction.
		evenShare := (len(w.replicas) + len(t.values) - 1) / len(t.values)
		add(&goal{cause: api.Stacked}, model.NodeName, &spread{topology: t, most: max(evenShare, len(w.replicas)/10)}, w.replicas)
	}
}

// placeName returns a function that names a domain, as in "zone a".
func (l *layout) placeName(attribute model.Attribute, t *topology) func(domain int32) string {
	return func(domain int32) string {
		switch attribute {
		case model.NodeName, model.Label(model.HostnameLabel):
			return t.values[domain]
		case model.Label(l.scenario.Keys.Zone):
			return "zone " + cmp.Or(t.values[domain], `""`)
		}
		return attribute.Key + "=" + t.values[domain]
	}
}

func (l *layout) addPeerGoals(w *workload, shape *model.Shape, r *reach) {
	add := func(attribute model.Attribute, peers model.Peers, apart, hard bool) {
		t, selected := l.allDomains(r, attribute), l.selectedBy(peers)
		m := &pairing{topology: t, owner: w, apart: apart, hard: hard, place: l.placeName(attribute, t), selector: peers.Labels}
		m.isPeer, m.counts = make(map[*replica]bool, len(selected)), map[int32]pairCounts{}
		for _, peer := range selected {
			m.isPeer[peer] = true
		}
		g := &goal{measure: m, cause: api.UnmetPreference, needed: hard}
		if hard {
			g.cause = api.BrokenRule
		}
		l.addGoal(w, g, w.replicas, selected)
	}
	for _, rule := range shape.Affinity {
		peers := rule.Peers
		for _, other := range shape.Affinity {
			if other.Peers.Labels.String() != rule.Peers.Labels.String() {
				peers = peers.And(other.Peers)
			}
		}
		add(model.Label(rule.Key), peers, false, true)
	}
	for _, rule := range shape.AntiAffinity {
		add(model.Label(rule.Key), rule.Peers, true, true)
	}
	for _, rule := range shape.SoftAffinity {
		add(model.Label(rule.Key), rule.Peers, rule.Weight < 0, false)
	}
	if shape.Batch != nil {
		// Elsewhere a separation is among the anti-affinity rules.
		for _, other := range w.Apart {
			add(model.NodeName, other.Peers, true, true)
		}
	}
}

// names returns those of some nodes.
func (l *layout) names(ids []engine.NodeID) (names []string) {
	for _, id := range slices.Sorted(slices.Values(ids)) {
		names = append(names, l.nodes[id].Name)
	}
	return names
}
