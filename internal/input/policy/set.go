package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Document is a Spec with its name, and the document that it was read from.
type Document struct {
	Name string
	Spec
	*document.Document
}

// Set gathers Policies. Each may add tenants, but they must agree on the rest.
type Set struct {
	documents []Document
	joined    *joiner
}

// Add checks a Policy, which replaces one of the same name, and returns what they now ask together.
func (s *Set) Add(document Document) (*model.Policy, error) {
	from := len(s.documents)
	if i := slices.IndexFunc(s.documents, func(d Document) bool { return d.Name == document.Name }); i >= 0 {
		s.documents[i], from = document, 0
	} else {
		s.documents = append(s.documents, document)
	}
	if from == 0 {
		// The names of a replaced Policy's tenants stay, so that two files which both call theirs "default" cannot make a tenant shared unseen.
		names := map[string]model.Named{}
		if s.joined != nil {
			maps.Copy(names, s.joined.policy.TenantNames)
		}
		s.joined = &joiner{policy: &model.Policy{Source: s.documents[0].Start, TenantNames: names}, claimed: map[claim]model.Source{}}
	}
	for _, next := range s.documents[from:] {
		s.joined.add(next)
	}
	return s.joined.policy, s.joined.err
}

type joiner struct {
	Document
	policy   *model.Policy
	capacity string
	claimed  map[claim]model.Source
	err      error
}

// claim is something that may be named only once.
type claim struct{ kind, name string }

func (j *joiner) add(document Document) {
	j.Document = document
	if j.Capacity != "" && j.Capacity != Reserved && j.Capacity != Advisory {
		j.fail("/spec/capacity", "capacity must be %s or %s", Reserved, Advisory)
	}
	j.agree("/spec/capacity", &j.capacity, j.Capacity)
	if j.Capacity == Advisory {
		j.policy.Advisory, j.policy.Source = true, j.Start
	}
	keys := &j.policy.Labels
	j.addKey("tenant", &keys.Tenant, j.Labels.Tenant)
	j.addKey("country", &keys.Country, j.Labels.Country)
	j.addKey("region", &keys.Region, j.Labels.Region)
	j.addKey("zone", &keys.Zone, j.Labels.Zone)
	for i, tenant := range j.Tenants {
		j.addTenant(fmt.Sprint("/spec/tenants/", i), tenant)
	}
	j.addShared()
}

// addShared lets several Policies share a name, but none that a tenant has.
func (j *joiner) addShared() {
	p, shared := j.policy, j.Shared
	shared.Namespaces = slices.DeleteFunc(slices.Clone(shared.Namespaces), func(name string) bool { return slices.Contains(p.SharedNamespaces, name) })
	shared.Stacks = slices.DeleteFunc(slices.Clone(shared.Stacks), func(name string) bool { return slices.Contains(p.SharedStacks, name) })
	j.claimNames("/spec/shared", shared.Namespaces, shared.Stacks)
	p.SharedNamespaces = append(p.SharedNamespaces, shared.Namespaces...)
	p.SharedStacks = append(p.SharedStacks, shared.Stacks...)
}

func (j *joiner) claimNames(pointer string, namespaces, stacks []string) {
	at := j.At(pointer)
	for _, name := range namespaces {
		j.claim(at, "namespace", name)
		if validation.IsDNS1123Label(name) != nil {
			j.fail(pointer+"/namespaces", "%q is not the name of a namespace; patterns are not supported", name)
		}
	}
	for _, name := range stacks {
		j.checkValue(pointer+"/stacks", "a stack's name", name)
		j.claim(at, "stack", name)
	}
}

func (j *joiner) fail(pointer, format string, args ...any) {
	if j.err == nil {
		j.err = document.Errorf(j.At(pointer), format, args...)
	}
}

func (j *joiner) agree(pointer string, agreed *string, given string) {
	*agreed = cmp.Or(*agreed, given)
	if given != "" && given != *agreed {
		j.fail(pointer, "this is %s, but an earlier Policy says %s", given, *agreed)
	}
}

func (j *joiner) addKey(word string, agreed *string, given string) {
	if problems := validation.IsQualifiedName(given); given != "" && problems != nil {
		j.fail("/spec/labels/"+word, "%q is not a label key", given)
	}
	j.agree("/spec/labels/"+word, agreed, given)
}

func (j *joiner) claim(at model.Source, kind, name string) {
	if first, taken := j.claimed[claim{kind, name}]; taken && j.err == nil {
		j.err = document.Errorf(at, "%s %s is already listed at %s", kind, name, first)
	}
	j.claimed[claim{kind, name}] = at
}

func (j *joiner) addTenant(pointer string, spec TenantSpec) {
	at := j.At(pointer)
	j.checkValue(pointer+"/name", "a tenant's name", spec.Name)
	// Swarm compares labels without regard to case, so acme and ACME would share nodes.
	j.claim(at, "tenant", strings.ToLower(spec.Name))
	j.claimNames(pointer, spec.Namespaces, spec.Stacks)
	for _, name := range slices.Concat(spec.Namespaces, spec.Stacks, []string{spec.Name}) {
		if folded := fold(name); folded != "" {
			j.policy.TenantNames[folded] = model.Named{Name: name, Source: at}
		}
	}
	residency := spec.Residency
	if residency.Countries != nil && len(residency.Countries) == 0 || residency.Regions != nil && len(residency.Regions) == 0 {
		j.fail(pointer+"/residency", "an empty list would allow no node; leave it out to allow any")
	}
	for _, value := range slices.Concat(residency.Countries, residency.Regions) {
		j.checkValue(pointer+"/residency", "a country or region", value)
	}
	j.policy.Tenants = append(j.policy.Tenants, model.Tenant{
		Name: spec.Name, Namespaces: spec.Namespaces, Stacks: spec.Stacks, Countries: residency.Countries, Regions: residency.Regions,
		Source: at, ResidencySource: j.At(pointer + "/residency"),
	})
}

func (j *joiner) checkValue(pointer, what, value string) {
	if value == "" || validation.IsValidLabelValue(value) != nil {
		j.fail(pointer, "%s must be 1 to 63 letters, digits, dashes, dots or underscores, not %q", what, value)
	}
}
