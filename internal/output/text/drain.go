package text

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Drain writes the verdict, then what blocks and its fixes, and then what happens along the way.
func (t Terminal) Drain(d *api.Drain) error {
	p := t.newPage(d.Plan.Cluster.Words)
	p.verdict(phrase.DrainHeadline(d))
	p.peak(&d.Answer)
	p.situation(d.Plan)
	p.lines(2, phrase.UpgradeLines(d))
	p.blocks(d)
	p.scaleUp(d.Plan)
	if len(d.Stranded) > 0 {
		p.heading("Stranded")
		p.shortages(2, d.Stranded, p.most(mostFailures))
	}
	p.troubleBefore(d)
	p.drainFixes(d)
	if d.FixesCutShort {
		p.hint(2, phrase.FixesCutShort)
	}
	p.gaps(&d.Answer)
	p.disruptions(d)
	p.steps(d)
	p.assumptions(&d.Answer, len(d.Notes))
	return p.write()
}

func (p *page) blocks(d *api.Drain) {
	blocks, most := phrase.Blocks(d.Blockers), p.most(mostFailures)
	if len(blocks) > 0 {
		p.heading("Blocked by")
	}
	for _, block := range phrase.First(blocks, most) {
		p.line(bullet(phrase.Bad), span{block.Who, bold})
		p.line(indent(4), plain(block.Reason))
	}
	p.more(2, len(blocks)-most, "blocker")
}

func (p *page) troubleBefore(d *api.Drain) {
	if len(d.Waiting) > 0 {
		p.heading("In trouble before the drain")
		p.shortages(2, d.Waiting, p.most(mostFailures))
		p.hint(2, "`berth why` explains these.")
	}
	p.refusedObjects(d.Refused)
}

func (p *page) drainFixes(d *api.Drain) {
	fixes := d.Fixes
	if len(fixes) == 0 {
		return
	}
	how := ", proved by replaying the drain."
	if slices.ContainsFunc(fixes, func(fix api.DrainFix) bool { return fix.Documents != "" }) {
		how += " `--fix N` prints the documents of one."
	}
	p.gap()
	p.line(indent(0), span{"Fixes", bold}, span{how, faint})
	for i, fix := range fixes {
		effect := phrase.DrainEffect(d, fix)
		p.line(marker{text: "  " + number(i+1) + ". "}, plain(fix.Summary+" "), span{effect.Text, toneStyles[effect.Tone]})
		p.hint(5, phrase.Cost(fix.Fix))
		// A part of the commands would not do what was proved.
		commands := strings.Split(fix.Command, "\n")
		if len(commands) > p.most(mostListed) {
			p.hint(5, "It takes "+count(len(commands), "command")+"; -v or -o json shows them.")
			continue
		}
		for _, command := range commands {
			p.command(5, command)
		}
		if caution := phrase.DrainCaution(fix); caution != "" {
			p.hint(5, caution)
		}
	}
}

func (p *page) disruptions(d *api.Drain) {
	if len(d.Workloads) == 0 {
		return
	}
	p.heading("Along the way")
	for _, caution := range phrase.DrainCautions(d, p.most(6)) {
		p.line(bullet(phrase.Doubt), plain(caution))
	}
	rows := [][]cell{{left(title(strings.ToUpper(p.words.Workload))), right(title("MOVES")), left(title("FEWEST READY"))}}
	most := p.most(mostFailures)
	for _, w := range phrase.First(d.Workloads, most) {
		fewest := plain(phrase.FewestReady(w))
		if w.GoesDown() {
			fewest = fewest.in(yellow)
		}
		rows = append(rows, []cell{left(plain(w.Path())), right(plain(number(w.Moves))), left(fewest)})
	}
	p.table(2, rows)
	p.more(2, len(d.Workloads)-most, p.words.Workload)
}

// steps shows every move of a short drain. Of a longer one it sums up the nodes that simply drain.
func (p *page) steps(d *api.Drain) {
	p.heading("Steps")
	detailed := p.Verbose || len(d.Steps)+phrase.Moves(d.Steps) <= mostNodeRows
	shown, simple := d.Steps, []api.Step(nil)
	if !detailed {
		shown = phrase.Those(d.Steps, func(s api.Step) bool { return phrase.StepOutcome(s).Tone != phrase.Good })
		simple = phrase.Those(d.Steps, func(s api.Step) bool { return phrase.StepOutcome(s).Tone == phrase.Good })
	}
	for _, s := range phrase.First(shown, p.most(mostListed)) {
		outcome := phrase.StepOutcome(s)
		p.line(bullet(outcome.Tone), span{s.Node, bold}, plain("  "+outcome.Text))
		if detailed {
			p.moves(6, s.Moves)
		}
	}
	p.more(2, len(shown)-p.most(mostListed), "node")
	if simple != nil {
		var names []string
		for _, s := range simple {
			names = append(names, s.Node)
		}
		p.line(bullet(phrase.Good), plain(english.Abridge(names, 4)+"  drained, "+count(phrase.Moves(simple), "move")))
	}
	if !detailed {
		p.hint(2, "-v shows where each "+p.words.Replica+" lands.")
	}
	if p.Verbose && len(d.Commands) > 0 {
		p.heading("To do it")
		for _, command := range d.Commands {
			p.command(2, command)
		}
	}
}

func (p *page) moves(margin int, moves []api.Move) {
	var rows [][]cell
	for _, m := range moves {
		to := phrase.Destination(m)
		rows = append(rows, []cell{left(plain(phrase.Mover(m))), left(span{"→ ", faint}, span{to.Text, toneStyles[to.Tone]})})
	}
	p.table(margin, rows)
}
