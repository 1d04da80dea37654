package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// deviceRule is a shape's device claims, compiled against the cluster. It asks the allocator about a node only once,
// until that node's devices change.
type deviceRule struct {
	// extended holds the requests that a node's own amount serves, and devices only where it has none.
	extended []nodescore.Request
	// version is the device state's when the shape was loaded.
	version int
	// table is nil if one of its claims has devices already, which sets it apart from others that claim the same.
	table *verdictTable
	// failure is what attemptFailure found when the journal had the version failureAt, which is -1 if it has not looked.
	failure   *model.DeviceRefusal
	failureAt int
}

// knownVerdict is the zero value for a node that the allocator has yet to be asked about.
type knownVerdict struct {
	refusal *model.DeviceRefusal
	score   int32
	known   bool
}

func (cs *compiledShape) compileDevices() {
	needs := cs.shape.Devices
	if needs == nil {
		return
	}
	cs.devices = &deviceRule{}
	var others []nodescore.Request
	for _, need := range cs.needs {
		if slices.Contains(needs.Extended, need.Column.Resource) {
			cs.devices.extended = append(cs.devices.extended, need)
		} else {
			others = append(others, need)
		}
	}
	cs.needs = others
}

func (cs *compiledShape) loadDevices() {
	cs.devices.version, cs.devices.failureAt = cs.cluster.devices.version, -1
	cs.verdicts = slices.Grow(cs.verdicts[:0], len(cs.cluster.nodes))[:len(cs.cluster.nodes)]
	clear(cs.verdicts)
	cs.devices.table = cs.cluster.verdictTableOf(cs.shape)
}

func (cs *compiledShape) deviceVerdict(node NodeID) *knownVerdict {
	v := &cs.verdicts[node]
	if v.known {
		return v
	}
	entry := cs.devices.table.entry(cs.cluster, node)
	if entry != nil && entry.known {
		*v = *entry
		return v
	}
	verdict := cs.tryDevices(node)
	*v = knownVerdict{verdict.Refusal, verdict.Score, true}
	// An error names this shape's claim.
	if entry != nil && !cs.failsAttempt(node) {
		*entry = *v
	}
	return v
}

// tryDevices finds the problems in the scheduler's order.
func (cs *compiledShape) tryDevices(node NodeID) model.DeviceVerdict {
	needs, query := cs.shape.Devices, cs.cluster.DeviceQuery(cs.shape, node)
	refused := func(problem model.DeviceProblem, claim int) model.DeviceVerdict {
		return model.DeviceVerdict{
			Refusal: &model.DeviceRefusal{Problem: problem, Claim: &needs.Claims[claim], Allocation: query.Allocated[claim]},
		}
	}
	verdict := needs.Allocator.Try(query)
	if verdict.Refusal != nil {
		return verdict
	}
	for i, allocation := range query.Allocated {
		if allocation != nil && allocation.Reach != nil && !allocation.Reach.Admits(query.Node) {
			return refused(model.ClaimElsewhere, i)
		}
	}
	for i, allocation := range query.Allocated {
		if allocation != nil && cs.cluster.devices.users[allocation] >= model.MaxClaimUsers {
			return refused(model.ClaimFull, i)
		}
	}
	return verdict
}

func exceedsOwnAmount(r nodescore.Request, node NodeID) bool {
	return r.Column.Allocatable[node] > 0 && r.Exceeds(node)
}

func (cs *compiledShape) hasExtendedRoom(node NodeID) bool {
	return !slices.ContainsFunc(cs.devices.extended, func(need nodescore.Request) bool { return exceedsOwnAmount(need, node) })
}

func (cs *compiledShape) suitsDevices(node NodeID) bool {
	return cs.devices == nil || cs.hasExtendedRoom(node) && cs.deviceVerdict(node).refusal == nil
}

// failsAttempt reports whether the search for devices ends in an error on a node.
func (cs *compiledShape) failsAttempt(node NodeID) bool {
	refusal := cs.deviceVerdict(node).refusal
	return refusal != nil && refusal.Problem == model.AllocationFails
}

// attemptFailure returns the error of the first node that has one, among those that pass the scheduler's earlier filters.
// A replica that is made for one node is tried on no other, so its errors stay with their nodes.
func (cs *compiledShape) attemptFailure() *model.DeviceRefusal {
	rule := cs.devices
	if rule == nil || cs.shape.Binding != model.Scheduled {
		return nil
	}
	if rule.failureAt != cs.version {
		rule.failure, rule.failureAt = nil, cs.version
		for node := range cs.filter.Eligible.Nodes() {
			if cs.hasRoom(node) && cs.hasExtendedRoom(node) && cs.suitsPeers(node) && cs.suitsClaims(node) && cs.failsAttempt(node) {
				rule.failure = cs.verdicts[node].refusal
				break
			}
		}
	}
	return rule.failure
}

// chooseWithDevices always uses a ranking, whose classes tell nodes apart by their deviceRank too.
func (cs *compiledShape) chooseWithDevices() (NodeID, bool) {
	// Building one asks about every node, which is wasted on a search that is bound to fail.
	if !cs.ranking.built && cs.attemptFailure() != nil {
		return 0, false
	}
	return cs.chooseFromRanking()
}

// failingRank is the deviceRank of a node for which failsAttempt holds.
const failingRank = -1

// deviceRank is the score of a node that has room, by which it is classed. It returns false if the node is out of the running.
func (cs *compiledShape) deviceRank(node NodeID) (rank int32, ranked bool) {
	if !cs.hasExtendedRoom(node) {
		return 0, false
	}
	if cs.failsAttempt(node) {
		return failingRank, true
	}
	verdict := cs.deviceVerdict(node)
	return verdict.score, verdict.refusal == nil
}

func (cs *compiledShape) scoreDevices(candidates []candidate) {
	if cs.devices == nil || !cs.shape.Devices.Ranked {
		return
	}
	var most int32
	for i := range candidates {
		most = max(most, cs.deviceVerdict(candidates[i].node).score)
	}
	weight := cs.shape.Profile.Weights[model.ScoreDevices]
	for i := range candidates {
		candidates[i].scores[model.ScoreDevices] = weight * percentOf(cs.deviceVerdict(candidates[i].node).score, most)
	}
}

func (cs *compiledShape) explainDevices(node NodeID, refusals []model.Refusal) []model.Refusal {
	if cs.devices == nil {
		return refusals
	}
	for _, need := range cs.devices.extended {
		if exceedsOwnAmount(need, node) {
			refusals = append(refusals, cs.shortfall(need, node))
		}
	}
	refusal := cs.attemptFailure()
	if refusal == nil {
		refusal = cs.deviceVerdict(node).refusal
		if cs.failsAttempt(node) && cs.shape.Binding == model.Scheduled {
			// The node fails an earlier filter, so the scheduler never meets this error.
			return refusals
		}
	}
	if refusal != nil {
		refusals = append(refusals, model.Refusal{Kind: model.RuleDevices, Devices: refusal, Source: cs.shape.Devices.Source})
	}
	return refusals
}
