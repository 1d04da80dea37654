//go:build integration

package integration

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// troubleNodes has two nodes that take ordinary pods.
var troubleNodes = []rig.Node{
	{Name: "large", CPU: "4", Memory: "8Gi"},
	{Name: "small", CPU: "1", Memory: "2Gi"},
	{Name: "tainted", CPU: "4", Memory: "8Gi", Taints: []corev1.Taint{{Key: "dedicated", Value: "gpu", Effect: corev1.TaintEffectNoSchedule}}},
	{Name: "cordoned", CPU: "4", Memory: "8Gi", Cordoned: true},
}

func TestKubernetesMeetsTheTroublePredicted(t *testing.T) {
	for _, c := range []struct {
		// files are in testdata/trouble and are applied one at a time. The last holds the workload "app".
		files []string
		// want keeps a case from passing by no longer being trouble.
		want counts
	}{
		{[]string{"quota", "over-quota"}, counts{Placed: 2, Rejected: 3}},
		{[]string{"limit-range", "over-limit"}, counts{Rejected: 2}},
		{[]string{"ordered-set"}, counts{Placed: 1, Pending: 1, Held: 2}},
		{[]string{"filler", "daemon-set"}, counts{Placed: 2, Pending: 1}},
		{[]string{"job-parallelism"}, counts{Placed: 2, Pending: 1}},
		{[]string{"job-completions"}, counts{Placed: 2, Pending: 2}},
		{[]string{"scheduling-gate"}, counts{Pending: 2}},
		{[]string{"missing-priority-class"}, counts{Rejected: 2}},
	} {
		t.Run(c.files[len(c.files)-1], func(t *testing.T) {
			var files []string
			for _, name := range c.files {
				files = append(files, filepath.Join("testdata", "trouble", name+".yaml"))
			}
			cluster := emptyKubernetes(t)
			cluster.CreateNodes(t, troubleNodes...)
			predicted := berthPlan(t, append(each("-f", files...), "-c", cluster.Dump(t, "yaml"))...)
			if got := predicted.workload(t, "app").counts; got != c.want {
				t.Errorf("berth says %+v, want %+v", got, c.want)
			}

			for _, file := range files {
				cluster.Apply(t, file)
			}
			expectSameOutcome(t, predicted, cluster.Workloads(t))
			expectFaithfulDumps(t, cluster, files...)
		})
	}
}
