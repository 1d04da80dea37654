package html

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

const mostCandidateRows = 8

// card is one cause, with the workloads that it strikes and its fixes.
type card struct {
	ID, Title, Status, Source string
	Tone                      phrase.Tone
	// Alone is set if there is one workload. Otherwise Members has the first few, and MoreMembers counts the rest.
	Alone       *subject
	Members     []member
	MoreMembers int

	// Stuck says that a rollout does not finish, and what serves meanwhile.
	Stuck, Cause, Change string
	Evidence, Story      []string
	// Message is the scheduler's own words, and Rejection the API server's.
	Message, Rejection string
	StallCommand       string

	Fixes []fixView
	// FixNote says why there are no more fixes. Suggestions lead to some.
	FixNote     string
	Suggestions []suggestion

	// Nodes is where the Funnel starts.
	Nodes          int
	Funnel         []api.FunnelStep
	Candidates     []api.Candidate
	MoreCandidates int
	// Placed is set if the card says why a workload is where it is, and nothing is wrong.
	Placed bool

	first *api.Workload
}

// member is one of the workloads that share a cause.
type member struct {
	subject
	Status string
	// Quote is what the API server or the scheduler says of it.
	Quote string
	// Fix is its own best, where the cause has none for them all.
	Fix string
}

// addCards keeps the order of the plan's causes, which is the widest first.
func (view *planPage) addCards(hasCard func(*api.Workload) bool) {
	for i, cause := range view.plan.Causes {
		if !slices.ContainsFunc(cause.Workloads, hasCard) {
			continue
		}
		if len(view.Cards) == mostCards {
			view.MoreCards++
			continue
		}
		var c card
		if len(cause.Workloads) == 1 {
			c = view.loneCard(cause.Workloads[0])
		} else {
			c = view.sharedCard(cause, i+1)
		}
		c.first = cause.Workloads[0]
		c.ID = anchor("cause", c.first.Kind, c.first.Namespace, c.first.Name)
		for _, w := range cause.Workloads {
			view.drawn.Workloads[view.positions[w]].Card = c.ID
		}
		view.Cards = append(view.Cards, c)
	}
	view.CardsTitle = "Why it is where it is"
	if slices.ContainsFunc(view.Cards, func(c card) bool { return !c.Placed }) {
		view.CardsTitle = "What is not running, and why"
	}
}

func (view *planPage) loneCard(w *api.Workload) card {
	c := card{
		Alone: new(view.subjectOf(w)), Title: w.Path(), Tone: phrase.ToneOf(w.Level), Source: w.Source,
		Status: w.Kind + " · " + status(w, view.plan.Summary.Trials), Placed: !w.HasProblem,
		Stuck: stuck(w, view.Words), Cause: w.Cause, Evidence: w.Evidence, Story: story(w, view.Words), StallCommand: w.StallCommand,
		Message: w.Message, Rejection: w.Rejection, FixNote: w.FixNote, Nodes: len(view.plan.Cluster.Nodes), Funnel: w.Funnel,
	}
	c.Story = slices.DeleteFunc(c.Story, func(line string) bool { return line == w.Cause })
	if w.Change != nil {
		c.Change = w.Change.Summary
	}
	if w.CandidatesMatter {
		c.Candidates = phrase.First(w.Candidates, mostCandidateRows)
		c.MoreCandidates = len(w.Candidates) - len(c.Candidates)
	}
	name := nameOf(w, view.plan.Cluster.Workloads)
	for i, fix := range w.Fixes {
		c.Fixes = append(c.Fixes, view.newFix(fix, "its", view.invocation.why(printsFix, name, "--fix", strconv.Itoa(i+1))))
	}
	if w.Unplaced && !w.Explained {
		c.Suggestions = view.invocation.why("To find the cause and a fix", name)
	}
	return c
}

