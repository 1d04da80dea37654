package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/explain"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Explain adds each workload's diagnosis, its fixes and every node's verdict on it.
// With troubledOnly, those that are well get none of that.
func (r *Report) Explain(wording explain.Wording, workshop explain.Workshop, troubledOnly bool) {
	prover := explain.NewProver(r.result, workshop)
	for i := range r.entries {
		e := &r.entries[i]
		if troubledOnly && !e.Troubled() {
			continue
		}
		r.diagnose(e, wording)
		e.fixes, e.fixesCutShort = prover.Fixes(e.Outcome)
	}
}

func (r *Report) diagnose(e *entry, wording explain.Wording) {
	e.candidates, e.diagnosis = explain.Candidates(r.result, e.Outcome, wording), explain.Diagnose(r.result, e.Outcome)
}

// Fix returns the only workload's fix with this number, counted from 1.
func (r *Report) Fix(number int) (explain.Fix, error) {
	e := &r.entries[0]
	switch {
	case !e.Troubled():
		return explain.Fix{}, fmt.Errorf("there is no fix for %s, since none of it waits or is refused", e.Workload)
	case len(e.fixes) == 0:
		return explain.Fix{}, fmt.Errorf("berth found no fix for %s", e.Workload)
	case number > 1 && len(e.fixes) == 1:
		return explain.Fix{}, fmt.Errorf("--fix must be 1 for %s, which has only one", e.Workload)
	case number > len(e.fixes):
		return explain.Fix{}, fmt.Errorf("--fix must be from 1 to %d for %s", len(e.fixes), e.Workload)
	}
	return e.fixes[number-1], nil
}

type stepJSON struct {
	Rule   string `json:"rule"`
	Source string `json:"source,omitzero"`
	Left   int    `json:"left"`
}

type fixJSON struct {
	Summary string `json:"summary"`
	GivesUp string `json:"givesUp"`
	Places  int    `json:"places"`
	Cures   bool   `json:"cures"`
	Target  string `json:"target"`
	Command string `json:"command,omitzero"`
}

type changeJSON struct {
	Summary string `json:"summary"`
}

type diagnosisJSON struct {
	Cause    string      `json:"cause,omitzero"`
	Evidence []string    `json:"evidence,omitzero"`
	Funnel   []stepJSON  `json:"funnel,omitzero"`
	Change   *changeJSON `json:"change,omitzero"`
	Fixes    []fixJSON   `json:"fixes,omitzero"`
}

func (e *entry) diagnosisJSON() (out diagnosisJSON) {
	d := e.diagnosis
	if d == nil {
		return out
	}
	out.Cause, out.Evidence = d.Cause, d.Evidence
	for _, step := range d.Funnel {
		out.Funnel = append(out.Funnel, stepJSON{step.Rule, step.Source.String(), step.Left})
	}
	if d.Change != "" {
		out.Change = &changeJSON{d.Change}
	}
	for _, fix := range e.fixes {
		out.Fixes = append(out.Fixes, fixJSON{fix.Summary, fix.GivesUp, fix.Places, fix.Cures, fix.Target, fix.Command})
	}
	return out
}

func (e *entry) writeCause(p *page) {
	if d := e.diagnosis; d.Cause != "" {
		p.gap()
		p.line(text("  %s", d.Cause).in(bold))
		for _, line := range d.Evidence {
			p.line(text("  %s", line))
		}
		if d.Change != "" {
			p.line(text("  %s", d.Change).in(yellow))
		}
	}
}

func (e *entry) writeFunnel(p *page, nodes int) {
	if len(e.diagnosis.Funnel) == 0 {
		return
	}
	rows := [][]cell{{right(text("%s", number(nodes))), left(title("nodes in all"))}}
	for _, step := range e.diagnosis.Funnel {
		rows = append(rows, []cell{right(text("%s", number(step.Left))), left(title("left after "), text("%s  ", step.Rule), span{step.Source.String(), faint})})
	}
	p.gap()
	p.table("  ", rows)
}

// nameToAsk is how a command line names a workload: by its name alone, unless another shares it.
func (r *Report) nameToAsk(w *model.Workload) string {
	if !slices.ContainsFunc(r.result.Outcomes, func(o *plan.Outcome) bool { return o.Workload != w && o.Workload.Name == w.Name }) {
		return w.Name
	}
	name := strings.ToLower(w.Kind) + "/" + w.Name
	if w.Namespace != "" {
		name += " -n " + w.Namespace
	}
	return name
}

func (r *Report) writeFixes(p *page, e *entry) {
	if !e.stopped() {
		return
	}
	p.gap()
	if len(e.fixes) > 0 {
		p.line(span{"  Fixes", bold}, span{", each proved by planning again; why " + r.nameToAsk(e.Workload) + " --fix N prints one", faint})
	}
	for i, fix := range e.fixes {
		effect := span{"Places " + number(fix.Places) + " more, but not all.", yellow}
		if fix.Cures {
			effect = span{"Places every replica.", green}
		}
		p.line(text("  %d. %s ", i+1, fix.Summary), effect)
		p.line(text("     Gives up %s.", fix.GivesUp).in(faint))
		if fix.Command != "" {
			p.line(text("     %s", fix.Command).in(faint))
		}
	}
	if note := e.fixNote(); note != "" {
		p.line(text("  %s", note))
	}
}

// fixNote says why there are no more fixes, where one might wonder.
func (e *entry) fixNote() string {
	switch {
	case e.fixesCutShort:
		return "The inputs are too big to try every idea; asking why about this workload alone may find more."
	case len(e.fixes) == 0 && e.stopped():
		return "None of the changes that berth tries places any more of it."
	}
	return ""
}
