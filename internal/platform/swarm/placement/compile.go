package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// compiler edits one stack. It reads the files as written, so that variables stay variables.
type compiler struct {
	*document.Editor
	policy.Compiled
	stack   *stackfile.Stack
	tenancy Tenancy
	nodes   []*model.Node
}

// Compile merges a stack's files into the editor of the first, and writes their blocks, and what the policy
// asks of their services, as constraints and preferences. There may be no nodes.
func Compile(stack *stackfile.Stack, e *document.Editor, nodes []*model.Node, p *model.Policy) (policy.Compiled, error) {
	if err := stack.MergeOverrides(e); err != nil {
		return policy.Compiled{}, err
	}
	c := &compiler{Editor: e, stack: stack, tenancy: NewTenancy(p, nodes), nodes: nodes}
	c.Alterations = note.Messages(stack.StrayBlocks())
	c.Notes = TenantUnknown(stack.Name, p)
	names := c.serviceNames()
	services := map[string]compiledService{}
	for _, name := range names {
		services[name] = c.compileService(name)
	}
	for _, name := range names {
		c.checkApart(name, services)
	}
	// Services take shared blocks from the extensions at the top.
	for _, name := range stack.Documents()[0].Members("") {
		if strings.HasPrefix(name, "x-") {
			e.Remove(string(jsontext.Pointer("").AppendToken(name)) + stackfile.BlockField)
		}
	}
	return c.Compiled, nil
}

