package text

import (
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// An answer should fit on a screen or two, so without -v it gives up detail until it is this short.
const (
	mostLinesForOne  = 30
	mostLinesForMany = 60
)

// detail is how many of each thing an answer shows: facts and fixes for each cause, and assumptions and causes in all.
type detail struct{ facts, fixes, assumptions, causes int }

const all = math.MaxInt32

// details goes from the most to the least.
var details = []detail{
	{all, all, all, all}, {all, 3, all, all}, {5, 2, 3, all}, {4, 2, 1, all}, {4, 1, 1, all}, {2, 1, 1, all}, {1, 1, 0, all}, {0, 1, 0, all},
	{0, 1, 0, 12}, {0, 1, 0, 9}, {0, 1, 0, 7}, {0, 1, 0, 5}, {0, 1, 0, 3}, {0, 1, 0, 1},
}

// Why writes the verdict, and then each cause with its fixes, the widest first.
func (t Terminal) Why(plan *api.Plan) error {
	mostLines := mostLinesForMany
	if len(plan.Workloads) == 1 {
		mostLines = mostLinesForOne
	}
	var p *page
	for _, shown := range details {
		if !t.Verbose && min(shown.causes, len(plan.Causes)) > mostLines {
			continue
		}
		p = t.newPage(plan.Cluster.Words)
		p.why(plan, shown)
		if t.Verbose || len(p.out) <= mostLines {
			break
		}
	}
	return p.write()
}

func (p *page) why(plan *api.Plan, shown detail) {
	p.verdict(phrase.WhyHeadline(plan))
	p.peak(&plan.Answer)
	p.situation(plan)
	// The verdict has the name and the state of a lone workload already.
	alone := len(plan.Workloads) == 1 && len(plan.Refused) == 0 && !plan.QuorumLost
	// The numbers are for --fix, which the fixes of a lone workload can do without.
	numbered := len(plan.Causes) > 1 && len(plan.Causes[0].Workloads) > 1
	for i, cause := range phrase.First(plan.Causes, shown.causes) {
		p.gap()
		label := ""
		if numbered {
			label = number(i+1) + ". "
		}
		if len(cause.Workloads) > 1 {
			p.sharedCause(i+1, label, cause, shown)
			continue
		}
		w := cause.Workloads[0]
		if !alone {
			status := plainf("  %s  ", phrase.Status(w, plan.Summary.Trials))
			p.line(marker(sign(toneOf(w))), span{label + w.String(), bold}, status, span{w.Source, faint})
		}
		p.health(w, shown)
		// The others are here only for their health.
		if w.Explained {
			p.explanation(w, shown)
			p.fixes(w, nameToAsk(w, plan.Cluster.Workloads), shown.fixes, alone)
		}
	}
	if hidden := len(plan.Causes) - shown.causes; hidden > 0 {
		p.gap()
		p.more(0, hidden, "cause")
	}
	p.scaleUp(plan)
	p.refusedObjects(plan.Refused)
	p.gaps(&plan.Answer)
	p.assumptions(&plan.Answer, shown.assumptions)
	if !p.Verbose && slices.ContainsFunc(plan.Workloads, func(w *api.Workload) bool { return len(w.Candidates) > 0 }) {
		p.gap()
		p.hint(0, "Add -v for every fact and fix, and for how each node fared.")
	}
}

func (p *page) sharedCause(position int, label string, cause api.Cause, shown detail) {
	p.line(marker(sign(phrase.ToneOf(cause.Level))), span{label + cause.Summary, bold})
	p.affected(2, cause)
	p.lines(2, phrase.NotScaledForAll(cause))
	p.lines(2, phrase.First(cause.Evidence, shown.facts))
	if unhealthy := phrase.Those(cause.Workloads, phrase.Unhealthy); len(unhealthy) > 0 {
		p.line(indent(2), span{"Unhealthy as well: ", yellow}, plain(english.Abridge(paths(unhealthy), p.most(3))+"."))
	}
	if fix := cause.Fix; fix != nil {
		hint := span{" `why --fix " + number(position) + "` prints it.", faint}
		p.line(marker{"  Fix: ", bold}, plain(fix.Summary+" "), p.effectOf(*fix, "their"), hint)
		p.cost(7, *fix)
	}
	if cause.FixNote != "" {
		p.line(marker{"  To do: ", bold}, plain(cause.FixNote))
	}
	if p.Verbose && len(cause.Workloads[0].Funnel) > 0 {
		p.gap()
		p.hint(2, "The nodes, as "+cause.Workloads[0].Path()+" saw them:")
		p.candidates(cause.Workloads[0])
	}
}

func paths(workloads []*api.Workload) (all []string) {
	for _, w := range workloads {
		all = append(all, w.Path())
	}
	return all
}

// affected names the workloads that share a cause, and adds up what they lack.
func (p *page) affected(margin int, cause api.Cause) {
	names := paths(cause.Workloads)
	var short api.Shortfall
	for _, w := range cause.Workloads {
		short.Add(w.Shortfall())
	}
	who := count(len(names), p.words.Workload)
	if short.Total() > 0 {
		who += ", with " + phrase.Shortfall(short)
	}
	p.line(indent(margin), plain(who+": "+english.Abridge(names, p.most(3))))
}

func (p *page) health(w *api.Workload, shown detail) {
	problems := phrase.First(w.Health, min(p.most(phrase.MostProblems), shown.facts+1))
	for _, problem := range problems {
		p.line(indent(2), span{"Unhealthy: ", yellow}, plain(problem.Summary))
		p.hint(4, phrase.HealthExtent(problem))
		p.lines(4, phrase.NonEmpty(problem.Change, problem.Since))
	}
	p.more(2, len(w.Health)-len(problems), "cause")
}

func (p *page) explanation(w *api.Workload, shown detail) {
	if w.Cause != "" && !slices.Contains(phrase.Causes(w), w.Cause) {
		p.line(indent(2), span{w.Cause, bold})
	}
	if w.Change != nil {
		p.line(indent(2), span{w.Change.Summary, yellow})
	}
	p.lines(2, phrase.First(w.Evidence, shown.facts))
	p.quotes(2, phrase.Causes(w))
	p.command(4, w.StallCommand)
	if w.Rollout != nil {
		outcome, figures := phrase.Rollout(w, p.words)
		p.line(indent(2), plain(outcome))
		if p.Verbose {
			p.lines(2, figures)
		}
	}
	if shown.facts > 0 {
		// That a lost replica is created again is no news beside the cause that keeps it waiting.
		notable := phrase.Those(w.Displaced, func(d api.Displacement) bool { return p.Verbose || !d.LeftShort || d.By.Name != "" })
		p.displacementTable(slices.Concat(notable, w.Preempts), min(p.most(mostListed), shown.facts))
		p.lines(2, phrase.First(admissionChanges(w), shown.facts))
	}
	if w.Range != nil {
		p.lines(2, []string{"Over the trials: " + phrase.Range(w.Range), w.RangeCause})
	}
	if p.Verbose {
		p.candidates(w)
	}
}

// admissionChanges leaves out those that the evidence has given already.
func admissionChanges(w *api.Workload) (lines []string) {
	for _, alteration := range w.NotableAlterations {
		if !slices.ContainsFunc(w.Evidence, func(line string) bool { return strings.Contains(line, alteration) }) {
			lines = append(lines, "Changed on admission: "+alteration)
		}
	}
	return lines
}

// nameToAsk is how a command line names a workload: by its name alone, unless another shares it.
func nameToAsk(w *api.Workload, all []*api.Workload) string {
	if !slices.ContainsFunc(all, func(other *api.Workload) bool { return other != w && other.Name == w.Name }) {
		return w.Name
	}
	name := strings.ToLower(w.Kind) + "/" + w.Name
	if w.Namespace != "" {
		name += " -n " + w.Namespace
	}
	return name
}

func (p *page) fixes(w *api.Workload, name string, most int, alone bool) {
	if len(w.Fixes) == 0 && w.FixNote == "" {
		return
	}
	if alone || p.Verbose {
		p.gap()
	}
	shown := phrase.First(w.Fixes, most)
	if len(shown) > 0 {
		heading := "Fixes"
		if len(shown) < len(w.Fixes) {
			heading = "The best " + number(len(shown)) + " of " + number(len(w.Fixes)) + " fixes"
		}
		p.line(indent(2), span{heading, bold}, span{", proved by planning again. `why " + name + " --fix N` prints one.", faint})
	}
	for i, fix := range shown {
		p.line(marker{text: "  " + number(i+1) + ". "}, plain(fix.Summary+" "), p.effectOf(fix, "its"))
		p.cost(5, fix)
	}
	p.lines(2, phrase.NonEmpty(w.FixNote))
}

// cost says what a fix gives up, and then gives its command.
func (p *page) cost(margin int, fix api.Fix) {
	if cost := phrase.Cost(fix); cost != "" {
		p.hint(margin, cost)
	}
	if fix.InSources != "" {
		p.hint(margin, "To make it: "+fix.InSources+".")
	}
	p.command(margin, fix.Command)
	if p.Verbose {
		for _, line := range phrase.First(slices.Collect(strings.Lines(fix.Diff)), p.most(1)) {
			p.command(margin, strings.TrimSuffix(line, "\n"))
		}
		if fix.Apply != "" {
			p.hint(margin, "Once your files have that change, deploy them with:")
			p.command(margin, fix.Apply)
		}
	}
}

// effectOf says what a fix does for one workload or for several, whose replicas are "its" or "theirs".
func (p *page) effectOf(fix api.Fix, whose string) span {
	effect := phrase.Effect(fix, whose, p.words)
	return span{effect.Text, toneStyles[effect.Tone]}
}
