package model

import (
	"cmp"
	"slices"
)

// Policy is what a cluster's owners ask of every workload on it. A nil one asks nothing.
type Policy struct {
	// Advisory capacity lets requests rank nodes, but never exclude one.
	Advisory bool
	Tenants  []Tenant
	// SharedNamespaces and SharedStacks belong to no tenant, whatever their names suggest.
	SharedNamespaces, SharedStacks []string
	// TenantNames holds the names of the tenants, their namespaces and their stacks, by their spelling without case or punctuation.
	TenantNames map[string]Named
	// Labels holds only the keys that the policy overrides.
	Labels LabelKeys
	Source Source
}

// Tenant owns some namespaces and stacks, and the nodes that are labelled with its name.
type Tenant struct {
	Name               string
	Namespaces, Stacks []string
	// Countries and Regions, where given, are the only ones that its workloads may run in.
	Countries, Regions      []string
	Source, ResidencySource Source
}

// HasTenants reports whether the policy divides the cluster.
func (p *Policy) HasTenants() bool { return p != nil && len(p.Tenants) > 0 }

// OwnerOfNamespace returns the tenant that a namespace belongs to, or nil.
func (p *Policy) OwnerOfNamespace(name string) *Tenant {
	return p.tenant(func(t Tenant) bool { return slices.Contains(t.Namespaces, name) })
}

// OwnerOfStack returns the tenant that a stack belongs to, or nil.
func (p *Policy) OwnerOfStack(name string) *Tenant {
	return p.tenant(func(t Tenant) bool { return slices.Contains(t.Stacks, name) })
}

func (p *Policy) tenant(owns func(Tenant) bool) *Tenant {
	if p == nil {
		return nil
	}
	if i := slices.IndexFunc(p.Tenants, owns); i >= 0 {
		return &p.Tenants[i]
	}
	return nil
}

// Keys returns an orchestrator's label keys with the policy's overrides.
func (p *Policy) Keys(defaults LabelKeys) LabelKeys {
	if p == nil {
		return defaults
	}
	own := p.Labels
	return LabelKeys{
		cmp.Or(own.Tenant, defaults.Tenant), cmp.Or(own.Country, defaults.Country),
		cmp.Or(own.Region, defaults.Region), cmp.Or(own.Zone, defaults.Zone),
	}
}

// LabelKeys are the node labels that four words stand for.
type LabelKeys struct{ Tenant, Country, Region, Zone string }

// Each orchestrator's defaults.
var (
	KubernetesLabels = LabelKeys{TenantLabel, "node-restriction.kubernetes.io/country", "topology.kubernetes.io/region", ZoneLabel}
	SwarmLabels      = LabelKeys{"tenant", "country", "region", "zone"}
)

// LabelWords are the four words.
var LabelWords = []string{"zone", "region", "country", "tenant"}

// Resolve returns the label that one of the four words stands for, and any other key as it is.
func (k LabelKeys) Resolve(word string) string {
	switch word {
	case "tenant":
		return k.Tenant
	case "country":
		return k.Country
	case "region":
		return k.Region
	case "zone":
		return k.Zone
	}
	return word
}

// RuleOrigin says who asked for a node rule.
type RuleOrigin uint8

// The origins. A native rule is one that the orchestrator itself would apply.
const (
	Native RuleOrigin = iota
	FromBlock
	FromTenancy
	FromResidency
)

// Boundary reports whether such a rule is one that no fix may relax.
func (o RuleOrigin) Boundary() bool { return o == FromTenancy || o == FromResidency }
