package report

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (r *Report) displacements(p *page) {
	var all []sim.Displacement
	for _, e := range r.entries {
		all = append(all, e.Displaced...)
	}
	if lost := r.result.LostNodes; lost != nil {
		p.heading("After losing " + english.Abridge(lost, 4))
		if len(all) == 0 {
			p.line(text("  No %s has to move.", r.words().Replica()))
		}
	} else if slices.ContainsFunc(all, func(d sim.Displacement) bool { return d.Cause == sim.NodeLost }) {
		p.heading("Displaced")
	} else if len(all) > 0 {
		p.heading("Preempted")
	}
	r.displacementTable(p, all)
}

var fates = map[sim.Replacement]span{
	sim.Replaced:     {text: "created again"},
	sim.NotReplaced:  {"gone for good: nothing creates it again", red},
	sim.AwaitsNode:   {"not replaced until the node returns, is deleted or is marked out of service", red},
	sim.StartsEmpty:  {"starts again on another node, without its data", red},
	sim.NeverStarts:  {"never starts: its nodeName or a toleration sends it to a dead node", red},
	sim.NeverEvicted: {"never replaced: it tolerates an unreachable node for ever", red},
}

// groupAlike puts together each workload's replicas that met the same end.
func groupAlike(displacements []sim.Displacement) (groups [][]sim.Displacement) {
	at := map[sim.Displacement]int{}
	for _, d := range displacements {
		key := d
		key.Name, key.Node = "", ""
		i := position(at, &groups, key, nil)
		groups[i] = append(groups[i], d)
	}
	return groups
}

// inVain reports whether a replica's replacement may be among those that its workload lacks.
func (r *Report) inVain(d sim.Displacement) bool {
	return d.Replacement == sim.Replaced && r.short[d.Workload]
}

func (r *Report) fateOf(d sim.Displacement) (story []span) {
	if d.By != nil {
		story = append(story, text("preempted by %s; ", d.By))
	}
	switch {
	case d.Replaceable:
		story = append(story, span{fates[d.Replacement].text + "; its replacement then gets a node", yellow})
	case d.Replacement == sim.AwaitsNode && !d.VolumeUnreachable:
		story = append(story, fates[d.Replacement], span{"; even then it has nowhere to go", red})
	default:
		story = append(story, fates[d.Replacement])
	}
	if r.inVain(d) {
		story = append(story, span{", but the workload is left short", red})
	}
	if d.BreaksBudget {
		story = append(story, span{"; this breaks its disruption budget", yellow})
	}
	if d.VolumeUnreachable {
		story = append(story, span{"; no live node can reach its volume", red})
	}
	return story
}

func (r *Report) toneOfFate(d sim.Displacement) tone {
	switch {
	case d.Replaceable:
		return doubt
	case d.Replacement != sim.Replaced || d.VolumeUnreachable || r.inVain(d):
		return bad
	case d.By != nil:
		return doubt
	}
	return good
}

// displacementTable has the worst first.
func (r *Report) displacementTable(p *page, displacements []sim.Displacement) {
	groups := groupAlike(displacements)
	slices.SortStableFunc(groups, func(a, b []sim.Displacement) int { return cmp.Compare(r.toneOfFate(a[0]), r.toneOfFate(b[0])) })
	var rows [][]cell
	for _, group := range groups[:min(len(groups), mostNotes)] {
		rows = append(rows, []cell{left(text("%s", workloadName(group[0].Workload))), left(text("%s", whoAndWhere(group))), left(r.fateOf(group[0])...)})
	}
	p.table("  ", rows)
	p.more("  ", len(groups)-mostNotes, "workload")
}

func (r *Report) displacedRows(about subject, displacements []sim.Displacement) []displacedRow {
	return convertEach(groupAlike(displacements), func(group []sim.Displacement) displacedRow {
		return displacedRow{about, whoAndWhere(group), unstyled(r.fateOf(group[0])), r.toneOfFate(group[0])}
	})
}

func whoAndWhere(displacements []sim.Displacement) string {
	var names, nodes []string
	for _, d := range displacements {
		names, nodes = append(names, d.Name), append(nodes, d.Node)
	}
	slices.SortFunc(nodes, model.CompareNames)
	who := english.Abridge(names, 2)
	if slices.Contains(names, "") {
		who = count(len(names), displacements[0].Workload.Words().Replica())
	}
	return who + " on " + english.Abridge(slices.Compact(nodes), 2)
}
