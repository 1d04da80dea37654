package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

var advantages = [model.Scorers]string{
	model.ScoreTaints: "having fewer soft taints", model.ScoreNodeAffinity: "its preferred node affinity",
	model.ScoreFit: "how full the node is", model.ScoreSpread: "spreading away from its other replicas",
	model.ScorePodAffinity: "pod affinity", model.ScoreBalance: "balancing CPU against memory",
	model.ScoreImages: "having the image already", model.ScoreVolumes: "the size of its volumes",
	model.ScoreDevices: "having the devices that it prefers",
}

// whyThere says why a replica's node won.
func whyThere(result *sim.Result, outcome *sim.Outcome, attempt sim.Attempt) (cause string, evidence []string) {
	name, results := attempt.Node.Name, attempt.Verdicts()
	var own, runnerUp *model.Scores
	var best []string // of the other nodes
	feasible := 0
	for id, node := range result.Cluster.Nodes() {
		switch scores := &results[id].Scores; {
		case len(results[id].Refusals) > 0:
			continue
		case node == attempt.Node:
			own = scores
		case runnerUp == nil || scores.Total() > runnerUp.Total():
			runnerUp, best = scores, []string{node.Name}
		case scores.Total() == runnerUp.Total():
			best = append(best, node.Name)
		}
		feasible++
	}
	switch {
	case own == nil:
		return english.Sentence("it runs on %s, which would not take it today; running replicas are not moved for that", name), nil
	case attempt.Shape.Binding != model.Scheduled:
		return english.Sentence("it is made for %s, and fits there", name), nil
	case attempt.Nominated:
		return english.Sentence("the scheduler has nominated it to %s, and tries that node first", name), nil
	case result.Scenario().Behaviour.Batches:
		return english.Sentence("it fits on %s, and Swarm evens out any spread groups, then takes the node with fewest of its tasks, "+
			"then with fewest in all",
			english.Count(feasible, "node")), groupCounts(result, outcome, attempt.Shape.Batch)
	case runnerUp == nil:
		return english.Sentence("node %s is the only one that can take it", name), nil
	case own.Total() == runnerUp.Total():
		return english.Sentence("node %s ties with %s for the top score, and the scheduler picks among equals at random",
			name, english.Abridge(best, 3)), nil
	case own.Total() < runnerUp.Total():
		return english.Sentence("it runs on %s; today %s would score %d more, but running replicas are not moved for that",
			name, best[0], runnerUp.Total()-own.Total()), nil
	}
	decisive := model.Scorer(0)
	for scorer := range model.Scorers {
		if own[scorer]-runnerUp[scorer] > own[decisive]-runnerUp[decisive] {
			decisive = scorer
		}
	}
	return english.Sentence("node %s beats %s by %s, mostly for %s",
		name, best[0], english.Count(int(own.Total()-runnerUp.Total()), "point"), advantages[decisive]), nil
}

// beforeTheLoss warns that a replica got its node while nodes that have since died could still take it.
func beforeTheLoss(result *sim.Result, attempt sim.Attempt) []string {
	results := attempt.Verdicts()
	for _, name := range result.LostNodes {
		if id, known := result.Cluster.Lookup(name); known && len(results[id].Refusals) == 0 {
			return []string{english.Sentence("it got that node before the loss of %s", english.Abridge(result.LostNodes, 3))}
		}
	}
	return nil
}

// groupCounts shows how a service's tasks fall over each of its spread preferences.
func groupCounts(result *sim.Result, outcome *sim.Outcome, batch *model.Batch) (lines []string) {
	for _, level := range batch.Levels {
		counts := map[string]int{}
		var unlabelled []string
		for _, n := range result.Nodes(outcome) {
			value, _ := cmp.Or(n.Node, &model.Node{}).Get(level.Attribute)
			counts[value] += n.Replicas
			if value == "" {
				unlabelled = append(unlabelled, n.Name)
			}
		}
		var parts []string
		for _, value := range slices.SortedFunc(maps.Keys(counts), english.CompareNames) {
			if value != "" {
				parts = append(parts, fmt.Sprintf("%d in %s", counts[value], value))
			}
		}
		if unlabelled != nil {
			parts = append(parts, fmt.Sprintf("%d on %s, since nodes without that label are a group too",
				counts[""], english.Abridge(unlabelled, 3)))
		}
		lines = append(lines, english.Sentence("its spread over %s puts %s", level.Name, strings.Join(parts, ", ")))
	}
	return lines
}
