package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// Service is as much of a service as decides its placement rules.
type Service struct {
	Stack  string
	Global bool
	// Running is set if it comes from the swarm, and not from a stack file.
	Running bool
	// Constraints and Spreads are its own, as written.
	Constraints, Spreads []string
	// Block is its placement block, or nil.
	Block  jsontext.Value
	Record Record
	// At finds a field by its pointer within a stack file's service.
	At func(pointer string) model.Source
}

// Rules is what a service's placement block and the policy ask of it, with the hard rules as Swarm constraints.
type Rules struct {
	policy.Resolved
	// nodeRules has one rule for each of Hard.
	nodeRules []model.NodeRule
	// refusal is why the block is refused, if it is.
	refusal *document.Error
	// Outdated are the constraints from an earlier compile that these rules replace.
	Outdated []string
}

// Resolve works out what a service's block and the policy ask of it.
func Resolve(s *Service, t Tenancy) Rules {
	p := t.Policy
	w := policy.Workload{Tenant: p.OwnerOfStack(s.Stack), PerNode: s.Global}
	var unreadable error
	if s.Block != nil {
		w.Block, unreadable = policy.ParseBlock(string(s.Block), func(pointer jsontext.Pointer, _ int) model.Source {
			return s.At(stackfile.BlockField + string(pointer))
		})
		w.NativeRules = ownRules(s)
	}
	resolved, err := policy.Resolve(p, policy.Dialect{Keys: p.Keys(model.SwarmLabels), Attribute: attributeOf, Check: checkRequirement}, w)
	rs := Rules{Resolved: resolved}
	rs.refusal, _ = errors.AsType[*document.Error](errors.Join(unreadable, err))
	// The swarm refuses nothing that it runs already, so there a name like a tenant's is a fault.
	if bad, refused := errors.AsType[*document.Error](policy.CheckStack(p, s.Stack)); refused && !s.Running {
		rs.refusal = bad
	}
	for _, rule := range rs.Hard {
		rs.nodeRules = append(rs.nodeRules, rule.NodeRule(model.RuleConstraint, constraintsFor(rule.Requirement, t)...))
	}
	for _, name := range s.Record.Apart {
		if !slices.ContainsFunc(rs.Apart, func(known model.Named) bool { return known.Name == name }) {
			rs.Apart = append(rs.Apart, model.Named{Name: name, Source: s.At(stackfile.LabelsField)})
		}
	}
	if !s.Running {
		rs.Outdated = s.Record.outdated(&rs, p)
		rs.refusal = cmp.Or(rs.refusal, rs.checkResidency(s, p))
	}
	return rs
}

// checkResidency refuses a block that requires a country or a region outside the service's residency, compiled or not.
func (rs *Rules) checkResidency(s *Service, p *model.Policy) *document.Error {
	for i, required := range rs.Hard {
		if required.Origin != model.FromBlock || !isResidencyLabel(required.Attribute, p) || hasVariable(required.Values[0]) {
			continue
		}
		refuse := func(reason string) *document.Error {
			refusal, _ := errors.AsType[*document.Error](document.Errorf(required.Source,
				"placement block require: no node can have %s=%s and also meet %s",
				required.Key, required.Values[0], reason))
			return refusal
		}
		mayAllow := func(value string) bool { return hasVariable(value) || strings.EqualFold(value, required.Values[0]) }
		for _, rule := range rs.Hard {
			if rule.Origin == model.FromResidency && rule.Attribute == required.Attribute && !slices.ContainsFunc(rule.Values, mayAllow) {
				return refuse(fmt.Sprintf("%s, which is %s (%s)", rule.Subject, strings.Join(rule.Values, ", "), rule.Source))
			}
		}
		for _, text := range s.Constraints {
			if s.Record.has(text) && !slices.Contains(rs.Outdated, text) && contradict(literalRules([]string{text}), rs.nodeRules[i:i+1]) {
				return refuse("the compiled constraint " + text + ", which only a new residency replaces")
			}
		}
	}
	return nil
}

// attributeOf lets a block name a node label plainly, or anything as a constraint would.
func attributeOf(key string) model.Attribute {
	if attribute, isLabel := LabelAttribute(key); isLabel {
		return attribute
	}
	if fact := strings.ToLower(key); slices.Contains(FixedKeys, fact) {
		return model.Fact(fact)
	}
	return model.Label(key)
}

func checkRequirement(r model.Requirement) error {
	if r.Attribute == model.Fact(model.IPFact) && r.Operator != model.Exists {
		return errors.New("a block cannot test " + model.IPFact + "; write it under deploy.placement.constraints")
	}
	if slices.Contains(r.Values, "") {
		return errors.New("the value is empty; is a variable not set?")
	}
	return nil
}

// constraintsFor returns the alternatives, each of one or more constraints, that a requirement comes to.
func constraintsFor(r model.Requirement, t Tenancy) (anyOf []model.Term) {
	if r.Operator == model.DoesNotExist {
		return []model.Term{t.exclusion()}
	}
	if r.Scope == model.InName {
		r.Attribute = model.Fact(model.HostnameFact)
	}
	for _, value := range r.Values {
		anyOf = append(anyOf, model.Term{{Attribute: r.Attribute, Operator: model.Is, Values: []string{value}}})
	}
	return anyOf
}

// testedBy reads only a constraint's key, since its value may be a variable that is yet to be filled in.
func testedBy(constraint string) model.Attribute {
	key, _, _ := strings.Cut(strings.Replace(constraint, string(model.IsNot), string(model.Is), 1), string(model.Is))
	return attributeOf(strings.TrimSpace(key))
}

