package report

import (
	_ "embed"
	"io"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

//go:embed html/rightsize.css
var rightsizeStyleSheet string

// mostCharted bounds the page's size. The table has every container.
const mostCharted = 300

type rightsizePage struct {
	frame
	Findings   []finding
	Containers []sizedContainer
	Uncharted  int
}

type sizedContainer struct {
	Workload, Kind, Container, Source, Data, Command string
	Tone                                             tone
	Resources                                        []sizedResource
	Notes                                            []string
	// Card is false past mostCharted.
	Card bool
}

type sizedResource struct {
	Name, Used, Request, Limit string
	Chart                      *usageChart
}

// WriteHTML writes one self-contained page, with no script.
func (r *Rightsizing) WriteHTML(w io.Writer) error {
	view := rightsizePage{Findings: r.findings(), frame: frame{
		Command: "rightsize", Context: r.basis(), inline: inlined(styleSheet+rightsizeStyleSheet, ""),
	}}
	view.setNotes(r.judgement)
	view.Tone, view.Verdict = r.outcome()
	if e := &r.Impact; e.After != nil {
		view.Figures = []figure{freedFigure(model.CPU, "CPU", e.CPU), freedFigure(model.Memory, "memory", e.Memory)}
	}
	for _, workload := range r.Workloads {
		for _, a := range workload.Advice {
			if !a.Init || a.Usage.OOMKills > 0 {
				view.Containers = append(view.Containers, r.sizedContainer(workload, a, len(view.Containers) < mostCharted))
			}
		}
	}
	view.Uncharted = max(0, len(view.Containers)-mostCharted)
	return pageTemplate().ExecuteTemplate(w, "rightsize.html", view)
}

func freedFigure(resource model.Resource, name string, total rightsize.Total) figure {
	if total.Freed() < 0 {
		return figure{measured(resource, -total.Freed()), "more " + name + " requested", doubt}
	}
	return figure{measured(resource, total.Freed()), name + " freed", neutral}
}

func (r *Rightsizing) sizedContainer(w *rightsize.Workload, a *rightsize.ContainerAdvice, card bool) sizedContainer {
	c := sizedContainer{
		Workload: workloadName(w.Workload), Kind: w.Workload.Kind, Container: a.Container, Source: w.Workload.Source.String(),
		Command: w.Command, Tone: r.toneOf(w, a), Notes: notesOf(w, a), Card: card,
	}
	if a.Replicas > 0 {
		c.Data = english.Duration(a.Covered) + " of data from " + count(a.Replicas, "replica")
	}
	for _, resource := range sizedResources {
		sized := sizedResource{
			Name: resourceTitles[resource], Used: usedOf(a, resource),
			Request: unstyled(changeOf(resource, a.Current.Requests, a.Final().Requests)), Limit: unstyled(changeOf(resource, a.Current.Limits, a.Final().Limits)),
		}
		if card && len(seriesOf(a, resource)) > 0 {
			sized.Chart = newUsageChart(a, resource, r.Window)
		}
		c.Resources = append(c.Resources, sized)
	}
	return c
}
