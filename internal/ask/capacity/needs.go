package capacity

import (
	"cmp"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// needFinder sorts the workloads that a replay leaves short into those that a new node would help, and the others.
type needFinder struct {
	offer func() *grow.Offer
	found []workloadNeed
	// judged holds each workload that has been looked at, with its cause if no new node would take it.
	judged map[*model.Workload]api.Obstacle
	// beyondHelp, if it is set at the start, stays so only if no room, on a new node or an old one, would help anything that is short.
	beyondHelp bool
}

// workloadNeed is a need, with the workload that is short for want of it.
type workloadNeed struct {
	grow.Need
	short *model.Workload
}

func newNeedFinder(offer func() *grow.Offer) *needFinder {
	return &needFinder{offer: offer, judged: map[*model.Workload]api.Obstacle{}}
}

func (n *needFinder) judge(w *model.Workload, replicas int, attempt sim.Attempt) {
	pools, obstacle := n.offer().Taking(attempt)
	if pools == nil {
		n.judged[w] = cmp.Or(causeByCategory[obstacle.Traits().Category], api.ObstacleOther)
		return
	}
	n.judged[w] = ""
	n.found = append(n.found, workloadNeed{grow.Need{Demand: grow.Demand{Shape: attempt.Shape, Replicas: replicas}, Pools: pools}, w})
}

func (n *needFinder) addShortfall(s *sim.Shortfall) {
	s.Examine(func(attempt sim.Attempt) { n.judge(s.Workload, s.Pending+s.Held, attempt) })
	n.beyondHelp = n.beyondHelp && n.found == nil && s.NoRoomCouldHelp()
}

// addPreemptor counts room for one more replica of a workload that preempts, since another is short for that.
func (n *needFinder) addPreemptor(preemptor, short *model.Workload) {
	n.beyondHelp = false
	if preemptor.Template == nil || preemptor.Template.Shape.Binding != model.Scheduled {
		return
	}
	shape := preemptor.Template.Shape
	if pools := n.offer().Suiting(shape); pools != nil {
		n.found = append(n.found, workloadNeed{grow.Need{Demand: grow.Demand{Shape: shape, Replicas: 1}, Pools: pools}, short})
	}
}

// addVictim is for a preempted replica whose workload is short. Where no new node would take it, one may spare it.
func (n *needFinder) addVictim(d sim.Displacement) {
	if cause, judged := n.judged[d.Workload]; !judged || cause != "" {
		n.addPreemptor(d.By, d.Workload)
	}
}

// addPlan looks at what a plan leaves short. Nothing may have been played on it.
func (n *needFinder) addPlan(planned *sim.Result) {
	for _, o := range planned.Outcomes {
		if o.Pending > 0 {
			planned.Examine(o, func(attempt sim.Attempt) { n.judge(o.Workload, o.Pending+o.Held, attempt) })
		} else if d := o.NodeDeletion; d != nil && d.Outcome.Pending > 0 {
			d.Plan.Examine(d.Outcome, func(attempt sim.Attempt) { n.judge(o.Workload, d.Outcome.Pending+d.Outcome.Held, attempt) })
		}
	}
	for _, o := range planned.Outcomes {
		for _, d := range o.Displaced {
			if d.By != nil && o.Shortfall() > 0 {
				n.addVictim(d)
			}
		}
	}
}

// addEffects looks at what some events have left short. It must come before the next play or rollback.
func (n *needFinder) addEffects(effects sim.Effects) {
	short := map[*model.Workload]bool{}
	for _, s := range effects.Shortfalls {
		short[s.Workload] = true
		n.addShortfall(&s)
	}
	for _, d := range effects.Displaced {
		if d.By != nil && short[d.Workload] {
			n.addVictim(d)
		}
	}
}

// all returns the needs, but for those of the workloads that are excused.
func (n *needFinder) all(excused func(*model.Workload) bool) (needs []grow.Need) {
	for _, need := range n.found {
		if excused == nil || !excused(need.short) {
			needs = append(needs, need.Need)
		}
	}
	return needs
}

// causeOf says what keeps a workload short, however many nodes there are.
func (n *needFinder) causeOf(s Shortage) api.Obstacle {
	switch {
	case n.judged[s.Workload] != "":
		return n.judged[s.Workload]
	case s.Rejected > 0:
		return api.ObstacleRefused
	case s.WithoutVolume > 0, s.Fate == sim.StartsEmpty:
		return api.ObstacleVolume
	case s.Lost > s.awaiting:
		return api.ObstacleNotReplaced
	}
	return api.ObstacleOther
}

var causeByCategory = map[model.RuleCategory]api.Obstacle{
	model.CategoryNodeRules: api.ObstacleNodeRules, model.CategoryResources: api.ObstacleSize, model.CategoryVolumes: api.ObstacleVolume,
	model.CategorySpread: api.ObstacleSpread, model.CategoryPodAffinity: api.ObstacleAffinity,
}
