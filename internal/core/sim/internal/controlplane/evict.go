package controlplane

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// ReplicaID names a replica that has a node. It is valid until a rollback to before the replica got that node.
type ReplicaID int

// RefusedEviction is a request that the Eviction API turned down. The replica stays where it is.
type RefusedEviction struct {
	Replica  ReplicaID
	Workload *model.Workload
	Answer   budget.Answer
	// Budgets are those that cover the replica.
	Budgets []*model.Budget
	// Pods and Status are those of the first budget, as the requests before this one left it.
	Pods   budget.Pods
	Status budget.Status
}

// RequestEviction asks the Eviction API to evict a replica. The requests of one play come together,
// so no replacement is ready in time to give a budget room for the next.
func (s *Session) RequestEviction(id ReplicaID, ignoreBudgets bool) error {
	t := s.Trial
	if id < 0 || int(id) >= len(t.index.all) {
		return fmt.Errorf("there is no replica %d to evict", id)
	}
	rep := t.index.all[id]
	if rep.Deleted {
		return nil
	}
	if t.isDead(rep.Node) || rep.cannotEnd() {
		return fmt.Errorf("a replica of %s cannot be evicted from %s, since that node is dead", rep.Owner.Original, rep.NodeName())
	}
	if ignoreBudgets {
		clear(s.budgets)
	} else if !s.chargeBudgets(id, rep) {
		return nil
	}
	ws := rep.Owner
	ws.disrupt(rep)
	if most := ws.Workload.MaxRestarts; most > 0 && int(rep.restarts) >= most {
		rep.edit()
		rep.last = true
	}
	ws.evict(rep, new(rep.displacement(losses.Evicted)))
	if ws.Workload.Mode == model.Numbered || rep.IsDaemon() || t.Scenario.Behaviour.Slots {
		// These controllers start no replacement until the replica has ended.
		rep.release()
	} else {
		rep.endGracefully()
	}
	return nil
}

// chargeBudgets reports whether a replica's budgets let it go, and records the refusal if not.
func (s *Session) chargeBudgets(id ReplicaID, rep *Replica) bool {
	t := s.Trial
	var accounts []*budget.Account
	for _, i := range t.index.budgets.of(rep.Template.Shape).ForEviction {
		if s.budgets[i] == nil {
			s.budgets[i] = &budget.Account{Budget: &t.Scenario.Budgets[i], Status: t.index.budgets.status(i)}
		}
		accounts = append(accounts, s.budgets[i])
	}
	state := budget.Unready
	switch {
	case rep.Ready:
		state = budget.Ready
	case rep.LacksVolume() || rep.Listed != nil && rep.Listed.NotStarted:
		// No container has started, so its phase is still Pending.
		state = budget.NotRunning
	}
	answer := budget.Evict(state, accounts)
	if answer == budget.Evicted {
		return true
	}
	refusal := RefusedEviction{Replica: id, Workload: rep.Owner.Original, Answer: answer, Status: accounts[0].Status}
	refusal.Pods = t.index.budgets.podsUnder(t.index.budgets.of(rep.Template.Shape).ForEviction[0])
	for _, account := range accounts {
		refusal.Budgets = append(refusal.Budgets, account.Budget)
	}
	s.refusals = append(s.refusals, refusal)
	if observer := t.options.Observer; observer != nil {
		observer.Refused(refusal)
	}
	return false
}
