// Package check finds the requests, limits and placement rules that are traps or break policy.
//
// Each thing that it looks for is a Kind in the Catalogue. Run walks over a finished plan, one workload at a time.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Finding is one instance of a Kind.
type Finding struct {
	*Kind
	// Workload is nil for a finding about the cluster.
	Workload                     *model.Workload
	Source                       model.Source
	Problem, Consequence, Remedy string
}

// Message is the whole finding in one paragraph.
func (f *Finding) Message() string { return f.Headline() + " " + f.Consequence + " " + f.Remedy }

// Headline says what is wrong, and with what.
func (f *Finding) Headline() string {
	if f.Workload == nil {
		return f.Problem
	}
	return f.Workload.String() + ": " + f.Problem
}

// Options are what check needs besides the plan.
type Options struct {
	// Authored returns a workload as its author wrote it, before any default.
	Authored func(*model.Workload) model.Authored
	Wording  model.Wording
	// Scheduler is the name of berth's own scheduler, whose workloads need no compiling.
	Scheduler string
	Ignore    []Ignore
	// FailOn is the mildest severity that makes the verdict bad. If it is none of Severities, no finding does.
	FailOn Severity
	// Accepted is what the user has given with --assume.
	Accepted verdict.Acceptances
	// BeforeFiles, if set, returns the cluster before the files are applied, or nil if there are no files. Few checks need it.
	BeforeFiles func() (*model.Scenario, error)

	// playsEveryUpdate turns off a shortcut, so that tests can compare the two.
	playsEveryUpdate bool
}

// Ignore silences one kind of finding on the workloads of one name or, with none, everywhere.
type Ignore struct{ ID, Workload string }

func (i Ignore) names(w *model.Workload) bool {
	return i.Workload == w.Name || i.Workload == w.Namespace+"/"+w.Name
}

// Result is what was found.
type Result struct {
	Findings []*Finding
	// Checked counts the workloads, and Silenced the findings that were left out by request.
	Checked, Silenced int
	// Skipped lists the kinds that were not looked for, because the inputs hold no nodes.
	Skipped []*Kind
	// Facts are what the verdict is reached from.
	Facts verdict.Facts
}

// Count returns how many findings have a severity.
func (r *Result) Count(severity Severity) (count int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

// checker holds the state of one run.
type checker struct {
	Options
	ctx      context.Context
	planned  *sim.Result
	scenario *model.Scenario
	result   Result
	// whatIf and rivals are nil until they are needed.
	whatIf *sim.WhatIf
	rivals *rivals
	// ignores has the ids that each workload silences, once its text has been read.
	ignores map[*model.Workload][]model.Named
	// matchingNodes caches firstTwoNodes, by the key of the rules.
	matchingNodes map[string][]*model.Node
	// unlabelledNodes caches nodesWithout.
	unlabelledNodes map[model.Attribute][]*model.Node
	// forgeable holds the labels that forgeable-label has been reported for, since once is enough.
	forgeable map[model.Attribute]bool
	// zones counts the cluster's zones.
	zones int
	notes []note.Note
	// affected are workloads that have a finding because of what the files, or a lost node, do to them.
	affected []*sim.Outcome
}

// workloadChecker runs the checks of one workload.
type workloadChecker struct {
	*checker
	*sim.Outcome
	// authored is set only during checkAsWritten, since it holds on to the whole document.
	authored *model.Authored
	template *model.Template
}

// Run checks the workloads in the files or, if they hold none, the whole cluster.
// Running replicas are always checked against their rules and the policy, whether or not they are in the files.
func Run(ctx context.Context, planned *sim.Result, options Options) (*Result, error) {
	c := newChecker(ctx, planned, options)
	defer c.close()
	if len(c.scenario.Nodes) == 0 {
		c.result.Skipped = slices.DeleteFunc(slices.Clone(Catalogue), func(kind *Kind) bool { return !kind.NeedsNodes })
	}
	anyIntended := slices.ContainsFunc(c.scenario.Workloads, func(w *model.Workload) bool { return w.Intended })
	var checked []*workloadChecker
	for _, o := range planned.Outcomes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s := c.checkAsItRuns(o)
		if s.template == nil || anyIntended && !o.Workload.Intended && !o.Workload.RescaledByAutoscaler {
			continue
		}
		checked = append(checked, s)
		s.checkAsWritten()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	checkEvictionOrder(checked)
	c.checkBudgets(anyIntended || slices.ContainsFunc(c.scenario.Budgets, func(b model.Budget) bool { return b.Intended }))
	c.checkTenantLabels()
	c.checkRefusedObjects()
	c.checkLosses(anyIntended)
	if err := c.checkAffectedWorkloads(checked); err != nil {
		return nil, err
	}
	c.checkNodeDeletion()
	c.checkUnreported(checked)
	c.result.Checked = len(checked)
	c.silence()
	c.sortFindings()
	c.result.Facts = c.facts(checked)
	return &c.result, nil
}

func newChecker(ctx context.Context, planned *sim.Result, options Options) *checker {
	scenario := planned.Scenario()
	return &checker{
		Options: options, ctx: ctx, planned: planned, scenario: scenario,
		ignores:       map[*model.Workload][]model.Named{},
		matchingNodes: map[string][]*model.Node{}, forgeable: map[model.Attribute]bool{},
		zones:           len(model.ValuesOf(model.Label(scenario.Keys.Zone), scenario.Nodes)),
		unlabelledNodes: map[model.Attribute][]*model.Node{}, notes: slices.Clip(planned.Notes),
	}
}

func (c *checker) close() {
	if c.whatIf != nil {
		c.whatIf.Close()
	}
}

// checkAsItRuns holds a workload's replicas to their rules and to the policy.
func (c *checker) checkAsItRuns(o *sim.Outcome) *workloadChecker {
	s := &workloadChecker{checker: c, Outcome: o, template: cmp.Or(o.Workload.Template, o.Template())}
	s.checkRunning()
	s.checkFaults(true)
	return s
}

// checkAsWritten is for a workload that has a template.
func (s *workloadChecker) checkAsWritten() {
	s.authored = new(s.readAuthored(s.Workload))
	defer func() { s.authored = nil }()
	s.checkResources()
	s.checkAdmission()
	s.checkFaults(false)
	s.checkHeldBack()
	s.checkScaleDown()
	s.checkVolumes()
	s.checkEnforcement()
	if len(s.scenario.Nodes) > 0 && s.template.Rejection == "" {
		s.checkPlacement()
	}
}

func (c *checker) sortFindings() {
	slices.SortStableFunc(c.result.Findings, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(Severities, a.Severity), slices.Index(Severities, b.Severity)),
			model.FalseFirst(a.Kind == awaitsNodeDeletion, b.Kind == awaitsNodeDeletion),
			cmp.Compare(a.Source.File, b.Source.File), cmp.Compare(a.Source.Line, b.Source.Line))
	})
}

