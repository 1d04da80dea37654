package text

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// Rebalance writes the verdict, what stays broken, the moves, and last the commands.
func (t Terminal) Rebalance(r *api.Rebalance) error {
	p := t.newPage(r.Plan.Cluster.Words)
	p.verdict(phrase.RebalanceHeadline(r))
	p.peak(&r.Answer)
	p.situation(r.Plan)
	p.lines(2, phrase.RebalanceLines(r))
	p.leftOver("Blocked", phrase.Those(r.Left, func(i api.Imbalance) bool { return i.Needed }), p.most(mostFailures))
	p.gaps(&r.Answer)
	p.rebalanceSteps(r.Steps)
	p.leftOver("Left as it is", phrase.Those(r.Left, func(i api.Imbalance) bool { return !i.Needed }), p.most(5))
	p.assumptions(&r.Answer, len(r.Notes))

	script := phrase.Script(r.Commands)
	if len(script) == 0 {
		return p.write()
	}
	p.heading("To do it")
	if len(script) > p.most(mostWorkloadRows) {
		p.hint(2, "--commands prints the commands for "+count(len(r.Steps), "step")+", and --max-moves N gives fewer.")
		return p.write()
	}
	for _, line := range script {
		p.command(2, line)
	}
	return p.write()
}

// RebalanceScript writes only the commands.
func (t Terminal) RebalanceScript(r *api.Rebalance) error {
	p := t.newPage(r.Plan.Cluster.Words)
	p.command(0, "# "+phrase.RebalanceHeadline(r).Text+".")
	for _, line := range phrase.Script(r.Commands) {
		p.command(0, line)
	}
	return p.write()
}

func (p *page) rebalanceSteps(steps []api.RebalanceStep) {
	if len(steps) == 0 {
		return
	}
	p.heading("Moves")
	most := p.most(mostListed)
	for i, s := range phrase.First(steps, most) {
		start := marker{text: "  " + number(i+1) + ". "}
		p.line(start, span{phrase.StepTitle(s), bold}, plain("  "+phrase.Route(s)))
		p.hint(columns(start.text), phrase.StepReason(s, p.words))
	}
	p.more(2, len(steps)-most, "step")
}

func (p *page) leftOver(heading string, left []api.Imbalance, most int) {
	if len(left) > 0 {
		p.heading(heading)
	}
	for _, imbalance := range phrase.First(left, most) {
		words := phrase.LeftOver(imbalance)
		p.line(bullet(words.Tone), span{imbalance.Path(), bold})
		p.line(indent(4), plain(words.Text))
	}
	p.more(2, len(left)-most, "imbalance")
}
