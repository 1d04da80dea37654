package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// DiagnoseGroup explains what some workloads have in common. It looks at every node for one of them at most.
func DiagnoseGroup(result *sim.Result, g *group.Group) *Diagnosis {
	d, first := &Diagnosis{}, g.Members[0]
	replicas := first.Workload.Words().Replica() + "s"
	example := func() []string {
		own := Diagnose(result, first)
		return append([]string{"For example, " + first.Workload.String() + ": " + english.LowerFirst(own.Cause)}, own.Evidence...)
	}
	switch g.Kind {
	case group.Full:
		return diagnoseFull(result, g)
	case group.SpreadCountsDeadDomain:
		them := "them"
		if isOneDomain(result.Scenario().Keys, g.Key, g.DeadValues) {
			them = "it"
		}
		d.Cause = english.Sentence("%s down, but their topology spread still counts %s",
			domainsAre(result.Scenario().Keys, g.Key, g.DeadValues), them)
		d.Evidence = []string{english.Sentence(
			"each has a hard spread over %s, which lets no live %s get more than maxSkew %s ahead of a dead one",
			g.Key, cmp.Or(domainNoun(result.Scenario().Keys, g.Key), "domain"), replicas)}
	case group.VolumesDown:
		d.Cause = "Their volumes can be reached only from nodes that are down."
		if rule := cmp.Or(first.StrandedVolume(), result.UnreachableVolume(first.Template().Shape)); rule != nil {
			d.Evidence = []string{english.Sentence("for example, %s needs %s", first.Workload, RuleName(rule))}
		}
	case group.NodesDown:
		d.Cause, d.Evidence = "Their rules allow them only nodes that are down.", example()
	case group.NoNodeSuits:
		d.Cause, d.Evidence = "They have the same rules about nodes, and no node meets them.", example()
	case group.TooBig:
		d.Cause = english.Sentence("each needs %s %s, which is more than any node that it may use has", g.Resource.Readable(g.Request),
			g.Resource.Name())
		d.Evidence = example()
	case group.KeptOff:
		rules := "rules about " + g.Rule.String()
		if g.Key != "" {
			rules = g.Rule.String() + " rules over " + g.Key
		}
		d.Cause, d.Evidence = english.Sentence("%s keep them off every node that they may use", rules), example()
		if g.Rule == model.RuleDevices {
			d.Cause = "No node that they may use can give them the devices that they claim."
		}
	case group.AwaitDeletion:
		d.Cause = english.Sentence("their %s on dead nodes are replaced only once those Nodes are deleted", replicas)
		if !g.Cured {
			d.Cause = strings.TrimSuffix(d.Cause, ".") + ", and even that is not enough."
			d.Evidence = []string{"For example, " + first.Workload.String() + ": " + english.LowerFirst(DescribeNodeDeletion(first))}
		}
	case group.NotReplaced:
		d.Cause = english.Sentence("their %s lost their nodes, and %s", replicas, whyNotReplaced(g.Fate))
	case group.OnFailedNodes:
		d.Cause = english.Sentence("they have %s on nodes that have failed, where nothing runs", replicas)
	case group.Refused:
		d.Cause = english.Sentence("their new %s are refused in namespace %s", replicas, g.Namespace)
		if g.Quota != "" {
			d.Cause = english.Sentence("the ResourceQuota %s of namespace %s has no room for their new %s", g.Quota, g.Namespace, replicas)
		}
		d.Evidence = append([]string{"For example: " + first.Rejection}, quotaSlips(first.Shortage)...)
	}
	return d
}

func whyNotReplaced(fate sim.Replacement) string {
	//exhaustive:ignore The rest have no owner that would replace them.
	switch fate {
	case sim.NeverEvicted:
		return "are never evicted, since they tolerate an unreachable node for ever"
	case sim.NeverStarts:
		return "a nodeName or a toleration sends their replacements to a dead node"
	}
	return "nothing creates them again"
}

// WhatToDo advises on a group that no edit can help, and returns "" for any other.
func WhatToDo(g *group.Group) string {
	const deleteNodes = "Once you are sure that the machines are off, delete their Nodes"
	//exhaustive:ignore The rest get a fix.
	switch g.Kind {
	case group.VolumesDown:
		return "Bring those nodes back, or restore each volume from a backup or snapshot where nodes are up. " +
			"Deleting the dead Nodes does not move a volume."
	case group.AwaitDeletion:
		if g.Cured {
			return deleteNodes + ". berth has planned that too, and every replacement then gets a node."
		}
		return deleteNodes + ", and make room for the replacements. `capacity --survive` says how many nodes that takes."
	case group.NotReplaced:
		if g.Fate == sim.NotReplaced {
			return "Create them again yourself, best under a controller or a restart policy that would do so next time."
		}
		return deleteNodes + ", and take the nodeName or the toleration out of their templates."
	case group.OnFailedNodes:
		return "Repair the nodes, or ask again with --lose and their names to see where the evicted replicas would go."
	}
	return ""
}

func diagnoseFull(result *sim.Result, g *group.Group) *Diagnosis {
	d, scenario, words := &Diagnosis{}, result.Scenario(), g.Members[0].Workload.Words()
	full, onlySometimes := map[*model.Node]bool{}, 0
	for _, shortage := range g.Shortages {
		for _, node := range shortage.Nodes {
			full[node] = true
		}
		waiting, requests := 0, map[model.Resource]int64{}
		for _, o := range shortage.Members {
			waiting += o.Pending
			for _, request := range o.Template().Shape.Requests {
				requests[request.Resource] = min(requests[request.Resource]+request.Value*int64(o.Pending), model.MaxAmount)
			}
			if o.Shortfall() == 0 {
				onlySometimes++
			}
		}
		if waiting > 0 {
			d.Evidence = append(d.Evidence, english.Sentence("there is no room for %s%s on %s", english.Count(waiting, words.Replica()),
				inAll(requests), nodepool.Describe(shortage.Nodes, scenario.Nodes, scenario.Keys.Zone)))
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(scenario.Nodes), func(node *model.Node) bool { return !full[node] })
	d.Cause = english.Sentence("the nodes that they may use are full: %s", nodepool.Describe(nodes, scenario.Nodes, scenario.Keys.Zone))
	if onlySometimes > 0 {
		d.Evidence = append(d.Evidence, english.Sentence("the order of arrival decides which wait: %s of them fit in this trial, but not in all",
			english.Number(onlySometimes)))
	}
	return d
}

// inAll words a sum of requests, to follow a count of replicas.
func inAll(requests map[model.Resource]int64) string {
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(requests)) {
		sum, core := requests[resource], resource.PerCore()
		if core > 0 && sum > core {
			sum = (sum + core/2) / core * core
		}
		if resource != model.Pods && sum > 0 {
			parts = append(parts, resource.Readable(sum)+" "+resource.Name())
		}
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf(" (about %s)", english.List(parts))
}
