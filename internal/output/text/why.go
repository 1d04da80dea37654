package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const mostCandidateRows = 8

var scoreTitles = map[string]string{
	"TaintToleration": "TAINTS", "NodeAffinity": "NODE AFFINITY", "NodeResourcesFit": "FIT", "PodTopologySpread": "SPREAD",
	"InterPodAffinity": "POD AFFINITY", "NodeResourcesBalancedAllocation": "BALANCE", "ImageLocality": "IMAGES", "VolumeBinding": "VOLUMES",
}

// Why writes each workload's causes, and how each node looked to it.
func (t Terminal) Why(plan *api.Plan) error {
	p := t.newPage(plan.Cluster.Words)
	for _, w := range plan.Workloads {
		p.gap()
		p.line(signOf(w), span{w.String(), bold}, plainf("  %s  ", phrase.Status(w, plan.Summary.Trials)), span{w.Source, faint})
		p.health(w)
		// The others are here only for their health.
		if w.Explained {
			p.explanation(w)
			p.fixes(w, nameToAsk(w, plan.Cluster.Workloads))
		}
	}
	p.scaleUp(plan)
	p.refusedObjects(plan.Refused)
	p.nodeConditions(plan.NodeConditions)
	p.notModelled(&plan.Answer)
	p.verdict(phrase.WhyHeadline(plan))
	return t.write(p)
}

func (p *page) health(w *api.Workload) {
	for _, problem := range phrase.First(w.Health, phrase.MostProblems) {
		p.line(span{"  Unhealthy: ", yellow}, plain(problem.Summary))
		p.line(span{"    " + phrase.HealthExtent(problem), faint})
		p.lines("    ", phrase.NonEmpty(problem.Change, problem.Since))
	}
	p.more("  ", len(w.Health)-phrase.MostProblems, "cause")
}

func (p *page) explanation(w *api.Workload) {
	if w.Cause != "" {
		p.gap()
		p.line(span{"  " + w.Cause, bold})
		p.lines("  ", w.Evidence)
		if w.Change != nil {
			p.line(span{"  " + w.Change.Summary, yellow})
		}
	}
	if w.HasProblem {
		p.gap()
	}
	p.lines("  ", phrase.Causes(w))
	if w.Rollout != nil {
		p.rollout("  ", w)
	}
	p.displacementTable(slices.Concat(w.Displaced, w.Preempts))
	for _, alteration := range w.NotableAlterations {
		if !slices.ContainsFunc(w.Evidence, func(line string) bool { return strings.Contains(line, alteration) }) {
			p.line(plain("  Changed on admission: " + alteration))
		}
	}
	if w.Range != nil {
		p.lines("  ", []string{"Over the trials: " + phrase.Range(w.Range), w.RangeCause})
	}
	p.funnel(w.Funnel, len(w.Candidates))
	if w.CandidatesMatter {
		p.scoreTable(phrase.Those(w.Candidates, func(c api.Candidate) bool { return c.Feasible }))
		p.refusalTable(phrase.Those(w.Candidates, func(c api.Candidate) bool { return !c.Feasible }))
	}
}

func (p *page) funnel(steps []api.FunnelStep, nodes int) {
	if len(steps) == 0 {
		return
	}
	rows := [][]cell{{right(plain(number(nodes))), left(title("nodes in all"))}}
	for _, step := range steps {
		rule := left(title("left after "), plain(step.Rule+"  "), span{step.Source, faint})
		rows = append(rows, []cell{right(plain(number(step.Left))), rule})
	}
	p.gap()
	p.table("  ", rows)
}

func choice(c api.Candidate) span {
	switch {
	case c.Running:
		return span{"← runs here", green}
	case c.Chosen:
		return span{"← chosen", green}
	}
	return span{}
}

