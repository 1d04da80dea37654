package markdown

import (
	"io"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Cost writes the verdict, today's pools and the cheapest mix, and folds the nodes and the documents away.
func Cost(w io.Writer, cost *api.Cost) error {
	var unhelped, cautions []phrase.Toned
	for _, u := range cost.BeyondHelp {
		who, why := phrase.Unhelped(u, cost.Plan.Cluster.Words)
		unhelped = append(unhelped, phrase.Toned{Tone: phrase.Bad, Text: strings.Join(phrase.NonEmpty(who, why), ". ")})
	}
	for _, caution := range phrase.RemovalCautions(cost, 10) {
		cautions = append(cautions, phrase.Toned{Tone: phrase.Doubt, Text: caution})
	}
	var kept [][]string
	for _, group := range phrase.KeptGroups(cost) {
		kept = append(kept, []string{english.Abridge(group.Nodes, 5), group.Reason})
	}
	return Write(w, "cost", phrase.CostHeadline(cost), func(c *Comment) {
		c.Peak(&cost.Answer)
		c.List(unhelped)
		c.refused(cost.Refused)
		c.Paragraph(phrase.Toned{Text: phrase.Today(cost)})
		header, rows := phrase.TodayTable(cost)
		c.Table(header, rows, "pool")
		c.Folded(phrase.Toned{Text: phrase.Removal(cost)}, func() {
			c.Paragraph(phrase.Toned{Text: english.Abridge(cost.Removable, max(c.Most, 1))})
			c.List(cautions)
			c.Code("sh", strings.Join(cost.Commands, "\n"))
			c.Table([]string{"Stays", "Why"}, kept, "reason")
		})
		if cost.Cheapest != nil {
			c.mix(cost)
		}
		c.Notes(&cost.Answer)
	})
}

func (c *Comment) mix(cost *api.Cost) {
	c.Paragraph(phrase.Toned{Text: phrase.MixTitle(cost)})
	header, rows := phrase.MixTable(cost)
	c.Table(header, rows, "pool")
	c.Paragraph(phrase.Toned{Text: strings.Join(phrase.MixLines(cost), " ")})
	c.Folded(phrase.Toned{Text: "As NodePool documents"}, func() {
		c.Code("yaml", cost.Cheapest.Documents)
		c.text.WriteString("\n`berth cost --pools` prints them.\n")
	})
}
