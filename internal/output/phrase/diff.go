package phrase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// DiffHeadline sums a change up.
func DiffHeadline(d *api.Diff) Toned {
	noun, s := d.Plan.Cluster.Words.Workload, d.Summary
	var harms, changes []string
	if s.Worse > 0 {
		harms = append(harms, "leaves "+count(s.Worse, noun)+" worse off")
	}
	if len(d.Refused) > 0 {
		harms = append(harms, "has "+count(len(d.Refused), "object")+" refused")
	}
	if exceeded := Those(d.Quotas, func(q api.QuotaChange) bool { return q.Exceeded }); exceeded != nil {
		harms = append(harms, "puts "+count(len(exceeded), "quota limit")+" below what is in use")
	}
	if errors := Those(d.Findings, func(f api.Finding) bool { return f.Severity == api.SeverityError }); errors != nil {
		harms = append(harms, "brings "+count(len(errors), "new error"))
	}
	for _, survival := range Those(d.Survival, func(s api.SurvivalChange) bool { return s.Worse != nil }) {
		harms = append(harms, "makes the loss of a "+survival.Lose+" worse")
	}
	add := func(workloads int, verb string) {
		if workloads > 0 {
			changes = append(changes, verb+" "+count(workloads, noun))
		}
	}
	add(s.Added, "adds")
	add(s.Changed, "updates")
	add(s.Removed, "removes")
	add(s.Affected, "affects")
	switch does := cmp.Or(english.List(changes), "touches no "+noun); {
	case harms != nil:
		return Headline(&d.Answer, "The change "+english.List(harms))
	case d.Verdict == api.OK:
		return Headline(&d.Answer, "Nothing gets worse: the change "+does)
	default:
		return Headline(&d.Answer, "The change "+does)
	}
}

// OldProblems counts the trouble that is not the change's, or returns "".
func OldProblems(d *api.Diff) string {
	if d.Summary.OldProblems == 0 {
		return ""
	}
	workloads := count(d.Summary.OldProblems, d.Plan.Cluster.Words.Workload)
	return "Before the change, " + workloads + " had a problem already, which fails nothing here. berth why, with the files from before the change, explains it."
}

// NewFinding is a finding that a change brings, with its id and its place.
func NewFinding(f api.Finding) Toned {
	return Toned{ToneOfSeverity(f.Severity), f.Message + " (" + f.ID + ", " + f.Source + ")"}
}

// Harm says how a workload fares worse.
func Harm(change api.WorkloadChange) string { return change.String() + " " + change.Harm + "." }

// PlacedBefore and PlacedAfter are a workload's counts on each side, as in 2/3, or a dash on a side that lacks it.
func PlacedBefore(change api.WorkloadChange) string {
	return placedOn(change.Before, change.Change != api.Added)
}

// PlacedAfter is described with PlacedBefore.
func PlacedAfter(change api.WorkloadChange) string {
	return placedOn(change.After, change.Change != api.Removed)
}

func placedOn(counts api.ReplicaCounts, exists bool) string {
	if !exists {
		return "–"
	}
	return number(counts.Placed) + "/" + number(counts.Desired)
}

// ChangeOutcome says in a few words what becomes of a workload, beyond its counts.
func ChangeOutcome(change api.WorkloadChange, words api.Words) string {
	w := change.Workload
	if w == nil {
		return ""
	}
	parts := slices.Concat(shortfalls(w.Shortfall()), faultCounts(w), NonEmpty(w.Halted, awaiting(w)))
	switch rollout := w.Rollout; {
	case rollout == nil:
	case w.Stuck():
		parts = append(parts, "rollout stuck")
	case rollout.MinAvailable >= w.Desired:
		parts = append(parts, "rolls out with all available")
	case rollout.MinAvailable == 0:
		parts = append(parts, "rolls out with downtime")
	default:
		parts = append(parts, "rolls out with at least "+number(rollout.MinAvailable)+" available")
	}
	if len(w.Displaced) > 0 {
		parts = append(parts, count(len(w.Displaced), words.Replica)+" displaced")
	}
	if w.Fit == api.Sometimes {
		parts = append(parts, "fits in only some trials")
	}
	return strings.Join(parts, ", ")
}

