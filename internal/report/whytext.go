package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const mostCandidateRows = 8

var scoreTitles = [model.Scorers]string{
	model.ScoreTaints: "TAINTS", model.ScoreNodeAffinity: "NODE AFFINITY", model.ScoreFit: "FIT", model.ScoreSpread: "SPREAD",
	model.ScorePodAffinity: "POD AFFINITY", model.ScoreBalance: "BALANCE", model.ScoreImages: "IMAGES", model.ScoreVolumes: "VOLUMES",
}

// WriteWhy writes each workload's causes, and how each node looked to it.
func (r *Report) WriteWhy(w io.Writer, colour bool) error {
	p := &page{colour: colour}
	for i := range r.entries {
		e := &r.entries[i]
		p.gap()
		p.line(e.mark(), text("%s", e.Workload).in(bold), text("  %s  ", e.status(r.summary.Trials)), span{e.Workload.Source.String(), faint})
		e.describeHealth(p)
		if e.diagnosis == nil {
			continue // it is here only for its health
		}
		e.writeCause(p)
		if e.HasProblem() {
			p.gap()
		}
		p.lines("  ", e.causes())
		if e.Rollout != nil {
			e.describeRollout(p, "  ")
		}
		r.displacementTable(p, slices.Concat(e.Displaced, e.Victims))
		for _, alteration := range e.alterations() {
			if !slices.ContainsFunc(e.diagnosis.Evidence, func(line string) bool { return strings.Contains(line, alteration) }) {
				p.line(text("  Changed on admission: %s", alteration))
			}
		}
		if e.Range != nil {
			p.line(text("  Over the trials: %s", describeRange(e.Range)))
			p.line(text("  %s", e.RangeCause))
		}
		e.writeFunnel(p, len(e.candidates))
		if e.candidatesMatter() {
			scoreTable(p, slices.DeleteFunc(slices.Clone(e.candidates), func(c explain.Candidate) bool { return len(c.Reasons) > 0 }))
			refusalTable(p, slices.DeleteFunc(slices.Clone(e.candidates), func(c explain.Candidate) bool { return len(c.Reasons) == 0 }))
		}
		r.writeFixes(p, e)
	}
	r.scaleUps(p)
	p.refusedObjects(r.refused)
	p.nodeConditions(r.result.Scenario().Nodes)
	p.notModelled(r.judgement)
	p.verdict(r.whyOutcome())
	return p.writeTo(w)
}

// whyOutcome is the headline of an answer about some of the plan's workloads.
func (r *Report) whyOutcome() (tone, string) {
	found := allWell
	switch unhealthy := len(r.entriesThat((*entry).unhealthy)); {
	case r.result.QuorumLost:
		found = noQuorum
	case len(r.entries) == 1 && len(r.refused) == 0:
		found = r.entries[0].Workload.String() + ": " + r.entries[0].status(r.summary.Trials)
		if r.entries[0].Rejection != "" && r.entries[0].Rejected == 0 {
			found += ", but the change is refused"
		} else if unhealthy > 0 {
			found += ", but unhealthy"
		}
	case r.anyTrouble():
		found = r.trouble()
	case unhealthy > 0:
		found = "Everything is placed, with " + count(unhealthy, r.words().Workload()) + " unhealthy"
	case r.judgement.Verdict != verdict.OK:
		found = "Every " + r.words().Replica() + " has a node"
	}
	return headline(r.judgement, found)
}

func choice(c explain.Candidate) span {
	switch {
	case c.Running:
		return span{"← runs here", green}
	case c.Chosen:
		return span{"← chosen", green}
	}
	return span{}
}

func scoreTable(p *page, feasible []explain.Candidate) {
	if len(feasible) == 0 {
		return
	}
	p.gap()
	if len(feasible) == 1 {
		p.line(text("  Only %s can take it. ", feasible[0].Node.Name), choice(feasible[0]))
		return
	}
	if feasible[0].Scores == nil {
		var names []string
		for _, c := range feasible {
			names = append(names, c.Node.Name)
		}
		p.line(text("  It fits on %s.", english.Abridge(names, mostCandidateRows)))
		return
	}
	header := []cell{left(title("FITS ON")), right(title("SCORE"))}
	var scorers []model.Scorer
	for scorer := range model.Scorers {
		if slices.ContainsFunc(feasible, func(c explain.Candidate) bool { return c.Scores[scorer] != 0 }) {
			scorers = append(scorers, scorer)
			header = append(header, right(title(scoreTitles[scorer])))
		}
	}
	rows := [][]cell{header}
	for _, c := range feasible[:min(len(feasible), mostCandidateRows)] {
		row := []cell{left(text("%s", c.Node.Name)), right(text("%d", c.Scores.Total()).in(bold))}
		for _, scorer := range scorers {
			row = append(row, right(text("%d", c.Scores[scorer])))
		}
		rows = append(rows, append(row, left(choice(c))))
	}
	p.table("  ", rows)
	p.more("  ", len(feasible)-mostCandidateRows, "node")
}

