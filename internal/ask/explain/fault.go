package explain

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

//exhaustive:enforce
var faultHeadings = map[model.FaultKind]string{
	model.Unschedulable:    "marked unschedulable",
	model.NotStarting:      "not starting",
	model.LimitTooSmall:    "unable to start",
	model.MultiAttach:      "unable to attach a volume",
	model.OutOfStorage:     "short of storage",
	model.WithoutDevices:   "without the devices claimed",
	model.NodeFailed:       "on a failed node",
	model.NodeDeleted:      "on a deleted node",
	model.TaintEvicts:      "about to be evicted",
	model.LeavesVolume:     "leaving a local volume behind",
	model.CrossesBoundary:  "across a tenant or residency line",
	model.MayCrossBoundary: "free to cross a tenant line",
	model.NotApart:         "not kept apart",
}

// FaultHeading names a kind of fault in words that follow a count of replicas.
func FaultHeading(kind model.FaultKind) string { return faultHeadings[kind] }

// DescribeFault returns sentences that say which replicas have a fault and for how long, why, and what the cluster says.
func DescribeFault(f sim.Fault) []string {
	state := isOrAre(f.Count) + " " + FaultHeading(f.Kind)
	if f.Seconds > 0 {
		have := "have"
		if f.Count == 1 {
			have = "has"
		}
		state = strings.Replace(have+" been "+FaultHeading(f.Kind), "been not", "not been", 1) + " for " + LengthOfTime(f.Seconds)
	}
	which := english.Count(f.Count, f.Words.Replica()) + " " + state
	var where []string
	if len(f.Replicas) == f.Count {
		where = append(where, english.Abridge(f.Replicas, 3))
	}
	if nodes := slices.Compact(slices.SortedFunc(slices.Values(f.Nodes), english.CompareNames)); len(nodes) > 0 {
		where = append(where, "on "+english.Abridge(nodes, 3))
	}
	sentences := []string{which + " (" + strings.Join(where, " ") + ")."}
	if f.Cause != "" {
		sentences = append(sentences, f.Cause)
	}
	if f.Quote != "" {
		sentences = append(sentences, "The cluster says: "+f.Quote)
	}
	return sentences
}

// LengthOfTime rounds down to the largest unit of which there are at least two.
func LengthOfTime(seconds int64) string {
	for _, unit := range []struct {
		name    string
		seconds int64
	}{{"day", 86400}, {"hour", 3600}, {"minute", 60}} {
		if seconds >= 2*unit.seconds {
			return english.Count(int(seconds/unit.seconds), unit.name)
		}
	}
	return english.Count(int(seconds), "second")
}
