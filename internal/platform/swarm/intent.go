package swarm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/docker/cli/cli/compose/interpolation"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

const (
	blockKey   = "x-placement"
	blockField = "/" + blockKey
	stackLabel = "com.docker.stack.namespace"
)

// intent is what a service's block and the policy ask, with the hard rules in Swarm's terms.
type intent struct {
	policy.Intent
	rules []model.NodeRule
	// refusal is why the block is refused, if it is.
	refusal *document.Error
	// outdated are the constraints from an earlier compile that these rules replace.
	outdated []string
}

// intentOf needs of a service only its stack, mode, placement, block and record.
func intentOf(s *service, t tenancy) intent {
	p := t.Policy
	w := policy.Workload{Tenant: p.OwnerOfStack(s.stack), PerNode: s.global()}
	var unreadable error
	if s.block != nil {
		w.Block, unreadable = policy.ParseBlock(string(s.block), func(pointer jsontext.Pointer, _ int) model.Source { return s.at(blockField + string(pointer)) })
		w.Written = writtenRules(s)
	}
	resolved, err := policy.Resolve(p, policy.Dialect{Keys: p.Keys(model.SwarmLabels), Attribute: attributeOf, Check: checkRequirement}, w)
	in := intent{Intent: resolved}
	in.refusal, _ = errors.AsType[*document.Error](errors.Join(unreadable, err))
	// The swarm refuses nothing that it runs already, so there a name like a tenant's is a fault.
	if bad, refused := errors.AsType[*document.Error](policy.CheckStack(p, s.stack)); refused && s.doc == nil {
		in.refusal = bad
	}
	for _, rule := range in.Hard {
		in.rules = append(in.rules, rule.NodeRule(model.RuleConstraint, constraintsFor(rule.Requirement, t)...))
	}
	for _, name := range s.record.apart {
		if !slices.ContainsFunc(in.Apart, func(known model.Named) bool { return known.Name == name }) {
			in.Apart = append(in.Apart, model.Named{Name: name, Source: s.at(labelsField)})
		}
	}
	if s.doc == nil {
		in.outdated = s.record.outdated(&in, p)
		in.refusal = cmp.Or(in.refusal, in.checkResidency(s, p))
	}
	return in
}

// checkResidency refuses a block that requires a country or a region outside the service's residency, compiled or not.
func (in *intent) checkResidency(s *service, p *model.Policy) *document.Error {
	for i, required := range in.Hard {
		if required.Origin != model.FromBlock || !isResidencyLabel(required.Attribute, p) || hasVariable(required.Values[0]) {
			continue
		}
		refuse := func(reason string) *document.Error {
			refusal, _ := errors.AsType[*document.Error](document.Errorf(required.Source, "placement block require: no node can have %s=%s and also meet %s",
				required.Key, required.Values[0], reason))
			return refusal
		}
		mayAllow := func(value string) bool { return hasVariable(value) || strings.EqualFold(value, required.Values[0]) }
		for _, rule := range in.Hard {
			if rule.Origin == model.FromResidency && rule.Attribute == required.Attribute && !slices.ContainsFunc(rule.Values, mayAllow) {
				return refuse(fmt.Sprintf("%s, which is %s (%s)", rule.Subject, strings.Join(rule.Values, ", "), rule.Source))
			}
		}
		for _, text := range s.task.placement.Constraints {
			if s.record.has(text) && !slices.Contains(in.outdated, text) && contradict(assuredRules([]string{text}), in.rules[i:i+1]) {
				return refuse("the compiled constraint " + text + ", which only a new residency replaces")
			}
		}
	}
	return nil
}

