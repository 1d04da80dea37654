package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// largestThatFits returns the highest request with which every replica would have
// room on some nodes, if that is at least a tenth of the present one.
func (pr *proposer) largestThatFits(f *explain.FailedRule, nodes []engine.NodeID) int64 {
	if f.Resource.PerCore() == 0 && f.Resource != model.Memory {
		return 0
	}
	if pr.Workload().Mode == model.PerNode {
		return pr.largestOnEach(f)
	}
	room := map[engine.NodeID]int64{}
	for _, id := range nodes {
		room[id] = pr.Free(id, f.Resource)
	}
	for _, id := range cmp.Or(pr.Attempt.Gang, &sim.Gang{}).Reserved {
		if _, counted := room[id]; counted {
			room[id] += f.Need
		}
	}
	wanted := pr.Outcome.Shortfall()
	for n := range pr.Outcome.Whole().PlacedReplicas() {
		// A new request replaces the replicas that are placed, which frees their room.
		if _, counted := room[n.Node]; counted && !n.Outdated && n.Name == "" {
			room[n.Node], wanted = room[n.Node]+f.Need, wanted+1
		}
	}
	lessOf := func(request int64) int64 { return f.Resource.RoundDown(request - max(request/50, 1)) }
	for request := f.Resource.RoundDown(f.Need - f.Need/50); request >= max(f.Need/10, 1); request = lessOf(request) {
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
func (pr *proposer) largestOnEach(f *explain.FailedRule) int64 {
	own := map[engine.NodeID]int64{}
	for n := range pr.Result.PlacedReplicas() {
		if n.Workload == pr.Workload() {
			own[n.Node] += n.Shape.Requests.Of(f.Resource)
		}
	}
	request := f.Need
	for _, id := range f.Nodes {
		suits := !slices.ContainsFunc(pr.ByNode[id], (*explain.FailedRule).BindsEveryReplica)
		if room := f.Resource.RoundDown(pr.Free(id, f.Resource) + own[id]); suits && room >= max(f.Need/10, 1) {
			request = min(request, room)
		}
	}
	if request == f.Need {
		return 0
	}
	return request
}

// lower brings a replica's whole request down, of which overhead and injected containers keep their part.
// With wrongUnit, the request is thought to be a slip, such as 500 written for 500m.
func lower(w *model.Workload, resource model.Resource, from, to int64, wrongUnit bool) Proposal {
	template := w.Template
	if template == nil {
		template = w.Replicas[0].Template
	}
	edit := model.Edit{Kind: model.EditLower, Workload: w, Amount: model.Amount{Resource: resource, Value: to}}
	edit.Containers = lowered(template.Containers, resource, to-template.Overhead.Of(resource), !wrongUnit)
	summary := english.Sentence("lower its %s %s from %s to %s", resource.Name(), w.Words().Request(), resource.Format(from),
		resource.Format(to))
	if len(edit.Containers) > 0 && (len(template.Containers) > 1 || len(template.Overhead) > 0) {
		var each []string
		for _, c := range edit.Containers {
			at := slices.IndexFunc(template.Containers, func(other model.Container) bool { return other.Name == c.Name })
			was := template.Containers[at].Request(resource)
			each = append(each, fmt.Sprintf("container %s from %s to %s", c.Name, resource.Format(was), resource.Format(c.Value)))
		}
		summary = english.Sentence("lower the %s request of %s", resource.Name(), strings.Join(each, ", and of "))
	}
	r := oneEdit(edit, summary, "headroom: check first, with berth rightsize, that it uses no more than that")
	r.Drastic = to < from/2 && !wrongUnit
	if wrongUnit {
		r.GivesUp, r.Free, r.noLastingCost = costOfWrongUnit, true, true
	}
	return fixed(r)
}

// lowered returns the requests that bring some containers within a total, or nil if none do. The largest of the manifest's own
// give way first. With keepTenth, none goes below a tenth of what it has.
func lowered(containers []model.Container, resource model.Resource, total int64, keepTenth bool) (changes []model.ContainerRequest) {
	var own []int64
	room := total
	for _, c := range containers {
		switch {
		case c.Init:
		case c.Injected:
			room -= c.Request(resource)
		default:
			own = append(own, c.Request(resource))
		}
	}
	ceiling := ceilingWithin(own, room)
	// An init container runs beside the sidecars that come before it.
	var running int64
	for _, c := range containers {
		request := c.Request(resource)
		most := ceiling
		if c.Init {
			most = total - running
		}
		switch {
		case request <= most || c.Injected && !c.Init:
		case c.Injected || most <= 0 || keepTenth && most < request/10:
			return nil
		default:
			request = resource.RoundDown(most)
			changes = append(changes, model.ContainerRequest{Name: c.Name, Value: request})
		}
		if !c.Init {
			running += request
		}
	}
	return changes
}

// ceilingWithin returns the highest cap on each of some requests with which they add up to no more than the room.
func ceilingWithin(requests []int64, room int64) int64 {
	slices.Sort(requests)
	for i, request := range requests {
		if share := room / int64(len(requests)-i); request > share {
			return share
		}
		room -= request
	}
	return model.MaxAmount
}

func (pr *proposer) resourceRemedies(f *explain.FailedRule, nodes []engine.NodeID) []Proposal {
	if meant := pr.InSmallerUnit(f); meant > 0 {
		return []Proposal{lower(pr.Workload(), f.Resource, f.Need, meant, true)}
	}
	if to := pr.largestThatFits(f, nodes); to > 0 {
		return []Proposal{lower(pr.Workload(), f.Resource, f.Need, to, false)}
	}
	return nil
}
