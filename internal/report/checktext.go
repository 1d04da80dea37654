package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/check"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
)

// Findings is the report of what check found.
type Findings struct {
	result    *check.Result
	judgement verdict.Judgement
	version   string
}

// NewFindings reports on a result. The version is berth's, which SARIF records.
func NewFindings(result *check.Result, judgement verdict.Judgement, version string) *Findings {
	return &Findings{result, judgement, version}
}

var severityTones = map[check.Severity]tone{check.Error: bad, check.Warning: doubt}

// WriteText gives a note one line, and any other finding four.
func (r *Findings) WriteText(w io.Writer, colour bool) error {
	p, result := &page{colour: colour}, r.result
	var notes []*check.Finding
	for _, f := range result.Findings {
		if f.Severity == check.Note {
			notes = append(notes, f)
			continue
		}
		p.gap()
		mark := severityTones[f.Severity].lead()
		p.line(mark, text("%s %s", f.Severity, f.ID).in(mark.style), text("  %s", f.Source).in(faint))
		p.line(text("  %s", f.Headline()).in(bold))
		p.line(text("  %s", f.Consequence))
		p.line(text("  %s", f.Remedy))
	}
	if notes != nil {
		p.heading("Notes")
		var rows [][]cell
		for _, f := range notes[:min(len(notes), mostWorkloadRows)] {
			rows = append(rows, []cell{left(text("%s", f.ID).in(faint)), left(text("%s", f.Headline()))})
		}
		p.table("  ", rows)
		p.more("  ", len(notes)-mostWorkloadRows, "note")
	}
	p.notModelled(r.judgement)
	p.verdict(r.outcome())
	if result.Skipped != nil {
		p.line(span{"  " + SkippedForWantOfNodes, faint})
	}
	return p.writeTo(w)
}

// SkippedForWantOfNodes is said when check has files alone.
const SkippedForWantOfNodes = "The inputs hold no nodes, so the checks that need them were skipped; give a cluster with -c or --context."

func (r *Findings) outcome() (tone, string) {
	result := r.result
	var parts []string
	for _, severity := range []check.Severity{check.Error, check.Warning} {
		if n := result.Count(severity); n > 0 {
			parts = append(parts, count(n, string(severity)))
		}
	}
	if parts == nil && result.Checked == 0 {
		return headline(r.judgement, noWorkloads+", so none was checked")
	}
	if parts == nil && r.judgement.Verdict == verdict.Bad {
		parts = append(parts, count(result.Count(check.Note), string(check.Note)))
	}
	found := cmp.Or(strings.Join(parts, " and "), "No errors or warnings") + " in " + count(result.Checked, "workload")
	if result.Silenced > 0 {
		found += "; " + count(result.Silenced, "finding") + " silenced"
	}
	if r.judgement.Verdict == verdict.OK && result.Count(check.Error) > 0 {
		found += "; --fail-on lets errors pass"
	}
	return headline(r.judgement, found)
}