// DiffFacts has a sentence for what is deleted, for the requests, for the nodes, for each quota and for each kind of failure.
func DiffFacts(d *api.Diff, mostQuotas int) (facts []Toned) {
	for _, survival := range d.Survival {
		facts = append(facts, survivalChange(survival, d.Plan.Cluster.Words))
	}
	var deleted, requests []string
	for _, o := range d.Deleted {
		deleted = append(deleted, o.String())
	}
	if deleted != nil {
		facts = append(facts, Toned{Doubt, "It also deletes " + english.Abridge(deleted, 6) + "."})
	}
	for _, r := range d.Requests {
		before, after := Amount(r.Resource, r.Before), Amount(r.Resource, r.After)
		sign := map[bool]string{true: "+", false: "−"}[after > before]
		difference := Measured(r.Resource, int64(max(after-before, before-after)))
		requests = append(requests, fmt.Sprintf("%s %s%s (to %s)", r.Resource, sign, difference, Measured(r.Resource, int64(after))))
	}
	if requests != nil {
		facts = append(facts, Toned{Neutral, "In all, what is " + d.Plan.Cluster.Words.Requested + " changes: " + strings.Join(requests, ", ") + "."})
	}
	for _, line := range NonEmpty(append(ScaleUp(d.Plan), nodesChange(d.Nodes))...) {
		facts = append(facts, Toned{Neutral, line})
	}
	exceeded := func(q api.QuotaChange) bool { return q.Exceeded }
	others := Those(d.Quotas, func(q api.QuotaChange) bool { return !exceeded(q) })
	for _, q := range First(slices.Concat(Those(d.Quotas, exceeded), others), mostQuotas) {
		facts = append(facts, quotaChange(q))
	}
	if hidden := len(d.Quotas) - mostQuotas; hidden > 0 {
		facts = append(facts, Toned{Neutral, "What is left changes for " + count(hidden, "more quota limit") + "."})
	}
	return facts
}

func quotaChange(q api.QuotaChange) Toned {
	amount := func(value api.Quantity) string { return Measured(q.Measures, int64(Amount(q.Measures, value))) }
	if q.Exceeded {
		return Toned{Bad, fmt.Sprintf("The quota %s/%s allows %s %s, which is less than is in use, so a pod that stops may not be replaced.",
			q.Namespace, q.Name, amount(q.Hard), q.Resource)}
	}
	text := fmt.Sprintf("The quota %s/%s has %s of %s %s left", q.Namespace, q.Name, amount(q.After), amount(q.Hard), q.Resource)
	if q.Before != "" {
		text += ", where it had " + amount(q.Before)
	}
	const little = 0.1
	if Share(q.Measures, q.After, q.Hard) < little {
		return Toned{Doubt, text + "."}
	}
	return Toned{Neutral, text + "."}
}

func survivalChange(s api.SurvivalChange, words api.Words) Toned {
	loss := "the loss of any one " + s.Lose
	switch {
	case s.After && s.Before:
		return Toned{Good, "The cluster still survives " + loss + "."}
	case s.After:
		return Toned{Good, "The cluster now survives " + loss + "."}
	case s.Worse == nil:
		return Toned{Doubt, "The cluster did not survive " + loss + " before, and the change makes that no worse."}
	}
	text := "The cluster no longer survives " + loss + "."
	if !s.Before {
		text = "The cluster did not survive " + loss + " before, and the change makes that worse."
	}
	var names []string
	for _, shortage := range s.Worse.Stranded {
		names = append(names, shortage.Path())
	}
	if s.Worse.QuorumLost {
		text += " Without " + s.Worse.Name + ", the swarm loses its quorum of managers."
	} else {
		stranded := count(Lacking(s.Worse.Stranded), words.Replica)
		text += fmt.Sprintf(" Losing %s strands %s of %s.", s.Worse.Name, stranded, english.Abridge(names, 3))
	}
	for _, shortage := range First(s.Worse.Stranded, 3) {
		if causes := strings.Join(ShortageCauses(shortage), "; "); causes != "" {
			text += " For " + shortage.Path() + ": " + strings.TrimSuffix(causes, ".") + "."
		}
	}
	if s.Worse.Waits && s.Worse.Remedy != nil {
		text += " " + Remedy(s.Worse)
	}
	return Toned{Bad, text}
}
