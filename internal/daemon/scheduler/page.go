package scheduler

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
	"github.com/berth-scheduler/berth/internal/report"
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

func (pic *picture) report(accepted verdict.Acceptances) (*report.Report, error) {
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
	r := report.New(result, result.Outcomes, kube.Wording{}).Judged(verdict.Judge(facts, accepted), nil)
	r.ExplainWaiting(func(o *sim.Outcome) report.Holdup {
		return pic.holdupOf(waiting[workloadName{o.Workload.Namespace, o.Workload.Kind, o.Workload.Name}], o.Template().Shape)
	})
	return r, nil
}

// holdupOf leads with a pod of the shape that the report shows, and then gives each other cause.
func (pic *picture) holdupOf(waiting []*shownPod, shown *model.Shape) report.Holdup {
	first := waiting[max(0, slices.IndexFunc(waiting, func(p *shownPod) bool { return p.template.Shape == shown }))]
	d := first.diagnosis
	holdup := report.Holdup{Message: d.kubeMessage, Cause: d.cause.ForOperator, ByNodes: d.kubeMessage != "" && d.reason != reasonGang && d.reason != reasonNotModelled}
	if d.kubeMessage == "" && first.fault != nil && first.fault.Quote != "" {
		holdup.Message, holdup.Overruled = first.fault.Quote, true
	}
	// A fault says how long it has lasted.
	if waited := pic.takenAt.Sub(first.created); first.fault == nil && waited.Seconds() >= 1 {
		holdup.Others = []string{first.name + " has waited " + explain.LengthOfTime(int64(waited.Seconds())) + "."}
	}
	var causes []string
	names := map[string][]string{}
	for _, p := range waiting {
		cause := p.diagnosis.cause.ForOperator
		if cause == holdup.Cause {
			continue
		}
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], p.name)
	}
	for _, cause := range causes {
		holdup.Others = append(holdup.Others, english.Abridge(names[cause], 3)+": "+cause)
	}
	return holdup
}
