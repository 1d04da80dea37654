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
	merged    *merger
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
		// The names of a replaced Policy's tenants stay, so that two files which both call theirs
		// "default" cannot make a tenant shared unseen.
		names := map[string]model.Named{}
		if s.merged != nil {
			maps.Copy(names, s.merged.policy.TenantNames)
		}
		s.merged = &merger{policy: &model.Policy{Source: s.documents[0].Start, TenantNames: names}, listedAt: map[uniqueName]model.Source{}}
	}
	for _, next := range s.documents[from:] {
		s.merged.add(next)
	}
	return s.merged.policy, s.merged.err
}

type merger struct {
	Document
	policy   *model.Policy
	capacity string
	listedAt map[uniqueName]model.Source
	err      error
}

// uniqueName is something that may be named only once.
type uniqueName struct{ kind, name string }

func (m *merger) add(document Document) {
	m.Document = document
	if m.Capacity != "" && m.Capacity != Reserved && m.Capacity != Advisory {
		m.fail("/spec/capacity", "capacity must be %s or %s", Reserved, Advisory)
	}
	m.agree("/spec/capacity", &m.capacity, m.Capacity)
	if m.Capacity == Advisory {
		m.policy.Advisory, m.policy.Source = true, m.Start
	}
	keys := &m.policy.Labels
	m.addKey("tenant", &keys.Tenant, m.Labels.Tenant)
	m.addKey("country", &keys.Country, m.Labels.Country)
	m.addKey("region", &keys.Region, m.Labels.Region)
	m.addKey("zone", &keys.Zone, m.Labels.Zone)
	for i, tenant := range m.Tenants {
		m.addTenant(fmt.Sprint("/spec/tenants/", i), tenant)
	}
	m.addShared()
}

// addShared lets several Policies share a name, but none that a tenant has.
func (m *merger) addShared() {
	p, shared := m.policy, m.Shared
	shared.Namespaces = slices.DeleteFunc(slices.Clone(shared.Namespaces),
		func(name string) bool { return slices.Contains(p.SharedNamespaces, name) })
	shared.Stacks = slices.DeleteFunc(slices.Clone(shared.Stacks), func(name string) bool { return slices.Contains(p.SharedStacks, name) })
	m.listNames("/spec/shared", shared.Namespaces, shared.Stacks)
	p.SharedNamespaces = append(p.SharedNamespaces, shared.Namespaces...)
	p.SharedStacks = append(p.SharedStacks, shared.Stacks...)
}

func (m *merger) listNames(pointer string, namespaces, stacks []string) {
	at := m.At(pointer)
	for _, name := range namespaces {
		m.listOnce(at, "namespace", name)
		if validation.IsDNS1123Label(name) != nil {
			m.fail(pointer+"/namespaces", "%q is not the name of a namespace; patterns are not supported", name)
		}
	}
	for _, name := range stacks {
		m.checkValue(pointer+"/stacks", "a stack's name", name)
		m.listOnce(at, "stack", name)
	}
}

func (m *merger) fail(pointer, format string, args ...any) {
	if m.err == nil {
		m.err = document.Errorf(m.At(pointer), format, args...)
	}
}

func (m *merger) agree(pointer string, agreed *string, given string) {
	*agreed = cmp.Or(*agreed, given)
	if given != "" && given != *agreed {
		m.fail(pointer, "this is %s, but an earlier Policy says %s", given, *agreed)
	}
}

func (m *merger) addKey(word string, agreed *string, given string) {
	if problems := validation.IsQualifiedName(given); given != "" && problems != nil {
		m.fail("/spec/labels/"+word, "%q is not a label key", given)
	}
	m.agree("/spec/labels/"+word, agreed, given)
}

func (m *merger) listOnce(at model.Source, kind, name string) {
	if first, taken := m.listedAt[uniqueName{kind, name}]; taken && m.err == nil {
		m.err = document.Errorf(at, "%s %s is already listed at %s", kind, name, first)
	}
	m.listedAt[uniqueName{kind, name}] = at
}

func (m *merger) addTenant(pointer string, spec TenantSpec) {
	at := m.At(pointer)
	m.checkValue(pointer+"/name", "a tenant's name", spec.Name)
	// Swarm compares labels without regard to case, so acme and ACME would share nodes.
	m.listOnce(at, "tenant", strings.ToLower(spec.Name))
	m.listNames(pointer, spec.Namespaces, spec.Stacks)
	for _, name := range slices.Concat(spec.Namespaces, spec.Stacks, []string{spec.Name}) {
		if folded := fold(name); folded != "" {
			m.policy.TenantNames[folded] = model.Named{Name: name, Source: at}
		}
	}
	residency := spec.Residency
	if residency.Countries != nil && len(residency.Countries) == 0 || residency.Regions != nil && len(residency.Regions) == 0 {
		m.fail(pointer+"/residency", "an empty list would allow no node; leave it out to allow any")
	}
	for _, value := range slices.Concat(residency.Countries, residency.Regions) {
		m.checkValue(pointer+"/residency", "a country or region", value)
	}
	m.policy.Tenants = append(m.policy.Tenants, model.Tenant{
		Name: spec.Name, Namespaces: spec.Namespaces, Stacks: spec.Stacks, Countries: residency.Countries, Regions: residency.Regions,
		Source: at, ResidencySource: m.At(pointer + "/residency"),
	})
}

func (m *merger) checkValue(pointer, what, value string) {
	if value == "" || validation.IsValidLabelValue(value) != nil {
		m.fail(pointer, "%s must be 1 to 63 letters, digits, dashes, dots or underscores, not %q", what, value)
	}
}
