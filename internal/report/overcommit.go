package report

import (
	"github.com/berth-scheduler/berth/internal/core/sim"
)

type overfilledJSON struct {
	Node        string `json:"node"`
	Resource    string `json:"resource"`
	Requested   string `json:"requested"`
	Allocatable string `json:"allocatable"`
}

func overcommitsJSON(result *sim.Result) (all []overfilledJSON) {
	for _, o := range result.Overcommits() {
		all = append(all, overfilledJSON{o.Node.Name, o.Resource.Name(), o.Resource.Format(o.Requested), o.Resource.Format(o.Allocatable)})
	}
	return all
}

func (r *Report) overcommits(p *page) {
	all := r.result.Overcommits()
	if len(all) == 0 {
		return
	}
	p.heading("Overcommitted, since capacity is advisory")
	var rows [][]cell
	for _, o := range all[:min(len(all), mostNotes)] {
		rows = append(rows, []cell{
			left(doubt.lead(), text("%s", o.Node.Name)), left(text("%s", o.Resource.Name())),
			left(text("%s %s of %s", o.Resource.Readable(o.Requested), r.words().Requested(), o.Resource.Readable(o.Allocatable))),
		})
	}
	p.table("  ", rows)
	p.more("  ", len(all)-mostNotes, "shortfall")
}
