package explain

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/testkit/explaintest"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestDiagnose(t *testing.T) {
	for _, c := range []struct {
		name                    string
		web                     *model.Workload
		adjust                  func(*model.Scenario, *model.Workload)
		cause, evidence, change string
	}{
		{
			name: "too big", web: explaintest.Deployment("web", 1, 3000),
			cause: "It is too big: it needs 3 cpu, and the largest node that it may use has only 2 even when empty.",
		},
		{name: "full", web: explaintest.Deployment("web", 3, 2000), cause: "Both nodes are full: it needs 2 cpu, and none is free."},
		{
			name: "fragmented", web: explaintest.Deployment("web", 3, 1200),
			cause: "The free room is fragmented: it needs 1200m cpu on one node, and both nodes have 1600m cpu free between them",
		},
		{
			name: "full, with scraps that add up", web: explaintest.Deployment("web", 13, 300),
			cause: "Both nodes are full: it needs 300m cpu, and none has more than 200m free.",
		},
		{
			name: "a device that one node has", web: explaintest.Deployment("web", 2, 100),
			adjust: func(s *model.Scenario, w *model.Workload) {
				gpu := model.Resources{{Resource: "example.com/gpu", Value: 1}}
				s.Nodes[1].Allocatable, w.Template.Shape.Requests = gpu.Union(s.Nodes[1].Allocatable), gpu.Union(w.Template.Shape.Requests)
			},
			cause:    "The 1 node with example.com/gpu that it may use is full",
			evidence: "Node n2 comes closest, and is 1 example.com/gpu short; its own replica takes the most there (1).",
		},
		{
			name: "cores for millicores", web: explaintest.Deployment("web", 1, 500_000),
			cause: "It is too big: it needs 500 cpu", evidence: "The request at web.yaml:5 is far more than any node has. Did you mean 500m?",
		},
		{
			name: "a misspelt label", web: explaintest.Deployment("web", 1, 100, explaintest.Selector("disk", "sdd")),
			cause:    "The nodeSelector disk=sdd at web.yaml:9 excludes every node.",
			evidence: "The nodes' only value of disk is ssd. Did you mean disk=ssd?",
		},
		{
			name: "a contradiction", web: explaintest.Deployment("web", 1, 100, explaintest.Selector("disk", "hdd"),
				explaintest.Selector("disk", "nvme")),
			cause: "No node can ever meet both the nodeSelector disk=hdd at web.yaml:9 and the nodeSelector disk=nvme at web.yaml:9",
		},
		{
			name: "a host port", web: explaintest.Deployment("web", 3, 100),
			adjust: func(_ *model.Scenario, w *model.Workload) {
				w.Template.Shape.Ports = []model.HostPort{{Protocol: "TCP", Port: 80}}
			},
			cause: "Host port 80/TCP keeps it off both nodes.", evidence: "Host port 80/TCP is held by its own replicas on n1 and n2.",
		},
		{
			name: "a request from a LimitRange", web: explaintest.Deployment("web", 1, 3000),
			adjust: func(_ *model.Scenario, w *model.Workload) {
				w.Template.RequestOrigins = []model.RequestOrigin{
					{Resources: []model.Resource{model.Memory}, Alteration: "a default for memory"},
					{Resources: []model.Resource{model.CPU}, Alteration: "a default for CPU"},
				}
			},
			cause: "It is too big", evidence: "The request is not written in the manifest: a default for CPU.",
		},
		{
			name: "a toleration that was removed", web: explaintest.Deployment("web", 1, 100),
			adjust: func(s *model.Scenario, w *model.Workload) {
				for _, node := range s.Nodes {
					node.Taints = []model.Taint{{Key: "gpu", Effect: model.NoSchedule}}
				}
				earlier := &model.Earlier{Name: "revision 1", Template: explaintest.Deployment("web", 1, 100).Template, Desired: 1}
				earlier.Template.Shape.Tolerations = model.Tolerations{{Key: "gpu"}}
				w.FindEarlier = func() *model.Earlier { return earlier }
			},
			cause:  "The taint gpu:NoSchedule excludes every node.",
			change: "Since revision 1, the toleration of gpu was removed, which rules out 2 nodes.",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario := explaintest.Cluster(c.web)
			if c.adjust != nil {
				c.adjust(scenario, c.web)
			}
			result := explaintest.Plan(t, scenario)
			d := Diagnose(result, result.Outcomes[0])
			if !strings.HasPrefix(d.Cause, c.cause) || c.evidence != "" && !slices.Contains(d.Evidence, c.evidence) || d.Change != c.change {
				t.Errorf("got %q\nwith the evidence %q\nand the change %q", d.Cause, d.Evidence, d.Change)
			}
		})
	}
}

func unchanged(modeltest.Random, *model.Scenario) {}

func TestEveryNodeIsAccountedFor(t *testing.T) {
	explaintest.EachWaiting(t, 300, unchanged, func(seed int, result *sim.Result, outcome *sim.Outcome) {
		candidates, open := Candidates(result, outcome, kube.Wording{}), 0
		for _, candidate := range candidates {
			if candidate.Reasons == nil {
				open++
			} else if !slices.ContainsFunc(candidate.Reasons, func(r Reason) bool { return !r.Echo }) {
				t.Errorf("seed %d: every reason of %s repeats another", seed, candidate.Node.Name)
			}
			for _, reason := range candidate.Reasons {
				if reason.Message == "" || reason.Detail == "" {
					t.Errorf("seed %d: %s has the reason %+v", seed, candidate.Node.Name, reason)
				}
			}
		}
		d, left := Diagnose(result, outcome), len(result.Scenario().Nodes)
		if len(candidates) != left {
			t.Errorf("seed %d: %d candidates for %d nodes", seed, len(candidates), left)
		}
		for _, step := range d.Funnel {
			if step.Left >= left || step.Rule == "" {
				t.Errorf("seed %d: the step %+v follows %d nodes", seed, step, left)
			}
			left = step.Left
		}
		if left != open {
			t.Errorf("seed %d: the funnel leaves %d nodes, and %d have no reason", seed, left, open)
		}
		if d.Cause == "" || open == 0 && d.Cause == notYetTried {
			t.Errorf("seed %d: no node takes it, and the cause is %q", seed, d.Cause)
		}
	})
}

func TestAnOwnerLearnsNothingOfOtherTenants(t *testing.T) {
	const secret = "secret"
	hidden := 0
	markNodes := func(_ modeltest.Random, scenario *model.Scenario) {
		added := modeltest.NewRandom(len(scenario.Nodes)).Node(secret+"-node", false)
		added.Taints = []model.Taint{{Key: secret, Value: secret, Effect: model.NoSchedule}}
		scenario.Nodes = append(scenario.Nodes, added)
	}
	explaintest.EachWaiting(t, 300, markNodes, func(seed int, result *sim.Result, outcome *sim.Outcome) {
		var cause PendingCause
		result.Examine(outcome, func(attempt sim.Attempt) { cause = CauseOfWaiting(attempt, "") })
		if strings.Contains(cause.ForOwner, secret) {
			t.Errorf("seed %d: the owner is told %q", seed, cause.ForOwner)
		}
		if strings.Contains(cause.ForOperator, secret) {
			hidden++
		}
	})
	if hidden < 10 {
		t.Errorf("only %d causes had anything to hide", hidden)
	}
}
