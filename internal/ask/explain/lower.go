package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// largestThatFits returns the highest request with which every replica would have
// room on some nodes, if that is at least a tenth of the present one.
func (an *analysis) largestThatFits(f *failedRule, nodes []engine.NodeID) int64 {
	if f.Resource.PerCore() == 0 && f.Resource != model.Memory {
		return 0
	}
	if an.workload().Mode == model.PerNode {
		return an.largestOnEach(f)
	}
	room := map[engine.NodeID]int64{}
	for _, id := range nodes {
		room[id] = an.free(id, f.Resource)
	}
	for _, id := range cmp.Or(an.attempt.Gang, &sim.Gang{}).Reserved {
		if _, counted := room[id]; counted {
			room[id] += f.Need
		}
	}
	wanted := an.outcome.Shortfall()
	for n := range an.result.PlacedReplicas() {
		// A new request replaces the replicas that are placed, which frees their room.
		if _, counted := room[n.Node]; counted && n.Workload == an.workload() && !n.Outdated && n.Name == "" {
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
func (an *analysis) largestOnEach(f *failedRule) int64 {
	own := map[engine.NodeID]int64{}
	for n := range an.result.PlacedReplicas() {
		if n.Workload == an.workload() {
			own[n.Node] += n.Shape.Requests.Of(f.Resource)
		}
	}
	request := f.Need
	for _, id := range f.nodes {
		suits := !slices.ContainsFunc(an.byNode[id], (*failedRule).bindsEveryReplica)
		if room := f.Resource.RoundDown(an.free(id, f.Resource) + own[id]); suits && room >= max(f.Need/10, 1) {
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
func lower(w *model.Workload, resource model.Resource, from, to int64, wrongUnit bool) proposal {
	template := w.Template
	if template == nil {
		template = w.Replicas[0].Template
	}
	edit := model.Edit{Kind: model.EditLower, Workload: w, Amount: model.Amount{Resource: resource, Value: to}}
	edit.Containers = lowered(template.Containers, resource, to-template.Overhead.Of(resource), !wrongUnit)
	summary := sentence("lower its %s %s from %s to %s", resource.Name(), w.Words().Request(), resource.Format(from), resource.Format(to))
	if len(edit.Containers) > 0 && (len(template.Containers) > 1 || len(template.Overhead) > 0) {
		var each []string
		for _, c := range edit.Containers {
			at := slices.IndexFunc(template.Containers, func(other model.Container) bool { return other.Name == c.Name })
			was := requestOf(template.Containers[at], resource)
			each = append(each, fmt.Sprintf("container %s from %s to %s", c.Name, resource.Format(was), resource.Format(c.Value)))
		}
		summary = sentence("lower the %s request of %s", resource.Name(), strings.Join(each, ", and of "))
	}
	r := oneEdit(edit, summary, "headroom: check first, with berth rightsize, that it uses no more than that")
	r.drastic = to < from/2 && !wrongUnit
	if wrongUnit {
		r.givesUp, r.free, r.noLastingCost = costOfWrongUnit, true, true
	}
	return fixed(r)
}

func requestOf(c model.Container, resource model.Resource) int64 {
	if i := slices.IndexFunc(c.Requests, func(q model.Quantity) bool { return q.Resource == resource }); i >= 0 {
		return resource.Parse(c.Requests[i].Text)
	}
	return 0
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
			room -= requestOf(c, resource)
		default:
			own = append(own, requestOf(c, resource))
		}
	}
	ceiling := ceilingWithin(own, room)
	// An init container runs beside the sidecars that come before it.
	var running int64
	for _, c := range containers {
		request := requestOf(c, resource)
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

// injectedRequest is the part of a replica's request that goes to injected sidecars.
func injectedRequest(template *model.Template, resource model.Resource) (sum int64) {
	for _, c := range template.Containers {
		if c.Injected && !c.Init {
			sum += requestOf(c, resource)
		}
	}
	return sum
}

// injectedOrigins names the injected sidecars that request a resource.
func injectedOrigins(template *model.Template, resource model.Resource) (origins []string) {
	for _, c := range template.Containers {
		if request := requestOf(c, resource); c.Injected && !c.Init && request > 0 {
			origins = append(origins, sentence("of the request, %s %s is for container %s, which is injected and not in the manifest",
				resource.Readable(request), resource.Name(), c.Name))
		}
	}
	return origins
}

// injectedContainers names them all, since admission may refuse an init container as well as a sidecar.
func injectedContainers(template *model.Template) (sentences []string) {
	for _, c := range template.Containers {
		if c.Injected {
			sentences = append(sentences, sentence("container %s is injected, and counts although the manifest does not show it", c.Name))
		}
	}
	return sentences
}
