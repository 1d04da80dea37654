// Package budget does the arithmetic of quotas and disruption budgets, for the simulator and the live scheduler alike.
package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Ledger is quotas with their use, which changes as replicas come and go.
type Ledger []model.Quota

// NewLedger starts from the quotas' present use, and leaves them untouched.
func NewLedger(quotas []model.Quota) Ledger {
	ledger := slices.Clone(quotas)
	for i := range ledger {
		ledger[i].Limits = slices.Clone(ledger[i].Limits)
	}
	return ledger
}

// Take charges for one replica if every quota has room, and says whether it did.
func (l Ledger) Take(charges []model.Charge) bool {
	for _, charge := range charges {
		for i, amount := range charge.Amounts {
			if exceeds(l[charge.Quota].Limits[i], amount) {
				return false
			}
		}
	}
	l.Add(charges, 1)
	return true
}

// Add charges for replicas unchecked, or with a negative count gives back.
func (l Ledger) Add(charges []model.Charge, replicas int64) {
	for _, charge := range charges {
		for i, amount := range charge.Amounts {
			l[charge.Quota].Limits[i].Used += replicas * amount
		}
	}
}

func exceeds(limit model.QuotaLimit, amount int64) bool {
	return amount > 0 && limit.Used+amount > limit.Hard
}

// Shortage returns what the first quota that has no room for a replica lacks, or nil.
func (l Ledger) Shortage(charges []model.Charge) *model.QuotaShortage {
	for _, charge := range charges {
		var short []model.ShortLimit
		for i, amount := range charge.Amounts {
			if limit := l[charge.Quota].Limits[i]; exceeds(limit, amount) {
				short = append(short, model.ShortLimit{QuotaLimit: limit, Wanted: amount})
			}
		}
		if short != nil {
			return &model.QuotaShortage{Quota: l[charge.Quota].Name, Limits: short}
		}
	}
	return nil
}

// Refusal words the API server's refusal of a replica that Take would not charge.
func (l Ledger) Refusal(charges []model.Charge) string {
	shortage := l.Shortage(charges)
	if shortage == nil {
		return ""
	}
	var requested, used, limited []string
	for _, limit := range shortage.Limits {
		requested = append(requested, limit.Name+"="+limit.Resource.Format(limit.Wanted))
		used = append(used, limit.Name+"="+limit.Resource.Format(limit.Used))
		limited = append(limited, limit.Name+"="+cmp.Or(limit.Written, limit.Resource.Format(limit.Hard)))
	}
	return QuotaExceeded(shortage.Quota, requested, used, limited)
}

// QuotaExceeded is the API server's message for a full quota. Each list has a name=amount for every limit that is exceeded.
func QuotaExceeded(quota string, requested, used, limited []string) string {
	return fmt.Sprintf("exceeded quota: %s, requested: %s, used: %s, limited: %s", quota,
		strings.Join(requested, ","), strings.Join(used, ","), strings.Join(limited, ","))
}
