package spec

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/text/distinct"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Gaps lists what is not provided, and who asked for it.
type Gaps struct{ askers map[string]*distinct.Messages }

// Add notes that someone asks for something.
func (g *Gaps) Add(what, who string) {
	if g.askers == nil {
		g.askers = map[string]*distinct.Messages{}
	}
	if g.askers[what] == nil {
		g.askers[what] = &distinct.Messages{}
	}
	g.askers[what].Add(who)
}

// List gives each thing one line.
func (g *Gaps) List() (lines []string) {
	for _, what := range slices.Sorted(maps.Keys(g.askers)) {
		lines = append(lines, what+" ("+english.Abridge(g.askers[what].List, 5)+")")
	}
	return lines
}
