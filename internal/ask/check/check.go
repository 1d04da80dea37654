// Package check finds the requests, limits and placement rules that are traps or break policy.
package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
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

// Options say how to read a plan.
type Options struct {
	Authored func(*model.Workload) model.Authored
	Wording  explain.Wording
	// Scheduler is the name under which berth schedules, and so follows blocks and policy uncompiled.
	Scheduler string
	Ignore    []Ignore
	// FailOn is the mildest severity that makes the verdict bad. If it is none of Severities, no finding does.
	FailOn Severity
	// Accepted is what the user has given with --assume.
	Accepted verdict.Acceptances
	// Baseline is the cluster without the files. It is nil if there are none.
	Baseline *model.Scenario
}

// Ignore silences one kind of finding on the workloads of one name or, with none, everywhere.
type Ignore struct{ ID, Workload string }

func (i Ignore) names(w *model.Workload) bool {
	return i.Workload == w.Name || i.Workload == w.Namespace+"/"+w.Name
}

// Result is what was found.
type Result struct {
	Findings []*Finding
	// Checked counts workloads, and Silenced the findings that are left out.
	Checked, Silenced int
	// Skipped lists the kinds that were not looked for, for want of nodes.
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

type checker struct {
	Options
	planned  *sim.Result
	scenario *model.Scenario
	standing *sim.WhatIf
	result   Result
	authored map[*model.Workload]model.Authored
	// admitting remembers the first two nodes that meet some rules.
	admitting map[string][]*model.Node
	// forgeable holds the labels that have been reported as such.
	forgeable map[model.Attribute]bool
	zones     int
	notes     []note.Note
	// others are the workloads that have become part of the question, though they may not be in the files.
	others []*sim.Outcome
}

// subject is one workload being checked.
type subject struct {
	*checker
	*sim.Outcome
	written  model.Authored
	template *model.Template
}

// Run checks what the files intend or, with no such workloads, the whole cluster. What
// runs today is always held to its rules and to the policy.
func Run(planned *sim.Result, options Options) (*Result, error) {
	c := &checker{
		Options: options, planned: planned, scenario: planned.Scenario(),
		authored: map[*model.Workload]model.Authored{}, admitting: map[string][]*model.Node{}, forgeable: map[model.Attribute]bool{},
		notes: slices.Clip(planned.Notes),
	}
	hasNodes := len(c.scenario.Nodes) > 0
	if hasNodes {
		c.standing, c.zones = planned.BeginWhatIf(), len(model.ValuesOf(model.Label(c.scenario.Keys.Zone), c.scenario.Nodes))
		defer c.standing.Close()
	} else {
		c.result.Skipped = slices.DeleteFunc(slices.Clone(Catalogue), func(kind *Kind) bool { return !kind.NeedsNodes })
	}
	anyIntended := slices.ContainsFunc(c.scenario.Workloads, func(w *model.Workload) bool { return w.Intended })
	var checked []*subject
	for _, o := range planned.Outcomes {
		s := &subject{checker: c, Outcome: o, template: cmp.Or(o.Workload.Template, o.Template())}
		s.checkRunning()
		if s.template == nil || anyIntended && !o.Workload.Intended && !o.Workload.Rescaled {
			continue
		}
		checked, s.written = append(checked, s), c.authoredOf(o.Workload)
		s.checkResources()
		s.checkAdmission()
		s.checkFaults()
		s.checkScaleDown()
		s.checkVolumes()
		s.checkEnforcement()
		if hasNodes && s.template.Rejection == "" {
			s.checkPlacement()
		}
	}
	checkEvictionOrder(checked)
	c.checkTenantLabels()
	c.checkRefusedObjects()
	c.checkLosses(anyIntended)
	if err := c.checkOthers(checked); err != nil {
		return nil, err
	}
	c.checkNodeDeletion()
	c.checkUnreported(checked)
	c.result.Checked = len(checked)
	c.silence()
	slices.SortStableFunc(c.result.Findings, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(Severities, a.Severity), slices.Index(Severities, b.Severity)),
			model.FalseFirst(a.Kind == awaitsNodeDeletion, b.Kind == awaitsNodeDeletion),
			cmp.Compare(a.Source.File, b.Source.File), cmp.Compare(a.Source.Line, b.Source.Line))
	})
	c.result.Facts = c.facts(checked)
	return &c.result, nil
}

func (c *checker) authoredOf(w *model.Workload) model.Authored {
	written, known := c.authored[w]
	if !known {
		written = c.Authored(w)
		c.authored[w] = written
		for _, id := range written.Ignores {
			if !slices.Contains(IDs(), id.Name) {
				c.notes = append(c.notes, note.UnusedName.New("there is no finding %s to ignore%s", id.Name, spelling.Hint(id.Name, IDs())).At(id.Source))
			}
		}
	}
	return written
}

func (c *checker) add(kind *Kind, w *model.Workload, at model.Source, format string, args ...any) *Finding {
	f := &Finding{Kind: kind, Workload: w, Source: at, Problem: fmt.Sprintf(format, args...), Consequence: kind.Consequence, Remedy: kind.Remedy}
	if c.scenario.Words == model.SwarmWords {
		f.putInSwarmWords()
	}
	c.result.Findings = append(c.result.Findings, f)
	return f
}

func (s *subject) report(kind *Kind, at model.Source, format string, args ...any) *Finding {
	if at.File == "" {
		at = s.Workload.Source
	}
	return s.add(kind, s.Workload, at, format, args...)
}

func (c *checker) silence() {
	all := len(c.result.Findings)
	c.result.Findings = slices.DeleteFunc(c.result.Findings, func(f *Finding) bool {
		w := f.Workload
		return slices.ContainsFunc(c.Ignore, func(ignore Ignore) bool {
			return ignore.ID == f.ID && (ignore.Workload == "" || w != nil && ignore.names(w))
		}) || w != nil && f.silenceable() && slices.ContainsFunc(c.authoredOf(w).Ignores, func(id model.Named) bool { return id.Name == f.ID })
	})
	c.result.Silenced = all - len(c.result.Findings)
	for _, ignore := range c.Ignore {
		if ignore.Workload != "" && !slices.ContainsFunc(c.scenario.Workloads, ignore.names) {
			c.notes = append(c.notes, note.UnusedName.New("--ignore %s:%s: no workload has that name", ignore.ID, ignore.Workload))
		}
	}
}

// silenceable is false where a workload's own author could hide that it crosses a line.
func (f *Finding) silenceable() bool { return f.Kind != crossesTenant && f.Kind != breaksResidency }
