package scheduler

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// mostRefused bounds the memory that one controller's count of replicas can cost the page.
const mostRefused = 10_000

// result presents the pods that pass a test, and those that some controllers cannot create, as a plan in which nothing moves.
func (pic *picture) result(include func(*shownPod) bool, refusals []watch.Refusal) (*sim.Result, error) {
	workloads := map[workloadName]*model.Workload{}
	add := func(key workloadName, replica model.Replica) {
		w := workloads[key]
		if w == nil {
			w = &model.Workload{Namespace: key.namespace, Kind: key.kind, Name: key.name, Source: object.LiveSource}
			workloads[key] = w
		}
		w.Replicas = append(w.Replicas, replica)
		if !replica.Template.Shape.Terminating {
			w.Desired++
		}
	}
	for i := range pic.pods {
		if p := &pic.pods[i]; include(p) {
			add(p.workload, model.Replica{Name: p.name, Template: p.template, Node: p.node, Fault: p.fault, Unready: p.creating})
			w := workloads[p.workload]
			w.Failures = append(w.Failures, p.failures...)
		}
	}
	for _, refusal := range refusals {
		template := *refusal.Template
		if lasted := pic.takenAt.Unix() - refusal.Since; refusal.Since > 0 && lasted > 0 {
			template.Rejection = "for " + explain.LengthOfTime(lasted) + " now, " + template.Rejection
		}
		for range min(refusal.Missing, mostRefused) {
			add(workloadName{refusal.Namespace, refusal.Kind, refusal.Name}, model.Replica{Template: &template, New: true})
		}
	}
	scenario := *pic.scenario
	for _, key := range slices.SortedFunc(maps.Keys(workloads), workloadName.compare) {
		scenario.Workloads = append(scenario.Workloads, workloads[key])
	}
	return sim.AsItIs(&scenario)
}

// plan returns the cluster as it is, with the scheduler's own word on each workload that waits.
func (pic *picture) plan(accepted verdict.Acceptances) (*api.LivePlan, error) {
	result, err := pic.result(func(*shownPod) bool { return true }, pic.refusals)
	if err != nil {
		return nil, err
	}
	waiting := map[workloadName][]*shownPod{}
	for i := range pic.pods {
		if p := &pic.pods[i]; p.diagnosis != nil {
			waiting[p.workload] = append(waiting[p.workload], p)
		}
	}
	facts := verdict.OfPlan(result)
	if pic.contact.Lost != nil {
		facts = facts.OutOfDate(pic.contact.Describe())
	}
	b := plan.Describe(result, result.Outcomes, nil, kube.Wording{})
	b.Plan.Answer = verdict.Judge(facts, accepted).Answer("Plan")
	for at, o := range result.Outcomes {
		if o.Pending > 0 {
			pic.explainWaiting(b, at, waiting[workloadName{o.Workload.Namespace, o.Workload.Kind, o.Workload.Name}], o.Template().Shape)
		}
	}
	live := pic.contact.Live(b.Plan)
	live.Role = pic.role
	return live, nil
}

// explainWaiting leads with a pod of the shape that the plan shows, and then gives each other cause.
func (pic *picture) explainWaiting(b *plan.Builder, at int, waiting []*shownPod, shown *model.Shape) {
	first := waiting[max(0, slices.IndexFunc(waiting, func(p *shownPod) bool { return p.template.Shape == shown }))]
	d := first.diagnosis
	b.Diagnose(at)
	b.SetMessage(at, d.kubeMessage)
	w := b.Plan.Workloads[at]
	w.Cause = d.cause.ForOperator
	if refusedByNodes := d.kubeMessage != "" && d.reason != reasonGang && d.reason != reasonNotModelled; !refusedByNodes {
		w.Evidence = nil
	}
	if d.kubeMessage == "" && first.fault != nil && first.fault.Quote != "" {
		// Another scheduler knows more than berth does, so berth's view of the nodes would mislead.
		b.SetMessage(at, first.fault.Quote)
		w.Candidates = nil
		w.Funnel = nil
	}
	// A fault says how long it has lasted.
	if waited := pic.takenAt.Sub(first.created); first.fault == nil && waited.Seconds() >= 1 {
		w.Evidence = append(w.Evidence, first.name+" has waited "+explain.LengthOfTime(int64(waited.Seconds()))+".")
	}
	w.Evidence = append(w.Evidence, otherCauses(waiting, w.Cause)...)
}

// otherCauses has a line for each cause but one, with the pods that wait for it.
func otherCauses(waiting []*shownPod, known string) (lines []string) {
	var causes []string
	names := map[string][]string{}
	for _, p := range waiting {
		cause := p.diagnosis.cause.ForOperator
		if cause == known {
			continue
		}
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], p.name)
	}
	for _, cause := range causes {
		lines = append(lines, english.Abridge(names[cause], 3)+": "+cause)
	}
	return lines
}
