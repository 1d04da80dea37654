package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// noteDevices is withShortage for the replica in hand. It keeps the shortage, since a FailedRule has only that of its first node.
func (an *Analysis) noteDevices(r model.Refusal, node engine.NodeID) model.Refusal {
	if r.Devices == nil {
		return r
	}
	if an.shortages == nil {
		an.shortages = make([]*model.DeviceShortage, len(an.Nodes))
	}
	r = withShortage(r, an.Attempt, an.Attempt.Shape, node)
	an.shortages[node] = r.Devices.Shortage
	return r
}

// deviceRuleOn returns nil if a node's devices would serve the replica.
func (an *Analysis) deviceRuleOn(node engine.NodeID) *FailedRule {
	if i := slices.IndexFunc(an.ByNode[node], func(f *FailedRule) bool { return f.Devices != nil }); i >= 0 {
		return an.ByNode[node][i]
	}
	return nil
}

// diagnoseDevices gives a cause of their own to the claims that no node serves. It returns false if that is not the trouble,
// or if it is only because other rules keep the replica from the nodes that have the devices.
func (an *Analysis) diagnoseDevices(d *Diagnosis) bool {
	nodes := an.Allowed()
	ruledOut := len(nodes) == 0
	if ruledOut {
		nodes = an.nodesMeant()
	}
	if nodes == nil {
		return false
	}
	var nearest *FailedRule
	for _, id := range nodes {
		f := an.deviceRuleOn(id)
		if f == nil {
			return false
		}
		if nearest == nil || compareNearness(f, nearest) > 0 {
			nearest = f
		}
	}
	nodes = slices.DeleteFunc(nodes, func(id engine.NodeID) bool { return an.deviceRuleOn(id) != nearest })
	switch r := nearest.Devices; {
	case r.Problem == model.AllocationFails:
		an.diagnoseFailedSearch(d, r)
		return true
	case r.Problem == model.ClaimFull:
		d.Cause = english.Sentence("its %s has %d users already, which is as many as may share a claim", r.Claim, model.MaxClaimUsers)
		return true
	case r.Shortage == nil || ruledOut && an.ruledOutOtherwise(nodes):
		return false
	}
	if ruledOut && an.Attempt.Shape.Binding == model.Pinned {
		an.diagnoseDaemon(d, nearest, nodes[0])
		return true
	}
	d.Cause = an.shortageCause(nearest, nodes)
	if an.Result != nil {
		d.Evidence = slices.Concat(an.deviceEvidence(nearest, nodes), an.otherShortages(nearest), an.exclusionsBut(nearest))
	}
	return true
}

// nodesMeant returns all the nodes or, for a replica that is tied to some, just those.
func (an *Analysis) nodesMeant() (nodes []engine.NodeID) {
	for id, rules := range an.ByNode {
		if !slices.ContainsFunc(rules, func(f *FailedRule) bool { return f.Kind == model.RuleNamedNodes }) {
			nodes = append(nodes, engine.NodeID(id))
		}
	}
	return nodes
}

// diagnoseDaemon is for a replica that is made for a node whose devices could never serve it.
func (an *Analysis) diagnoseDaemon(d *Diagnosis, f *FailedRule, node engine.NodeID) {
	d.Cause = english.Sentence("it is made for %s, where %s stops it", an.Names([]engine.NodeID{node}), f.located())
	d.Evidence = []string{"A DaemonSet makes a pod for a node whatever its devices. Select the nodes that have them by a label."}
}

// ShortageOfNewNode finds an autoscaled pool whose new nodes would have devices of the classes asked for,
// and returns what they would still lack, if anything.
func (an *Analysis) ShortageOfNewNode() (pool string, shortage *model.DeviceShortage) {
	needs := an.Attempt.Shape.Devices
	for _, p := range an.Result.Scenario().Pools {
		if len(p.Spare) == 0 {
			continue
		}
		query := model.DeviceQuery{Node: p.Spare[0], Allocated: make([]*model.DeviceAllocation, len(needs.Claims))}
		switch refusal := needs.Allocator.Try(query).Refusal; {
		case refusal == nil:
			return p.Name, nil
		case refusal.Problem != model.TooFewDevices:
			continue
		}
		if s := needs.Allocator.Shortage(query); s.Lack != model.NoneOfClass {
			return p.Name, s
		}
	}
	return "", nil
}

// ruledOutOtherwise reports whether some nodes all fail a static rule that is not about devices.
func (an *Analysis) ruledOutOtherwise(nodes []engine.NodeID) bool {
	return !slices.ContainsFunc(nodes, func(id engine.NodeID) bool {
		return !slices.ContainsFunc(an.ByNode[id], func(f *FailedRule) bool { return f.Static() && f.Devices == nil })
	})
}

// compareNearness is positive if the nodes of the first rule come nearer to serving the replica.
func compareNearness(a, b *FailedRule) int {
	// An invalid pool may hold the very devices that are wanted.
	lack := func(f *FailedRule) model.DeviceLack {
		return cmp.Or(f.Devices.Shortage, &model.DeviceShortage{Lack: model.PoolIncomplete}).Lack
	}
	return cmp.Or(cmp.Compare(lack(a), lack(b)), len(a.Nodes)-len(b.Nodes))
}

// at words a place for a cause, or returns "" if that need not be said.
func (an *Analysis) at(source model.Source) string {
	if source.File == "" || source.File == an.impliedFile {
		return ""
	}
	return " (" + source.String() + ")"
}

// whatIsNeeded starts a sentence with the request that fails.
func (an *Analysis) whatIsNeeded(s *model.DeviceShortage) string {
	if s.Claim == nil {
		return fmt.Sprintf("its request for %s, which DRA serves, needs %s", s.Resource, DevicesNeeded(&s.Request))
	}
	return fmt.Sprintf("request %s of %s%s needs %s", s.Request.Request, s.Claim, an.at(s.Request.Source), DevicesNeeded(&s.Request))
}

