package swarm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/note"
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
	result.Alterations = note.Messages(in.strayBlocks())
	if warning := in.unnamedStack(p); warning != "" {
		result.Alterations = append(result.Alterations, warning)
	}
	doc.Index("/services")
	for _, name := range doc.Members("/services") {
		alterations, errs := in.compileService(doc, e, name, p)
		for _, line := range alterations {
			result.Alterations = append(result.Alterations, fmt.Sprintf("service %s: %s", name, line))
		}
		result.Errors = append(result.Errors, errs...)
	}
	// Services take shared blocks from the extensions at the top.
	for _, name := range doc.Members("") {
		if strings.HasPrefix(name, "x-") {
			e.Remove(string(jsontext.Pointer("").AppendToken(name)) + blockField)
		}
	}
	return result
}

func (in *Inputs) compileService(doc *source.Document, e *source.Editor, name string, p *model.Policy) (alterations []string, errs []error) {
	prefix := servicePointer(name)
	if err := checkBlockKey(doc.Members(prefix)); err != nil {
		errs = append(errs, source.Errorf(doc.At(prefix), "service %s: %v", name, err))
	}
	s, mode := in.asWritten(doc, e, prefix)
	intent := intentOf(s, p)
	if intent.refusal != nil {
		return nil, append(errs, intent.refusal)
	}
	// A constraint with a variable in it may come to mean anything.
	native := nativeRules(slices.DeleteFunc(slices.Clone(s.task.placement.Constraints), hasVariable))
	constraints := intent.constraints(native)
	alterations, errs = intent.compromises(), append(errs, intent.inexpressible(native)...)

	const modeMatters = "a service of no tenant is kept off tenants' nodes unless it is global"
	s.mode.Global = &api.GlobalService{}
	switch ifGlobal := intentOf(s, p); {
	case slices.Equal(ifGlobal.constraints(native), constraints):
	case hasVariable(mode):
		errs = append(errs, source.Errorf(s.at(modeField), "service %s: its mode is a variable, and %s; write the mode out", name, modeMatters))
	case mode == "" && e.Get(prefix+"/image") == nil:
		alterations = append(alterations, fmt.Sprintf("taken to be replicated: %s, so if another file makes it so, give its mode here too (%s)", modeMatters, s.at("")))
	}
	for _, text := range constraints {
		e.Set(prefix+constraintsField+"-", text)
	}
	for _, level := range intent.levels() {
		if slices.Contains([]string{`"3.0"`, `"3.1"`, `"3.2"`}, string(e.Get("/version"))) {
			alterations = append(alterations, fmt.Sprintf("the spread over %s dropped: it needs version 3.3 or later (%s)", level.Name, doc.At("/version")))
		} else {
			e.Set(prefix+preferencesField+"-", writtenPreference{level.Name})
		}
	}
	e.Remove(prefix + blockField)
	return alterations, errs
}

func hasVariable(text string) bool { return strings.Contains(text, "$") }

type writtenPreference struct {
	Spread string `json:"spread"`
}

// asWritten returns as much of a service as decides its intent. What has the wrong form is left for Docker to refuse.
func (in *Inputs) asWritten(doc *source.Document, e *source.Editor, prefix string) (s *service, mode string) {
	var deploy struct {
		Mode      string `json:"mode"`
		Placement struct {
			Constraints []string            `json:"constraints"`
			Preferences []writtenPreference `json:"preferences"`
		} `json:"placement"`
	}
	_ = json.Unmarshal(e.Get(prefix+"/deploy"), &deploy)
	s = &service{
		stack: in.stack, block: e.Get(prefix + blockField), task: &taskSpec{placement: api.Placement{Constraints: deploy.Placement.Constraints}},
		at: func(field string) model.Source { return doc.At(prefix + field) },
	}
	if deploy.Mode == "global" || deploy.Mode == "global-job" {
		s.mode.Global = &api.GlobalService{}
	}
	for _, preference := range deploy.Placement.Preferences {
		s.task.placement.Preferences = append(s.task.placement.Preferences, spreadOver(preference.Spread))
	}
	return s, deploy.Mode
}

func nativeRules(constraints []string) (rules []model.NodeRule) {
	for _, text := range constraints {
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
