package swarm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/policy"
	"github.com/berth-scheduler/berth/internal/source"
)

// StackFiles returns the documents of the stack.
func (in *Inputs) StackFiles() (docs []*source.Document) {
	for _, file := range in.stackFiles {
		docs = append(docs, file.doc)
	}
	return docs
}

// Compile writes a stack file's blocks, and what the policy asks of its services, as
// constraints and preferences. It reads the file as written, so that variables stay variables.
func (in *Inputs) Compile(doc *source.Document, e *source.Editor, p *model.Policy) (result policy.Compiled) {
	result.Alterations = in.strayBlocks()
	if warning := in.unnamedStack(p); warning != "" {
		result.Alterations = append(result.Alterations, warning)
	}
	canSpread := !slices.Contains([]string{`"3.0"`, `"3.1"`, `"3.2"`}, string(e.Get("/version")))
	doc.Index("/services")
	for _, name := range doc.Members("/services") {
		prefix := servicePointer(name)
		if err := checkBlockKey(doc.Members(prefix)); err != nil {
			result.Errors = append(result.Errors, source.Errorf(doc.At(prefix), "service %s: %v", name, err))
		}
		s := in.asWritten(doc, e, prefix)
		intent := intentOf(s, p)
		if intent.refusal != nil {
			result.Errors = append(result.Errors, intent.refusal)
			continue
		}
		result.Errors = append(result.Errors, intent.inexpressible(nativeRules(s))...)
		alterations := intent.compromises()
		for _, text := range intent.constraints(nativeRules(s)) {
			e.Set(prefix+constraintsField+"-", text)
		}
		for _, level := range intent.levels() {
			if canSpread {
				e.Set(prefix+preferencesField+"-", map[string]string{"spread": level.Name})
			} else {
				alterations = append(alterations, fmt.Sprintf("the spread over %s dropped: it needs version 3.3 or later (%s)", level.Name, doc.At("/version")))
			}
		}
		for _, line := range alterations {
			result.Alterations = append(result.Alterations, fmt.Sprintf("service %s: %s", name, line))
		}
		e.Remove(prefix + blockField)
	}
	// Services take shared blocks from the extensions at the top.
	for _, name := range doc.Members("") {
		if strings.HasPrefix(name, "x-") {
			e.Remove(string(jsontext.Pointer("").AppendToken(name)) + blockField)
		}
	}
	return result
}

// asWritten returns as much of a service as decides its intent. What has the wrong form is left for Docker to refuse.
func (in *Inputs) asWritten(doc *source.Document, e *source.Editor, prefix string) *service {
	var deploy struct {
		Mode      string `json:"mode"`
		Placement struct {
			Constraints []string `json:"constraints"`
			Preferences []struct {
				Spread string `json:"spread"`
			} `json:"preferences"`
		} `json:"placement"`
	}
	_ = json.Unmarshal(e.Get(prefix+"/deploy"), &deploy)
	s := &service{
		stack: in.stack, block: e.Get(prefix + blockField), task: &taskSpec{placement: api.Placement{Constraints: deploy.Placement.Constraints}},
		at: func(field string) model.Source { return doc.At(prefix + field) },
	}
	if strings.HasPrefix(deploy.Mode, "global") {
		s.mode.Global = &api.GlobalService{}
	}
	for _, preference := range deploy.Placement.Preferences {
		s.task.placement.Preferences = append(s.task.placement.Preferences, api.PlacementPreference{Spread: &api.SpreadOver{SpreadDescriptor: preference.Spread}})
	}
	return s
}

func nativeRules(s *service) (rules []model.NodeRule) {
	for _, text := range s.task.placement.Constraints {
		if c, err := parseConstraint(text); err == nil {
			rules = append(rules, c.rule(model.Source{}))
		}
	}
	return rules
}

// constraints returns those that the hard rules add to the native ones.
func (in *intent) constraints(native []model.NodeRule) (texts []string) {
	for _, rule := range in.rules {
		for _, r := range rule.AnyOf[0] {
			if one := (model.NodeRule{AnyOf: []model.Term{{r}}}); !rule.ImpliedBy(native) && !one.ImpliedBy(native) {
				texts = append(texts, fmt.Sprintf("%s %s %s", r.Subject(), r.Operator, r.Values[0]))
			}
		}
	}
	return texts
}
