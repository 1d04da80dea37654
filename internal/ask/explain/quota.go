package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func isShortOf(shortage *model.QuotaShortage, resource model.Resource) bool {
	return shortage != nil && slices.ContainsFunc(shortage.Limits, func(limit model.ShortLimit) bool { return limit.Resource == resource })
}

// inMebibytes reads a limit of so many thousandths of a byte, such as 900m, as 900Mi. It returns 0 for any other.
func inMebibytes(limit model.ShortLimit) int64 {
	digits, inThousandths := strings.CutSuffix(limit.Written, "m")
	number, err := strconv.ParseInt(digits, 10, 64)
	if !limit.Resource.InBytes() || !inThousandths || err != nil || number >= 1<<20 {
		return 0
	}
	return number << 20
}

// quotaSlips points out the limits whose unit looks like a mistake.
func quotaSlips(shortage *model.QuotaShortage) (sentences []string) {
	if shortage == nil {
		return nil
	}
	for _, limit := range shortage.Limits {
		if meant := inMebibytes(limit); meant > 0 {
			sentences = append(sentences, sentence("quota %s has %s: %s, and the suffix m means thousandths of a byte",
				shortage.Quota, limit.Name, limit.Written)+didYouMean(limit.Resource.Format(meant)))
		}
	}
	return sentences
}

// quotaProposals offers to mend a quota's unit, or to raise one on counts or storage. One on
// CPU or memory shares out the nodes between teams, and berth does not advise taking more of them.
func quotaProposals(outcome *sim.Outcome, shortage *model.QuotaShortage, replicas int) []proposal {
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
	if e, changes := edit(inMebibytes); changes != "" {
		r := oneEdit(e, sentence("in ResourceQuota %s, correct %s", shortage.Quota, changes), costOfWrongUnit)
		r.free = true
		return []proposal{fixed(r)}
	}
	if slices.ContainsFunc(shortage.Limits, func(limit model.ShortLimit) bool {
		return limit.Resource != model.Pods && !strings.HasSuffix(limit.Name, "requests.storage")
	}) {
		return nil
	}
	// A replica may have several claims, and a rollout needs room for its surge.
	const mostForEach = 4
	return []proposal{{most: mostForEach * max(1, outcome.Desired, replicas), start: max(1, replicas), at: func(size int) remedy {
		e, changes := edit(func(limit model.ShortLimit) int64 {
			return limit.Used + min(limit.Wanted, model.MaxAmount/int64(size))*int64(size)
		})
		return oneEdit(e, sentence("in ResourceQuota %s, raise %s", shortage.Quota, changes),
			"some of the limit that the quota sets; ask whoever set it")
	}}}
}

// minimumProposals offers to lower the minimum by which an autoscaler raises the count, though not below what runs now.
func minimumProposals(outcome *sim.Outcome) []proposal {
	w, running := outcome.Workload, 0
	for _, replica := range w.Replicas {
		if replica.Node != "" && !replica.Template.Shape.Terminating {
			running++
		}
	}
	least := max(1, w.RaisedFrom, running)
	if w.RaisedBy == "" || !outcome.Unplaced() || least >= w.Desired {
		return nil
	}
	return []proposal{{most: w.Desired - least, start: min(max(1, outcome.Shortfall()), w.Desired-least), at: func(size int) remedy {
		to := w.Desired - size
		return oneEdit(model.Edit{Kind: model.EditMinimum, Workload: w, Amount: model.Amount{Value: int64(to)}},
			sentence("lower the minimum of %s from %d to %d", w.RaisedBy, w.Desired, to),
			"the replicas that the higher minimum was for; under load it may still ask for more than there is room for")
	}}}
}
