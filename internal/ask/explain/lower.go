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
func (s *analysis) largestThatFits(o *failedRule, nodes []engine.NodeID) int64 {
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
	for _, id := range cmp.Or(s.attempt.Gang, &sim.Gang{}).Reserved {
		if _, counted := room[id]; counted {
			room[id] += o.Need
		}
	}
	wanted := s.outcome.Shortfall()
	for n := range s.result.PlacedReplicas() {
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
func (s *analysis) largestOnEach(o *failedRule) int64 {
	own := map[engine.NodeID]int64{}
	for n := range s.result.PlacedReplicas() {
		if n.Workload == s.workload() {
			own[n.Node] += n.Shape.Requests.Of(o.Resource)
		}
	}
	request := o.Need
	for _, id := range o.nodes {
		suits := !slices.ContainsFunc(s.byNode[id], func(other *failedRule) bool { return other.static() && other.Kind != model.RuleNamedNodes })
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

// lower brings a replica's whole request down, of which overhead and injected containers keep their part.
func lower(w *model.Workload, resource model.Resource, from, to int64, givesUp string) proposal {
	template := w.Template
	if template == nil {
		template = w.Replicas[0].Template
	}
	edit := model.Edit{Kind: model.EditLower, Workload: w, Amount: model.Amount{Resource: resource, Value: to}}
	edit.Containers = lowered(template.Containers, resource, to-template.Overhead.Of(resource), givesUp == headroom)
	summary := sentence("lower its %s %s from %s to %s", resource.Name(), w.Words().Request(), resource.Format(from), resource.Format(to))
	if len(edit.Containers) > 0 && (len(template.Containers) > 1 || len(template.Overhead) > 0) {
		var each []string
		for _, c := range edit.Containers {
			at := slices.IndexFunc(template.Containers, func(other model.Container) bool { return other.Name == c.Name })
			each = append(each, fmt.Sprintf("container %s from %s to %s", c.Name, resource.Format(requestOf(template.Containers[at], resource)), resource.Format(c.Value)))
		}
		summary = sentence("lower the %s request of %s", resource.Name(), strings.Join(each, ", and of "))
	}
	return fixed(remedy{[]model.Edit{edit}, summary, givesUp})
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

// injectedOrigins names the injected sidecars that request a resource, or with no resource all of them.
func injectedOrigins(template *model.Template, resource model.Resource) (origins []string) {
	for _, c := range template.Containers {
		switch request := requestOf(c, resource); {
		case !c.Injected || c.Init:
		case resource == "":
			origins = append(origins, sentence("container %s is injected, and counts although the manifest does not show it", c.Name))
		case request > 0:
			origins = append(origins, sentence("of the request, %s %s is for container %s, which is injected and not in the manifest",
				resource.Readable(request), resource.Name(), c.Name))
		}
	}
	return origins
}

// rejectionProposals lists what could help replicas that admission refuses.
func rejectionProposals(outcome *sim.Outcome) (all []proposal) {
	w, template := outcome.Whole().Workload, outcome.Template()
	all = admissionProposals(w, template)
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
	return append(all, noSurgeProposals(outcome)...)
}
