package report

import "github.com/berth-scheduler/berth/internal/core/model"

type rescaleJSON struct {
	From  int    `json:"from"`
	To    int    `json:"to"`
	Cause string `json:"cause,omitzero"`
}

func describeRescale(r *model.Rescale) string {
	return "replicas " + number(r.From) + " → " + number(r.To)
}

func (r *Report) rescales(p *page) {
	rescaled := r.entriesThat(func(e *entry) bool { return e.Workload.Rescale != nil })
	if len(rescaled) > 0 {
		p.heading("Scaled")
	}
	for _, e := range rescaled {
		p.line(text("    "), span{e.name(), bold}, text("  %s", describeRescale(e.Workload.Rescale)))
		if cause := e.Workload.Rescale.Cause; cause != "" {
			p.line(text("      %s", cause).in(yellow))
		}
	}
}
