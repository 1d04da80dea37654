package report

import (
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/check"
)

type checkPage struct {
	Tone             tone
	Verdict, Skipped string
	Groups           []findingGroup
	Caveats          []string
	Command          string
	inline
}

type findingGroup struct {
	Title    string
	Tone     tone
	Findings []*check.Finding
}

// WriteCheckHTML writes the findings as one page, which has no script.
func WriteCheckHTML(w io.Writer, result *check.Result) error {
	view := checkPage{
		Tone: good, Caveats: slices.Concat(result.NotModelled, result.Warnings),
		Command: "check", inline: inlined(styleSheet, ""),
	}
	if _, view.Verdict = checkVerdict(result); result.Skipped != nil {
		view.Skipped = SkippedForWantOfNodes
	}
	for i, group := range []findingGroup{{Title: "Errors", Tone: bad}, {Title: "Warnings", Tone: doubt}, {Title: "Notes"}} {
		group.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f *check.Finding) bool { return f.Severity != check.Severities[i] })
		if len(group.Findings) > 0 {
			view.Groups = append(view.Groups, group)
		}
	}
	if len(view.Groups) > 0 && view.Groups[0].Tone != neutral {
		view.Tone = view.Groups[0].Tone
	}
	return pageTemplate().ExecuteTemplate(w, "check", view)
}
