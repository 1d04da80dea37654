package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// variations lists the services that land differently from one trial to the next, by cause.
func (r *Report) variations(p *page) {
	var causes []string
	rows, total := map[string][][]cell{}, 0
	for i := range r.entries {
		e := &r.entries[i]
		if e.Range == nil {
			continue
		}
		total++
		if total > mostNotes {
			continue
		}
		if !slices.Contains(causes, e.RangeCause) {
			causes = append(causes, e.RangeCause)
		}
		rows[e.RangeCause] = append(rows[e.RangeCause], []cell{left(text("%s", e.name())), left(text("%s", describeRange(e.Range)))})
	}
	if total == 0 {
		return
	}
	p.heading("Varies between trials")
	for _, cause := range causes {
		p.table("  ", rows[cause])
		p.line(text("    %s", cause).in(faint))
	}
	p.more("  ", total-mostNotes, "service")
}

// describeRange groups the nodes that have the same range.
func describeRange(ranges []sim.NodeRange) string {
	var order []string
	names := map[string][]string{}
	for _, r := range ranges {
		bounds := number(r.Least)
		if r.Most > r.Least {
			bounds = fmt.Sprintf("%s to %s", bounds, number(r.Most))
		}
		if names[bounds] == nil {
			order = append(order, bounds)
		}
		names[bounds] = append(names[bounds], r.Name)
	}
	for i, bounds := range order {
		order[i] = bounds + " on " + english.Abridge(names[bounds], 4)
	}
	return strings.Join(order, "; ")
}
