package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Resolved is all that a placement block and the policy ask of one workload.
type Resolved struct {
	Hard, Soft []Rule
	// Spread holds label keys, the outermost first.
	Spread []Rule
	// Apart names the workloads whose replicas it may not share a node with.
	Apart      []model.Named
	Gang       int
	GangSource model.Source
	// Ignored says what in the block can have no effect.
	Ignored []string
}

// Rule is a condition on one node label, or on the node's name. Its operator is In,
// NotIn or DoesNotExist.
type Rule struct {
	model.Requirement
	Origin model.RuleOrigin
	// Subject names what brought the rule in, unless that is the block.
	Subject string
	Source  model.Source
	// InBlock is set if the block asks for it, and not the policy.
	InBlock bool
}

// NodeRule returns the rule for the engine, given the orchestrator's form of its condition.
func (r Rule) NodeRule(kind model.RuleKind, anyOf ...model.Term) model.NodeRule {
	return model.NodeRule{Kind: kind, AnyOf: anyOf, Origin: r.Origin, BroughtBy: r.Subject, Source: r.Source}
}

// Added words an alteration: what the rule became, and why.
func (r Rule) Added(what string) string {
	return fmt.Sprintf("placement: %s adds %s (%s)", cmp.Or(r.Subject, "its block"), what, r.Source)
}

// Empty reports whether nothing is asked.
func (in *Resolved) Empty() bool {
	return len(in.Hard)+len(in.Soft)+len(in.Spread)+len(in.Apart)+in.Gang == 0
}

// Workload is as much of a workload as decides its rules.
type Workload struct {
	// Block and Tenant are nil where it has none.
	Block  *Block
	Tenant *model.Tenant
	// PerNode is set for DaemonSets and global services.
	PerNode     bool
	NativeRules []NativeRule
}

// NativeRule is a rule that the workload has in its orchestrator's own form.
type NativeRule struct {
	// Attribute is the label that it tests, or the node's name for a pin.
	model.Attribute
	Spreads bool
	Source  model.Source
}

// Dialect is what differs between orchestrators.
type Dialect struct {
	Keys model.LabelKeys
	// Attribute returns what on a node a key addresses.
	Attribute func(key string) model.Attribute
	// Check says what is wrong with a label or a name that a block gives.
	Check func(model.Requirement) error
}

// Resolve returns all that is asked of a workload. If its block is refused, the policy's rules come with the error.
func Resolve(p *model.Policy, dialect Dialect, w Workload) (Resolved, error) {
	r := resolver{Dialect: dialect, Workload: w}
	r.addPolicy(p)
	policyAlone := Resolved{Hard: slices.Clip(r.resolved.Hard)}
	if w.Block != nil {
		r.addBlock()
	}
	if r.err != nil {
		return policyAlone, r.err
	}
	return r.resolved, nil
}

type resolver struct {
	Dialect
	Workload
	resolved Resolved
	err      error
}

func (r *resolver) oneOf(key string, values ...string) model.Requirement {
	return model.Requirement{Attribute: r.Attribute(key), Operator: model.In, Values: values}
}

func (r *resolver) addPolicy(p *model.Policy) {
	add := func(requirement model.Requirement, origin model.RuleOrigin, subject string, at model.Source) {
		r.resolved.Hard = append(r.resolved.Hard, Rule{Requirement: requirement, Origin: origin, Subject: subject, Source: at})
	}
	t := r.Tenant
	if t == nil {
		if p.HasTenants() && !r.PerNode {
			add(model.Requirement{Attribute: r.Attribute(r.Keys.Tenant), Operator: model.DoesNotExist},
				model.FromTenancy, "the policy on tenants' nodes", p.Source)
		}
		return
	}
	add(r.oneOf(r.Keys.Tenant, t.Name), model.FromTenancy, "tenant "+t.Name, t.Source)
	if t.Countries != nil {
		add(r.oneOf(r.Keys.Country, t.Countries...), model.FromResidency, "the residency of tenant "+t.Name, t.ResidencySource)
	}
	if t.Regions != nil {
		add(r.oneOf(r.Keys.Region, t.Regions...), model.FromResidency, "the residency of tenant "+t.Name, t.ResidencySource)
	}
}