// ownRules leaves out what an earlier compile wrote.
func ownRules(s *Service) (all []policy.NativeRule) {
	for i, text := range s.Constraints {
		if s.Record.has(text) {
			continue
		}
		written := policy.NativeRule{Attribute: testedBy(text), Source: s.At(fmt.Sprint(stackfile.ConstraintsField, i))}
		all = append(all, written)
		if pins := written.Key == model.HostnameFact || written.Key == model.IDFact; pins && strings.Contains(text, string(model.Is)) {
			all = append(all, policy.NativeRule{Attribute: model.NodeName, Source: written.Source})
		}
	}
	for i, descriptor := range s.Spreads {
		all = append(all, policy.NativeRule{
			Attribute: attributeOf(descriptor), Spreads: true, Source: s.At(fmt.Sprint(stackfile.PreferencesField, i)),
		})
	}
	return all
}

// levels returns the spread preferences that the block comes to.
func (rs *Rules) levels() (levels []model.Level) {
	for _, rule := range rs.Spread {
		name := (model.Requirement{Attribute: rule.Attribute, Operator: model.Is}).AttributeName()
		if strings.Contains(name, ".labels.") && rule.Key != "node" {
			levels = append(levels, model.Level{Attribute: rule.Attribute, Name: name, Source: rule.Source})
		}
	}
	return levels
}

// droppedRules words the soft rules that Swarm has no way to say.
func (rs *Rules) droppedRules() []string {
	lines := slices.Clone(rs.Ignored)
	for _, rule := range rs.Soft {
		lines = append(lines, fmt.Sprintf("the preference for %s dropped: Swarm can spread tasks, but cannot prefer nodes (%s)",
			rule, rule.Source))
	}
	for _, rule := range rs.Spread {
		if rule.Scope == model.InFacts && !strings.HasPrefix(rule.Key, EngineFactPrefix) {
			lines = append(lines, fmt.Sprintf("the spread over %s dropped: Swarm spreads only over labels (%s)", rule.Key, rule.Source))
		}
	}
	return lines
}

// Inexpressible returns an error for each hard rule that Swarm has no way to say.
func (rs *Rules) Inexpressible(native []model.NodeRule) (errs []error) {
	for i, rule := range rs.nodeRules {
		first := rule.AnyOf[0][0]
		switch value := first.Values[0]; {
		case rule.ImpliedBy(native):
		case len(rule.AnyOf) > 1:
			errs = append(errs, document.Errorf(rule.Source, "Swarm cannot express %s, since its constraints have no \"or\"; "+
				"narrow it to one value in the service's block", rs.Hard[i]))
		case !validKey.MatchString(first.AttributeName()) && !hasVariable(first.Key):
			errs = append(errs, document.Errorf(rule.Source,
				"a Swarm constraint cannot test the label %s: its key takes only letters, digits and _-.", first.Key))
		case !validValue.MatchString(value) && !hasVariable(value):
			errs = append(errs, document.Errorf(rule.Source, "a Swarm constraint cannot have the value %q", value))
		}
	}
	if rs.Gang > 0 {
		errs = append(errs, document.Errorf(rs.GangSource, "Swarm cannot start tasks as a gang"))
	}
	return errs
}

// ApplyTo gives a template just what the service's compiled form would have.
func (rs *Rules) ApplyTo(template *model.Template, fromStack bool) {
	shape := template.Shape
	for _, outdated := range NativeRules(rs.Outdated) {
		shape.NodeRules = slices.DeleteFunc(shape.NodeRules, func(rule model.NodeRule) bool { return rule.String() == outdated.String() })
		template.RoutineAlterations = append(template.RoutineAlterations,
			"placement: compiling again removes the constraint "+outdated.String())
	}
	unenforced := slices.ContainsFunc(rs.nodeRules, func(rule model.NodeRule) bool { return !rule.ImpliedBy(shape.NodeRules) })
	shape.NodeRules = append(shape.NodeRules, rs.nodeRules...)
	shape.Gang = rs.Gang
	for i, rule := range rs.nodeRules {
		template.RoutineAlterations = append(template.RoutineAlterations, rs.Hard[i].Added("the constraint "+rule.String()))
	}
	for _, level := range rs.levels() {
		shape.Batch.Levels = append(shape.Batch.Levels, level)
		template.RoutineAlterations = append(template.RoutineAlterations,
			policy.Rule{Source: level.Source}.Added("a spread over "+level.Name))
	}
	template.Alterations = append(template.Alterations, rs.droppedRules()...)
	if rs.refusal != nil && template.Rejection == "" {
		template.Rejection, template.RefusedAt = rs.refusal.Rejection(), rs.refusal.Source
	}
	template.Uncompiled = fromStack && (unenforced || len(rs.levels()) > 0 || rs.Outdated != nil)
	if unenforced && !fromStack {
		template.Notes = append(template.Notes,
			note.PolicyNotDeployed.New("it is placed under the policy, which Swarm ignores until its stack is compiled"))
	}
	for _, err := range rs.Inexpressible(shape.NodeRules) {
		template.Notes = append(template.Notes, note.NotCompilable.New("it is placed under a rule that cannot be compiled (%v)", err))
	}
}

// Constraints returns those that the hard rules add to the native ones.
func (rs *Rules) Constraints(native []model.NodeRule) (texts []string) {
	for _, rule := range rs.nodeRules {
		for _, r := range rule.AnyOf[0] {
			if one := (model.NodeRule{AnyOf: []model.Term{{r}}}); !rule.ImpliedBy(native) && !one.ImpliedBy(native) {
				texts = append(texts, ConstraintText(r))
			}
		}
	}
	return texts
}