// readAuthored also keeps the ids that the workload silences, and notes those that do not exist.
func (c *checker) readAuthored(w *model.Workload) model.Authored {
	written := c.Authored(w)
	c.ignores[w] = written.Ignores
	for _, id := range written.Ignores {
		if !slices.Contains(IDs(), id.Name) {
			unknown := note.UnusedName.New("there is no finding %s to ignore%s", id.Name, spelling.Hint(id.Name, IDs()))
			c.notes = append(c.notes, unknown.At(id.Source))
		}
	}
	return written
}

// add records a finding. The caller may then give it a more exact Consequence or Remedy.
func (c *checker) add(kind *Kind, w *model.Workload, at model.Source, format string, args ...any) *Finding {
	f := &Finding{
		Kind: kind, Workload: w, Source: at,
		Problem: fmt.Sprintf(format, args...), Consequence: kind.Consequence, Remedy: kind.Remedy,
	}
	if c.scenario.Behaviour.Words == model.SwarmWords {
		f.useSwarmWords()
	}
	c.result.Findings = append(c.result.Findings, f)
	return f
}

// report is add for the workload being checked. With no place given, it points at the workload.
func (s *workloadChecker) report(kind *Kind, at model.Source, format string, args ...any) *Finding {
	if at.File == "" {
		at = s.Workload.Source
	}
	return s.add(kind, s.Workload, at, format, args...)
}

// silence drops the findings that --ignore, or the workload's own annotation, asks to leave out.
func (c *checker) silence() {
	all := len(c.result.Findings)
	c.result.Findings = slices.DeleteFunc(c.result.Findings, c.isSilenced)
	c.result.Silenced = all - len(c.result.Findings)
	for _, ignore := range c.Ignore {
		if ignore.Workload != "" && !slices.ContainsFunc(c.scenario.Workloads, ignore.names) {
			c.notes = append(c.notes, note.UnusedName.New("--ignore %s:%s: no workload has that name", ignore.ID, ignore.Workload))
		}
	}
}

func (c *checker) isSilenced(f *Finding) bool {
	w := f.Workload
	byFlag := slices.ContainsFunc(c.Ignore, func(ignore Ignore) bool {
		return ignore.ID == f.ID && (ignore.Workload == "" || w != nil && ignore.names(w))
	})
	if byFlag || w == nil || !f.silenceable() {
		return byFlag
	}
	ignores, known := c.ignores[w]
	if !known {
		ignores = c.readAuthored(w).Ignores
	}
	return slices.ContainsFunc(ignores, func(id model.Named) bool { return id.Name == f.ID })
}

// silenceable is false for breaches of tenancy and residency, which a workload's own author must not be able to hide.
func (f *Finding) silenceable() bool { return f.Kind != crossesTenant && f.Kind != breaksResidency }
