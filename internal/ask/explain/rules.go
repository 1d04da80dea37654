package explain

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// explainer is how one kind of rule is put into words. Only name and detail are required.
// The functions for each family of kinds are in a file rule_*.go.
type explainer struct {
	// name calls a rule what its author would.
	name func(*FailedRule) string
	// detail gives the facts behind one node's refusal, which the scheduler's own words leave out.
	detail func(*model.Refusal, *model.Node) string
	// evidence names what makes some nodes fail a rule that is not static.
	evidence func(*Analysis, *FailedRule, []engine.NodeID) []string
	// settings lists what a shape says on the rule's topic, so that two revisions can be compared.
	settings func(*FailedRule, *model.Shape) []string
	// causedBy reports whether an edit can have made the rule fail. If it is nil, any edit that adds a setting can.
	causedBy func(*FailedRule, settingsEdit) bool
}

// explainerOf is the table of explainers. It is a switch so that the linter can hold it complete.
func explainerOf(r *model.Refusal) explainer {
	nodeRule := explainer{name: nodeRuleName, detail: nodeRuleDetail, settings: nodeRuleSettings, causedBy: addsNodeRule}
	switch r.Kind {
	case model.RuleBlocked:
		// The scheduler's message says it all, and says it once for every node.
		return explainer{name: named("what holds it back"), detail: detailed("")}
	case model.RuleNamedNodes:
		if r.Rule == nil {
			return explainer{name: named("its tie to one node"), detail: detailed("this replica is for another node")}
		}
		return nodeRule
	case model.RuleNodeAffinity, model.RuleConstraint, model.RuleAddedAffinity, model.RuleVolumeZone, model.RuleNodeFeature,
		model.RulePlatform:
		return nodeRule
	case model.RulePlugin:
		nodeRule.name = pluginName
		return nodeRule
	case model.RuleCordon:
		return explainer{
			name: named("a cordon"), detail: detailed("the node is cordoned"),
			settings: tolerationSettings, causedBy: removesToleration,
		}
	case model.RuleTaint:
		return explainer{
			name: taintName, detail: taintDetail, settings: tolerationSettings, causedBy: wasTolerated,
		}
	case model.RuleNodeState:
		return explainer{name: stateName, detail: stateDetail}
	case model.RuleHostPort, model.RulePublishedPort:
		return explainer{name: portName, detail: portDetail, evidence: (*Analysis).portEvidence, settings: portSettings}
	case model.RuleResource:
		return explainer{
			name: resourceName, detail: resourceDetail, evidence: (*Analysis).resourceEvidence,
			settings: requestSettings, causedBy: raisesRequest,
		}
	case model.RuleClaimInUse:
		return explainer{
			name: claimName, detail: claimInUseDetail, evidence: (*Analysis).claimInUseEvidence,
		}
	case model.RuleAttachLimit:
		return explainer{name: named("the limit on attached volumes"), detail: attachLimitDetail}
	case model.RuleVolumeAffinity:
		if r.Rule == nil {
			return explainer{name: claimName, detail: newVolumeDetail}
		}
		return nodeRule
	case model.RuleVolumeBinding:
		return explainer{name: claimName, detail: bindingDetail}
	case model.RuleFreeStorage:
		return explainer{name: freeStorageName, detail: freeStorageDetail}
	case model.RuleDevices:
		return explainer{
			name: deviceRuleName, detail: deviceDetail, evidence: (*Analysis).deviceEvidence,
			settings: deviceSettings, causedBy: changesDevices,
		}
	case model.RuleSpread:
		return explainer{
			name: spreadName, detail: spreadDetail, evidence: (*Analysis).spreadEvidence,
			settings: spreadSettings,
		}
	case model.RulePodAffinity:
		return explainer{
			name: peerRuleName("its affinity"), detail: affinityDetail, evidence: (*Analysis).affinityEvidence,
			settings: affinitySettings,
		}
	case model.RulePodAntiAffinity:
		return explainer{
			name: peerRuleName("its anti-affinity"), detail: antiAffinityDetail, evidence: (*Analysis).antiAffinityEvidence,
			settings: antiAffinitySettings,
		}
	case model.RuleNeighbourAntiAffinity:
		return explainer{
			name: peerRuleName("another pod's anti-affinity"), detail: neighbourDetail, evidence: (*Analysis).neighbourEvidence,
			settings: neighbourSettings,
		}
	case model.RuleReplicaCap:
		return explainer{name: capName, detail: capDetail, settings: capSettings}
	}
	panic("no explainer for the rule kind " + r.Kind.String())
}

func named(name string) func(*FailedRule) string { return func(*FailedRule) string { return name } }

func detailed(detail string) func(*model.Refusal, *model.Node) string {
	return func(*model.Refusal, *model.Node) string { return detail }
}
