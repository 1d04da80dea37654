package report

import (
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/check"
)

type checkPage struct {
	frame
	Groups []findingGroup
}

type findingGroup struct {
	Title    string
	Tone     tone
	Findings []*check.Finding
}

var severityTitles = map[check.Severity]string{check.Error: "Errors", check.Warning: "Warnings", check.Note: "Notes"}

// WriteHTML writes the findings as one page, which has no script.
func (r *Findings) WriteHTML(w io.Writer) error {
	result := r.result
	view := checkPage{frame: frame{Command: "check", inline: inlined(styleSheet, "")}}
	view.setNotes(r.judgement)
	view.Tone, view.Verdict = r.outcome()
	if result.Skipped != nil {
		view.Context = SkippedForWantOfNodes
	}
	for _, severity := range check.Severities {
		if found := slices.DeleteFunc(slices.Clone(result.Findings), func(f *check.Finding) bool { return f.Severity != severity }); len(found) > 0 {
			view.Groups = append(view.Groups, findingGroup{severityTitles[severity], severityTones[severity], found})
		}
	}
	return pageTemplate().ExecuteTemplate(w, "check", view)
}
