package explain

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
	"github.com/berth-scheduler/berth/internal/testkit/explaintest"
)

// ruleSample is a refusal of sampleNode, and how it is put into words.
type ruleSample struct {
	refusal      model.Refusal
	name, detail string
	// kube and swarm are parts of each scheduler's own message, and are empty if it has no such rule.
	kube, swarm string
}

var sampleNode = &model.Node{
	Name: "n1", Labels: map[string]string{"zone": "a", "disk": "hdd"}, AttachLimits: map[string]int{"ebs": 2},
	Allocatable: model.Resources{{Resource: model.CPU, Value: 4000}},
}

func ruleSamples() map[model.RuleKind]ruleSample {
	web := model.Peers{Labels: model.Term{explaintest.LabelIs("app", "web")}}
	peer := model.Refusal{Peer: &model.PeerRule{Key: "zone", Peers: web}, Have: 2}
	port := model.Refusal{Port: &model.HostPort{Protocol: "TCP", Port: 80}}
	claim := model.Refusal{
		Claim: &model.Claim{Name: "data", Driver: "ebs", Unbound: &model.Unbound{Class: "fast", Bytes: 1 << 30}},
		Node:  &model.Node{Name: "n2"}, Need: 1, Have: 2,
	}
	storage := model.Refusal{Claim: claim.Claim, Need: 1 << 30, Have: 1 << 20}
	ssd := func(kind model.RuleKind) model.Refusal {
		return model.Refusal{Rule: &model.NodeRule{Kind: kind, AnyOf: []model.Term{{explaintest.LabelIs("disk", "ssd")}},
			Plugin: "volume plugin nfs"}}
	}
	const ssdName, ssdDetail = "the rule disk=ssd", "needs disk=ssd; the node has disk=hdd"
	return map[model.RuleKind]ruleSample{
		model.RuleBlocked:    {model.Refusal{}, "what holds it back", "", "no such claim", "not considered"},
		model.RuleNamedNodes: {model.Refusal{}, "its tie to one node", "this replica is for another node", "[NodeAffinity]", "not considered"},
		model.RuleCordon:     {model.Refusal{}, "a cordon", "the node is cordoned", "were unschedulable", ""},
		model.RuleTaint: {
			model.Refusal{Taint: model.Taint{Key: "gpu", Effect: model.NoSchedule}},
			"the taint gpu:NoSchedule", "does not tolerate gpu:NoSchedule", "untolerated taint", "not available",
		},
		model.RuleNodeState:     {model.Refusal{State: model.NodePaused}, "being paused", "the node is paused", "", "not available"},
		model.RuleAddedAffinity: {ssd(model.RuleAddedAffinity), ssdName, ssdDetail, "scheduler-enforced", ""},
		model.RuleNodeAffinity:  {ssd(model.RuleNodeAffinity), ssdName, ssdDetail, "affinity/selector", ""},
		model.RuleHostPort:      {port, "host port 80/TCP", "port 80/TCP is taken", "free ports", ""},
		model.RuleResource: {
			model.Refusal{Resource: model.CPU, Need: 2000, Have: 500},
			"its request of 2 cpu", "needs 2 cpu, 500m free", "Insufficient cpu", "insufficient resources",
		},
		model.RuleClaimInUse:  {claim, "the volume of claim data", "claim data is ReadWriteOncePod, and a pod has it", "ReadWriteOncePod", ""},
		model.RuleAttachLimit: {claim, "the limit on attached volumes", "needs 1 more of ebs, which has 2 of 2 attached", "max volume count", ""},
		model.RuleVolumeAffinity: {
			claim, "the volume of claim data", "claim data got its volume for a replica on n2, and this node cannot reach it",
			"PersistentVolume's node affinity", "",
		},
		model.RuleVolumeBinding: {
			claim, "the volume of claim data", "claim data needs a free volume of class fast with 1Gi or more, and this node reaches none",
			"volumes to bind", "",
		},
		model.RuleFreeStorage: {
			storage, "the lack of 1Gi of free storage for claim data", "claim data needs 1Gi of class fast, and the node has free storage for 1Mi",
			"enough free storage", "",
		},
		model.RuleVolumeZone: {ssd(model.RuleVolumeZone), ssdName, ssdDetail, "no available volume zone", ""},
		model.RuleSpread: {
			model.Refusal{Spread: &model.Spread{Key: "zone", Peers: web, MaxSkew: 1}, Have: 3, Least: 2},
			"its spread over zone", "zone=a has 3 matching app=web, the emptiest domain counts as 2, and maxSkew is 1", "spread constraints", "",
		},
		model.RulePodAffinity:     {peer, "its affinity to app=web", "zone=a has no pod matching app=web", "pod affinity rules", ""},
		model.RulePodAntiAffinity: {peer, "its anti-affinity to app=web", "zone=a has 2 pods matching app=web", "pod anti-affinity rules", ""},
		model.RuleNeighbourAntiAffinity: {
			peer, "another pod's anti-affinity to app=web", "zone=a has 2 pods whose anti-affinity refuses pods matching app=web",
			"existing pods anti-affinity", "",
		},
		model.RuleDevices:       {model.Refusal{Devices: &model.DeviceRefusal{}}, "its claim of devices", "", "cannot allocate all claims", ""},
		model.RuleNodeFeature:   {ssd(model.RuleNodeFeature), ssdName, ssdDetail, "required features", ""},
		model.RulePlugin:        {ssd(model.RulePlugin), "its need for the volume plugin nfs", ssdDetail, "", "missing plugin"},
		model.RuleConstraint:    {ssd(model.RuleConstraint), "the constraint disk=ssd", ssdDetail, "", "scheduling constraints"},
		model.RulePlatform:      {ssd(model.RulePlatform), ssdName, ssdDetail, "", "unsupported platform"},
		model.RulePublishedPort: {port, "host port 80/TCP", "port 80/TCP is taken", "", "host-mode port"},
		model.RuleReplicaCap: {
			model.Refusal{Need: 2, Have: 2}, "max_replicas_per_node 2", "it has 2 tasks already, and max_replicas_per_node is 2",
			"", "max replicas per node",
		},
	}
}

func TestEveryRuleKindIsPutIntoWords(t *testing.T) {
	samples, shape := ruleSamples(), &model.Shape{Blocked: &model.Blocker{Reason: "no such claim"}}
	for kind := range model.RuleKinds() {
		want, found := samples[kind]
		if !found || want.kube+want.swarm == "" {
			t.Errorf("%s needs a sample, with the words of at least one scheduler", kind)
			continue
		}
		refusal := &want.refusal
		refusal.Kind = kind
		explainer := explainerOf(refusal)
		if name := explainer.name(&FailedRule{Refusal: *refusal}); name != want.name {
			t.Errorf("%s is named %q, want %q", kind, name, want.name)
		}
		if detail := explainer.detail(refusal, sampleNode); detail != want.detail {
			t.Errorf("%s has the detail %q, want %q", kind, detail, want.detail)
		}
		expectReason := func(wording model.Wording, part string) {
			if reason := wording.Reason(shape, refusal); reason == "" || !strings.Contains(reason, part) {
				t.Errorf("%T words %s as %q, want it to have %q", wording, kind, reason, part)
			}
		}
		expectReason(kube.Wording{}, want.kube)
		expectReason(swarm.Wording{}, want.swarm)
	}
}
