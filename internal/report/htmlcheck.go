package report

import (
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/check"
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

// WriteHTML writes the findings as one page, which has no script.
func (r *Findings) WriteHTML(w io.Writer) error {
	result := r.result
	view := checkPage{frame: frame{Command: "check", NotModelled: result.NotModelled, Warnings: result.Warnings, inline: inlined(styleSheet, "")}}
	if view.Tone, view.Verdict = checkVerdict(result); result.Skipped != nil {
		view.Context = SkippedForWantOfNodes
	}
	for i, group := range []findingGroup{{Title: "Errors", Tone: bad}, {Title: "Warnings", Tone: doubt}, {Title: "Notes"}} {
		group.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f *check.Finding) bool { return f.Severity != check.Severities[i] })
		if len(group.Findings) > 0 {
			view.Groups = append(view.Groups, group)
		}
	}
	return pageTemplate().ExecuteTemplate(w, "check", view)
}
