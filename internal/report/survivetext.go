package report

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Past these sizes a sweep's lists are cut short.
const (
	mostFailures = 6
	mostStranded = 5
)

func (p capacityPage) domainName(s *capacity.Sweep) string {
	if s.Attribute == model.NodeName {
		return "node"
	}
	return p.labelName(s.Attribute.Key)
}

func (p capacityPage) sweep(s *capacity.Sweep) {
	worst := s.Worst()
	p.heading("Losing any one " + p.domainName(s))
	for _, f := range worst[:min(len(worst), mostFailures)] {
		p.failure(f, s.Trials)
	}
	p.more("  ", len(worst)-mostFailures, "failure")
	var survived []string
	for i := range s.Failures {
		if f := &s.Failures[i]; f.Survives() {
			survived = append(survived, f.Name)
		}
	}
	if survived != nil {
		p.line(good.item(), text("%s", english.Abridge(survived, 6)), text("  every %s finds a node, in %s", p.words.Replica(), count(s.Trials, "trial")).in(faint))
	}
	p.sweepNotes(s)
}

func (p capacityPage) sweepNotes(s *capacity.Sweep) {
	if s.Unlabelled > 0 {
		p.line(doubt.item(), text("%s with no %s label never failed", count(s.Unlabelled, "node"), s.Attribute.Key))
	}
	p.outages(s, p.domainName(s))
}

func (p capacityPage) failure(f *capacity.Failure, trials int) {
	mark, story := bad.item(), count(f.Displaced, p.words.Replica())+" displaced"
	if f.Nodes > 1 {
		story = count(f.Nodes, "node") + ", " + story
	}
	if short := capacity.Shortfall(f.Stranded); short > 0 {
		story += ", " + number(short) + " stranded"
		if f.SurvivedTrials > 0 && !f.QuorumLost {
			mark = span{"  ? ", yellow}
			story += "; survived in only " + number(f.SurvivedTrials) + " of " + count(trials, "trial")
		}
	}
	if len(f.Stranded) > 0 && f.Stranded[0].OnlyAwaitsDeletion() && !f.QuorumLost {
		// The worst comes first, so this holds for all.
		mark = doubt.item()
		story += ", only until the dead Node is deleted"
	}
	p.line(mark, span{f.Name, bold}, text("  %s", story))
	if f.QuorumLost {
		p.line(span{"      The swarm loses its quorum of managers, and replaces no task until that is restored.", red})
	}
	p.shortages("      ", f.Stranded, mostStranded)
	if f.Waits() {
		p.line(text("      → %s", remedyText(f)))
	}
}

func remedyText(f *capacity.Failure) string {
	r := f.Remedy
	switch {
	case r == nil:
		return "There are too many failures to size a remedy for each."
	case len(r.Add) == 0:
		return "No number of nodes like those left helps."
	}
	var pools []string
	for rest := r.Add; len(rest) > 0; {
		pool, nodes := rest[0].Pool, 0
		var places []string
		for ; len(rest) > 0 && rest[0].Pool == pool; rest = rest[1:] {
			nodes += rest[0].Nodes
			if rest[0].Zone != "" {
				places = append(places, number(rest[0].Nodes)+" in "+rest[0].Zone)
			}
		}
		part := count(nodes, "node") + " to pool " + pool
		if len(places) > 0 {
			part += " (" + english.Abridge(places, 4) + ")"
		}
		pools = append(pools, part)
	}
	sentence := "Adding "
	if r.Waited > 0 {
		sentence = "Counting the " + count(r.Waited, "replica") + " short before the failure, adding "
	}
	sentence += english.Abridge(pools, 4)
	if r.Generous {
		sentence += ", or perhaps fewer,"
	}
	homeless := r.Left - r.Awaiting
	if homeless > 0 && f.QuorumLost {
		return sentence + " makes room for all but " + number(homeless) + ", once the quorum is restored."
	}
	if homeless > 0 {
		return sentence + " leaves " + number(homeless) + " stranded, which no number of nodes helps."
	}
	if r.Awaiting > 0 {
		return sentence + " closes the gap, once the dead Nodes are deleted."
	}
	if f.QuorumLost {
		return sentence + " makes room for them, once the quorum is restored."
	}
	return sentence + " closes the gap."
}

// outages lists the workloads that have every replica in one domain. Those with
// only one replica could be nowhere else, so they share a line.
func (p capacityPage) outages(s *capacity.Sweep, noun string) {
	var rows [][]cell
	var singles []string
	for i := range s.Failures {
		for _, w := range s.Failures[i].Outages {
			if max(w.Desired, w.Active()) <= 1 {
				singles = append(singles, workloadName(w))
			} else {
				rows = append(rows, []cell{left(text("%s", workloadName(w))), left(text("has every ready %s in %s %s", p.words.Replica(), noun, s.Failures[i].Name))})
			}
		}
	}
	if len(rows)+len(singles) == 0 {
		return
	}
	p.line(doubt.item(), text("Down altogether when their %s fails, even if they come back:", noun))
	p.table("      ", rows[:min(len(rows), mostNotes)])
	p.more("      ", len(rows)-mostNotes, "workload")
	slices.Sort(singles)
	if singles != nil {
		p.line(text("      with a single %s: %s", p.words.Replica(), english.Abridge(singles, 6)))
	}
}

func (p capacityPage) sweepVerdict(s *capacity.Sweep) string {
	noun, worst := p.domainName(s), s.Worst()
	if len(s.Failures) == 0 {
		return "no " + noun + " is left to lose"
	}
	if len(worst) == 0 {
		return "the loss of any one " + noun + " is survived"
	}
	return fmt.Sprintf("%s of %s not survived (worst: %s)", number(len(worst)), count(len(s.Failures), noun+" failure"), worst[0].Name)
}
