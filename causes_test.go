package berth_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/text"
	"github.com/berth-scheduler/berth/internal/testkit/estate"
)

func TestALostZoneHasAFewCauses(t *testing.T) {
	dir := t.TempDir()
	generated, err := estate.New(estate.Options{Nodes: 50})
	if err == nil {
		err = generated.WriteFiles(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	load := func(desired ...berth.Source) *berth.Cluster {
		current := []berth.Source{berth.Files(filepath.Join(dir, estate.ClusterFile))}
		cluster, err := berth.Load(t.Context(), berth.Input{Current: current, Desired: desired})
		if err != nil {
			t.Fatal(err)
		}
		return cluster
	}
	plan := func(cluster *berth.Cluster, o berth.Options) *api.Plan {
		planned, err := cluster.Plan(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		return planned
	}
	cluster, options := load(), berth.Options{Lose: []string{"zone=eu-west-1a"}}
	watched, steps := options, 0
	watched.OnProgress = func(step string, _, _ int) {
		if strings.Contains(step, "fix") {
			steps++
		}
	}
	why, err := cluster.Why(t.Context(), "", watched)
	if err != nil || steps == 0 {
		t.Fatalf("it told of %d steps of the search for fixes, and ended with %v", steps, err)
	}

	var out bytes.Buffer
	if err := (text.Terminal{Out: &out}).Why(why); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(out.String(), "\n"); lines > 60 || len(why.Workloads) < 50 || len(why.Causes) > 8 {
		t.Errorf("%d workloads have %d causes, in %d lines:\n%s", len(why.Workloads), len(why.Causes), lines, &out)
	}
	unexplained, struck := plan(cluster, options), 0
	for i, cause := range why.Causes {
		struck += len(cause.Workloads)
		if !strings.Contains(out.String(), fmt.Sprintf(" %d. ", i+1)) {
			t.Errorf("cause %d is not shown:\n%s", i+1, &out)
		}
		if same := unexplained.Causes[i]; len(same.Workloads) != len(cause.Workloads) || same.Fix != nil {
			t.Errorf("in a plan, cause %d is %q, and not %q with no fix", i+1, same.Summary, cause.Summary)
		}
		if first := cause.Workloads[0]; len(first.Fixes) == 0 && first.FixNote == "" {
			t.Errorf("cause %d has neither a fix nor advice: %s", i+1, cause.Summary)
		}
		if cause.Fix != nil {
			holdToItsClaims(t, cause, plan(load(berth.Reader("fix.yaml", strings.NewReader(cause.Fix.Documents))), options))
		}
	}
	if struck != len(why.Workloads) || why.Causes[0].Fix == nil || !why.Causes[0].Fix.Cures {
		t.Errorf("the causes strike %d of %d workloads, and the widest has the fix %+v", struck, len(why.Workloads), why.Causes[0].Fix)
	}
}

// holdToItsClaims compares a shared fix with a whole fresh plan of its documents.
func holdToItsClaims(t *testing.T, cause api.Cause, fresh *api.Plan) {
	t.Helper()
	places := 0
	for _, before := range cause.Workloads {
		after := fresh.Workloads[slices.IndexFunc(fresh.Workloads, func(w *api.Workload) bool { return w.Object == before.Object })]
		places += after.Placed - before.Placed
		if own := before.Fixes[0]; own.Places != after.Placed-before.Placed || own.Cures == after.Unplaced {
			t.Errorf("%s goes from %d placed to %d, and its fix claims %d more (cures: %v)",
				before, before.Placed, after.Placed, own.Places, own.Cures)
		}
	}
	if places != cause.Fix.Places {
		t.Errorf("%q places %d, and claims %d", cause.Fix.Summary, places, cause.Fix.Places)
	}
}
