package scheduler

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/text/english"
)

// gang is the pods of one controller that ask to start in the same number.
type gang struct {
	gangKey
	members sets.Set[*pod]
	// holding is set while room is held for its first members. timedOut is set once they have waited too long.
	holding, timedOut bool
	holds             int
}

type gangKey struct {
	owner types.UID
	size  int
}

func (s *state) joinGang(p *pod) {
	key := gangKey{cmp.Or(p.Owner, p.UID), s.shape(p).Gang}
	if p.gang != nil && p.gang.gangKey != key {
		s.leaveGang(p)
	}
	if key.size < 2 {
		return
	}
	if s.gangs[key] == nil {
		s.gangs[key] = &gang{gangKey: key, members: sets.Set[*pod]{}}
	}
	p.gang = s.gangs[key]
	p.gang.members.Insert(p)
}

func (s *state) leaveGang(p *pod) {
	g := p.gang
	delete(g.members, p)
	if len(g.members) == 0 {
		delete(s.gangs, g.gangKey)
	}
	p.gang = nil
	s.gangChanged(g)
}

// count returns how many members are in these phases or between them, and not on their way out.
func (s *state) count(g *gang, from, to phase) (members int) {
	for p := range g.members {
		if from <= p.phase && p.phase <= to && !p.Terminating && !s.victims.Has(p) {
			members++
		}
	}
	return members
}

// gangToPlace returns a gang's waiting members, and how many of them must be placed at once.
// Members that have succeeded make up the number, or a Job's last pods would never start.
func (s *state) gangToPlace(entry *queueEntry) (waiting []*pod, need int, complete bool) {
	g := entry.gang
	waiting, need = entry.members(), max(0, g.size-s.count(g, provisioning, bound))
	if len(waiting)+s.count(g, succeeded, succeeded) < need {
		return waiting, need, false
	}
	// From here it is all or nothing, so two gangs can never each hold half of the room.
	g.holding, g.timedOut = false, false
	s.dropHolds(waiting)
	slices.SortStableFunc(waiting, func(a, b *pod) int { return min(len(b.nominatedNode), 1) - min(len(a.nominatedNode), 1) })
	return waiting, min(need, len(waiting)), true
}

func (s *state) dropHolds(pods []*pod) {
	for _, p := range pods {
		if p.phase == heldForGang {
			s.vacate(p)
			p.enter(queued)
		}
	}
}

// announceAfter is how long a controller may take to create a gang's members before they are reported as waiting.
const announceAfter = time.Second

// holdForGang keeps room for the members of a gang whose others do not exist yet, until the timeout.
func (s *state) holdForGang(entry *queueEntry, waiting []*pod) {
	g := entry.gang
	d := diagnosis{reason: reasonGang, kubeMessage: s.noneAvailable("its gang is not whole")}
	d.cause = because("Its gang needs %d replicas together, and it has only %d.", g.size, len(waiting)+s.count(g, provisioning, succeeded))
	if g.timedOut {
		d.cause = d.cause.plus(because(" The room that was held for it was given up after %s.", s.GangTimeout))
	}
	if s.observing || g.timedOut {
		for _, p := range waiting {
			s.setDiagnosis(p, d)
		}
		return
	}
	if !g.holding {
		s.startHolding(g)
	}
	for _, p := range waiting {
		s.nominate(p, "")
		if p.diagnosis != d {
			p.diagnosis = d
			s.after(announceAfter, func() {
				if p.diagnosis == d {
					s.queueStatusPatch(p)
				}
			})
		}
	}
	c := s.newCycle(entry)
	c.assignAll(slices.DeleteFunc(waiting, func(p *pod) bool { return p.phase == heldForGang }))
	c.end()
	for _, assigned := range c.assignments {
		s.occupy(assigned.pod, assigned.node)
		assigned.pod.enter(heldForGang)
	}
}

func (s *state) startHolding(g *gang) {
	g.holding, g.holds = true, g.holds+1
	holds := g.holds
	s.after(s.GangTimeout, func() {
		if entry := s.entries[entryKey{gang: g}]; g.holding && g.holds == holds {
			g.holding, g.timedOut = false, entry != nil
			if entry != nil {
				s.dropHolds(entry.members())
				s.activate(entry)
			}
		}
	})
}

// gangChanged has a gang looked at in the next pass, since a member has come or gone.
func (s *state) gangChanged(g *gang) {
	if g != nil {
		s.changedGangs.Insert(g)
	}
}

// permit binds a pod that has its room and its volumes, or leaves it to wait for its gang.
func (s *state) permit(p *pod) {
	if p.gang != nil {
		s.gangChanged(p.gang)
	} else if p.phase == reserved {
		s.bind(p)
	}
}

// permitGangs checks again any room that members have held while they waited for each other.
func (s *state) permitGangs() {
	for g := range s.changedGangs {
		delete(s.changedGangs, g)
		s.activate(s.entries[entryKey{gang: g}])
		if s.isWhole(g) {
			for _, p := range byArrival(g.members) {
				if p.phase == reserved && !s.stillFits(p) {
					s.release(p)
				}
			}
		}
		s.permitGang(g)
	}
}

func (s *state) isWhole(g *gang) bool {
	placed := s.count(g, reserved, bound)
	return placed >= g.size || placed+s.count(g, succeeded, succeeded) >= g.size && s.count(g, provisioning, provisioning) == 0
}

// permitGang binds the ready members of a gang that is whole, and releases those of one that no longer can be.
func (s *state) permitGang(g *gang) {
	whole, broken := s.isWhole(g), s.count(g, provisioning, succeeded) < g.size
	for _, p := range byArrival(g.members) {
		if whole && p.phase == reserved {
			s.bind(p)
		} else if broken && (p.phase == reserved || p.phase == provisioning) {
			s.release(p)
		}
	}
}

// inGang rewords a diagnosis for a member of a gang that cannot be placed whole.
func (d diagnosis) inGang(size, placeable int) diagnosis {
	shortfall := because("Its gang needs %d replicas together, and there is room for only %d. For the next: ", size, placeable)
	d.unresolvable = false
	if placeable == 0 {
		d.cause = d.cause.plus(because(" Its gang needs %d replicas together.", size))
		return d
	}
	d.reason, d.cause = reasonGang, shortfall.plus(d.cause.edited(english.LowerFirst))
	return d
}
