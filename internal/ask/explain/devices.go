package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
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
		for id := range engine.NodeID(len(an.Nodes)) {
			nodes = append(nodes, id)
		}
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
	d.Cause = an.shortageCause(nearest, nodes)
	if an.Result != nil {
		d.Evidence = slices.Concat(an.deviceEvidence(nearest, nodes), an.otherShortages(nearest), an.exclusionsBut(nearest))
	}
	return true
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

// deviceEvidence says how many devices match on some nodes, what they are like, and who holds them.
func (an *Analysis) deviceEvidence(f *FailedRule, nodes []engine.NodeID) (lines []string) {
	s := f.Devices.Shortage
	if s == nil {
		return nil
	}
	if s.Alternatives > 0 {
		lines = append(lines, english.Sentence("none of that request's %d alternatives can be met, and %s comes nearest",
			s.Alternatives, s.Request.Request))
	}
	count := an.countDevices(nodes)
	if len(count.matching) > 0 {
		lines = append(lines, an.matchingDevices(s, count, nodes))
	}
	const mostValues = 6
	switch values := slices.SortedFunc(maps.Keys(count.values), english.CompareNames); {
	case len(values) > 0:
		lines = append(lines, english.Sentence("the %s of class %s on %s have %s",
			whichDevices(s), s.Request.Class, an.Names(nodes), english.Abridge(values, mostValues)))
	case s.Lack == model.ConstraintUnmet:
		lines = append(lines, "None of them has that attribute, and a device without it is never chosen.")
	case s.Lack == model.NoneOfClass:
		lines = append(lines, an.otherDevices(s))
	case s.Lack == model.PoolIncomplete:
		first := an.shortages[nodes[0]]
		lines = append(lines, english.Sentence("pool %s has %d of its %d ResourceSlices, and gives no device until it has just those: "+
			"check its driver", first.Pool, first.Slices, first.WantedSlices))
	case s.Lack == model.TaintedDevices && s.TaintedByRule:
		lines = append(lines, "A DeviceTaintRule lays that taint.")
	case s.Lack == model.TaintedDevices:
		lines = append(lines, "Their driver has set that taint, which usually means that they are faulty.")
	}
	return append(lines, an.deviceHolders(count.inTheWay)...)
}

func (an *Analysis) matchingDevices(s *model.DeviceShortage, count deviceCount, nodes []engine.NodeID) string {
	verb := "match"
	if len(count.matching) == 1 {
		verb = "matches"
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool { return len(an.shortages[id].Request.Devices) == 0 })
	line := fmt.Sprintf("%s on %s %s", english.Count(len(count.matching), "device"), an.Names(nodes), verb)
	if s.Claim != nil {
		line += " request " + s.Request.Request
	}
	var states []string
	if !s.EvenIfFree {
		inUse := 0
		for id := range count.inTheWay {
			if count.matching[id] && !count.tainted[id] {
				inUse++
			}
		}
		states = append(states, english.Number(inUse)+" in use", english.Number(len(count.free))+" free")
		if overlapping := len(count.matching) - len(count.tainted) - len(count.free) - inUse; overlapping > 0 {
			states = append(states, english.Number(overlapping)+" overlapping a partition in use")
		}
	}
	if len(count.tainted) > 0 {
		states = append(states, english.Number(len(count.tainted))+" tainted")
	}
	if states != nil {
		line += ": " + english.List(states)
	}
	return line + "."
}

// otherDevices says what the cluster has in place of the devices of a class.
func (an *Analysis) otherDevices(s *model.DeviceShortage) string {
	drivers := map[string]bool{}
	if devices := an.Result.Scenario().Devices; devices != nil {
		for _, node := range an.Nodes {
			for _, device := range devices.Inventory.DevicesOf(node) {
				drivers[device.Driver] = true
			}
		}
	}
	i := slices.IndexFunc(s.Request.Selectors, func(selector model.SelectorMatch) bool { return selector.Passed == 0 })
	if len(drivers) == 0 || i < 0 {
		return "No driver publishes a device that a node can reach. Check that the driver runs."
	}
	selector := s.Request.Selectors[i]
	return english.Sentence("the class's selector %s%s passes none of the devices, which are those of %s",
		OneLine(selector.Expression), an.at(selector.Source), english.Abridge(slices.Sorted(maps.Keys(drivers)), 3))
}

