//go:build integration

package integration

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

type outcomes = map[rig.WorkloadID]*rig.Workload

// expectSameOutcome compares all that does not depend on the scheduler's choice among equal nodes.
func expectSameOutcome(t *testing.T, p plan, actual outcomes) {
	t.Helper()
	unpredicted := maps.Clone(actual)
	for _, predicted := range p.Workloads {
		id := predicted.WorkloadID
		got, exists := actual[id]
		if !exists {
			t.Errorf("%s is in the plan but not in the cluster", id)
			continue
		}
		delete(unpredicted, id)
		if predicted.Placed != got.Placed || predicted.Pending != got.Pending {
			t.Errorf("%s: berth says %+v, but %d are placed and %d pending", id, predicted.counts, got.Placed, got.Pending)
		}
		if created := predicted.Desired - predicted.Rejected - predicted.Held - predicted.Lost; created != got.Placed+got.Pending {
			t.Errorf("%s: berth says %d are created, but %d are", id, created, got.Placed+got.Pending)
		}
		for _, message := range got.Messages {
			if want := comparableMessage(message); predicted.Message != want {
				t.Errorf("%s: the message differs\nberth:     %s\nscheduler: %s", id, predicted.Message, want)
			}
		}
		if said, want := comparableRefusal(withoutRemark(predicted.Rejection)), comparableRefusal(got.Refusal); said != want {
			t.Errorf("%s: the refusal differs\nberth:      %s\nAPI server: %s", id, said, want)
		}
	}
	for id := range unpredicted {
		t.Errorf("%s is in the cluster but not in the plan", id)
	}
}

func expectSameNodes(t *testing.T, predicted prediction, actual outcomes) {
	t.Helper()
	if got := actual[predicted.WorkloadID]; got == nil || !maps.Equal(predicted.Nodes, got.Nodes) {
		t.Errorf("%s: berth says it is on %v, but the cluster has %+v", predicted.WorkloadID, predicted.Nodes, got)
	}
}

// expectFaithfulDumps checks that berth sees a settled cluster as it is, in either format,
// and that the files it was made from change nothing and add no note.
func expectFaithfulDumps(t *testing.T, cluster *rig.Kubernetes, files ...string) {
	t.Helper()
	actual := cluster.Workloads(t)
	for _, format := range []string{"yaml", "json"} {
		t.Run(format+" dump", func(t *testing.T) {
			dump := each("-c", cluster.Dump(t, format))
			seen := berthPlan(t, dump...)
			expectSameOutcome(t, seen, actual)
			again := berthPlan(t, slices.Concat(dump, each("-f", files...))...)
			if len(again.Workloads) != len(seen.Workloads) {
				t.Errorf("the files make %d workloads of %d", len(again.Workloads), len(seen.Workloads))
			}
			for _, before := range seen.Workloads {
				expectSameNodes(t, before, actual)
				after := again.workload(t, before.Name)
				before.Rejection = withoutRemark(before.Rejection)
				after.Rejection = withoutRemark(after.Rejection)
				if !reflect.DeepEqual(before, after) {
					t.Errorf("the files change %s\nfrom %#v\nto   %#v", before.WorkloadID, before, after)
				}
			}
			if notes := slices.Concat(seen.notes(), again.notes()); len(notes) > 0 {
				t.Errorf("berth notes %q", notes)
			}
		})
	}
}

// comparableMessage drops the preemption tail.
func comparableMessage(message string) string {
	// Dynamic resource allocation has its say after the filters too, ahead of preemption.
	for _, tail := range []string{" no new claims to deallocate,", " preemption: "} {
		message, _, _ = strings.Cut(message, tail)
	}
	return message
}

var closingRemark = regexp.MustCompile(` \(([^()]*:\d+|it may only be missing from the files[^()]*)\)$`)

// withoutRemark drops the one parenthesis that berth adds to a refusal: where its cause is, or a doubt.
func withoutRemark(rejection string) string { return closingRemark.ReplaceAllString(rejection, "") }

// comparableRefusal drops the controller's preamble and the pod's name, which is random.
func comparableRefusal(refusal string) string {
	if _, reason, found := strings.Cut(refusal, `" is forbidden: `); found {
		return "forbidden: " + reason
	}
	return refusal
}
