package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Tenancy is a policy together with what the nodes add to it. A constraint cannot test for a label's
// absence, so a service of no tenant has to name every tenant that some node is labelled for.
type Tenancy struct {
	*model.Policy
	label model.Attribute
	// TenantNodes have a tenant label, and UnlistedNodes have one that the policy does not list.
	TenantNodes, UnlistedNodes []*model.Node
	// Unlisted holds those of their values that a constraint can name.
	Unlisted []string
}

// NewTenancy sorts the nodes by their tenant labels. The policy may be nil.
func NewTenancy(p *model.Policy, nodes []*model.Node) Tenancy {
	t := Tenancy{Policy: p, label: attributeOf(p.Keys(model.SwarmLabels).Tenant)}
	// Swarm compares values without regard to case.
	listed, seen := map[string]bool{}, map[string]bool{}
	for _, tenant := range cmp.Or(p, &model.Policy{}).Tenants {
		listed[strings.ToLower(tenant.Name)] = true
	}
	for _, n := range nodes {
		value, labelled := n.Get(t.label)
		folded := strings.ToLower(value)
		if labelled {
			t.TenantNodes = append(t.TenantNodes, n)
		}
		if !labelled || listed[folded] {
			continue
		}
		t.UnlistedNodes = append(t.UnlistedNodes, n)
		if !seen[folded] && validValue.MatchString(value) && value == strings.TrimSpace(value) && !hasVariable(value) {
			t.Unlisted = append(t.Unlisted, value)
		}
		seen[folded] = true
	}
	slices.Sort(t.Unlisted)
	return t
}

// WithoutNodes returns the tenancy as it would be if no nodes were known.
func (t Tenancy) WithoutNodes() Tenancy { return Tenancy{Policy: t.Policy, label: t.label} }

// exclusion returns the constraints that stand for "the label does not exist".
func (t Tenancy) exclusion() (term model.Term) {
	exclude := func(value string) {
		term = append(term, model.Requirement{Attribute: t.label, Operator: model.IsNot, Values: []string{value}})
	}
	for _, tenant := range t.Tenants {
		exclude(tenant.Name)
	}
	for _, value := range t.Unlisted {
		exclude(value)
	}
	return term
}

// KeepsOff reports whether a service is meant to stay off every tenant's nodes, by the policy or else by an earlier compile.
func (t Tenancy) KeepsOff(s *Service) bool {
	if t.HasTenants() {
		return t.OwnerOfStack(s.Stack) == nil && !s.Global
	}
	return slices.ContainsFunc(s.Record.ofPolicy, func(text string) bool {
		return testedBy(text) == t.label && strings.Contains(text, string(model.IsNot))
	})
}

// Breach says how some constraints let a service of no tenant onto one of these tenants' nodes, or returns "".
func (t Tenancy) Breach(s *Service, constraints []model.NodeRule, nodes []*model.Node) string {
	at := slices.IndexFunc(nodes, func(n *model.Node) bool { return n.Meets(constraints) })
	if at < 0 || !t.KeepsOff(s) {
		return ""
	}
	n := nodes[at]
	value, _ := n.Get(t.label)
	remedy := "no constraint can name that value, so change the label or remove it"
	if !slices.Contains(t.UnlistedNodes, n) {
		remedy = "compile its stack with this Policy, and deploy it again"
	} else if slices.ContainsFunc(t.Unlisted, func(other string) bool { return strings.EqualFold(other, value) }) {
		remedy = "compile its stack with the nodes among the files, or with that tenant in the Policy, and deploy it again"
	}
	return fmt.Sprintf("its constraints allow node %s, which has the label %s=%q; %s", n.Name, t.label.Key, value, remedy)
}

// TenantUnknown returns a note if a stack could be a tenant's, and nothing says whether it is.
func TenantUnknown(stack string, p *model.Policy) []note.Note {
	if stack != "" || !p.HasTenants() || !slices.ContainsFunc(p.Tenants, func(t model.Tenant) bool { return len(t.Stacks) > 0 }) {
		return nil
	}
	return []note.Note{
		note.TenantUnknown.New("the stack has no name, so berth cannot tell which tenant it belongs to; give its name with --stack"),
	}
}
