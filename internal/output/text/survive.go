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
	for _, f := range phrase.First(s.Worst, mostFailures) {
		p.failure(f)
	}
	p.more("  ", len(s.Worst)-mostFailures, "failure")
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
	p.sweepNotes(s)
}

// SweepNotes returns the lines that follow a sweep's failures, for a page.
func SweepNotes(s api.Sweep, words api.Words) (lines []string) {
	p := &page{words: words}
	p.sweepNotes(s)
	for line := range strings.Lines(p.out.String()) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func (p *page) sweepNotes(s api.Sweep) {
	if s.Unlabelled > 0 {
		p.line(bullet(phrase.Doubt), plainf("%s with no %s label never failed", count(s.Unlabelled, "node"), s.Label))
	}
	p.outages(s)
}

func (p *page) failure(f *api.Failure) {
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
		p.line(span{"      The swarm loses its quorum of managers, and replaces no task until that is restored.", red})
	}
	p.shortages("      ", f.Stranded, phrase.MostStranded)
	if f.Waits {
		p.line(plain("      → " + phrase.Remedy(f)))
	}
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
	p.line(bullet(phrase.Doubt), plainf("Down altogether when their %s fails, even if they come back:", s.Noun))
	p.table("      ", phrase.First(rows, mostListed))
	p.more("      ", len(rows)-mostListed, "workload")
	slices.Sort(singles)
	if singles != nil {
		p.line(plainf("      with a single %s: %s", p.words.Replica, english.Abridge(singles, 6)))
	}
}
