package html

import (
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const (
	printsFix = "To print what it changes or adds, in full"
	// A fix for hundreds of workloads repeats itself.
	mostDiffLines = 40
)

type fixView struct {
	Summary, Cost, Caution string
	Effect                 phrase.Toned
	Diff                   []diffLine
	MoreDiffLines          int
	Suggestions            []suggestion
}

// diffLine's Class is "added", "removed", "place" or "".
type diffLine struct{ Class, Text string }

// newFix takes "its" or "their", and the command that prints the fix, for when it has none of its own.
func (view *planPage) newFix(fix api.Fix, whose string, prints []suggestion) fixView {
	v := fixView{
		Summary: fix.Summary, Effect: phrase.Effect(fix, whose, view.Words), Cost: phrase.Cost(fix), Suggestions: prints,
	}
	if fix.Command != "" {
		v.Suggestions = []suggestion{{"To make the change in the cluster", fix.Command}}
	} else if fix.Caution != "" {
		v.Caution = "Note: " + english.FullStop(fix.Caution)
	}
	if fix.Apply != "" {
		v.Suggestions = append(v.Suggestions, suggestion{"To deploy your files, once you have changed these lines in them", fix.Apply})
	}
	lines := diffLines(fix.Diff)
	v.Diff = phrase.First(lines, mostDiffLines)
	v.MoreDiffLines = len(lines) - len(v.Diff)
	return v
}

func diffLines(diff string) (lines []diffLine) {
	for line := range strings.Lines(diff) {
		class := ""
		switch {
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "@@"):
			// The line numbers are those of an excerpt, and not of the file.
			continue
		case strings.HasPrefix(line, "+++ "):
			class = "place"
			line = strings.TrimPrefix(line, "+++ ")
		case strings.HasPrefix(line, "+"):
			class = "added"
		case strings.HasPrefix(line, "-"):
			class = "removed"
		}
		lines = append(lines, diffLine{class, strings.TrimSuffix(line, "\n")})
	}
	return lines
}
