package devices

import (
	"cmp"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// The library gives no reason for a refusal. This file finds one by asking it about ever larger parts of the claims.

// examination is the search for one node's shortage.
type examination struct {
	*Allocator
	query      model.DeviceQuery
	devices    []reachedDevice
	evenIfFree bool
}

// Shortage implements model.DeviceExaminer.
func (a *Allocator) Shortage(query model.DeviceQuery) *model.DeviceShortage {
	e := examination{Allocator: a, query: query, devices: a.catalog.devicesReachedBy(query.Node)}
	// What would refuse the replica for good comes before what refuses it now.
	allFree := model.DeviceQuery{Node: query.Node, Allocated: query.Allocated}
	if refusal := a.Try(allFree).Refusal; refusal != nil && refusal.Problem == model.TooFewDevices {
		e.query, e.evenIfFree = allFree, true
	}
	var wanted []podClaim
	for i, c := range a.claimsOn(query.Node) {
		if i == len(a.claims) || query.Allocated[i] == nil {
			wanted = append(wanted, c)
		}
	}
	for _, c := range wanted {
		requests := c.claim.Spec.Devices.Requests
		for i := range requests {
			if !e.serves(requests[i:i+1], nil) {
				return e.ofRequest(c, requests[i].Name)
			}
		}
	}
	for _, c := range wanted {
		if shortage := e.ofConstraints(c); shortage != nil {
			return shortage
		}
	}
	return e.ofLargest(model.NotTogether, wanted, nil)
}

// serves reports whether the node could serve a claim of just these requests and constraints.
func (e examination) serves(requests []resourcev1.DeviceRequest, constraints []resourcev1.DeviceConstraint) bool {
	spec := specOf(requests)
	spec.Devices.Constraints = constraints
	part := &Allocator{catalog: e.catalog, claims: []podClaim{{claim: newClaim(e.namespace, "part", spec)}}}
	part.takeDigest()
	query := e.query
	query.Allocated = []*model.DeviceAllocation{nil}
	return part.Try(query).Refusal == nil
}

// isPartOf reports whether a request has a name, or is an alternative of the one that has it.
func (r request) isPartOf(name string) bool {
	return r.Name == name || strings.HasPrefix(r.Name, name+"/")
}

// ofRequest explains a request that fails by itself. Of alternatives that come equally near it takes the last, which asks for least.
func (e examination) ofRequest(c podClaim, name string) (nearest *model.DeviceShortage) {
	alternatives := slices.DeleteFunc(requestsOf(&c.claim.Spec), func(r request) bool { return !r.isPartOf(name) })
	for _, r := range alternatives {
		shortage := e.describe(c, r)
		e.findLack(shortage, r)
		if nearest == nil || shortage.Lack >= nearest.Lack {
			nearest = shortage
		}
	}
	if len(alternatives) > 1 {
		nearest.Alternatives = len(alternatives)
	}
	return nearest
}

// describe gives the facts about one request, and no Lack yet.
func (e examination) describe(c podClaim, r request) *model.DeviceShortage {
	s := &model.DeviceShortage{EvenIfFree: e.evenIfFree, Claim: e.namedBy(c), Request: e.catalog.match(r, c.spec, e.devices)}
	s.Source = s.Request.Source
	for _, extended := range e.extended {
		if s.Claim == nil && slices.ContainsFunc(extended.requests, func(own resourcev1.DeviceRequest) bool { return own.Name == r.Name }) {
			s.Resource = extended.name
		}
	}
	taken := e.catalog.newSearch(e.query, nil).taken
	ruledOut := e.catalog.RuledOut(e.query)
	for _, id := range s.Request.Devices {
		inUse := slices.ContainsFunc(taken, func(d takenDevice) bool { return d.DeviceID == id })
		if !inUse && !slices.Contains(ruledOut, id) && !slices.Contains(s.Request.Tainted, id) {
			s.Free = append(s.Free, id)
		}
	}
	for _, d := range taken {
		samePool := func(id model.DeviceID) bool {
			return id.Driver == d.Driver && id.Pool == d.Pool && slices.Contains(s.Request.Devices, id)
		}
		if slices.Contains(s.Request.Devices, d.DeviceID) || slices.ContainsFunc(ruledOut, samePool) {
			s.InTheWay = append(s.InTheWay, d.DeviceID)
		}
	}
	return s
}

// namedBy returns nil for the claim that stands for the extended resources.
func (a *Allocator) namedBy(c podClaim) *model.DeviceClaim {
	if i := slices.IndexFunc(a.claims, func(own podClaim) bool { return own.claim == c.claim }); i >= 0 {
		return &a.claims[i].DeviceClaim
	}
	return nil
}

func (e examination) findLack(s *model.DeviceShortage, r request) {
	match := &s.Request
	matching, needed := len(match.Devices), match.Count
	if needed == 0 {
		needed = max(matching, 1)
	}
	switch {
	case matching < needed:
		e.findTooFew(s, r, needed)
	case matching-len(match.Tainted) < needed:
		s.Lack = model.TaintedDevices
		tainted := e.devices[slices.IndexFunc(e.devices, func(d reachedDevice) bool { return d.id() == match.Tainted[0] })]
		s.Taint = e.catalog.repellingTaints(tainted, r.Tolerations)[0]
		s.TaintedByRule = !slices.ContainsFunc(e.catalog.pools.ownTaintsOf(tainted), func(own resourcev1.DeviceTaint) bool {
			return own.Key == s.Taint.Key
		})
	case e.evenIfFree || len(s.InTheWay) == 0:
		s.Lack, s.Text = model.TooSmall, r.capacityText()
		if s.Text != "" {
			s.Values = e.capacitiesOf(match.Devices)
		}
	default:
		s.Lack, s.Text = model.DevicesInUse, r.capacityText()
	}
}

// capacitiesOf returns, as NAME=VALUE, what some devices have, with the most that one request may take.
func (e examination) capacitiesOf(devices []model.DeviceID) (values []string) {
	for _, d := range e.devices {
		if !slices.Contains(devices, d.id()) {
			continue
		}
		for name, capacity := range d.Capacity {
			value := string(name) + "=" + capacity.Value.String()
			// String writes to a Quantity, and the slices are shared, so it is given copies.
			switch policy := capacity.RequestPolicy; {
			case policy == nil:
			case policy.ValidRange != nil && policy.ValidRange.Max != nil:
				value += " (at most " + new(*policy.ValidRange.Max).String() + " for a request)"
			case len(policy.ValidValues) > 0:
				// The API server keeps them in ascending order.
				value += " (at most " + new(policy.ValidValues[len(policy.ValidValues)-1]).String() + " for a request)"
			}
			values = append(values, value)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// ownTaintsOf returns the taints that a device's driver has given it.
func (x *poolIndex) ownTaintsOf(d reachedDevice) []resourcev1.DeviceTaint {
	for _, slice := range cmp.Or(x.published[d.pool.poolID], &pool{}).slices {
		if i := slices.IndexFunc(slice.Spec.Devices, func(own resourcev1.Device) bool { return own.Name == d.Name }); i >= 0 {
			return slice.Spec.Devices[i].Taints
		}
	}
	return nil
}

// findTooFew says why fewer devices match than a request needs.
func (e examination) findTooFew(s *model.DeviceShortage, r request, needed int) {
	for _, p := range e.catalog.pools.reachedBy(e.query.Node) {
		if p.isComplete() {
			continue
		}
		published := p.devicesReachedBy(e.query.Node)
		if len(published) == 0 || len(e.catalog.ofClass(r.DeviceClassName, published)) > 0 {
			s.Lack, s.Pool = model.PoolIncomplete, p.driver+"/"+p.name
			s.Slices, s.WantedSlices = len(p.slices), int(p.slices[0].Spec.Pool.ResourceSliceCount)
			return
		}
	}
	ofClass := e.catalog.ofClass(r.DeviceClassName, e.devices)
	if len(ofClass) == 0 {
		s.Lack = model.NoneOfClass
		return
	}
	s.Lack = model.FewerThanCount
	for _, selector := range s.Request.Selectors {
		if !selector.OfClass && (selector.Passed == 0 || selector.Passed < needed && len(ofClass) >= needed) {
			s.Lack, s.Source, s.Text = model.NotSelected, selector.Source, selector.Expression
			s.Values = valuesNamedIn(selector.Expression, ofClass)
			return
		}
	}
}

// ofConstraints returns nil unless the node could serve a claim but for its constraints.
func (e examination) ofConstraints(c podClaim) *model.DeviceShortage {
	requests, constraints := c.claim.Spec.Devices.Requests, c.claim.Spec.Devices.Constraints
	if len(constraints) == 0 || !e.serves(requests, nil) {
		return nil
	}
	for i, constraint := range constraints {
		if e.serves(requests, constraints[:i+1]) {
			continue
		}
		s := e.ofLargest(model.ConstraintUnmet, []podClaim{c}, constraint.Requests)
		field, attribute := "matchAttribute", ptr.Deref(constraint.MatchAttribute, "")
		if constraint.DistinctAttribute != nil {
			field, attribute = "distinctAttribute", *constraint.DistinctAttribute
		}
		s.Source, s.Text = c.spec.At("/devices/constraints/%d", i), field+": "+string(attribute)
		selected := slices.DeleteFunc(slices.Clone(e.devices), func(d reachedDevice) bool { return !slices.Contains(s.Free, d.id()) })
		s.Values = valuesNamedIn(bareName(string(attribute)), selected)
		return s
	}
	return nil
}

// ofLargest describes the largest request of some claims, among those with these names if there are any.
// The devices that are in the way of any of them count as in its way.
func (e examination) ofLargest(lack model.DeviceLack, claims []podClaim, names []string) (largest *model.DeviceShortage) {
	var inTheWay []model.DeviceID
	for _, c := range claims {
		for _, r := range requestsOf(&c.claim.Spec) {
			s := e.describe(c, r)
			inTheWay = append(inTheWay, s.InTheWay...)
			concerned := len(names) == 0 || slices.ContainsFunc(names, r.isPartOf)
			if concerned && (largest == nil || s.Request.Count > largest.Request.Count) {
				largest = s
			}
		}
	}
	// A constraint of a claim that the API server has not validated may name no request.
	largest = cmp.Or(largest, &model.DeviceShortage{EvenIfFree: e.evenIfFree})
	largest.Lack, largest.InTheWay = lack, inTheWay
	return largest
}
