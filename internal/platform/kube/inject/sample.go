package inject

import (
	"cmp"
	"slices"
)

// sample is what is kept of an Example.
type sample struct {
	name    string
	created int64
	// request is that of its template if hasTemplate is set, since injectors label and annotate the pod.
	request
	hasTemplate bool
	// known holds the containers of the injectors that berth knows, and others all the rest.
	known    map[*injector][]container
	others   additions
	extended []string
	// overridden is set if its template has a say in its sidecar's size, which is then no guide to that of others.
	overridden bool
}

type injectorIn struct {
	injector  *injector
	namespace string
}

type treatmentIn struct {
	treatment
	namespace string
}

const anyNamespace = ""

func (c *Cluster) sampleOf(example Example) *sample {
	s := &sample{
		name: example.Pod.Name, created: example.Created, request: c.requestOf(cmp.Or(example.Template, example.Pod), true),
		hasTemplate: example.Template != nil, others: additionsOf(example), extended: extendedResources(example.Pod),
	}
	all := s.others.containers
	s.others.containers = nil
	for _, added := range all {
		from := injectorOf(added.Name)
		if from == nil {
			s.others.containers = append(s.others.containers, added)
			continue
		}
		if example.Template != nil && find(&example.Template.Spec, added.Name) != nil {
			written := find(&example.Template.Spec, added.Name).Resources
			s.overridden = s.overridden || len(written.Requests)+len(written.Limits) > 0
		}
		if s.known == nil {
			s.known = map[*injector][]container{}
		}
		s.known[from] = append(s.known[from], added)
	}
	return s
}

func (s *sample) origin() string { return "as in pod " + s.namespace + "/" + s.name }

// firstWithPolicies is the version from which a MutatingAdmissionPolicy, which berth does not list, may do a webhook's work.
const firstWithPolicies = 36

// sourceOfOthers returns the sample that shows what a pod gets from the injectors that berth does not know, or nil.
func (c *Cluster) sourceOfOthers(r request, sibling *sample) *sample {
	source := c.closestSample(r, sibling)
	leftItsWebhook := c.ListsWebhooks && len(c.Webhooks) > 0 && len(r.webhooks) == 0 && c.Minor < firstWithPolicies
	if source != nil && len(source.others.containers)+len(source.others.hostPaths) > 0 && leftItsWebhook {
		return nil
	}
	return source
}

func (c *Cluster) closestSample(r request, sibling *sample) *sample {
	peers := c.sharedBy(treatmentIn{r.treatment, r.namespace}, r.optsIn())
	if peers == nil && r.optsIn() {
		peers = c.sharedBy(treatmentIn{r.treatment, anyNamespace}, true)
	}
	switch {
	case sibling == nil || !sibling.hasTemplate || r.optsOut(sibling.request):
		return peers
	case peers == nil || !r.optsIn():
		return sibling
	case sibling.selection != r.selection && peers.others.size() >= sibling.others.size():
		return peers
	case sibling.others.size() == 0 && peers.created > sibling.created:
		// The sibling is from before its namespace was labelled.
		return peers
	}
	return sibling
}

// sharedBy returns the newest of the pods with some treatment, with only the additions that all of them have.
// Where they have opted in, berth assumes that those with no additions are older than the injector.
func (c *Cluster) sharedBy(key treatmentIn, optedIn bool) *sample {
	peers := c.byTreatment[key]
	if len(peers) == 0 || c.shared[key] != nil {
		return c.shared[key]
	}
	if optedIn {
		peers = slices.Concat(peers[:1], slices.DeleteFunc(slices.Clone(peers[1:]), func(s *sample) bool { return s.others.size() == 0 }))
	}
	shared := *peers[0]
	for _, peer := range peers[1:] {
		if shared.others.size() > 0 {
			shared.others = shared.others.sharedWith(peer.others)
		}
	}
	c.shared[key] = &shared
	return &shared
}
