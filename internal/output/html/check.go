package html

import (
	"io"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

type checkPage struct {
	frame
	Severities []severityGroup
}

type severityGroup struct {
	Title    string
	Severity api.Severity
	Count    int
	Kinds    []kindGroup
}

// kindGroup is the findings with one id. Advice is empty unless they all have the same.
type kindGroup struct {
	ID, Anchor, Advice string
	Tone               phrase.Tone
	Findings           []findingRow
}

type findingRow struct{ Anchor, Headline, Source, Advice string }

// Check writes the findings as one page, by severity and then by kind.
func Check(w io.Writer, c *api.Check) error {
	view := checkPage{frame: newFrame("check", &c.Answer, phrase.CheckHeadline(c))}
	view.inline = inlined(styleSheet, "elements.js", "address.js", "sections.js", "check.js")
	if c.Skipped != nil {
		view.Context = phrase.SkippedForWantOfNodes
	}
	taken := map[string]int{}
	for _, severity := range []api.Severity{api.SeverityError, api.SeverityWarning, api.SeverityNote} {
		found := phrase.Those(c.Findings, func(f api.Finding) bool { return f.Severity == severity })
		group := severityGroup{Title: phrase.Capital(string(severity)) + "s", Severity: severity, Count: len(found)}
		for _, alike := range phrase.GroupBy(found, func(f api.Finding) string { return f.ID }) {
			group.Kinds = append(group.Kinds, newKindGroup(alike, taken))
		}
		if found != nil {
			view.Severities = append(view.Severities, group)
		}
	}
	return templates().ExecuteTemplate(w, "check", view)
}

// newKindGroup counts in taken the anchors that it uses. They go by name, so that a link outlives other findings.
func newKindGroup(alike []api.Finding, taken map[string]int) kindGroup {
	first := alike[0]
	group := kindGroup{ID: first.ID, Anchor: anchor(string(first.Severity), first.ID), Tone: phrase.ToneOfSeverity(first.Severity)}
	adviceOf := func(f api.Finding) string { return f.Consequence + " " + f.Remedy }
	if len(phrase.GroupBy(alike, adviceOf)) == 1 {
		group.Advice = adviceOf(first)
	}
	for _, f := range alike {
		row := findingRow{Anchor: anchor("finding", f.ID, f.Kind, f.Namespace, f.Name), Headline: f.Headline, Source: f.Source}
		taken[row.Anchor]++
		if nth := taken[row.Anchor]; nth > 1 {
			row.Anchor += "~~" + strconv.Itoa(nth)
		}
		if group.Advice == "" {
			row.Advice = adviceOf(f)
		}
		group.Findings = append(group.Findings, row)
	}
	return group
}
