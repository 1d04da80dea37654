package budget

import "github.com/berth-scheduler/berth/internal/core/model"

// PodState is what the Eviction API looks at in a pod.
type PodState uint8

// The states.
const (
	Ready PodState = iota
	// Unready pods run, and are not ready.
	Unready
	// NotRunning pods are pending, finished or terminating.
	NotRunning
)

// Answer is the Eviction API's answer to a request to evict one pod.
type Answer uint8

// The answers.
const (
	Evicted Answer = iota
	// BudgetSpent is status 429. The same request succeeds once the budget allows a disruption again.
	BudgetSpent
	// SeveralBudgets is status 500, for a pod that more than one budget covers. Waiting does not help.
	SeveralBudgets
)

// Account is a disruption budget with its present status.
type Account struct {
	Budget *model.Budget
	Status Status
}

// Evict answers as the Eviction API does, given the budgets that cover the pod.
// An eviction that uses up a disruption is charged to the account.
func Evict(pod PodState, covering []*Account) Answer {
	if pod == NotRunning || len(covering) == 0 {
		return Evicted
	}
	if len(covering) > 1 {
		return SeveralBudgets
	}
	account := covering[0]
	status := account.Status
	met := status.DesiredHealthy > 0 && status.Healthy >= status.DesiredHealthy
	switch {
	case pod == Unready && (account.Budget.AlwaysEvictsUnready || met):
	case status.Allowed == 0:
		return BudgetSpent
	case pod == Unready:
		account.Status.Allowed--
	default:
		account.Status = status.Spend(1)
	}
	return Evicted
}