func (r *resolver) addBlock() {
	b, tenant := r.Block, cmp.Or(r.Tenant, &model.Tenant{})
	r.addResidency("/residency/countries", r.Keys.Country, b.Residency.Countries, tenant.Countries)
	r.addResidency("/residency/regions", r.Keys.Region, b.Residency.Regions, tenant.Regions)
	r.resolved.Hard = append(r.resolved.Hard, r.labelRules("/require", b.Require, model.In)...)
	if b.Node != "" {
		r.resolved.Hard = append(r.resolved.Hard,
			r.rule("/node", model.Requirement{Attribute: model.NodeName, Operator: model.In, Values: []string{b.Node}}))
	}
	r.resolved.Soft = slices.Concat(r.labelRules("/prefer", b.Prefer, model.In), r.labelRules("/avoid", b.Avoid, model.NotIn))
	if b.Zone != "" {
		r.resolved.Soft = append(r.resolved.Soft, r.rule("/zone", r.oneOf(r.Keys.Zone, b.Zone)))
	}
	for i, word := range b.Spread {
		pointer := jsontext.Pointer("/spread").AppendToken(strconv.Itoa(i))
		level := r.rule(pointer, model.Requirement{Attribute: r.Attribute(r.Keys.Resolve(word)), Operator: model.Exists})
		if slices.ContainsFunc(r.resolved.Spread, func(other Rule) bool { return other.Key == level.Key }) {
			r.fail(pointer, "the label %s is listed twice", level.Key)
		}
		r.resolved.Spread = append(r.resolved.Spread, level)
	}
	for i, name := range b.Apart {
		r.resolved.Apart = append(r.resolved.Apart, model.Named{
			Name: name, Source: b.places[jsontext.Pointer("/apart").AppendToken(strconv.Itoa(i))],
		})
	}
	if b.Gang > 1 {
		r.resolved.Gang, r.resolved.GangSource = b.Gang, b.places["/gang"]
	}
	if r.PerNode && len(r.resolved.Soft)+len(r.resolved.Spread) > 0 {
		r.resolved.Soft, r.resolved.Spread = nil, nil
		r.resolved.Ignored = append(r.resolved.Ignored,
			fmt.Sprintf("the placement block's soft rules dropped: it runs on every node that suits it (%s)", b.Source()))
	}
}

func (r *resolver) fail(pointer jsontext.Pointer, format string, args ...any) {
	if r.err == nil {
		r.err = r.Block.errorAt(pointer, format, args...)
	}
}

// addResidency puts a block's list in the place of its tenant's, which must include it.
func (r *resolver) addResidency(pointer jsontext.Pointer, key string, values, allowed []string) {
	if values == nil {
		return
	}
	for _, value := range values {
		if allowed != nil && !slices.Contains(allowed, value) {
			r.fail(pointer, "%s would widen the residency of tenant %s, which is %s (%s)",
				value, r.Tenant.Name, strings.Join(allowed, ", "), r.Tenant.ResidencySource)
		}
	}
	rule := r.rule(pointer, r.oneOf(key, values...))
	rule.Origin, rule.Subject = model.FromResidency, "its residency"
	r.resolved.Hard = slices.DeleteFunc(slices.Clone(r.resolved.Hard), func(other Rule) bool {
		return other.Origin == model.FromResidency && other.Attribute == rule.Attribute
	})
	r.resolved.Hard = append(r.resolved.Hard, rule)
}

func (r *resolver) labelRules(pointer jsontext.Pointer, labels map[string]string, operator model.Operator) (rules []Rule) {
	for _, word := range slices.Sorted(maps.Keys(labels)) {
		requirement := r.oneOf(r.Keys.Resolve(word), labels[word])
		requirement.Operator = operator
		rules = append(rules, r.rule(pointer.AppendToken(word), requirement))
	}
	return rules
}

// rule checks one of the block's conditions, which must not be written natively as well.
func (r *resolver) rule(pointer jsontext.Pointer, requirement model.Requirement) Rule {
	if err := r.Check(requirement); err != nil {
		r.fail(pointer, "%v", err)
	}
	spreads := requirement.Operator == model.Exists
	for _, written := range r.NativeRules {
		if written.Attribute != requirement.Attribute || written.Spreads != spreads {
			continue
		}
		what := "the label " + written.Key + " is also tested"
		if spreads {
			what = "a spread over " + written.Key + " is also written"
		} else if written.Attribute == model.NodeName {
			what = "the node is also pinned"
		}
		r.fail(pointer, "%s at %s; keep one of the two", what, written.Source)
	}
	return Rule{Requirement: requirement, Origin: model.FromBlock, Source: r.Block.places[pointer], InBlock: true}
}

// Compiled is what there is to say about one compiled document.
type Compiled struct {
	// Alterations are the soft rules that the target cannot express, and what became of them.
	Alterations []string
	// Errors are the blocks that are refused, and the hard rules that the target cannot express.
	Errors []error
	// Notes say what compiling took for granted, or could not tell.
	Notes []note.Note
}

// PolicyRecord is the annotation or label in which compile lists the rules that it wrote for
// the policy, so that compiling again can tell them from the author's own.
const PolicyRecord = "berth/policy"
