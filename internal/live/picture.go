package live

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/contact"
	"github.com/berth-scheduler/berth/internal/kube"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/report"
	judging "github.com/berth-scheduler/berth/internal/verdict"
)

// picture is the state at one instant, in values that nothing changes. All the work of
// showing it is done off the loop.
type picture struct {
	scenario *model.Scenario
	pods     []shownPod
	role     string
	takenAt  time.Time
	contact  contact.Status
}

// shownPod has a node or a verdict.
type shownPod struct {
	workload workloadName
	name     string
	template *model.Template
	node     string
	verdict  *verdict
	created  time.Time
	arrival  int
}

type workloadName struct{ namespace, kind, name string }

func (a workloadName) compare(b workloadName) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), model.CompareNames(a.name, b.name), cmp.Compare(a.kind, b.kind))
}

func (l *loop) picture() *picture {
	pic := l.state.picture()
	pic.contact = l.contact.Status()
	return pic
}

// sorted is apart from taking the picture, so that it can be done off the loop.
func (pic *picture) sorted() *picture {
	slices.SortFunc(pic.pods, func(a, b shownPod) int { return a.arrival - b.arrival })
	slices.SortFunc(pic.scenario.Nodes, func(a, b *model.Node) int { return model.CompareNames(a.Name, b.Name) })
	return pic
}

func (s *state) picture() *picture {
	pic := &picture{scenario: s.objects.Scenario(), pods: make([]shownPod, 0, len(s.pods)), takenAt: s.now()}
	pic.scenario.Nodes = slices.Clone(s.cluster.Nodes())
	switch {
	case s.DryRun:
		pic.role = "Dry run: it explains the waiting pods of every scheduler, and changes nothing."
	case s.observing:
		pic.role = "Standing by: another replica schedules the pods that name " + s.Name + "."
	default:
		pic.role = "Scheduling the pods that name " + s.Name + "."
	}
	for _, p := range s.pods {
		one := shownPod{name: p.name.Name, created: p.Created, arrival: p.arrival, workload: workloadName{namespace: p.name.Namespace}}
		switch {
		case p.phase == foreign || p.phase == succeeded:
			continue
		case p.phase == bound || p.phase == binding:
			one.node, one.template = p.node, p.held
		case p.verdict.reason == "":
			one.template, one.verdict = s.template(p), &verdict{reason: reasonSchedulable, cause: because("Its turn has not come yet.")}
		default:
			one.template, one.verdict = s.template(p), new(p.verdict)
		}
		one.workload.kind, one.workload.name = s.objects.Workload(p.variant.Variant, p.name.Name)
		pic.pods = append(pic.pods, one)
	}
	return pic
}

// result presents the pods that pass a test as a plan in which nothing moves.
func (pic *picture) result(include func(*shownPod) bool) (*plan.Result, error) {
	workloads := map[workloadName]*model.Workload{}
	for i := range pic.pods {
		p := &pic.pods[i]
		if !include(p) {
			continue
		}
		w := workloads[p.workload]
		if w == nil {
			w = &model.Workload{Namespace: p.workload.namespace, Kind: p.workload.kind, Name: p.workload.name, Source: kube.LiveSource}
			workloads[p.workload] = w
		}
		if w.Replicas = append(w.Replicas, model.Replica{Name: p.name, Template: p.template, Node: p.node}); !p.template.Shape.Terminating {
			w.Desired++
		}
	}
	scenario := *pic.scenario
	for _, key := range slices.SortedFunc(maps.Keys(workloads), workloadName.compare) {
		scenario.Workloads = append(scenario.Workloads, workloads[key])
	}
	return plan.AsItIs(&scenario)
}

func (pic *picture) report() (*report.Report, error) {
	result, err := pic.result(func(*shownPod) bool { return true })
	if err != nil {
		return nil, err
	}
	waiting := map[workloadName][]*shownPod{}
	for i := range pic.pods {
		if p := &pic.pods[i]; p.verdict != nil {
			waiting[p.workload] = append(waiting[p.workload], p)
		}
	}
	r := report.New(result, result.Outcomes, kube.Wording{}).Judged(judging.Judge(judging.OfPlan(result), nil), nil)
	r.ExplainWaiting(func(o *plan.Outcome) report.Holdup {
		return holdupOf(waiting[workloadName{o.Workload.Namespace, o.Workload.Kind, o.Workload.Name}], o.Template().Shape)
	})
	return r, nil
}

// holdupOf leads with a pod of the shape that the report shows, and then gives each other cause.
func holdupOf(waiting []*shownPod, shown *model.Shape) report.Holdup {
	first := waiting[max(0, slices.IndexFunc(waiting, func(p *shownPod) bool { return p.template.Shape == shown }))].verdict
	holdup := report.Holdup{Message: first.stock, Cause: first.cause.ForOperator, ByNodes: first.stock != "" && first.reason != reasonGang && first.reason != reasonNotModelled}
	var causes []string
	names := map[string][]string{}
	for _, p := range waiting {
		if cause := p.verdict.cause.ForOperator; cause != holdup.Cause {
			if names[cause] = append(names[cause], p.name); len(names[cause]) == 1 {
				causes = append(causes, cause)
			}
		}
	}
	for _, cause := range causes {
		holdup.Others = append(holdup.Others, model.Abridge(names[cause], 3)+": "+cause)
	}
	return holdup
}
