package conformance

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-scheduler/berth/conformance/upstream"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

// notNamed is the scheduler's reason for the nodes that it does not even filter.
const notNamed = "node(s) didn't satisfy plugin(s) [NodeAffinity]"

func toldApartBy(scorer model.Scorer) string {
	return "decisions with nodes told apart by " + scorer.String()
}

// comparison is one pod's turn, as both sides see it.
type comparison struct {
	*pair
	pod      *corev1.Pod
	shape    *model.Shape
	want     *upstream.Decision
	verdicts []engine.NodeResult
}

// compare requires that both sides see a pod alike, and returns berth's choice.
func (p *pair) compare(pod *corev1.Pod) (chosen engine.NodeID, found bool) {
	c := comparison{pair: p, pod: pod, shape: p.replicas[pod.Name].Template.Shape}
	var err error
	c.want, err = p.real.Decide(p.t.Context(), pod)
	if err != nil {
		c.fail("the scheduler failed: %v", err)
	}
	return c.compareAll()
}

// compareAll is compare, once the scheduler has decided.
func (c *comparison) compareAll() (chosen engine.NodeID, found bool) {
	p, replica := c.pair, c.replicas[c.pod.Name]
	if replica.Pin == "" {
		chosen, found = p.berth.Choose(c.shape)
		c.verdicts = p.berth.Inspect(c.shape)
	} else {
		chosen = p.lookup(replica.Pin)
		found, c.verdicts = p.berth.Fits(c.shape, chosen), c.pinnedVerdicts(chosen)
	}
	c.compareReasons()
	outcome := "pending"
	c.compareFailure(found)
	if found {
		outcome = "placed"
		c.compareScores()
		c.checkChoice(chosen)
	}
	p.seen["decisions: "+outcome]++
	if replica.Pin != "" {
		p.seen["pinned pods: "+outcome]++
	}
	return chosen, found
}

func (c *comparison) fail(format string, args ...any) {
	c.t.Helper()
	c.t.Fatalf("%s\npod: %s", fmt.Sprintf(format, args...), asJSON(c.t, c.pod))
}

// pinnedVerdicts rules out the other nodes, as the pin is not part of the shape.
func (c *comparison) pinnedVerdicts(pin engine.NodeID) []engine.NodeResult {
	verdicts := slices.Repeat([]engine.NodeResult{{Refusals: []model.Refusal{{Kind: model.RuleNamedNodes}}}}, len(c.berth.Nodes()))
	verdicts[pin].Refusals = c.berth.Refusals(c.shape, pin, nil)
	return verdicts
}

func (c *comparison) compareReasons() {
	if c.want.Early != "" {
		// No node was looked at, so there is only the message to compare.
		c.seen["reason: "+unquoted(c.want.Early)]++
		return
	}
	for id, node := range c.berth.Nodes() {
		want, filtered := c.want.Reasons[node.Name]
		if !filtered {
			want = []string{notNamed}
		}
		// The scheduler lists extended resources in map order.
		want = slices.Sorted(slices.Values(want))
		if got := c.firstReasons(c.verdicts[id].Refusals); !slices.Equal(got, want) {
			c.fail("reasons on %s: berth has %q, the scheduler %q\nnode: %s", node.Name, got, want, asJSON(c.t, node))
		}
		c.seen["node verdicts"]++
		for _, reason := range want {
			c.seen["reason: "+reason]++
		}
	}
}

// firstReasons words the refusals of the first filter that fails. Only those
// for resources and for binding volumes give several.
func (c *comparison) firstReasons(refusals []model.Refusal) (reasons []string) {
	for i := range refusals {
		first, kind := refusals[0].Kind, refusals[i].Kind
		unbound := kind == model.RuleVolumeBinding || kind == model.RuleFreeStorage
		if i == 0 || first == model.RuleResource && kind == first || first == model.RuleVolumeAffinity && unbound {
			reasons = append(reasons, kube.Wording{}.Reason(c.shape, &refusals[i]))
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}

func (c *comparison) compareFailure(found bool) {
	got := ""
	if !found {
		got = kube.Wording{}.Pending(c.shape, func(yield func([]model.Refusal, int) bool) {
			for _, verdict := range c.verdicts {
				if !yield(verdict.Refusals, 1) {
					return
				}
			}
		})
	}
	if got != c.want.Failure {
		c.fail("failure: berth has %q, the scheduler %q", got, c.want.Failure)
	}
}

func (c *comparison) compareScores() {
	var first model.Scores
	var differs [model.Scorers]bool
	for i, scored := range c.want.Scores {
		id := c.lookup(scored.Name)
		got, want := c.verdicts[id].Scores, scoresOf(scored)
		// The total would show a plugin that berth does not have.
		if got != want || got.Total() != scored.TotalScore {
			c.fail("scores on %s: berth has %v, the scheduler %v, that is %v\nnode: %s",
				scored.Name, got, want, scored.Scores, asJSON(c.t, c.berth.Nodes()[id]))
		}
		if i == 0 {
			first = want
		}
		for scorer := range model.Scorers {
			differs[scorer] = differs[scorer] || want[scorer] != first[scorer]
		}
	}
	c.seen["node verdicts with scores"] += len(c.want.Scores)
	for scorer := range model.Scorers {
		if differs[scorer] {
			c.seen[toldApartBy(scorer)]++
		}
	}
}

func scoresOf(scored fwk.NodePluginScores) (scores model.Scores) {
	for _, plugin := range scored.Scores {
		for scorer := range model.Scorers {
			if plugin.Name == scorer.String() {
				scores[scorer] = plugin.Score
			}
		}
	}
	return scores
}

// checkChoice relies on the verdicts, which by now are known to be the scheduler's.
func (c *comparison) checkChoice(chosen engine.NodeID) {
	name, verdict := c.berth.Nodes()[chosen].Name, c.verdicts[chosen]
	if len(verdict.Refusals) > 0 {
		c.fail("choice: berth chose %s, which refuses the pod: %q", name, c.firstReasons(verdict.Refusals))
	}
	for _, rival := range c.want.Scores {
		if total := verdict.Scores.Total(); rival.TotalScore > total {
			c.fail("choice: berth chose %s with %d, but %s has %d", name, total, rival.Name, rival.TotalScore)
		}
	}
}