// sharedCard takes the cause's position in the plan, from 1, by which why finds its fix.
func (view *planPage) sharedCard(cause api.Cause, position int) card {
	c := card{
		Title: count(len(cause.Workloads), view.Words.Workload), Tone: phrase.ToneOf(cause.Level),
		Cause: cause.Summary, Evidence: cause.Evidence, FixNote: cause.FixNote,
	}
	var short api.Shortfall
	for _, w := range cause.Workloads {
		short.Add(w.Shortfall())
	}
	c.Status = phrase.Shortfall(short)
	if stuck := len(phrase.Those(cause.Workloads, (*api.Workload).Stuck)); stuck > 0 {
		c.Stuck = count(stuck, "rollout") + " cannot finish. The table of rollouts says what stays available."
	}
	for _, w := range phrase.First(cause.Workloads, mostTableRows) {
		m := member{subject: view.subjectOf(w), Status: status(w, view.plan.Summary.Trials), Quote: cmp.Or(w.Rejection, w.Message)}
		if cause.Fix == nil && len(w.Fixes) > 0 {
			m.Fix = w.Fixes[0].Summary + " " + phrase.Effect(w.Fixes[0], "its", view.Words).Text
		}
		c.Members = append(c.Members, m)
	}
	c.MoreMembers = len(cause.Workloads) - len(c.Members)
	first := cause.Workloads[0]
	var prints []suggestion
	if cause.Fix != nil && view.whyHasTheSameCauses() {
		prints = view.invocation.why(printsFix, nil, "--fix", strconv.Itoa(position))
	}
	if cause.Fix != nil {
		c.Fixes = []fixView{view.newFix(*cause.Fix, "their", prints)}
	}
	if prints == nil {
		c.Suggestions = view.invocation.why("For the details and fixes of one of them", nameOf(first, view.plan.Cluster.Workloads))
	}
	return c
}

// whyHasTheSameCauses is false if -n would hide some from why, which would then number the rest differently.
func (view *planPage) whyHasTheSameCauses() bool {
	namespace := view.invocation.Namespace
	elsewhere := func(w *api.Workload) bool { return w.Namespace != "" && w.Namespace != namespace }
	hidden := func(c api.Cause) bool { return slices.ContainsFunc(c.Workloads, elsewhere) }
	return namespace == "" || !slices.ContainsFunc(view.plan.Causes, hidden)
}

func status(w *api.Workload, trials int) string {
	if w.Stuck() {
		return phrase.Status(w, trials) + "; rollout stuck"
	}
	return phrase.Status(w, trials)
}

// stuck returns "" unless the workload's rollout is.
func stuck(w *api.Workload, words api.Words) string {
	if !w.Stuck() {
		return ""
	}
	outcome, _ := phrase.Rollout(w, words)
	switch serving := len(phrase.Those(w.Replicas, func(r api.Replica) bool { return r.Outdated && r.Ready })); serving {
	case 0:
		return outcome + " No old " + words.Replica + " serves."
	case 1:
		return outcome + " 1 old " + words.Replica + " still serves."
	default:
		return outcome + " " + count(serving, "old "+words.Replica) + " still serve."
	}
}

// story is what else there is to know of a workload, beside its cause.
func story(w *api.Workload, words api.Words) []string {
	lines := append(phrase.Faults(w), phrase.NonEmpty(w.NodeDeletion)...)
	for _, group := range phrase.Displacements(w.Displaced, words) {
		if group.Level >= api.Warning {
			lines = append(lines, group.Who+": "+phrase.Join(group.Fate)+".")
		}
	}
	if w.Scaled != nil {
		lines = append(lines, phrase.NonEmpty("Scaled: "+phrase.Scaling(w.Scaled), w.Scaled.Cause)...)
	}
	if w.Range != nil {
		lines = append(lines, "Over the trials: "+phrase.Range(w.Range), w.RangeCause)
	}
	for _, alteration := range w.NotableAlterations {
		lines = append(lines, "Changed on admission: "+alteration)
	}
	// This is last, since its command follows.
	return append(lines, phrase.NonEmpty(w.Stall)...)
}

// brief is the card in one sentence.
func (c *card) brief() string {
	return cmp.Or(slices.Concat([]string{c.Cause, c.Message, c.Rejection}, c.Story, []string{c.Status})...)
}
