package explain

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// PendingCause is why a replica waits, in one sentence for each of two readers.
type PendingCause struct {
	// ForOperator is for someone who may see the whole cluster.
	ForOperator string
	// ForOwner is for someone who may see only the replica. It gives its own rules, amounts and counts
	// of nodes. The name, labels and taints of a node, and the rules of another pod, may be another tenant's.
	ForOwner string
}

// CauseOfWaiting explains a replica that finds no node, apart from any gang.
// It says where a rule is written, unless that is in impliedFile.
func CauseOfWaiting(attempt sim.Attempt, impliedFile string) PendingCause {
	var forOperator, forOwner Diagnosis
	an := Analyse(nil, nil, attempt)
	an.impliedFile = impliedFile
	for _, f := range an.Rules {
		if f.Source.File == impliedFile {
			f.Source.File = ""
		}
	}
	an.diagnose(&forOperator)
	an.anonymise()
	an.diagnose(&forOwner)
	return PendingCause{ForOperator: forOperator.Cause, ForOwner: forOwner.Cause}
}

// anonymise takes out of the analysis all that is not the replica's own, so that no sentence can hold it.
func (an *Analysis) anonymise() {
	an.anonymous = true
	sizes := make([]model.Node, len(an.Nodes))
	an.Nodes = slices.Clone(an.Nodes)
	for i, node := range an.Nodes {
		sizes[i].Allocatable = node.Allocatable
		an.Nodes[i] = &sizes[i]
	}

	// Rules that can no longer be told apart become one.
	byAlias, replaced := map[string]*FailedRule{}, map[*FailedRule]*FailedRule{}
	for _, f := range an.Rules {
		alias := aliasOf(f)
		if alias == "" {
			continue
		}
		if byAlias[alias] == nil {
			f.alias, f.Taint, byAlias[alias] = alias, model.Taint{}, f
			continue
		}
		first := byAlias[alias]
		first.Nodes, replaced[f] = append(first.Nodes, f.Nodes...), first
	}
	for _, f := range byAlias {
		slices.Sort(f.Nodes)
		f.Nodes = slices.Compact(f.Nodes)
	}
	an.Rules = slices.DeleteFunc(an.Rules, func(f *FailedRule) bool { return replaced[f] != nil })
	for _, rules := range an.ByNode {
		for i, f := range rules {
			if replaced[f] != nil {
				rules[i] = replaced[f]
			}
		}
	}
	an.sortRules()
}

// conditionTaints are those by which Kubernetes itself tells of a node's health.
var conditionTaints = []string{
	model.NotReadyKey, model.UnreachableKey, "node.kubernetes.io/network-unavailable",
	"node.kubernetes.io/memory-pressure", "node.kubernetes.io/disk-pressure", "node.kubernetes.io/pid-pressure",
}

// aliasOf names a rule that somebody else wrote, without quoting it. It returns "" for the replica's own.
func aliasOf(f *FailedRule) string {
	if slices.Contains(conditionTaints, f.Taint.Key) {
		return "the taint " + f.Taint.Key
	}
	if f.Devices != nil && f.Devices.Shortage != nil && f.Devices.Shortage.Lack == model.TaintedDevices {
		return "a device taint that it does not tolerate"
	}
	return f.Kind.Traits().Redacted
}
