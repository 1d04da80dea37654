package phrase

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// SizedResources are those that rightsize recommends values for, and ResourceTitles their names at the start of a line.
var (
	SizedResources = []string{CPU, Memory}
	ResourceTitles = map[string]string{CPU: "CPU", Memory: "Memory"}
)

// Harms reports whether the new values leave anything waiting or refused that was not.
func Harms(r *api.Rightsize) bool { return r.Plan != nil && len(r.Plan.Worse) > 0 }

// RightsizeHeadline sums the recommendations up.
func RightsizeHeadline(r *api.Rightsize) Toned {
	found := rightsizeFound(r)
	headline := Headline(&r.Answer, found)
	if c := r.Counts; c.Changed+c.Kept == 0 && c.Withheld > 0 {
		// That is the gap itself, so there is nothing to say apart from it.
		headline.Text = found
	}
	return headline
}

func rightsizeFound(r *api.Rightsize) string {
	c := r.Counts
	switch {
	case Harms(r):
		return fmt.Sprintf("With the new values, %s would wait or be refused", count(len(r.Plan.Worse), "workload"))
	case c.Changed+c.Kept+c.Withheld == 0 && c.OptedOut > 0:
		return "Every container has opted out"
	case c.Changed+c.Kept == 0:
		return "No container can be sized"
	case c.Changed+c.Withheld+c.OptedOut+c.Adjusted == 0:
		return "Every container has the recommended values already"
	}
	summary := "New values for " + count(c.Changed, "container")
	if c.Changed == 0 {
		summary = "No new values"
	}
	add := func(containers int, state string) {
		if containers > 0 {
			summary += ", " + number(containers) + " " + state
		}
	}
	add(c.Kept, "unchanged")
	add(c.Withheld, "that cannot be sized")
	add(c.OptedOut, "opted out")
	if c.Adjusted > 0 {
		summary += "; read the notes on those marked !"
	}
	return summary
}

// RightsizeBasis says where the recommendations come from.
func RightsizeBasis(r *api.Rightsize) string {
	return fmt.Sprintf("From %s, over the %s to %s. CPU request: p%g of %s rates. Memory: peak + %s.",
		r.Server, english.Duration(r.Window.Length), r.Until.Format("2006-01-02 15:04 UTC"),
		r.Percentile, english.Duration(r.Window.Step), Percent(r.Margin))
}

// Consequence is one thing that the new values would do.
type Consequence struct {
	Toned
	Details []string
}

// Consequences lists what planning again with the new values shows.
func Consequences(r *api.Rightsize) (all []Consequence) {
	p := r.Plan
	if p == nil {
		return nil
	}
	add := func(tone Tone, text string, details ...string) {
		all = append(all, Consequence{Toned{tone, text}, details})
	}
	trials := p.Resized.Summary.Trials
	for _, worse := range p.Worse {
		if w := worse.After; p.HasNodes {
			add(Bad, w.Path()+": "+Status(w, trials), Causes(w)...)
		} else {
			add(Bad, w.Path()+": "+count(w.Rejected, "replica")+" refused", w.Rejection)
		}
	}
	paths := func(test func(*api.Workload) bool) string {
		var paths []string
		for _, w := range Those(p.Resized.Workloads, test) {
			paths = append(paths, w.Path())
		}
		return english.Abridge(paths, 4)
	}
	noWorse := paths(func(w *api.Workload) bool {
		isWorse := slices.ContainsFunc(p.Worse, func(worse api.WorseWorkload) bool { return worse.Object == w.Object })
		return (w.Rejection != "" || p.HasNodes && w.HasProblem) && !isWorse
	})
	if noWorse != "" {
		add(Doubt, "These do not fully run with either set of values, and fare no worse: "+noWorse+"; berth why names the cause")
	}
	if !Harms(r) && paths(func(w *api.Workload) bool { return w.Rejection != "" }) == "" {
		add(Good, "No LimitRange or quota in the inputs refuses them")
	}
	if p.HasNodes && !Harms(r) && noWorse == "" {
		add(Good, fmt.Sprintf("They fit the nodes: %s placed, in %s", count(p.Resized.Summary.Placed, "replica"), count(trials, "trial")))
	}
	stuck := paths((*api.Workload).Stuck)
	rolling := paths(func(w *api.Workload) bool { return w.Rollout != nil })
	switch {
	case !p.HasNodes:
		add(Doubt, "The inputs hold no nodes, so fit and rollouts are not checked; add a cluster with -c, --context or --swarm")
	case stuck != "":
		add(Bad, "The rollout gets stuck for "+stuck)
	case rolling != "":
		add(Good, "The rollout finishes for "+rolling)
	default:
		add(Neutral, "No running replica in the inputs is replaced, so there is no rollout to check")
	}
	add(Neutral, totalRequested(CPU, p.CPU))
	add(Neutral, totalRequested(Memory, p.Memory))
	return all
}

func totalRequested(resource string, total api.BeforeAndAfter) string {
	name := ResourceTitles[resource]
	amount := func(value int64) string {
		figure := Rounded(resource, float64(value))
		switch {
		case resource != CPU:
			return figure
		case figure == "1":
			return "1 core"
		}
		return figure + " cores"
	}
	change := fmt.Sprintf("%s requested goes from %s to %s", name, Rounded(resource, float64(total.Before)), amount(total.After))
	switch freed := total.Before - total.After; {
	case freed > 0:
		return change + ", which frees " + amount(freed)
	case freed < 0:
		return change + ", which takes " + amount(-freed) + " more"
	}
	return name + " requested stays at " + amount(total.After)
}

// SeriesOf returns a container's use of CPU or of memory over the window.
func SeriesOf(r *api.Recommendation, resource string) api.Series {
	if resource == CPU {
		return r.CPU
	}
	return r.Memory
}

// Used sums up a container's use of CPU or of memory.
func Used(r *api.Recommendation, resource string) string {
	cores := func(value float64) string { return Measured(CPU, int64(math.Round(min(value, 1e12)*1000))) }
	switch {
	case len(SeriesOf(r, resource)) == 0:
		return "no data"
	case resource == Memory:
		return "peak " + Measured(Memory, r.Usage.MemoryPeak)
	}
	return fmt.Sprintf("p90 %s, p95 %s", cores(r.Usage.CPUP90), cores(r.Usage.CPUP95))
}

// SizeAmount returns a request or a limit in whole millicores or bytes, or 0 if it is not set.
func SizeAmount(resource string, of api.CPUAndMemory) float64 {
	return math.Ceil(Amount(resource, api.Quantity(of.Of(resource))))
}

// SizeChange writes a request or a limit, and its new value if that differs.
func SizeChange(resource string, from, to api.CPUAndMemory) (was, becomes string) {
	was = cmp.Or(from.Of(resource), "none")
	if SizeAmount(resource, from) == SizeAmount(resource, to) {
		return was, ""
	}
	return was, cmp.Or(to.Of(resource), "none")
}
