package html

import (
	_ "embed"
	"io"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

//go:embed assets/rightsize.css
var rightsizeStyleSheet string

// mostCharted bounds the page's size. The table has every container.
const mostCharted = 300

type rightsizePage struct {
	frame
	Consequences []phrase.Consequence
	Containers   []sizedContainer
	Uncharted    int
}

type sizedContainer struct {
	Workload, Kind, Container, Source, Data, Command string
	Tone                                             phrase.Tone
	Resources                                        []sizedResource
	Notes                                            []string
	// Card is false past mostCharted.
	Card bool
}

type sizedResource struct {
	Name, Used, Request, Limit string
	Chart                      *usageChart
}

// Rightsize writes the recommendations as one page, which has no script.
func Rightsize(w io.Writer, r *api.Rightsize) error {
	view := rightsizePage{frame: newFrame("rightsize", &r.Answer, phrase.RightsizeHeadline(r)), Consequences: phrase.Consequences(r)}
	view.Context = phrase.RightsizeBasis(r)
	view.inline = inlined(styleSheet + rightsizeStyleSheet)
	if r.Plan != nil {
		view.Figures = []figure{freedFigure(phrase.CPU, "CPU", r.Plan.CPU), freedFigure(phrase.Memory, "memory", r.Plan.Memory)}
	}
	for _, c := range r.Recommendations {
		if !c.Init || c.Usage.OOMKills > 0 {
			view.Containers = append(view.Containers, newSizedContainer(c, r.Window, len(view.Containers) < mostCharted))
		}
	}
	view.Uncharted = max(0, len(view.Containers)-mostCharted)
	return templates().ExecuteTemplate(w, "rightsize.html", view)
}

func freedFigure(resource, name string, total api.BeforeAndAfter) figure {
	if total.After > total.Before {
		return figure{phrase.Measured(resource, total.After-total.Before), "more " + name + " requested", phrase.Doubt}
	}
	return figure{phrase.Measured(resource, total.Before-total.After), name + " freed", phrase.Neutral}
}

func newSizedContainer(r *api.Recommendation, window api.Window, card bool) sizedContainer {
	c := sizedContainer{
		Workload: api.Object{Namespace: r.Namespace, Name: r.Workload}.Path(), Kind: r.Kind, Container: r.Container, Source: r.Source,
		Command: r.Command, Tone: phrase.ToneOf(r.Level), Notes: r.Notes, Card: card,
	}
	if r.Data.Replicas > 0 {
		c.Data = english.Duration(time.Duration(r.Data.Seconds)*time.Second) + " of data from " + count(r.Data.Replicas, "replica")
	}
	for _, resource := range phrase.SizedResources {
		change := func(from, to api.CPUAndMemory) string {
			return strings.Join(phrase.NonEmpty(phrase.SizeChange(resource, from, to)), " → ")
		}
		sized := sizedResource{
			Name: phrase.ResourceTitles[resource], Used: phrase.Used(r, resource),
			Request: change(r.Current.Requests, r.Final().Requests), Limit: change(r.Current.Limits, r.Final().Limits),
		}
		if card && len(phrase.SeriesOf(r, resource)) > 0 {
			sized.Chart = newUsageChart(r, resource, window)
		}
		c.Resources = append(c.Resources, sized)
	}
	return c
}
