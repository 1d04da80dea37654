package report

import (
	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain"
)

// The names below are a promise to users: add to them, and rename none.

type candidateJSON struct {
	Node     string       `json:"node"`
	Feasible bool         `json:"feasible"`
	Chosen   bool         `json:"chosen,omitzero"`
	Score    int64        `json:"score"`
	Scores   *scores      `json:"scores,omitzero"`
	Reasons  []reasonJSON `json:"reasons"`
}

type reasonJSON struct {
	Message string `json:"message"`
	Detail  string `json:"detail,omitzero"`
	Source  string `json:"source,omitzero"`
}

type stepJSON struct {
	Rule   string `json:"rule"`
	Source string `json:"source,omitzero"`
	Left   int    `json:"left"`
}

type fixJSON struct {
	Summary string     `json:"summary"`
	GivesUp string     `json:"givesUp"`
	Places  int        `json:"places"`
	Cures   bool       `json:"cures"`
	Target  string     `json:"target"`
	Command string     `json:"command,omitzero"`
	Harms   []harmJSON `json:"harms,omitempty"`
}

type harmJSON struct {
	workloadIdentity
	Message string `json:"message"`
}

func harmJSONOf(h compare.Harm) harmJSON {
	return harmJSON{identityOf(h.After.Workload), h.After.Workload.String() + " " + explain.DescribeHarm(h)}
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
		out.Fixes = append(out.Fixes, fixJSON{fix.Summary, fix.GivesUp, fix.Places, fix.Cures, fix.Target, fix.Command, convertEach(fix.Harms, harmJSONOf)})
	}
	return out
}

func candidateOf(c explain.Candidate) candidateJSON {
	candidate := candidateJSON{Node: c.Node.Name, Feasible: len(c.Reasons) == 0, Chosen: c.Chosen, Scores: (*scores)(c.Scores)}
	if c.Scores != nil {
		candidate.Score = c.Scores.Total()
	}
	for _, reason := range c.Reasons {
		candidate.Reasons = append(candidate.Reasons, reasonJSON{reason.Message, reason.Detail, reason.Source.String()})
	}
	return candidate
}
