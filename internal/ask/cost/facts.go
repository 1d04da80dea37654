package cost

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/ask/cost/mix"
	"github.com/berth-scheduler/berth/internal/ask/cost/removal"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// mostNamed is how many types or workloads a note names.
const mostNamed = 6

// addFacts makes it a problem that something does not run on the cheapest mix. That it waits on today's nodes is none.
func (q *question) addFacts(removed *removal.Result) {
	facts, d := &q.result.Facts, q.result.Document
	facts.Notes = slices.Concat(q.emptyNotes(), q.architectureNotes(), q.priceNotes(), q.sizeNotes(),
		facts.Notes, q.planned.Notes, removed.Notes)
	if len(d.Removable) > 0 {
		facts.Notes = append(facts.Notes, q.scenario.NotesIfDraining...)
	}
	for _, o := range q.planned.Outcomes {
		named := slices.ContainsFunc(d.BeyondHelp, func(u api.Unserved) bool { return u.Object == o.Workload.Object() && u.Lose == "" })
		if o.Rejection != "" && !named {
			d.BeyondHelp = append(d.BeyondHelp, api.Unserved{Object: o.Workload.Object(), Replicas: o.Rejected, Message: o.Rejection})
		}
	}
	slices.SortStableFunc(d.BeyondHelp, func(a, b api.Unserved) int {
		return cmp.Or(model.TrueFirst(a.Lose == "", b.Lose == ""), model.FalseFirst(a.AwaitsDeletion, b.AwaitsDeletion), b.Replicas-a.Replicas)
	})
	for _, u := range d.BeyondHelp {
		problem := verdict.Problem{Workload: note.Subject(u.Object)}
		if u.AwaitsDeletion {
			problem.Unless = note.DeadNodeDeleted
		}
		facts.Problems = append(facts.Problems, problem)
	}
	if d.Cheapest == nil || len(q.scenario.Refused) > 0 {
		facts.Problems = append(facts.Problems, verdict.Problem{})
	}
}

// emptyNotes keep a file that was left out from making every node look idle.
func (q *question) emptyNotes() []note.Note {
	for _, w := range q.scenario.Workloads {
		isOwnLoad := func(r model.Replica) bool { return !guard.IsDaemon(w, r.Template.Shape) }
		if w.Mode != model.PerNode && (len(w.Replicas) == 0 || slices.ContainsFunc(w.Replicas, isOwnLoad)) {
			return nil
		}
	}
	return []note.Note{note.NoWorkloads.New("the inputs hold no workload that needs a node; give what runs with -c, or what is to run with -f")}
}

// architectureNotes name the workloads that the drains or the mix put on an architecture on which they are not known to run.
func (q *question) architectureNotes() []note.Note {
	archOf := map[string]string{}
	for _, node := range q.scenario.Nodes {
		archOf[node.Name] = nodepool.ArchOf(node)
	}
	runsOn := map[api.Object][]string{}
	for _, w := range q.scenario.Workloads {
		for _, replica := range w.Replicas {
			if arch := archOf[replica.Node]; arch != "" && !slices.Contains(runsOn[w.Object()], arch) {
				runsOn[w.Object()] = append(runsOn[w.Object()], arch)
			}
		}
	}
	moved, targets := map[string]bool{}, map[string]bool{}
	add := func(workload api.Object, arch string) {
		if known := runsOn[workload]; known != nil && arch != "" && !slices.Contains(known, arch) {
			moved[workload.Path()], targets[arch] = true, true
		}
	}
	for _, move := range q.result.Document.Moves {
		add(move.Owner(), archOf[move.To])
	}
	if q.onMix != nil {
		for replica := range q.onMix.PlacedReplicas() {
			add(replica.Workload.Object(), nodepool.ArchOf(q.onMix.Scenario().Nodes[replica.Node]))
		}
	}
	if len(moved) == 0 {
		return nil
	}
	const format = "%s would move to %s, where no replica runs now; berth assumes that the images are built for it"
	workloads := english.Abridge(slices.Sorted(maps.Keys(moved)), mostNamed)
	return []note.Note{note.OtherArchitecture.New(format, workloads, english.List(slices.Sorted(maps.Keys(targets))))}
}

func (q *question) priceNotes() (notes []note.Note) {
	if q.prices.unit == api.Cores {
		notes = append(notes, note.NoPrices.New(
			"the inputs give no prices, so berth minimises allocatable CPU; add --prices, or a NodePool's price"))
		if q.prices.list.File == "" {
			return notes
		}
	}
	_, unpriced := nodepool.Total(q.scenario.Nodes, q.prices.list)
	for _, t := range nodepool.Types(q.scenario) {
		if !t.Price.Known && !q.Keep && !slices.Contains(unpriced, t.Name) {
			unpriced = append(unpriced, t.Name)
		}
	}
	if len(unpriced) == 0 {
		return notes
	}
	consequence := "; berth buys no such node, and its sums leave them out"
	if q.prices.unit == api.Cores {
		consequence = " in " + q.prices.list.File
	}
	return append(notes, note.Unpriced.New("there is no price for %s%s", english.Abridge(unpriced, 2*mostNamed), consequence))
}

// sizeNotes name the workloads that may need more room than the answer gives them.
func (q *question) sizeNotes() (notes []note.Note) {
	var unsized, variable []string
	for _, o := range q.planned.Outcomes {
		w, template := o.Workload, o.Template()
		betweenRuns := w.Owner == model.Unscalable && w.Mode == model.Listed && len(w.Replicas) == 0 && w.Kind == "CronJob"
		if !q.scenario.AtPeak && (w.Autoscaled || betweenRuns) {
			variable = append(variable, w.Object().Path())
		}
		if template == nil || o.Desired == 0 || guard.IsDaemon(w, template.Shape) {
			continue
		}
		if requests := template.Shape.Requests; model.Millicores(requests.Of) == 0 || requests.Of(model.Memory) == 0 {
			unsized = append(unsized, w.Object().Path())
		}
	}
	if unsized != nil {
		notes = append(notes, note.UnsizedReplicas.New(
			"no CPU or no memory is %s for %s, so the answer leaves them none; berth rightsize measures it",
			q.scenario.Behaviour.Words.Requested(), english.Abridge(unsized, mostNamed)))
	}
	if variable != nil {
		notes = append(notes, note.OffPeak.New("the answer leaves no room for more replicas of %s; --peak counts their most",
			english.Abridge(variable, mostNamed)))
	}
	return notes
}

func mixNotes(found *mix.Result) (notes []note.Note) {
	if found.Foreign {
		notes = append(notes, note.OtherTypes.New("berth assumes that each new type is sold in its pool's zones, and that its cores are as fast"))
	}
	for _, w := range found.Settled {
		notes = append(notes, note.PeersStay.New("berth assumes that the pods which it must be near stay in their zones").Of(w.Subject()))
	}
	return notes
}