// deviceCount adds up the shortages of some nodes. A device that several of them reach counts once.
type deviceCount struct {
	matching, tainted, free, inTheWay map[model.DeviceID]bool
	// mostMatching and mostFree are on any one node.
	mostMatching, mostFree int
	values                 map[string]bool
}

func (an *Analysis) countDevices(nodes []engine.NodeID) deviceCount {
	c := deviceCount{
		matching: map[model.DeviceID]bool{}, tainted: map[model.DeviceID]bool{}, free: map[model.DeviceID]bool{},
		inTheWay: map[model.DeviceID]bool{}, values: map[string]bool{},
	}
	for _, id := range nodes {
		s := an.shortages[id]
		addAll(c.matching, s.Request.Devices)
		addAll(c.tainted, s.Request.Tainted)
		addAll(c.free, s.Free)
		addAll(c.inTheWay, s.InTheWay)
		addAll(c.values, s.Values)
		c.mostMatching, c.mostFree = max(c.mostMatching, len(s.Request.Devices)), max(c.mostFree, len(s.Free))
	}
	return c
}

func addAll[T comparable](set map[T]bool, items []T) {
	for _, item := range items {
		set[item] = true
	}
}

func (an *Analysis) shortageCause(f *FailedRule, nodes []engine.NodeID) string {
	s, count := f.Devices.Shortage, an.countDevices(nodes)
	needs := an.whatIsNeeded(s)
	switch s.Lack {
	case model.NoneOfClass:
		return english.Sentence("%s, and no node has one", needs)
	case model.PoolIncomplete:
		return english.Sentence("%s, and their pool is incomplete on %s", needs, an.Names(nodes))
	case model.NotSelected:
		passes := "none of them"
		if count.mostMatching > 0 {
			passes = fmt.Sprintf("at most %d on a node", count.mostMatching)
		}
		return english.Sentence("%s, and its selector %s%s leaves %s", needs, OneLine(s.Text), an.at(s.Source), passes)
	case model.FewerThanCount:
		return english.Sentence("it is too big: %s, and no node has more than %d", needs, count.mostMatching)
	case model.TaintedDevices:
		if an.anonymous {
			return english.Sentence("%s, and those that match have a taint that it does not tolerate", needs)
		}
		return english.Sentence("%s, and those that match have the taint %s, which it does not tolerate", needs, s.Taint)
	case model.TooSmall:
		return english.Sentence("%s, and those that match lack the capacity that it asks for, or are partitions that overlap", needs)
	case model.ConstraintUnmet:
		return english.Sentence("no node has %s that meet the constraint %s of %s%s", whichDevices(s), OneLine(s.Text), s.Claim, an.at(s.Source))
	case model.NotTogether:
		return english.Sentence("each of its requests for devices could be met, but no node has enough %s for all of them", whichDevices(s))
	case model.DevicesInUse:
	}
	switch {
	case count.mostFree == 0:
		return english.Sentence("%s, and none of those that it may use is free", needs)
	case s.Request.Count == 0:
		return english.Sentence("%s, and each node that it may use has one in use", needs)
	case count.mostFree >= s.Request.Count:
		return english.Sentence("%s, and the free ones lack the capacity that it asks for, or are partitions that overlap", needs)
	}
	return english.Sentence("%s, and no node that it may use has more than %d free", needs, count.mostFree)
}

func whichDevices(s *model.DeviceShortage) string {
	if s.EvenIfFree {
		return "devices"
	}
	return "free devices"
}

// otherShortages says what else is lacking on the nodes that the replica may use.
func (an *Analysis) otherShortages(main *FailedRule) (lines []string) {
	for _, f := range an.Rules {
		if blocked := an.blockedBy(f); f != main && len(blocked) > 0 && len(lines) < 2 {
			lines = append(lines, english.Sentence("besides, %s keeps it off %s", f.Name(), an.Names(blocked)))
		}
	}
	return lines
}

// exclusionsBut is exclusions without a rule that the cause has given already.
func (an *Analysis) exclusionsBut(main *FailedRule) []string {
	others := *an
	others.Rules = slices.DeleteFunc(slices.Clone(an.Rules), func(f *FailedRule) bool { return f == main })
	return others.exclusions()
}

// tellOfSharedClaim puts first in a diagnosis that a shared claim keeps the replica from nodes that would take it.
func (an *Analysis) tellOfSharedClaim(d *Diagnosis) {
	i := slices.IndexFunc(an.Rules, func(f *FailedRule) bool { return f.Devices != nil && f.Devices.Problem == model.ClaimElsewhere })
	if i < 0 || !slices.ContainsFunc(an.Rules[i].Nodes, func(id engine.NodeID) bool { return len(an.ByNode[id]) == 1 }) {
		return
	}
	f := an.Rules[i]
	var reaching []engine.NodeID
	for id, node := range an.Attempt.Nodes() {
		if f.Devices.Allocation.Reach.Admits(node) {
			reaching = append(reaching, engine.NodeID(id))
		}
	}
	claim := f.Devices.Claim.String() + an.at(f.Source)
	if reaching == nil {
		d.Cause = english.Sentence("its %s has devices that no node of the cluster can reach", claim)
		return
	}
	excludes := english.Sentence("%s", an.exclusion(f, f.located()))
	d.Evidence = slices.DeleteFunc(append([]string{d.Cause}, d.Evidence...), func(line string) bool { return line == excludes })
	d.Cause = english.Sentence("all pods that name %s share the same devices, which ties it to %s, where it cannot start",
		claim, an.Names(reaching))
}
