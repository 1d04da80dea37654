package markdown

import (
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Drain writes the verdict, what blocks or is stranded and the fixes, and folds the steps away.
func Drain(w io.Writer, d *api.Drain) error {
	words := d.Plan.Cluster.Words
	var troubles, cautions []phrase.Toned
	for _, block := range phrase.Blocks(d.Blockers) {
		troubles = append(troubles, phrase.Toned{Tone: phrase.Bad, Text: block.Who + ": " + block.Reason})
	}
	addShortages := func(shortages []api.Shortage, when string) {
		for _, s := range shortages {
			parts := append([]string{s.Path() + ": " + phrase.Shortage(s) + when}, phrase.ShortageCauses(s)...)
			troubles = append(troubles, phrase.Toned{Tone: phrase.Bad, Text: strings.Join(parts, "; ")})
		}
	}
	addShortages(d.Stranded, "")
	addShortages(d.Waiting, " (before the drain)")
	for _, caution := range phrase.DrainCautions(d, 10) {
		cautions = append(cautions, phrase.Toned{Tone: phrase.Doubt, Text: caution})
	}
	var steps, workloads [][]string
	for _, s := range d.Steps {
		outcome := phrase.StepOutcome(s)
		steps = append(steps, []string{outcome.Tone.Sign(), s.Node, outcome.Text})
	}
	for _, hit := range d.Workloads {
		workloads = append(workloads, []string{hit.Path(), english.Number(hit.Moves), phrase.FewestReady(hit)})
	}
	return Write(w, "drain", phrase.DrainHeadline(d), func(c *Comment) {
		c.Peak(&d.Answer)
		c.Paragraph(phrase.Toned{Text: strings.Join(phrase.UpgradeLines(d), " ")})
		c.List(troubles)
		c.refused(d.Refused)
		for _, fix := range phrase.First(d.Fixes, c.Most) {
			c.text.WriteString("\n**Fix:** " + escape(fix.Summary+" "+phrase.DrainEffect(d, fix).Text+" "+phrase.Cost(fix.Fix)) + "\n")
			c.Code("diff", fix.Diff)
			c.Code("sh", fix.Command)
			c.Paragraph(phrase.Toned{Text: phrase.DrainCaution(fix)})
		}
		c.List(cautions)
		c.Folded(phrase.Toned{Text: english.Count(len(steps), "step")}, func() {
			c.Table([]string{"", "Node", "Outcome"}, steps, "step")
			c.Table([]string{phrase.Capital(words.Workload), "Moves", "Fewest ready"}, workloads, words.Workload)
		})
		c.Notes(&d.Answer)
	})
}
