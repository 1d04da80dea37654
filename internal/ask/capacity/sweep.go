package capacity

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Sweep is the loss of each domain in turn: each node, or the nodes with each value of a label.
type Sweep struct {
	Attribute model.Attribute
	// Failures are in order of name.
	Failures []Failure
	// Trials is how often each was played out.
	Trials int
	// Unlabelled counts the nodes that are in no domain, and so never fail.
	Unlabelled int
}

// Failure is the loss of one domain, in the trial that strands most.
type Failure struct {
	// Name is the node's, or the label's value. Lose is a selector that picks its nodes.
	Name, Lose string
	// Displaced counts the replicas on its Nodes, daemons aside.
	Nodes, Displaced int
	QuorumLost       bool
	Stranded         []Shortage
	// SurvivedTrials counts the trials that stranded nothing.
	SurvivedTrials int
	// Outages lose every ready replica at once, whether or not they come back.
	Outages []*model.Workload
	// Remedy is nil unless replicas wait. When very many failures leave some waiting,
	// only the worst have a Message for their worst Shortages.
	Remedy *Remedy

	attribute model.Attribute
	members   []engine.NodeID
	// displaced has the workload of each of the Displaced.
	displaced []*model.Workload
	// trial is the one that strands most, and gap the worst of any.
	trial int
	gap   gap
	// mayGain is set if, in any trial, more room could leave fewer stranded. preempts is set if any preempted a replica.
	mayGain, preempts bool
	sameInEveryTrial  bool
	// needs are those of the worst trial. Only the worst failures have them.
	needs []grow.Need
	// described is set if needs and the Messages are those of the worst trial already.
	described bool
}

// Survives reports whether every replica that ran before runs again, in every trial.
func (f *Failure) Survives() bool { return !f.QuorumLost && len(f.Stranded) == 0 }

// Waits reports whether any replacement finds no node, now or once the dead Nodes are deleted.
func (f *Failure) Waits() bool { return anyWaits(f.Stranded) }

func anyWaits(shortages []Shortage) bool {
	return slices.ContainsFunc(shortages, func(s Shortage) bool {
		return s.Pending > 0 || s.Fate == sim.AwaitsNode && s.Replaceable < s.Lost
	})
}

// Worst returns the failures that are not survived, the worst first.
func (s *Sweep) Worst() (worst []*Failure) {
	harm := map[*Failure]severity{}
	for i := range s.Failures {
		if f := &s.Failures[i]; !f.Survives() {
			worst, harm[f] = append(worst, f), severityOf(f.Stranded)
		}
	}
	slices.SortStableFunc(worst, func(a, b *Failure) int {
		return cmp.Or(model.TrueFirst(a.QuorumLost, b.QuorumLost), harm[b].compare(harm[a]))
	})
	return worst
}

// severity counts stranded replicas. One with nowhere to go outweighs any that wait only for a Node to be deleted.
type severity struct{ homeless, all int }

func severityOf(shortages []Shortage) (total severity) {
	for _, s := range shortages {
		total.homeless += s.Replicas() - s.Replaceable
		total.all += s.Replicas()
	}
	return total
}

func (s severity) compare(other severity) int {
	return cmp.Or(cmp.Compare(s.homeless, other.homeless), cmp.Compare(s.all, other.all))
}

func (a *assessor) sweep(attribute model.Attribute, options Options) (Sweep, error) {
	domains, unlabelled := a.divide(attribute)
	sweep := Sweep{Attribute: attribute, Trials: options.Trials, Unlabelled: len(unlabelled), Failures: make([]Failure, len(domains))}
	for i, domain := range domains {
		f := &sweep.Failures[i]
		f.Name, f.Lose, f.Nodes = domain.Name, domain.Name, len(domain.Members)
		f.attribute = attribute
		if attribute != model.NodeName {
			f.Lose = attribute.Key + "=" + domain.Name
		}
		for _, member := range domain.Members {
			f.members = append(f.members, engine.NodeID(member))
		}
	}
	// Trials are the outer loop, since each draws new lots for every node.
	for trial := 0; trial < max(sweep.Trials, 1); trial++ {
		displaced := 0
		for i := range sweep.Failures {
			if options.Progress != nil {
				options.Progress(trial*len(domains)+i, max(sweep.Trials, 1)*len(domains))
			}
			f := &sweep.Failures[i]
			if f.sameInEveryTrial {
				// It fares as it did in the first.
				f.SurvivedTrials += min(1, f.SurvivedTrials)
				continue
			}
			play := lossOptions{trial: trial}
			// With so few domains each is among the worst, and may be so big that this is its only trial.
			if trial == 0 && len(domains) <= ownBudgets {
				play.describes, play.needs = true, newNeedFinder(a.offerFor(f))
			}
			l, err := a.playLoss(a.whatIf, f.members, play)
			if err != nil {
				return sweep, err
			}
			f.gap = f.gap.worst(a.gapOfShortages(l.shortages))
			f.observe(trial, l, a.strandedBy(l))
			if play.describes {
				f.needs = play.needs.all(nil)
			}
			f.described = (f.described || play.describes) && f.trial == 0
			displaced += f.Displaced
		}
		if sweep.Trials == 0 {
			sweep.Trials = sim.DefaultTrials(len(a.nodes), displaced, displaced)
		}
	}
	return sweep, nil
}

func (f *Failure) observe(trial int, l loss, stranded []Shortage) {
	if len(stranded) == 0 {
		f.SurvivedTrials++
	}
	f.preempts = f.preempts || l.preempts
	f.mayGain = f.mayGain || anyWaits(stranded) || l.preempts && len(stranded) > 0
	if trial == 0 {
		f.sameInEveryTrial = l.sameInEveryTrial
		f.displaced, f.Displaced, f.QuorumLost = l.displaced, len(l.displaced), l.quorumLost
		f.Outages = slices.SortedFunc(slices.Values(l.outages), compareWorkloads)
	}
	if severityOf(stranded).compare(severityOf(f.Stranded)) > 0 {
		f.Stranded, f.trial = worstFirst(stranded), trial
	}
}
