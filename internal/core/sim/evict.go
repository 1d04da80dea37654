package sim

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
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
}

// requestEviction asks the Eviction API to evict a replica. The requests of one play come together,
// so no replacement is ready in time to give a budget room for the next.
func (s *session) requestEviction(id ReplicaID, ignoreBudgets bool) error {
	t := s.trial
	if id < 0 || int(id) >= len(t.index.all) {
		return fmt.Errorf("there is no replica %d to evict", id)
	}
	rep := t.index.all[id]
	if rep.deleted {
		return nil
	}
	if t.isDead(rep.node) || rep.cannotEnd() {
		return fmt.Errorf("a replica of %s cannot be evicted from %s, since that node is dead", rep.owner.original, rep.nodeName())
	}
	if ignoreBudgets {
		clear(s.budgets)
	} else if !s.chargeBudgets(id, rep) {
		return nil
	}
	ws := rep.owner
	ws.disrupt(rep)
	ws.evict(rep, new(rep.displacement(Evicted)))
	if ws.workload.Mode == model.Numbered || rep.isDaemon() || t.scenario.Behaviour.Slots {
		// These controllers start no replacement until the replica has ended.
		rep.release()
	} else {
		rep.endGracefully()
	}
	return nil
}

// chargeBudgets reports whether a replica's budgets let it go, and records the refusal if not.
func (s *session) chargeBudgets(id ReplicaID, rep *replica) bool {
	t := s.trial
	var accounts []*budget.Account
	for _, i := range t.index.budgetsOf(rep.template.Shape).forEviction {
		if s.budgets[i] == nil {
			s.budgets[i] = &budget.Account{Budget: &t.scenario.Budgets[i], Status: t.index.budgetStatus(i)}
		}
		accounts = append(accounts, s.budgets[i])
	}
	state := budget.Unready
	switch {
	case rep.ready:
		state = budget.Ready
	case rep.lacksVolume():
		// No container has started, so its phase is still Pending.
		state = budget.NotRunning
	}
	answer := budget.Evict(state, accounts)
	if answer == budget.Evicted {
		return true
	}
	refusal := RefusedEviction{Replica: id, Workload: rep.owner.original, Answer: answer}
	for _, account := range accounts {
		refusal.Budgets = append(refusal.Budgets, account.Budget)
	}
	s.refusals = append(s.refusals, refusal)
	return false
}
