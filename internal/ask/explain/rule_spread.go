package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func spreadName(f *FailedRule) string { return "its spread over " + f.Spread.Key }

func domain(key string, node *model.Node) string { return key + "=" + node.Labels[key] }

func spreadDetail(r *model.Refusal, node *model.Node) string {
	if r.MissingKey {
		return "the node has no label " + r.Spread.Key
	}
	text := fmt.Sprintf("%s has %d matching %s, the emptiest domain counts as %d, and maxSkew is %d",
		domain(r.Spread.Key, node), r.Have, r.Spread.Peers.Labels, r.Least, r.Spread.MaxSkew)
	if r.Spread.MinDomains > 1 {
		text += fmt.Sprintf(" with minDomains %d", r.Spread.MinDomains)
	}
	return text
}

func spreadSettings(f *FailedRule, shape *model.Shape) (all []string) {
	for _, spread := range shape.Spread {
		if spread.Hard && spread.Key == f.Spread.Key {
			all = append(all, fmt.Sprintf("a hard spread over %s with maxSkew %d", spread.Key, spread.MaxSkew))
		}
	}
	return all
}

// spreadEvidence names the domain that caps the others, and says why it stays empty.
func (an *Analysis) spreadEvidence(f *FailedRule, _ []engine.NodeID) []string {
	rule, emptiest := f.Spread, an.Attempt.Emptiest(f.Spread)
	if len(emptiest) == 0 {
		return []string{english.Sentence("the nodes have fewer values of %s than minDomains (%d), so each value may hold only %s (maxSkew)",
			rule.Key, rule.MinDomains, english.Count(int(rule.MaxSkew), "pod"))}
	}
	values, reasons, allDown := map[string]bool{}, map[*FailedRule]bool{}, !an.anonymous
	for _, id := range emptiest {
		values[an.Nodes[id].Labels[rule.Key]] = true
		allDown = allDown && an.Result.IsDown(id)
		if len(an.ByNode[id]) > 0 {
			reasons[an.ByNode[id][0]] = true
		}
	}
	keys, sorted := an.Result.Scenario().Keys, slices.SortedFunc(maps.Keys(values), english.CompareNames)
	caps := fmt.Sprintf("still counted by the spread (maxSkew %d), so no other %s may hold more than %s", rule.MaxSkew,
		cmp.Or(domainNoun(keys, rule.Key), "value of "+rule.Key), english.Count(int(f.Least)+int(rule.MaxSkew), "pod"))
	if allDown {
		return []string{english.Sentence("%s down but %s", domainsAre(keys, rule.Key, sorted), caps)}
	}
	var why []string
	for _, other := range an.Rules {
		if reasons[other] {
			why = append(why, other.Name())
		}
	}
	return []string{english.Sentence("%s closed to it by %s but %s", domainsAre(keys, rule.Key, sorted), english.Abridge(why, 2), caps)}
}

func capName(f *FailedRule) string { return fmt.Sprintf("max_replicas_per_node %d", f.Need) }

func capDetail(r *model.Refusal, _ *model.Node) string {
	return fmt.Sprintf("it has %s already, and max_replicas_per_node is %d", english.Count(int(r.Have), "task"), r.Need)
}

func capSettings(_ *FailedRule, shape *model.Shape) []string {
	if shape.Batch.MaxPerNode == 0 {
		return nil
	}
	return []string{fmt.Sprintf("max_replicas_per_node %d", shape.Batch.MaxPerNode)}
}