// attributeOf lets a block name a node label plainly, or anything as a constraint would.
func attributeOf(key string) model.Attribute {
	if attribute, isLabel := labelAttribute(key); isLabel {
		return attribute
	}
	if fact := strings.ToLower(key); slices.Contains(fixedKeys, fact) {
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
func constraintsFor(r model.Requirement, t tenancy) (anyOf []model.Term) {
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

// writtenRules leaves out what an earlier compile wrote.
func writtenRules(s *service) (all []policy.Written) {
	for i, text := range s.task.placement.Constraints {
		if s.record.has(text) {
			continue
		}
		written := policy.Written{Attribute: testedBy(text), Source: s.at(fmt.Sprint(constraintsField, i))}
		all = append(all, written)
		if pins := written.Key == model.HostnameFact || written.Key == model.IDFact; pins && strings.Contains(text, string(model.Is)) {
			all = append(all, policy.Written{Attribute: model.NodeName, Source: written.Source})
		}
	}
	for i, descriptor := range s.task.spreads() {
		all = append(all, policy.Written{Attribute: attributeOf(descriptor), Spreads: true, Source: s.at(fmt.Sprint(preferencesField, i))})
	}
	return all
}

// levels returns the spread preferences that the block comes to.
func (in *intent) levels() (levels []model.Level) {
	for _, rule := range in.Spread {
		if name := (model.Requirement{Attribute: rule.Attribute, Operator: model.Is}).AttributeName(); strings.Contains(name, ".labels.") && rule.Key != "node" {
			levels = append(levels, model.Level{Attribute: rule.Attribute, Name: name, Source: rule.Source})
		}
	}
	return levels
}

// compromises words the soft rules that Swarm has no way to say.
func (in *intent) compromises() []string {
	lines := slices.Clone(in.Ignored)
	for _, rule := range in.Soft {
		lines = append(lines, fmt.Sprintf("the preference for %s dropped: Swarm can spread tasks, but cannot prefer nodes (%s)", rule, rule.Source))
	}
	for _, rule := range in.Spread {
		if rule.Scope == model.InFacts && !strings.HasPrefix(rule.Key, engineFactPrefix) {
			lines = append(lines, fmt.Sprintf("the spread over %s dropped: Swarm spreads only over labels (%s)", rule.Key, rule.Source))
		}
	}
	return lines
}

// inexpressible returns an error for each hard rule that Swarm has no way to say.
func (in *intent) inexpressible(native []model.NodeRule) (errs []error) {
	for i, rule := range in.rules {
		first := rule.AnyOf[0][0]
		switch value := first.Values[0]; {
		case rule.ImpliedBy(native):
		case len(rule.AnyOf) > 1:
			errs = append(errs, document.Errorf(rule.Source, "Swarm cannot express %s, since its constraints have no \"or\"; "+
				"narrow it to one value in the service's block", in.Hard[i]))
		case !validKey.MatchString(first.AttributeName()) && !hasVariable(first.Key):
			errs = append(errs, document.Errorf(rule.Source, "a Swarm constraint cannot test the label %s: its key takes only letters, digits and _-.", first.Key))
		case !validValue.MatchString(value) && !hasVariable(value):
			errs = append(errs, document.Errorf(rule.Source, "a Swarm constraint cannot have the value %q", value))
		}
	}
	if in.Gang > 0 {
		errs = append(errs, document.Errorf(in.GangSource, "Swarm cannot start tasks as a gang"))
	}
	return errs
}

// applyTo gives a template just what the service's compiled form would have.
func (in *intent) applyTo(template *model.Template, fromStack bool) {
	shape := template.Shape
	for _, outdated := range nativeRules(in.outdated) {
		shape.NodeRules = slices.DeleteFunc(shape.NodeRules, func(rule model.NodeRule) bool { return rule.String() == outdated.String() })
		template.RoutineAlterations = append(template.RoutineAlterations, "placement: compiling again removes the constraint "+outdated.String())
	}
	unenforced := slices.ContainsFunc(in.rules, func(rule model.NodeRule) bool { return !rule.ImpliedBy(shape.NodeRules) })
	shape.NodeRules, shape.Gang = append(shape.NodeRules, in.rules...), in.Gang
	for i, rule := range in.rules {
		template.RoutineAlterations = append(template.RoutineAlterations, in.Hard[i].Added("the constraint "+rule.String()))
	}
	for _, level := range in.levels() {
		shape.Batch.Levels = append(shape.Batch.Levels, level)
		template.RoutineAlterations = append(template.RoutineAlterations, policy.Rule{Source: level.Source}.Added("a spread over "+level.Name))
	}
	template.Alterations = append(template.Alterations, in.compromises()...)
	if in.refusal != nil && template.Rejection == "" {
		template.Rejection, template.RefusedAt = in.refusal.Rejection(), in.refusal.Source
	}
	template.Uncompiled = fromStack && (unenforced || len(in.levels()) > 0 || in.outdated != nil)
	if unenforced && !fromStack {
		template.Notes = append(template.Notes, note.PolicyNotDeployed.New("it is placed under the policy, which Swarm ignores until its stack is compiled"))
	}
	for _, err := range in.inexpressible(shape.NodeRules) {
		template.Notes = append(template.Notes, note.NotCompilable.New("it is placed under a rule that cannot be compiled (%v)", err))
	}
}

// checkBlockKey refuses a misspelt block, which Docker would take for somebody's extension.
func checkBlockKey(keys []string) error {
	for _, key := range keys {
		if hint := spelling.Hint(key, []string{blockKey}); hint != "" {
			return fmt.Errorf("unknown key %s%s", key, hint)
		}
	}
	return nil
}

// checkBlockLabel refuses a block that is written as it would be on Kubernetes, where nothing would read it.
func checkBlockLabel(keys iter.Seq[string]) error {
	for key := range keys {
		if strings.EqualFold(key, "berth/placement") || strings.EqualFold(key, blockKey) {
			return fmt.Errorf("the label %s has no effect in a stack; write the block as the service's %s, beside its image", key, blockKey)
		}
	}
	return nil
}

// strayBlocks warns of a block at the top of a file, unless a service takes it from there.
func (in *Inputs) strayBlocks() (notes []note.Note) {
	for _, doc := range in.StackFiles() {
		text := doc.Value(blockField)
		// Stacks also keep Docker's own placement under this name.
		block, err := policy.ParseBlock(string(text), func(jsontext.Pointer, int) model.Source { return doc.At(blockField) })
		if text != nil && err == nil && !bytes.Contains(doc.Value("/services"), []byte(`"`+blockKey+`":`)) {
			notes = append(notes, note.StrayBlock.New("this %s applies to no service; put it in each one that it is meant for", blockKey).At(block.Source()))
		}
	}
	return notes
}

// readBlock merges a service's block from the files itself, since Docker's loader would join their residency lists.
func (c *conversion) readBlock() jsontext.Value {
	c.check("", checkBlockKey(slices.Sorted(maps.Keys(c.given.Extras))))
	c.check("/labels", checkBlockLabel(maps.Keys(c.given.Labels)))
	c.check(labelsField, checkBlockLabel(maps.Keys(c.given.Deploy.Labels)))
	if _, present := c.given.Extras[blockKey]; !present {
		return nil
	}
	var block jsontext.Value
	for _, file := range c.stackFiles {
		block = policy.MergeBlocks(block, file.doc.Value(servicePointer(c.given.Name)+blockField))
	}
	var written any
	c.check(blockField, json.Unmarshal(block, &written))
	filled, err := interpolation.Interpolate(map[string]any{blockKey: written}, interpolation.Options{LookupValue: func(name string) (string, bool) {
		value, set := c.environment[name]
		return value, set
	}})
	c.check(blockField, err)
	block, err = json.Marshal(filled[blockKey], json.Deterministic(true))
	c.check(blockField, err)
	return block
}
