package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/contact"
	"github.com/berth-scheduler/berth/internal/platform/kube/health"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// picture is the state at one instant, in values that nothing changes. All the work of
// showing it is done off the loop.
type picture struct {
	scenario *model.Scenario
	pods     []shownPod
	refusals []watch.Refusal
	role     string
	takenAt  time.Time
	contact  contact.Status
}

// shownPod has a node or a diagnosis.
type shownPod struct {
	workload  workloadName
	name      string
	template  *model.Template
	node      string
	diagnosis *diagnosis
	created   time.Time
	arrival   int
	// fault is what the cluster reports of it. creating is set while it has a node and no container.
	fault    *model.Fault
	creating bool
	failures []model.ReplicaFailure
	// foreign is set if it waits for another scheduler, and is shown only because that has refused it.
	foreign bool
}

type workloadName struct{ namespace, kind, name string }

func (a workloadName) compare(b workloadName) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), english.CompareNames(a.name, b.name), cmp.Compare(a.kind, b.kind))
}

func (a workloadName) subject() note.Subject {
	return note.Subject{Kind: a.kind, Namespace: a.namespace, Name: a.name}
}

func (l *loop) picture() *picture {
	status, now := l.contact.Status(), time.Now()
	if status.Lost != nil {
		now = status.Last // nothing is known to have lasted longer
	}
	pic := l.state.picture(now)
	pic.contact = status
	return pic
}

// sorted is apart from taking the picture, so that it can be done off the loop.
func (pic *picture) sorted() *picture {
	slices.SortFunc(pic.pods, func(a, b shownPod) int { return a.arrival - b.arrival })
	slices.SortFunc(pic.scenario.Nodes, func(a, b *model.Node) int { return english.CompareNames(a.Name, b.Name) })
	slices.SortFunc(pic.refusals, func(a, b watch.Refusal) int { return cmp.Compare(a.Template.Rejection, b.Template.Rejection) })
	slices.SortFunc(pic.scenario.Notes, func(a, b note.Note) int { return cmp.Compare(a.Message, b.Message) })
	return pic
}

func (s *state) picture(now time.Time) *picture {
	pic := &picture{scenario: s.objects.Scenario(), pods: make([]shownPod, 0, len(s.pods)), takenAt: now}
	pic.scenario.Notes, pic.refusals = s.unwatchedNotes(), s.reported.Refusals(s.livePods)
	pic.scenario.Nodes, pic.scenario.Devices = slices.Clone(s.cluster.Nodes()), s.ledger.Devices()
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
		case p.phase == otherScheduler && !p.Unschedulable(), p.phase == succeeded:
			continue
		case p.phase == otherScheduler:
			one.template, one.foreign = s.template(p), true
			one.diagnosis = &diagnosis{reason: reasonMarked, cause: because("Its scheduler, %s, has marked it unschedulable.", p.Scheduler)}
		case p.phase == bound || p.phase == binding:
			one.node, one.template = p.node, p.placedAs
		case p.diagnosis.reason == "":
			one.template = s.template(p)
			one.diagnosis = &diagnosis{reason: reasonSchedulable, cause: because("Its turn has not come yet.")}
		default:
			one.template, one.diagnosis = s.template(p), new(p.diagnosis)
		}
		one.workload.kind, one.workload.name = s.objects.Workload(p.variant.SharedPod, p.name.Name)
		s.addReported(pic, &one, p)
		pic.pods = append(pic.pods, one)
	}
	return pic
}

// addReported gives a pod that is shown what the cluster reports of it.
func (s *state) addReported(pic *picture, shown *shownPod, p *pod) {
	shown.creating = p.Creating()
	shown.failures = p.Failures()
	fault, lasting := s.reported.PodFault(p.name, p.Pod, pic.takenAt.Unix())
	switch {
	case fault == nil:
	case !lasting:
		pic.scenario.Notes = append(pic.scenario.Notes, health.JustFailing(p.name.Name, fault).Of(shown.workload.subject()))
	case fault.Kind != model.Unschedulable:
		shown.fault = fault
	case shown.node == "":
		// The page gives berth's own words in full, and need not quote them.
		if p.Refusal.Message == p.diagnosis.message() {
			fault.Quote = ""
		}
		shown.fault = fault
	}
}
