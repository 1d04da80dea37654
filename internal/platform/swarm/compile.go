package swarm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
)

// StackFiles returns the documents of the stack.
func (in *Inputs) StackFiles() (docs []*document.Document) {
	for _, file := range in.stackFiles {
		docs = append(docs, file.doc)
	}
	return docs
}

// compiler edits one stack. It reads the files as written, so that variables stay variables.
type compiler struct {
	*builder
	*document.Editor
	policy.Compiled
	nodes []*model.Node
}

// Compile merges the stack's files into the editor of the first, and writes their blocks, and what the policy
// asks of their services, as constraints and preferences. Pooled nodes are those that NodePools describe.
func (in *Inputs) Compile(e *document.Editor, pooled []*model.Node, p *model.Policy) (policy.Compiled, error) {
	if err := in.mergeOverrides(e); err != nil {
		return policy.Compiled{}, err
	}
	c := &compiler{builder: &builder{Inputs: in}, Editor: e}
	for _, n := range c.distinctNodes(pooled) {
		c.nodes = append(c.nodes, n.Node)
	}
	c.nodes = in.withSpareNodes(c.nodes)
	c.tenancy = newTenancy(p, c.nodes)
	c.Alterations, c.Notes = note.Messages(in.strayBlocks()), tenantUnknown(in.stack, p)
	names := c.serviceNames()
	services := map[string]compiledService{}
	for _, name := range names {
		services[name] = c.compileService(name)
	}
	for _, name := range names {
		c.checkApart(name, services)
	}
	// Services take shared blocks from the extensions at the top.
	for _, name := range in.stackFiles[0].doc.Members("") {
		if strings.HasPrefix(name, "x-") {
			e.Remove(string(jsontext.Pointer("").AppendToken(name)) + blockField)
		}
	}
	return c.Compiled, nil
}

// serviceNames returns them in the order of the files.
func (c *compiler) serviceNames() (names []string) {
	seen := map[string]bool{}
	for _, file := range c.stackFiles {
		for _, name := range file.doc.Members("/services") {
			if !seen[name] {
				names = append(names, name)
			}
			seen[name] = true
		}
	}
	return names
}

// compiledService is what an apart list is judged by.
type compiledService struct {
	constraints []model.NodeRule
	apart       []model.Named
}

func (c *compiler) fail(at model.Source, format string, args ...any) {
	c.Errors = append(c.Errors, document.Errorf(at, format, args...))
}

func (c *compiler) alter(service string, lines ...string) {
	for _, line := range lines {
		c.Alterations = append(c.Alterations, fmt.Sprintf("service %s: %s", service, line))
	}
}

func (c *compiler) compileService(name string) compiledService {
	prefix := servicePointer(name)
	s, mode := c.asWritten(name)
	if err := checkBlockKey(slices.Sorted(maps.Keys(asMap(c.Get(prefix), "")))); err != nil {
		c.fail(s.at(""), "service %s: %v", name, err)
	}
	for _, field := range []string{"/labels", labelsField} {
		if err := checkBlockLabel(maps.Keys(asMap(c.Get(prefix+field), "="))); err != nil {
			c.fail(s.at(field), "service %s: %v", name, err)
		}
	}
	intent := intentOf(s, c.tenancy)
	if intent.refusal != nil {
		c.Errors = append(c.Errors, intent.refusal)
		return compiledService{}
	}
	kept := slices.DeleteFunc(slices.Clone(s.task.placement.Constraints), func(text string) bool { return slices.Contains(intent.outdated, text) })
	native := assuredRules(kept)
	added := slices.DeleteFunc(intent.constraints(native), func(text string) bool { return slices.Contains(kept, text) })
	c.alter(name, intent.compromises()...)
	c.Errors = append(c.Errors, intent.inexpressible(native)...)
	c.checkMode(name, *s, mode, native)

	for _, text := range added {
		c.Set(prefix+constraintsField+"-", text)
	}
	for i, text := range slices.Backward(s.task.placement.Constraints) {
		if slices.Contains(intent.outdated, text) {
			c.Remove(fmt.Sprint(prefix, constraintsField, i))
		}
	}
	c.writeSpreads(name, &intent)
	s.record.after(&intent, kept, added).write(c.Editor, prefix)
	c.Remove(prefix + blockField)

	compiled := compiledService{assuredRules(slices.Concat(kept, added)), intent.Apart}
	if breach := c.tenancy.breach(s, compiled.constraints, c.tenancy.unlistedNodes); breach != "" {
		c.fail(s.at(""), "service %s belongs to no tenant, but %s", name, breach)
	}
	if len(c.nodes) == 0 && c.tenancy.HasTenants() && c.tenancy.keepsOff(s) {
		c.Notes = append(c.Notes, note.UnlistedTenants.New("the files hold no nodes, so berth assumes that none is labelled for a tenant that the Policy lacks; "+
			"to be sure, add the output of docker node inspect with -f"))
	}
	return compiled
}

