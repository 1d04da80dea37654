package capacity

import "github.com/berth-scheduler/berth/internal/core/note"

// proof is what every replay leaves short, with one set of new nodes.
type proof struct {
	// before is the gap without any failure, and byFailure the worst that each adds to it.
	before    gap
	byFailure map[*Failure]gap
	// homeless adds those up. It counts the gap before so many times, since those replicas are short in each failure too.
	homeless, times int
	// unhelped is by name, since a proof may take two plans that each have their own copy of a workload.
	unhelped   map[note.Subject]Unhelped
	quorumLost map[*Failure]bool
}

func newProof(times int) *proof {
	return &proof{times: times, byFailure: map[*Failure]gap{}, unhelped: map[note.Subject]Unhelped{}, quorumLost: map[*Failure]bool{}}
}

// played is the outcome of one replay.
type played struct {
	replay
	gap gap
	loss
	needs *needFinder
}

func (p *proof) add(outcome played) {
	f, lose := outcome.failure, ""
	if f == nil {
		p.before = outcome.gap
		p.homeless += p.times * outcome.gap.homeless
	} else {
		was := p.byFailure[f]
		p.byFailure[f] = was.worst(outcome.gap)
		p.homeless += p.byFailure[f].homeless - was.homeless
		p.quorumLost[f], lose = outcome.quorumLost, f.Lose
	}
	for _, s := range outcome.shortages {
		short, worst := s.Replicas()-s.Replaceable, p.unhelped[s.Workload.Subject()]
		if short > worst.Replicas || short > 0 && short == worst.Replicas && lose < worst.Lose {
			p.unhelped[s.Workload.Subject()] = Unhelped{s.Workload, short, lose, outcome.needs.causeOf(s)}
		}
	}
}