// serviceNames returns them in the order of the files.
func (c *compiler) serviceNames() (names []string) {
	seen := map[string]bool{}
	for _, doc := range c.stack.Documents() {
		for _, name := range doc.Members("/services") {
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
	prefix := stackfile.ServicePointer(name)
	s, mode := c.asWritten(name)
	if err := stackfile.CheckBlockKey(slices.Sorted(maps.Keys(stackfile.AsMap(c.Get(prefix), "")))); err != nil {
		c.fail(s.At(""), "service %s: %v", name, err)
	}
	for _, field := range []string{"/labels", stackfile.LabelsField} {
		if err := stackfile.CheckBlockLabel(maps.Keys(stackfile.AsMap(c.Get(prefix+field), "="))); err != nil {
			c.fail(s.At(field), "service %s: %v", name, err)
		}
	}
	rules := Resolve(s, c.tenancy)
	if rules.refusal != nil {
		c.Errors = append(c.Errors, rules.refusal)
		return compiledService{}
	}
	kept := slices.DeleteFunc(slices.Clone(s.Constraints), func(text string) bool { return slices.Contains(rules.Outdated, text) })
	native := literalRules(kept)
	added := slices.DeleteFunc(rules.Constraints(native), func(text string) bool { return slices.Contains(kept, text) })
	c.alter(name, rules.droppedRules()...)
	c.Errors = append(c.Errors, rules.Inexpressible(native)...)
	c.checkMode(name, *s, mode, native)

	for _, text := range added {
		c.Set(prefix+stackfile.ConstraintsField+"-", text)
	}
	for i, text := range slices.Backward(s.Constraints) {
		if slices.Contains(rules.Outdated, text) {
			c.Remove(fmt.Sprint(prefix, stackfile.ConstraintsField, i))
		}
	}
	c.writeSpreads(name, &rules)
	s.Record.after(&rules, kept, added).write(c.Editor, prefix)
	c.Remove(prefix + stackfile.BlockField)

	compiled := compiledService{literalRules(slices.Concat(kept, added)), rules.Apart}
	if Breach := c.tenancy.Breach(s, compiled.constraints, c.tenancy.UnlistedNodes); Breach != "" {
		c.fail(s.At(""), "service %s belongs to no tenant, but %s", name, Breach)
	}
	if len(c.nodes) == 0 && c.tenancy.HasTenants() && c.tenancy.KeepsOff(s) {
		c.Notes = append(c.Notes,
			note.UnlistedTenants.New("the files hold no nodes, so berth assumes that none is labelled for a tenant that the Policy lacks; "+
				"to be sure, add the output of docker node inspect with -f"))
	}
	return compiled
}

// checkMode objects if the service's rules depend on its mode, and the files leave the mode open.
func (c *compiler) checkMode(name string, s Service, mode string, native []model.NodeRule) {
	const modeMatters = "a service of no tenant is kept off tenants' nodes unless it is global"
	asGiven := Resolve(&s, c.tenancy)
	s.Global = true
	switch ifGlobal := Resolve(&s, c.tenancy); {
	case slices.Equal(ifGlobal.Constraints(native), asGiven.Constraints(native)):
	case hasVariable(mode):
		c.fail(s.At(stackfile.ModeField), "service %s: its mode is a variable, and %s; write the mode out", name, modeMatters)
	case mode == "" && c.Get(stackfile.ServicePointer(name)+"/image") == nil:
		c.alter(name, fmt.Sprintf("berth assumes that the service is replicated: %s, so if another file makes it so, give that file too (%s)",
			modeMatters, s.At("")))
	}
}

func (c *compiler) writeSpreads(name string, rs *Rules) {
	for _, level := range rs.levels() {
		if slices.Contains([]string{`"3.0"`, `"3.1"`, `"3.2"`}, string(c.Get("/version"))) {
			c.alter(name, fmt.Sprintf("the spread over %s dropped: it needs version 3.3 or later (%s)",
				level.Name, c.stack.Documents()[0].At("/version")))
		} else {
			c.Set(stackfile.ServicePointer(name)+stackfile.PreferencesField+"-", writtenPreference{level.Name})
		}
	}
}

func (c *compiler) checkApart(name string, services map[string]compiledService) {
	ours := services[name]
	for _, other := range ours.apart {
		if err := CheckApartName(name, other, slices.Sorted(maps.Keys(services))); err != nil {
			c.Errors = append(c.Errors, err)
			continue
		}
		theirs := services[other.Name].constraints
		switch common := CommonNodes(c.nodes, ours.constraints, theirs); {
		case contradict(ours.constraints, theirs):
		case len(c.nodes) == 0:
			c.fail(other.Source, "%s must be kept apart from %s, and Swarm does that only if their constraints allow no common node; "+
				"give them opposite constraints with no variables, or add the output of docker node inspect with -f", name, other.Name)
		case len(common) > 0:
			c.fail(other.Source, "%s; berth why proposes constraints that do", NotApart(name, other.Name, common))
		default:
			c.alter(name, fmt.Sprintf("it is apart from %s on these nodes, "+
				"but a new or relabelled node could meet the constraints of both (%s)", other.Name, other.Source))
		}
	}
}

type writtenPreference struct {
	Spread string `json:"spread"`
}

// asWritten returns as much of a service as decides its rules. What has the wrong form is left for Docker to refuse.
func (c *compiler) asWritten(name string) (s *Service, mode string) {
	var deploy struct {
		Mode      string `json:"mode"`
		Placement struct {
			Constraints []string            `json:"constraints"`
			Preferences []writtenPreference `json:"preferences"`
		} `json:"placement"`
	}
	prefix := stackfile.ServicePointer(name)
	_ = json.Unmarshal(c.Get(prefix+"/deploy"), &deploy)
	s = &Service{
		Stack: c.stack.Name, Global: deploy.Mode == "global" || deploy.Mode == "global-job", Constraints: deploy.Placement.Constraints,
		Block: c.Get(prefix + stackfile.BlockField), Record: RecordOf(writtenLabels(c.Get(prefix + stackfile.LabelsField))),
		At: func(field string) model.Source { return c.stack.Locate(name, field) },
	}
	for _, preference := range deploy.Placement.Preferences {
		s.Spreads = append(s.Spreads, preference.Spread)
	}
	return s, deploy.Mode
}