// after returns the record of a service that has kept some constraints and gained others.
func (r record) after(in *intent, kept, added []string) (next record) {
	for _, text := range slices.Concat(kept, added) {
		asker := in.askerOf(text)
		switch {
		case !r.has(text) && !slices.Contains(added, text):
		case asker != nil && asker.InBlock, slices.Contains(r.ofBlock, text):
			next.ofBlock = append(next.ofBlock, text)
		default:
			next.ofPolicy = append(next.ofPolicy, text)
		}
	}
	for _, name := range in.Apart {
		next.apart = append(next.apart, name.Name)
	}
	return next
}

// checkMode takes a copy of the service, to see what it would get if it were global.
func (c *compiler) checkMode(name string, s service, mode string, native []model.NodeRule) {
	const modeMatters = "a service of no tenant is kept off tenants' nodes unless it is global"
	asGiven := intentOf(&s, c.tenancy)
	s.mode.Global = &api.GlobalService{}
	switch ifGlobal := intentOf(&s, c.tenancy); {
	case slices.Equal(ifGlobal.constraints(native), asGiven.constraints(native)):
	case hasVariable(mode):
		c.fail(s.at(modeField), "service %s: its mode is a variable, and %s; write the mode out", name, modeMatters)
	case mode == "" && c.Get(servicePointer(name)+"/image") == nil:
		c.alter(name, fmt.Sprintf("taken to be replicated: %s, so if another file makes it so, give that file too (%s)", modeMatters, s.at("")))
	}
}

func (c *compiler) writeSpreads(name string, in *intent) {
	for _, level := range in.levels() {
		if slices.Contains([]string{`"3.0"`, `"3.1"`, `"3.2"`}, string(c.Get("/version"))) {
			c.alter(name, fmt.Sprintf("the spread over %s dropped: it needs version 3.3 or later (%s)", level.Name, c.stackFiles[0].doc.At("/version")))
		} else {
			c.Set(servicePointer(name)+preferencesField+"-", writtenPreference{level.Name})
		}
	}
}

func (c *compiler) checkApart(name string, services map[string]compiledService) {
	ours := services[name]
	for _, other := range ours.apart {
		if err := checkApartName(name, other, slices.Sorted(maps.Keys(services))); err != nil {
			c.Errors = append(c.Errors, err)
			continue
		}
		theirs := services[other.Name].constraints
		switch common := commonNodes(c.nodes, ours.constraints, theirs); {
		case contradict(ours.constraints, theirs):
		case len(c.nodes) == 0:
			c.fail(other.Source, "%s must be kept apart from %s, and Swarm does that only if their constraints allow no common node; "+
				"give them opposite constraints with no variables, or add the output of docker node inspect with -f", name, other.Name)
		case len(common) > 0:
			c.fail(other.Source, "%s; berth why proposes constraints that do", notApart(name, other.Name, common))
		default:
			c.alter(name, fmt.Sprintf("it is apart from %s on these nodes, but a new or relabelled node could meet the constraints of both (%s)", other.Name, other.Source))
		}
	}
}

func hasVariable(text string) bool { return strings.Contains(text, "$") }

type writtenPreference struct {
	Spread string `json:"spread"`
}

// asWritten returns as much of a service as decides its intent. What has the wrong form is left for Docker to refuse.
func (c *compiler) asWritten(name string) (s *service, mode string) {
	var deploy struct {
		Mode      string `json:"mode"`
		Placement struct {
			Constraints []string            `json:"constraints"`
			Preferences []writtenPreference `json:"preferences"`
		} `json:"placement"`
	}
	prefix := servicePointer(name)
	_ = json.Unmarshal(c.Get(prefix+"/deploy"), &deploy)
	s = &service{
		stack: c.stack, block: c.Get(prefix + blockField), record: recordOf(writtenLabels(c.Get(prefix + labelsField))),
		task: &taskSpec{placement: api.Placement{Constraints: deploy.Placement.Constraints}},
		at:   func(field string) model.Source { return c.locate(name, field) },
	}
	if deploy.Mode == "global" || deploy.Mode == "global-job" {
		s.mode.Global = &api.GlobalService{}
	}
	for _, preference := range deploy.Placement.Preferences {
		s.task.placement.Preferences = append(s.task.placement.Preferences, spreadOver(preference.Spread))
	}
	return s, deploy.Mode
}

// assuredRules leaves out a constraint with a variable in it, which may come to mean anything.
func assuredRules(constraints []string) []model.NodeRule {
	return nativeRules(slices.DeleteFunc(slices.Clone(constraints), hasVariable))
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
				texts = append(texts, constraintText(r))
			}
		}
	}
	return texts
}

func constraintText(r model.Requirement) string {
	return fmt.Sprintf("%s %s %s", r.AttributeName(), r.Operator, r.Values[0])
}
