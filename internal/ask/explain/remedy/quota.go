package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func isShortOf(shortage *model.QuotaShortage, resource model.Resource) bool {
	return shortage != nil && slices.ContainsFunc(shortage.Limits, func(limit model.ShortLimit) bool { return limit.Resource == resource })
}

// quotaProposals offers to mend a quota's unit, or to raise one on counts or storage. One on
// CPU or memory shares out the nodes between teams, and berth does not advise taking more of them.
func quotaProposals(outcome *sim.Outcome, shortage *model.QuotaShortage, replicas int) []Proposal {
	if shortage == nil {
		return nil
	}
	edit := func(hard func(model.ShortLimit) int64) (model.Edit, string) {
		e := model.Edit{Kind: model.EditQuota, Workload: outcome.Workload, Quota: shortage.Quota}
		var changes []string
		for _, limit := range shortage.Limits {
			if to := hard(limit); to > 0 {
				e.Limits = append(e.Limits, model.QuotaLimit{Name: limit.Name, Resource: limit.Resource, Hard: to})
				changes = append(changes, fmt.Sprintf("%s from %s to %s", limit.Name, limit.Written, limit.Resource.Format(to)))
			}
		}
		return e, strings.Join(changes, ", and ")
	}
	if e, changes := edit(explain.InMebibytes); changes != "" {
		r := oneEdit(e, english.Sentence("in ResourceQuota %s, correct %s", shortage.Quota, changes), costOfWrongUnit)
		r.Free = true
		return []Proposal{fixed(r)}
	}
	if slices.ContainsFunc(shortage.Limits, func(limit model.ShortLimit) bool {
		return limit.Resource != model.Pods && !strings.HasSuffix(limit.Name, "requests.storage")
	}) {
		return nil
	}
	// A replica may have several claims, and a rollout needs room for its surge.
	const mostForEach = 4
	return []Proposal{{Most: mostForEach * max(1, outcome.Desired, replicas), Start: max(1, replicas), At: func(size int) Remedy {
		e, changes := edit(func(limit model.ShortLimit) int64 {
			return limit.Used + min(limit.Wanted, model.MaxAmount/int64(size))*int64(size)
		})
		return oneEdit(e, english.Sentence("in ResourceQuota %s, raise %s", shortage.Quota, changes),
			"some of the limit that the quota sets; ask whoever set it")
	}}}
}

// minimumProposals offers to lower the minimum by which an autoscaler raises the count, though not below what runs now.
func minimumProposals(outcome *sim.Outcome) []Proposal {
	w := outcome.Workload
	least := max(1, w.RaisedFrom, running(w))
	if w.RaisedBy == "" || !outcome.Unplaced() || least >= w.Desired {
		return nil
	}
	return []Proposal{{Most: w.Desired - least, Start: min(max(1, outcome.Shortfall()), w.Desired-least), At: func(size int) Remedy {
		to := w.Desired - size
		return oneEdit(model.Edit{Kind: model.EditMinimum, Workload: w, Amount: model.Amount{Value: int64(to)}},
			english.Sentence("lower the minimum of %s from %d to %d", w.RaisedBy, w.Desired, to),
			"the replicas that the higher minimum was for; under load it may still ask for more than there is room for")
	}}}
}

// running counts the replicas that the inputs show on a node.
func running(w *model.Workload) (count int) {
	for _, replica := range w.Replicas {
		if replica.Node != "" && !replica.Template.Shape.Terminating {
			count++
		}
	}
	return count
}
