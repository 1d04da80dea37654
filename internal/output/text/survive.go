package text

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const mostFailures = 6

func (p *page) sweep(s api.Sweep) {
	p.heading("Losing any one " + s.Noun)
	for i, f := range phrase.First(s.Worst, p.most(mostFailures)) {
		p.failure(f, s.Worst[:i])
	}
	p.more(2, len(s.Worst)-p.most(mostFailures), "failure")
	var survived []string
	for _, f := range s.Failures {
		if f.Survives {
			survived = append(survived, f.Name)
		}
	}
	if survived != nil {
		how := plainf("  every %s finds a node, in %s", p.words.Replica, count(s.Trials, "trial")).in(faint)
		p.line(bullet(phrase.Good), plain(english.Abridge(survived, 6)), how)
	}
	if s.Unlabelled > 0 {
		p.line(bullet(phrase.Doubt), plain(phrase.Unlabelled(s)))
	}
	p.outages(s)
}

// failure gives the causes for only those workloads that no earlier failure has shown.
func (p *page) failure(f *api.Failure, earlier []*api.Failure) {
	tone := phrase.Bad
	story := count(f.Displaced, p.words.Replica) + " displaced"
	if f.Nodes > 1 {
		story = count(f.Nodes, "node") + ", " + story
	}
	if short := phrase.Lacking(f.Stranded); short > 0 {
		story += ", " + number(short) + " stranded"
		if f.SurvivedTrials > 0 && !f.QuorumLost {
			tone = phrase.Undecided
			story += "; survived in only " + number(f.SurvivedTrials) + " of " + count(f.Trials, "trial")
		}
	}
	if f.CuredByNodeDeletion {
		tone = phrase.Doubt
		story += ", only until the dead Node is deleted"
	}
	p.line(bullet(tone), span{f.Name, bold}, plain("  "+story))
	if f.QuorumLost {
		p.line(indent(6), span{"The swarm loses its quorum of managers, and replaces no task until that is restored.", red})
	}
	var repeated []string
	fresh := phrase.Those(f.Stranded, func(s api.Shortage) bool {
		if p.Verbose || !slices.ContainsFunc(earlier, func(other *api.Failure) bool { return showed(other, s) }) {
			return true
		}
		repeated = append(repeated, s.Path())
		return false
	})
	if repeated != nil {
		p.line(indent(6), plain("As above: "+strings.Join(repeated, ", ")))
	}
	p.shortages(6, fresh, p.most(phrase.MostStranded))
	if f.Waits {
		p.line(marker{text: "      → "}, plain(phrase.Remedy(f)))
	}
}

// showed reports whether a failure lists a workload as just as short.
func showed(f *api.Failure, s api.Shortage) bool {
	return slices.ContainsFunc(phrase.First(f.Stranded, phrase.MostStranded), func(shown api.Shortage) bool {
		return shown.Object == s.Object && shown.Shortfall == s.Shortfall && shown.Replaceable == s.Replaceable && shown.Message == s.Message &&
			shown.WithoutVolume == s.WithoutVolume
	})
}

// outages lists the workloads that have every replica in one domain. Those with
// only one replica could be nowhere else, so they share a line.
func (p *page) outages(s api.Sweep) {
	var rows [][]cell
	var singles []string
	for _, f := range s.Failures {
		for _, outage := range f.Outages {
			if outage.Single {
				singles = append(singles, outage.Path())
			} else {
				rows = append(rows, []cell{left(plain(outage.Path())), left(plainf("has every ready %s in %s %s", p.words.Replica, s.Noun, f.Name))})
			}
		}
	}
	if len(rows)+len(singles) == 0 {
		return
	}
	p.line(bullet(phrase.Doubt), plainf("These have an outage when their %s fails, even if they then come back:", s.Noun))
	p.table(6, phrase.First(rows, p.most(mostListed)))
	p.more(6, len(rows)-p.most(mostListed), "workload")
	slices.Sort(singles)
	if singles != nil {
		p.line(indent(6), plainf("With a single %s: %s", p.words.Replica, english.Abridge(singles, 6)))
	}
}

// total ends the report, since it is what a reader acts on.
func (p *page) total(c *api.Capacity) {
	total := phrase.TotalOf(c, p.most(phrase.MostStranded))
	if total == nil {
		return
	}
	p.heading("Nodes to add, for every failure above")
	p.line(marker{text: "  → "}, span{total.Summary, bold})
	if total.Pools != nil {
		rows := [][]cell{{left(title("POOL")), right(title("ADD"))}}
		for _, gain := range total.Pools {
			rows = append(rows, []cell{left(plain(gain.Pool)), right(plain(number(gain.Nodes))), left(plain(gain.Zones))})
		}
		p.table(4, rows)
	}
	if total.BeyondHelp != nil {
		p.line(bullet(phrase.Bad), plain("No number of nodes helps these:"))
		p.lines(6, total.BeyondHelp)
	}
}