func (an *Analysis) deviceHolders(devices map[model.DeviceID]bool) []string {
	holdsOne := func(allocation *model.DeviceAllocation) bool {
		return slices.ContainsFunc(allocation.Devices, func(d model.AllocatedDevice) bool { return devices[d.DeviceID] && !d.AdminAccess })
	}
	holders := an.placedWhere(func(n sim.PlacedReplica) bool { return slices.ContainsFunc(n.Devices, holdsOne) })
	lines := an.blame("the devices in use are held by", holders)
	var claims []string
	for _, allocation := range cmp.Or(an.Result.Scenario().Devices, &model.Devices{}).HeldByOthers {
		if holdsOne(allocation) {
			claims = append(claims, allocation.Namespace+"/"+allocation.Claim)
		}
	}
	if claims != nil {
		lines = append(lines, english.Sentence("devices are held, for no pod that the inputs show, by ResourceClaim %s",
			english.Abridge(slices.Compact(slices.Sorted(slices.Values(claims))), 3)))
	}
	shape := an.Attempt.Shape
	if shape.Preempts && slices.ContainsFunc(holders, func(n sim.PlacedReplica) bool { return n.Shape.Priority < shape.Priority }) {
		lines = append(lines, "Its higher priority does not help, since the scheduler preempts no pod to free a device.")
	}
	return lines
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

// FailingSelectors returns the selectors of the replica's claims that end in an error on some node's device.
func (an *Analysis) FailingSelectors() []model.FailingSelector {
	return an.Attempt.Shape.Devices.Allocator.FailingSelectors(an.Attempt.Nodes())
}

// diagnoseFailedSearch explains an error of the allocator. Its message may name a node's device, which an owner is not told.
func (an *Analysis) diagnoseFailedSearch(d *Diagnosis, r *model.DeviceRefusal) {
	const givesUp = "The scheduler then gives up on the pod, even where other devices would suit it."
	failing := an.FailingSelectors()
	i := slices.IndexFunc(failing, func(f model.FailingSelector) bool {
		return slices.ContainsFunc(f.Nodes, func(node *model.Node) bool { return node.Name == r.Node })
	})
	switch {
	case i < 0 && an.anonymous:
		d.Cause = "The search for its devices ends in an error."
	case i < 0:
		d.Cause, d.Evidence = english.Sentence("the search for its devices ends in an error: %s", r.Error), []string{givesUp}
	default:
		f := &failing[i]
		d.Cause = english.Sentence("%s%s fails on a device: %s", SelectorName(f), an.at(f.Source), SelectorError(f))
		if an.Result == nil {
			return
		}
		where := nodepool.Describe(f.Nodes, an.Nodes, an.Result.Scenario().Keys.Zone)
		d.Evidence = []string{english.Sentence("it fails on devices of %s, such as %s", where, f.FailedOn) + " " + givesUp}
		if advice := SelectorAdvice(f); advice != "" {
			d.Evidence = append(d.Evidence, advice)
		}
	}
}

// SelectorName says whose a selector is.
func SelectorName(f *model.FailingSelector) string {
	if f.OfClass {
		return "the selector of DeviceClass " + f.Class
	}
	return fmt.Sprintf("the selector of request %s of %s", f.Request, f.Claim)
}

// SelectorError says what goes wrong in a selector.
func SelectorError(f *model.FailingSelector) string {
	if f.Missing == "" {
		return f.Error
	}
	return "it reads " + f.Missing + ", which that device does not have"
}

// SelectorAdvice says what to write in place of a selector, or returns "" if berth cannot tell.
func SelectorAdvice(f *model.FailingSelector) string {
	switch {
	case f.Meant != "":
		return "No device has that. Did you mean " + f.Meant + "?"
	case f.Mended != "":
		return "A missing name is an error in CEL, and not a mismatch. Guard it: " + OneLine(f.Mended) + "."
	}
	return ""
}
