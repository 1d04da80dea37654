package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// withShortage gives a node's refusal of a shape for too few devices the reason that the engine leaves out.
// Any other refusal stays as it is.
func withShortage(r model.Refusal, attempt sim.Attempt, shape *model.Shape, node engine.NodeID) model.Refusal {
	if r.Devices == nil || r.Devices.Problem != model.TooFewDevices {
		return r
	}
	shortage := shape.Devices.Allocator.Shortage(attempt.DeviceQuery(shape, node))
	r.Devices = &model.DeviceRefusal{Problem: model.TooFewDevices, Shortage: shortage}
	switch {
	case shortage.Lack == model.TaintedDevices:
		// The taint is not written where the request is.
		r.Source = model.Source{}
	case shortage.Claim != nil:
		r.Source = shortage.Source
	}
	return r
}

// deviceKey tells apart the ways in which a replica's claims fail, so that each is a rule of its own.
type deviceKey struct {
	problem       model.DeviceProblem
	claim         *model.DeviceClaim
	lack          model.DeviceLack
	evenIfFree    bool
	request, text string
	taint         model.Taint
	taintedByRule bool
}

func deviceKeyOf(r *model.DeviceRefusal) deviceKey {
	switch {
	case r == nil:
		return deviceKey{}
	case r.Shortage == nil:
		return deviceKey{problem: r.Problem, claim: r.Claim}
	}
	s := r.Shortage
	return deviceKey{r.Problem, s.Claim, s.Lack, s.EvenIfFree, s.Request.Request, s.Text, s.Taint, s.TaintedByRule}
}

// refusesForGood reports whether a node would refuse a replica's claims even if no other claim had a device.
func refusesForGood(r *model.DeviceRefusal) bool {
	switch {
	case r == nil || r.Problem == model.ClaimFull:
		return false
	case r.Problem == model.TooFewDevices:
		return r.Shortage != nil && r.Shortage.EvenIfFree
	}
	return true
}

// DevicesNeeded words what a request asks for, as in "2 devices of class gpu".
func DevicesNeeded(request *model.RequestMatch) string {
	if request.Count == 0 {
		return "all of a node's devices of class " + request.Class
	}
	return english.Count(request.Count, "device") + " of class " + request.Class
}

// OneLine puts a selector, which may be written on several lines, into a sentence.
func OneLine(expression string) string {
	return "`" + strings.Join(strings.Fields(expression), " ") + "`"
}

func deviceRuleName(f *FailedRule) string {
	switch r := f.Devices; r.Problem {
	case model.InvalidPool:
		return "an invalid pool of devices"
	case model.ClaimElsewhere:
		return "its shared " + r.Claim.String()
	case model.ClaimFull:
		return fmt.Sprintf("the limit of %d users of %s", model.MaxClaimUsers, r.Claim)
	case model.AllocationFails:
		return "the error in the search for its devices"
	case model.TooFewDevices:
	}
	s := f.Devices.Shortage
	if s == nil {
		return "its claim of devices"
	}
	switch s.Lack {
	case model.NoneOfClass:
		return "its need of a device of class " + s.Request.Class
	case model.PoolIncomplete:
		return "an incomplete pool of devices"
	case model.NotSelected:
		return "its device selector " + OneLine(s.Text)
	case model.FewerThanCount, model.TooSmall:
		return "its need of " + DevicesNeeded(&s.Request)
	case model.TaintedDevices:
		return "the device taint " + s.Taint.String()
	case model.ConstraintUnmet:
		return "its device constraint " + OneLine(s.Text)
	case model.NotTogether:
		return "its need of all its devices on one node"
	case model.DevicesInUse:
	}
	return "the lack of free devices of class " + s.Request.Class
}

func deviceDetail(refusal *model.Refusal, _ *model.Node) string {
	switch r := refusal.Devices; r.Problem {
	case model.InvalidPool:
		return "the ResourceSlices of one of its pools contradict each other"
	case model.ClaimElsewhere:
		return fmt.Sprintf("cannot reach the devices that %s has already", r.Claim)
	case model.ClaimFull:
		return fmt.Sprintf("%s has %d users, which is the most", r.Claim, model.MaxClaimUsers)
	case model.AllocationFails:
		return "the search for devices ends in an error on node " + r.Node
	case model.TooFewDevices:
	}
	if refusal.Devices.Shortage == nil {
		return ""
	}
	return shortageDetail(refusal.Devices.Shortage)
}

func shortageDetail(s *model.DeviceShortage) string {
	needs, matching := "needs "+DevicesNeeded(&s.Request), len(s.Request.Devices)
	switch s.Lack {
	case model.NoneOfClass:
		return needs + ", the node has none"
	case model.PoolIncomplete:
		return fmt.Sprintf("%s, pool %s has %d of its %d slices", needs, s.Pool, s.Slices, s.WantedSlices)
	case model.NotSelected:
		return fmt.Sprintf("%s, its selectors pass %d", needs, matching)
	case model.FewerThanCount:
		return fmt.Sprintf("%s, the node has %d", needs, matching)
	case model.TaintedDevices:
		return fmt.Sprintf("%s, %d of %d tainted %s", needs, len(s.Request.Tainted), matching, s.Taint)
	case model.TooSmall:
		return needs + ", the node's lack the capacity or overlap"
	case model.ConstraintUnmet:
		return "no choice of devices meets " + s.Text
	case model.NotTogether:
		return "could meet each request for devices, but not all together"
	case model.DevicesInUse:
	}
	return fmt.Sprintf("%s, %d of %d free", needs, len(s.Free), matching)
}

func deviceSettings(_ *FailedRule, shape *model.Shape) (all []string) {
	needs := cmp.Or(shape.Devices, &model.DeviceNeeds{})
	for _, claim := range needs.Claims {
		all = append(all, claim.String())
	}
	for _, resource := range needs.Extended {
		all = append(all, fmt.Sprintf("a request of %s %s", resource.Format(shape.Requests.Of(resource)), resource))
	}
	return all
}

// changesDevices does not blame a new claim for devices that are in use, since those would stop the earlier claim as well.
func changesDevices(f *FailedRule, edit settingsEdit) bool {
	return len(edit.added) > 0 && (f.Static() || len(edit.removed) == 0)
}
