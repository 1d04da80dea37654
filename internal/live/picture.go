package live

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/kube"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/report"
	"github.com/berth-scheduler/berth/internal/serve"
)

// picture is the state at one instant, in values that nothing changes. All the work of
// showing it is done off the loop.
type picture struct {
	scenario *model.Scenario
	pods     []sitter
	role     string
	takenAt  time.Time
}

// sitter is one pod in a picture. It has a node or a verdict.
type sitter struct {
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

func (s *state) picture() *picture {
	pic := &picture{scenario: s.objects.Scenario(), pods: make([]sitter, 0, len(s.pods)), takenAt: s.now()}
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
		one := sitter{name: p.name.Name, created: p.Created, arrival: p.arrival, workload: workloadName{namespace: p.name.Namespace}}
		switch {
		case p.phase == foreign || p.phase == succeeded:
			continue
		case p.phase == bound || p.phase == binding:
			one.node, one.template = p.node, p.held
		case p.verdict.reason == "":
			one.template, one.verdict = s.template(p), &verdict{reason: reasonSchedulable, cause: "Its turn has not come yet."}
		default:
			one.template, one.verdict = s.template(p), new(p.verdict)
		}
		one.workload.kind, one.workload.name = s.objects.Workload(p.variant.Variant, p.name.Name)
		pic.pods = append(pic.pods, one)
	}
	return pic
}

func (s *Scheduler) picture() (*picture, error) {
	if err := s.ready(); err != nil {
		return nil, err
	}
	l, taken := s.current.Load(), make(chan *picture, 1)
	l.post(func() { taken <- l.state.picture() })
	select {
	case pic := <-taken:
		slices.SortFunc(pic.pods, func(a, b sitter) int { return a.arrival - b.arrival })
		slices.SortFunc(pic.scenario.Nodes, func(a, b *model.Node) int { return model.CompareNames(a.Name, b.Name) })
		return pic, nil
	case <-l.term.Done():
		return nil, errNotReady
	}
}

// result presents the pods that pass a test as a plan in which nothing moves.
func (pic *picture) result(include func(*sitter) bool) (*plan.Result, error) {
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
	result, err := pic.result(func(*sitter) bool { return true })
	if err != nil {
		return nil, err
	}
	waiting := map[workloadName][]*sitter{}
	for i := range pic.pods {
		if p := &pic.pods[i]; p.verdict != nil {
			waiting[p.workload] = append(waiting[p.workload], p)
		}
	}
	r := report.New(result, result.Outcomes, kube.Wording{})
	r.ExplainWaiting(kube.Wording{}, func(o *plan.Outcome) report.Holdup {
		return holdupOf(waiting[workloadName{o.Workload.Namespace, o.Workload.Kind, o.Workload.Name}], o.Template().Shape)
	})
	return r, nil
}

// holdupOf leads with a pod of the shape that the report shows, and then gives each other cause.
func holdupOf(waiting []*sitter, shown *model.Shape) report.Holdup {
	first := waiting[max(0, slices.IndexFunc(waiting, func(p *sitter) bool { return p.template.Shape == shown }))].verdict
	holdup := report.Holdup{Message: first.stock, Cause: first.cause, ByNodes: first.stock != "" && first.reason != reasonGang && first.reason != reasonNotModelled}
	var causes []string
	names := map[string][]string{}
	for _, p := range waiting {
		if cause := p.verdict.cause; cause != first.cause {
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

// Site returns what the scheduler shows over HTTP.
func (s *Scheduler) Site() serve.Site {
	document := func(write func(*picture, *report.Report, io.Writer) error) func(io.Writer) error {
		latest := recently(s, func(pic *picture) ([]byte, error) {
			var text bytes.Buffer
			r, err := pic.report()
			if err == nil {
				err = write(pic, r, &text)
			}
			return text.Bytes(), err
		})
		return func(w io.Writer) error {
			text, err := latest()
			if err == nil {
				_, err = w.Write(text)
			}
			return err
		}
	}
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(clusterCollector(recently(s, (*picture).gauges)))
	return serve.Site{
		Page: document(func(pic *picture, r *report.Report, w io.Writer) error {
			return r.WriteSchedulerHTML(w, fmt.Sprintf("%s As of %s.", pic.role, pic.takenAt.UTC().Format("15:04:05 UTC")))
		}),
		Plan:    document(func(_ *picture, r *report.Report, w io.Writer) error { return r.WriteJSON(w) }),
		Metrics: prometheus.Gatherers{s.metrics.registry, gauges}, Ready: s.ready,
	}
}

// recently keeps what it makes of a picture for ten times as long as that took, so
// that no number of readers can have it use more than a tenth of a core.
func recently[T any](s *Scheduler, derive func(*picture) (T, error)) func() (T, error) {
	var mutex sync.Mutex
	var value T
	var until time.Time
	return func() (T, error) {
		mutex.Lock()
		defer mutex.Unlock()
		began := time.Now()
		if began.Before(until) {
			return value, nil
		}
		pic, err := s.picture()
		if err == nil {
			value, err = derive(pic)
		}
		if err == nil {
			until = began.Add(10 * time.Since(began))
		}
		return value, err
	}
}
