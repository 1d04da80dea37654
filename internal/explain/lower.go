package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// largestThatFits returns the highest request with which every replica would have
// room on some nodes, if that is at least a tenth of the present one.
func (s *survey) largestThatFits(o *obstacle, nodes []engine.NodeID) int64 {
	if o.Resource.PerCore() == 0 && o.Resource != model.Memory {
		return 0
	}
	if s.workload().Mode == model.PerNode {
		return s.largestOnEach(o)
	}
	room := map[engine.NodeID]int64{}
	for _, id := range nodes {
		room[id] = s.free(id, o.Resource)
	}
	for _, id := range cmp.Or(s.subject.Gang, &plan.Gang{}).Rehearsed {
		if _, counted := room[id]; counted {
			room[id] += o.Need
		}
	}
	wanted := s.outcome.Shortfall()
	for n := range s.result.Neighbours() {
		// A new request replaces the replicas that are placed, which frees their room.
		if _, counted := room[n.Node]; counted && n.Workload == s.workload() && !n.Outdated && n.Name == "" {
			room[n.Node], wanted = room[n.Node]+o.Need, wanted+1
		}
	}
	for request := o.Resource.RoundDown(o.Need - o.Need/50); request >= max(o.Need/10, 1); request = o.Resource.RoundDown(request - max(request/50, 1)) {
		fitting := int64(0)
		for _, free := range room {
			fitting += free / request
		}
		if fitting >= int64(wanted) {
			return request
		}
	}
	return 0
}

// largestOnEach is largestThatFits for a daemon, which needs room for one replica on each
// of its nodes. A node with less than a tenth of the request is given up on.
func (s *survey) largestOnEach(o *obstacle) int64 {
	own := map[engine.NodeID]int64{}
	for n := range s.result.Neighbours() {
		if n.Workload == s.workload() {
			own[n.Node] += n.Shape.Requests.Of(o.Resource)
		}
	}
	request := o.Need
	for _, id := range o.nodes {
		suits := !slices.ContainsFunc(s.byNode[id], func(other *obstacle) bool { return other.static() && other.Kind != model.RuleNamedNodes })
		if room := o.Resource.RoundDown(s.free(id, o.Resource) + own[id]); suits && room >= max(o.Need/10, 1) {
			request = min(request, room)
		}
	}
	if request == o.Need {
		return 0
	}
	return request
}

const headroom = "headroom; this needs evidence from measured use that it can live on less"

func lower(w *model.Workload, resource model.Resource, from, to int64, givesUp string) proposal {
	return fixed(remedy{
		[]model.Edit{{Kind: model.EditLower, Workload: w, Amount: model.Amount{Resource: resource, Value: to}}},
		sentence("lower its %s request from %s to %s", resource.Name(), resource.Format(from), resource.Format(to)),
		givesUp,
	})
}

// quotaProposals lists what could help replicas that admission refuses.
func quotaProposals(outcome *plan.Outcome) (all []proposal) {
	w, template := outcome.Whole().Workload, outcome.Template()
	if _, kinds := changeBehindRefusal(outcome); kinds != nil {
		all = append(all, fixed(restore(w, kinds)))
	}
	for _, resource := range []model.Resource{model.CPU, model.Memory} {
		// The replicas that the quota does admit show what it has room for.
		request := template.Shape.Requests.Of(resource)
		to := resource.RoundDown(request / int64(max(outcome.Desired, 1)) * int64(outcome.Placed))
		if template.Rejection == "" && to >= max(request/10, 1) && strings.Contains(outcome.Rejection, string(resource)+"=") {
			all = append(all, lower(w, resource, request, to, headroom))
		}
	}
	return append(all, gentlerRollout(outcome)...)
}