func (p *page) scoreTable(feasible []api.Candidate) {
	if len(feasible) == 0 {
		return
	}
	p.gap()
	if len(feasible) == 1 {
		p.line(plainf("  Only %s can take it. ", feasible[0].Node), choice(feasible[0]))
		return
	}
	if feasible[0].Scores == nil {
		var names []string
		for _, c := range feasible {
			names = append(names, c.Node)
		}
		p.line(plainf("  It fits on %s.", english.Abridge(names, mostCandidateRows)))
		return
	}
	plugins := phrase.Those(feasible[0].Scores.Names(), func(plugin string) bool {
		return slices.ContainsFunc(feasible, func(c api.Candidate) bool { return c.Scores.Get(plugin) != 0 })
	})
	header := []cell{left(title("FITS ON")), right(title("SCORE"))}
	for _, plugin := range plugins {
		header = append(header, right(title(cmp.Or(scoreTitles[plugin], plugin))))
	}
	rows := [][]cell{header}
	for _, c := range phrase.First(feasible, mostCandidateRows) {
		row := []cell{left(plain(c.Node)), right(plainf("%d", c.Score).in(bold))}
		for _, plugin := range plugins {
			row = append(row, right(plainf("%d", c.Scores.Get(plugin))))
		}
		rows = append(rows, append(row, left(choice(c))))
	}
	p.table("  ", rows)
	p.more("  ", len(feasible)-mostCandidateRows, "node")
}

func (p *page) refusalTable(refused []api.Candidate) {
	if len(refused) == 0 {
		return
	}
	rows := [][]cell{{left(title("NEAREST MISSES")), left(title("WHAT EACH FAILS"))}}
	for _, c := range phrase.First(refused, mostCandidateRows) {
		name := left(plain(c.Node+" "), choice(c))
		var said []string
		for _, reason := range c.Reasons {
			if line := cmp.Or(reason.Detail, reason.Message); !reason.Repeated && !slices.Contains(said, line) {
				rows = append(rows, []cell{name, left(plain(line))})
				said = append(said, line)
				name = cell{}
			}
		}
	}
	p.gap()
	p.table("  ", rows)
	p.more("  ", len(refused)-mostCandidateRows, "node")
}

// nameToAsk is how a command line names a workload: by its name alone, unless another shares it.
func nameToAsk(w *api.Workload, all []*api.Workload) string {
	if !slices.ContainsFunc(all, func(other *api.Workload) bool { return other != w && other.Name == w.Name }) {
		return w.Name
	}
	name := strings.ToLower(w.Kind) + "/" + w.Name
	if w.Namespace != "" {
		name += " -n " + w.Namespace
	}
	return name
}

func (p *page) fixes(w *api.Workload, name string) {
	if len(w.Fixes) == 0 && w.FixNote == "" {
		return
	}
	p.gap()
	if len(w.Fixes) > 0 {
		p.line(span{"  Fixes", bold}, span{", each proved by planning again; why " + name + " --fix N prints one", faint})
	}
	for i, fix := range w.Fixes {
		effect := p.effectOf(fix)
		if len(fix.Harms) > 0 {
			effect = span{effect.text + " Harms " + count(len(fix.Harms), "other "+p.words.Workload) + ".", red}
		}
		p.line(plainf("  %d. %s ", i+1, fix.Summary), effect)
		p.line(plainf("     Gives up %s.", fix.GivesUp).in(faint))
		if fix.Command != "" {
			p.line(span{"     " + fix.Command, faint})
		}
	}
	p.lines("  ", phrase.NonEmpty(w.FixNote))
}

func (p *page) effectOf(fix api.Fix) span {
	switch {
	case fix.KeepsData && fix.Cures:
		return span{"Keeps it with its data.", green}
	case fix.KeepsData:
		return span{"It then waits, and does not start without its data.", yellow}
	case fix.Places == 0 && fix.Cures:
		return span{"Starts all its " + p.words.Replica + "s.", green}
	case fix.Places == 0:
		return span{"Starts more, but not all.", yellow}
	case fix.Cures:
		return span{"Places all its " + p.words.Replica + "s.", green}
	}
	return span{"Places " + number(fix.Places) + " more, but not all.", yellow}
}