func refusalTable(p *page, refused []explain.Candidate) {
	if len(refused) == 0 {
		return
	}
	rows := [][]cell{{left(title("NEAREST MISSES")), left(title("WHAT EACH FAILS"))}}
	for _, c := range refused[:min(len(refused), mostCandidateRows)] {
		name := left(text("%s ", c.Node.Name), choice(c))
		var said []string
		for _, reason := range c.Reasons {
			if line := cmp.Or(reason.Detail, reason.Message); !reason.Echo && !slices.Contains(said, line) {
				rows = append(rows, []cell{name, left(text("%s", line))})
				said = append(said, line)
				name = cell{}
			}
		}
	}
	p.gap()
	p.table("  ", rows)
	p.more("  ", len(refused)-mostCandidateRows, "node")
}

func (e *entry) writeCause(p *page) {
	if d := e.diagnosis; d.Cause != "" {
		p.gap()
		p.line(text("  %s", d.Cause).in(bold))
		p.lines("  ", d.Evidence)
		if d.Change != "" {
			p.line(text("  %s", d.Change).in(yellow))
		}
	}
}

func (e *entry) writeFunnel(p *page, nodes int) {
	if len(e.diagnosis.Funnel) == 0 {
		return
	}
	rows := [][]cell{{right(text("%s", number(nodes))), left(title("nodes in all"))}}
	for _, step := range e.diagnosis.Funnel {
		rows = append(rows, []cell{right(text("%s", number(step.Left))), left(title("left after "), text("%s  ", step.Rule), span{step.Source.String(), faint})})
	}
	p.gap()
	p.table("  ", rows)
}

// nameToAsk is how a command line names a workload: by its name alone, unless another shares it.
func (r *Report) nameToAsk(w *model.Workload) string {
	if !slices.ContainsFunc(r.result.Outcomes, func(o *sim.Outcome) bool { return o.Workload != w && o.Workload.Name == w.Name }) {
		return w.Name
	}
	name := strings.ToLower(w.Kind) + "/" + w.Name
	if w.Namespace != "" {
		name += " -n " + w.Namespace
	}
	return name
}

func (r *Report) writeFixes(p *page, e *entry) {
	if len(e.fixes) == 0 && e.fixNote() == "" {
		return
	}
	p.gap()
	if len(e.fixes) > 0 {
		p.line(span{"  Fixes", bold}, span{", each proved by planning again; why " + r.nameToAsk(e.Workload) + " --fix N prints one", faint})
	}
	for i, fix := range e.fixes {
		effect := span{"Places " + number(fix.Places) + " more, but not all.", yellow}
		if fix.Cures {
			effect = span{"Places all its " + r.words().Replica() + "s.", green}
		}
		if fix.Places == 0 && fix.Cures {
			effect = span{"Starts all its " + r.words().Replica() + "s.", green}
		} else if fix.Places == 0 {
			effect = span{"Starts more, but not all.", yellow}
		}
		if fix.KeepsData && fix.Cures {
			effect = span{"Keeps it with its data.", green}
		} else if fix.KeepsData {
			effect = span{"It then waits, and does not start without its data.", yellow}
		}
		if len(fix.Harms) > 0 {
			effect = span{effect.text + " Harms " + count(len(fix.Harms), "other "+r.words().Workload()) + ".", red}
		}
		p.line(text("  %d. %s ", i+1, fix.Summary), effect)
		p.line(text("     Gives up %s.", fix.GivesUp).in(faint))
		if fix.Command != "" {
			p.line(text("     %s", fix.Command).in(faint))
		}
	}
	if note := e.fixNote(); note != "" {
		p.line(text("  %s", note))
	}
}
