package html

import (
	"io"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

type checkPage struct {
	frame
	Groups []findingGroup
}

type findingGroup struct {
	Title    string
	Tone     phrase.Tone
	Findings []api.Finding
}

// Check writes the findings as one page, which has no script.
func Check(w io.Writer, c *api.Check) error {
	view := checkPage{frame: newFrame("check", &c.Answer, phrase.CheckHeadline(c))}
	view.inline = inlined(styleSheet, "")
	if c.Skipped != nil {
		view.Context = phrase.SkippedForWantOfNodes
	}
	add := func(title string, severity api.Severity) {
		if found := phrase.Those(c.Findings, func(f api.Finding) bool { return f.Severity == severity }); found != nil {
			view.Groups = append(view.Groups, findingGroup{title, phrase.ToneOfSeverity(severity), found})
		}
	}
	add("Errors", api.SeverityError)
	add("Warnings", api.SeverityWarning)
	add("Notes", api.SeverityNote)
	return templates().ExecuteTemplate(w, "check", view)
}
