package phrase

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

var fates = map[api.Fate]Toned{
	api.Replaced:     {Neutral, "created again"},
	api.NotReplaced:  {Bad, "gone for good: nothing creates it again"},
	api.AwaitsNode:   {Bad, "not replaced until the node returns, is deleted or is marked out of service"},
	api.StartsEmpty:  {Bad, "starts again on another node, without its data"},
	api.NeverStarts:  {Bad, "never starts: its nodeName or a toleration sends it to a dead node"},
	api.NeverEvicted: {Bad, "never replaced: it tolerates an unreachable node for ever"},
}

// Displaced is some replicas of one workload that lose their nodes and meet the same end.
type Displaced struct {
	Workload api.Object
	Level    api.Level
	// Who names them and their nodes, and Fate says what becomes of them.
	Who  string
	Fate []Toned
}

// Displacements puts together each workload's replicas that meet the same end.
func Displacements(displacements []api.Displacement, words api.Words) (all []Displaced) {
	end := func(d api.Displacement) api.Displacement {
		d.Name = ""
		d.Node = ""
		return d
	}
	for _, alike := range GroupBy(displacements, end) {
		all = append(all, Displaced{alike[0].Owner(), alike[0].Level, whoAndWhere(alike, words), fateOf(alike[0])})
	}
	return all
}

func fateOf(d api.Displacement) (story []Toned) {
	if d.By.Name != "" {
		story = append(story, Toned{Neutral, "preempted by " + d.By.String() + "; "})
	}
	switch {
	case d.Replaceable:
		story = append(story, Toned{Doubt, fates[d.Fate].Text + "; its replacement then gets a node"})
	case d.Fate == api.AwaitsNode && !d.VolumeStranded:
		story = append(story, fates[d.Fate], Toned{Bad, "; even then it has nowhere to go"})
	default:
		story = append(story, fates[d.Fate])
	}
	if d.LeftShort {
		story = append(story, Toned{Bad, ", but the workload is left short"})
	}
	if d.BreaksBudget {
		story = append(story, Toned{Doubt, "; this breaks its disruption budget"})
	}
	if d.VolumeStranded {
		story = append(story, Toned{Bad, "; no live node can reach its volume"})
	}
	return story
}

func whoAndWhere(displacements []api.Displacement, words api.Words) string {
	var names, nodes []string
	for _, d := range displacements {
		names = append(names, d.Name)
		nodes = append(nodes, d.Node)
	}
	slices.SortFunc(nodes, english.CompareNames)
	who := english.Abridge(names, 2)
	if len(names) > 2 || slices.Contains(names, "") {
		who = count(len(names), words.Replica)
	}
	return who + " on " + someNodes(slices.Compact(nodes))
}
