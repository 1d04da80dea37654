//go:build integration

// Package histories plays random histories of applies and edits on a real control plane, and holds
// berth's prediction of the last apply to what then happens.
package histories

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

var (
	firstSeed  = flag.Uint64("first-seed", 1, "the first history")
	seedCount  = flag.Uint64("seeds", 40, "how many histories")
	binary     = flag.String("berth", "", "a berth binary to judge, in place of one built from this tree")
	recordings = flag.String("recordings", "", "a folder that keeps each history's recording; those already there are not played again")
)

// atOnce is how many histories share a control plane.
const atOnce = 100

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHistoriesEndAsPredicted(t *testing.T) {
	dir := cmp.Or(*recordings, t.TempDir())
	check(t, os.MkdirAll(dir, 0o700))
	var seeds, unplayed []uint64
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		seeds = append(seeds, seed)
		if _, err := os.Stat(recordingPath(dir, seed)); err != nil {
			unplayed = append(unplayed, seed)
		}
	}
	for batch := range slices.Chunk(unplayed, atOnce) {
		t.Run(fmt.Sprint("play from ", batch[0]), func(t *testing.T) {
			for _, r := range record(t, batch) {
				check(t, r.save(dir))
			}
		})
	}
	berth := *binary
	if berth == "" {
		built, err := rig.BuildBerth(t.TempDir())
		check(t, err)
		berth = built
	}
	var total score
	for _, seed := range seeds {
		r, err := loadRecording(dir, seed)
		check(t, err)
		total.add(t, r, predict(t, berth, r))
	}
	total.report(t)
}
