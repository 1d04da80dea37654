package sim

import "github.com/berth-scheduler/berth/internal/core/model"

// frozen stands for a workload that is refused as a whole, so that nothing changes.
type frozen struct {
	*run
	unborn []*replica
}

// reconcile replaces what is evicted, since the workload that the cluster has already lives on.
func (f *frozen) reconcile() {
	for _, rep := range f.members {
		if rep.gone && f.workload.Recovery != model.Abandons {
			f.unborn = append(f.unborn, f.successor(rep))
		}
	}
	f.living()
	f.unborn = f.createEach(f.unborn)
	f.refused = f.workload.Template
}

func (f *frozen) account() account {
	a := account{desired: f.workload.Desired}
	if f.workload.Mode == model.PerNode {
		for _, node := range f.trial.scenario.Nodes {
			if gets, _ := f.workload.Eligible.Suits(node); gets {
				a.desired++
			}
		}
	}
	a.uncreated = a.desired
	for _, rep := range f.members {
		if rep.alive() && !rep.outdated && a.uncreated > 0 {
			a.uncreated--
		}
	}
	return a
}

// listed keeps the replicas that the inputs list, for an owner that they do not show.
type listed struct {
	*run
	unborn []*replica
}

func (l *listed) reconcile() {
	for _, rep := range l.members {
		if rep.gone && l.workload.Recovery != model.Abandons {
			successor := l.trial.newReplica(l.run, rep.template)
			if rep.template.Shape.Binding == model.Pinned {
				successor.pin = rep.home()
			}
			l.unborn = append(l.unborn, successor)
		}
	}
	l.living()
	l.unborn = l.createEach(l.unborn)
}

func (l *listed) account() account {
	desired := l.total.alive + len(l.unborn) + l.abandoned
	for _, rep := range l.members {
		if rep.stranded && rep.template.Shape.Binding == model.Pinned {
			desired--
		}
	}
	return account{desired: desired, uncreated: len(l.unborn)}
}
