package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Names words some nodes for a sentence.
func (an *Analysis) Names(ids []engine.NodeID) string {
	if an.anonymous {
		return english.Count(len(ids), "node")
	}
	nodes := make([]*model.Node, len(ids))
	for i, id := range ids {
		nodes[i] = an.Nodes[id]
	}
	zoneKey := model.ZoneLabel
	if an.Result != nil {
		zoneKey = an.Result.Scenario().Keys.Zone
	}
	return nodepool.Describe(nodes, an.Nodes, zoneKey)
}

func isOrAre(count int) string {
	if count == 1 {
		return "is"
	}
	return "are"
}

// exclusion says that a static rule, under the name given, excludes its nodes. Of nodes that are closed it says just that.
func (an *Analysis) exclusion(f *FailedRule, name string) string {
	nodesAre := an.Names(f.Nodes) + " " + isOrAre(len(f.Nodes))
	if len(f.Nodes) == 1 && !an.anonymous {
		nodesAre = "node " + nodesAre
	} else if first := an.Nodes[f.Nodes[0]].Name; !an.anonymous && strings.HasPrefix(nodesAre, first) {
		nodesAre = "nodes " + nodesAre
	}
	switch {
	case f.Kind == model.RuleCordon || f.Taint == model.CordonTaint:
		return nodesAre + " cordoned"
	case f.Kind == model.RuleNodeState:
		return nodesAre + " " + string(f.State)
	case slices.Contains(model.UnreachableTaints, f.Taint):
		return fmt.Sprintf("%s down (taint %s)", nodesAre, f.Taint.Key)
	}
	return name + " excludes " + an.Names(f.Nodes)
}

// domainsAre starts a sentence about some values of a label, as in "zone a is".
func domainsAre(keys model.LabelKeys, key string, values []string) string {
	if isOneDomain(keys, key, values) {
		return Domains(keys, key, values) + " is"
	}
	return Domains(keys, key, values) + " are"
}

func isOneDomain(keys model.LabelKeys, key string, values []string) bool {
	return len(values) == 1 && domainNoun(keys, key) != ""
}

// domainNoun returns the plain word for a label's values, or "" if there is none.
func domainNoun(keys model.LabelKeys, key string) string {
	return map[string]string{keys.Zone: "zone", keys.Region: "region", model.HostnameLabel: "node"}[key]
}

// Domains names some values of a label, as in "zones a and b". It spells out a label that has no plain word.
func Domains(keys model.LabelKeys, key string, values []string) string {
	listed := english.Abridge(values, 3)
	if len(values) <= 3 {
		listed = english.List(values)
	}
	noun := domainNoun(keys, key)
	switch {
	case noun == "":
		return "the nodes with " + key + "=" + listed
	case len(values) > 1:
		noun += "s"
	}
	return noun + " " + listed
}
