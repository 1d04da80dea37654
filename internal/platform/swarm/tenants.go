package swarm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// tenancy is a policy together with what the nodes add to it. A constraint cannot test for a label's
// absence, so a service of no tenant has to name every tenant that some node is labelled for.
type tenancy struct {
	*model.Policy
	label model.Attribute
	// tenantNodes have a tenant label, and unlistedNodes have one that the policy does not list.
	tenantNodes, unlistedNodes []*model.Node
	// unlisted holds those of their values that a constraint can name.
	unlisted []string
}

func newTenancy(p *model.Policy, nodes []*model.Node) tenancy {
	t := tenancy{Policy: p, label: attributeOf(p.Keys(model.SwarmLabels).Tenant)}
	// Swarm compares values without regard to case.
	listed, seen := map[string]bool{}, map[string]bool{}
	for _, tenant := range cmp.Or(p, &model.Policy{}).Tenants {
		listed[strings.ToLower(tenant.Name)] = true
	}
	for _, n := range nodes {
		value, labelled := n.Get(t.label)
		folded := strings.ToLower(value)
		if labelled {
			t.tenantNodes = append(t.tenantNodes, n)
		}
		if !labelled || listed[folded] {
			continue
		}
		t.unlistedNodes = append(t.unlistedNodes, n)
		if !seen[folded] && validValue.MatchString(value) && value == strings.TrimSpace(value) && !hasVariable(value) {
			t.unlisted = append(t.unlisted, value)
		}
		seen[folded] = true
	}
	slices.Sort(t.unlisted)
	return t
}

// withSpareNodes adds the nodes that an autoscaler may bring.
func (in *Inputs) withSpareNodes(nodes []*model.Node) []*model.Node {
	nodes = slices.Clone(nodes)
	for _, pool := range Pools(in.Growing) {
		nodes = append(nodes, pool.Spare...)
	}
	return nodes
}

// exclusion returns the constraints that stand for "the label does not exist".
func (t tenancy) exclusion() (term model.Term) {
	exclude := func(value string) {
		term = append(term, model.Requirement{Attribute: t.label, Operator: model.IsNot, Values: []string{value}})
	}
	for _, tenant := range t.Tenants {
		exclude(tenant.Name)
	}
	for _, value := range t.unlisted {
		exclude(value)
	}
	return term
}

// keepsOff reports whether a service is meant to stay off every tenant's nodes, by the policy or else by an earlier compile.
func (t tenancy) keepsOff(s *service) bool {
	if t.HasTenants() {
		return t.OwnerOfStack(s.stack) == nil && !s.global()
	}
	return slices.ContainsFunc(s.record.ofPolicy, func(text string) bool {
		return testedBy(text) == t.label && strings.Contains(text, string(model.IsNot))
	})
}

// breach says how some constraints let a service of no tenant onto one of these tenants' nodes, or returns "".
func (t tenancy) breach(s *service, constraints []model.NodeRule, nodes []*model.Node) string {
	at := slices.IndexFunc(nodes, func(n *model.Node) bool { return n.Meets(constraints) })
	if at < 0 || !t.keepsOff(s) {
		return ""
	}
	n := nodes[at]
	value, _ := n.Get(t.label)
	remedy := "no constraint can name that value, so change the label or remove it"
	if !slices.Contains(t.unlistedNodes, n) {
		remedy = "compile its stack with this Policy, and deploy it again"
	} else if slices.ContainsFunc(t.unlisted, func(other string) bool { return strings.EqualFold(other, value) }) {
		remedy = "compile its stack with the nodes among the files, or with that tenant in the Policy, and deploy it again"
	}
	return fmt.Sprintf("its constraints allow node %s, which has the label %s=%q; %s", n.Name, t.label.Key, value, remedy)
}

// constraintsOf returns a shape's constraints: all of them, or only those that Swarm has been given.
func constraintsOf(shape *model.Shape, onlyNative bool) []model.NodeRule {
	return slices.DeleteFunc(slices.Clone(shape.NodeRules), func(rule model.NodeRule) bool {
		return rule.Kind != model.RuleConstraint || onlyNative && rule.Origin != model.Native
	})
}

// checkPolicy adds what can be judged only once all the services are known.
func (b *builder) checkPolicy() {
	for _, w := range b.scenario.Workloads {
		if s := b.planned[w]; s != nil {
			b.checkTenancy(w, s)
		}
	}
	b.checkApart()
}

func (b *builder) checkTenancy(w *model.Workload, s *service) {
	fault := func(format, detail string) {
		w.PolicyFaults = append(w.PolicyFaults, model.Fault{Kind: model.MayCrossBoundary, Cause: fmt.Sprintf(format, detail)})
	}
	if bad, refused := errors.AsType[*document.Error](policy.CheckStack(b.tenancy.Policy, s.stack)); refused && !w.Intended {
		fault("It gets no tenant's rules: %s.", bad.Rejection())
	}
	if w.Intended {
		b.notes.Add(tenantUnknown(s.stack, b.tenancy.Policy)...)
	}
	// Compiling keeps a file's service off the listed tenants' nodes. A running one has only the constraints that it was deployed with.
	nodes := b.tenancy.tenantNodes
	if w.Intended {
		nodes = b.tenancy.unlistedNodes
	}
	if len(nodes) == 0 || w.Template.Rejection != "" {
		return
	}
	// A file that has nothing left to compile but the unlisted tenants is compile's output, and is deployed as it is.
	byPolicy := intentOf(s, tenancy{Policy: b.tenancy.Policy, label: b.tenancy.label})
	asItIs := !w.Intended || s.block == nil && byPolicy.outdated == nil && byPolicy.constraints(constraintsOf(w.Template.Shape, true)) == nil
	if breach := b.tenancy.breach(s, constraintsOf(w.Template.Shape, asItIs), nodes); breach != "" {
		fault("It belongs to no tenant, but %s.", breach)
	} else if !asItIs && b.tenancy.keepsOff(s) && b.tenancy.unlisted != nil {
		b.notes.Add(note.UnlistedTenants.New("some nodes are labelled for a tenant that the Policy lacks (%s), so this holds only if berth compile is "+
			"given the nodes with -f; or add that tenant to the Policy", english.Abridge(b.tenancy.unlisted, 3)).On(w.Subject()))
	}
}

// tenantUnknown returns a note if a stack could be a tenant's, and nothing says whether it is.
func tenantUnknown(stack string, p *model.Policy) []note.Note {
	if stack != "" || !p.HasTenants() || !slices.ContainsFunc(p.Tenants, func(t model.Tenant) bool { return len(t.Stacks) > 0 }) {
		return nil
	}
	return []note.Note{note.TenantUnknown.New("the stack has no name, so berth cannot tell which tenant it belongs to; give its name with --stack")}
}
