package text

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const mostCandidateRows = 8

var scoreTitles = map[string]string{
	"TaintToleration": "TAINTS", "NodeAffinity": "NODE AFFINITY", "NodeResourcesFit": "FIT", "PodTopologySpread": "SPREAD",
	"InterPodAffinity": "POD AFFINITY", "NodeResourcesBalancedAllocation": "BALANCE", "ImageLocality": "IMAGES", "VolumeBinding": "VOLUMES",
}

// candidates shows how the rules narrowed the nodes down, and how the best of them fared.
func (p *page) candidates(w *api.Workload) {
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
	p.table(2, rows)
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
		p.line(indent(2), plainf("Only %s can take it. ", feasible[0].Node), choice(feasible[0]))
		return
	}
	if feasible[0].Scores == nil {
		var names []string
		for _, c := range feasible {
			names = append(names, c.Node)
		}
		p.line(indent(2), plainf("It fits on %s.", english.Abridge(names, mostCandidateRows)))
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
	p.table(2, rows)
	p.more(2, len(feasible)-mostCandidateRows, "node")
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
	p.table(2, rows)
	p.more(2, len(refused)-mostCandidateRows, "node")
}
