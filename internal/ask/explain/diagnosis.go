package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Diagnosis is why a workload stands as it does.
type Diagnosis struct {
	// Cause is one plain sentence, and Evidence the facts behind it.
	Cause    string
	Evidence []string
	// Funnel applies the rules one after another.
	Funnel []Step
	// Change names the edit since the last revision that caused it, if one did.
	Change string
}

// Step is how many nodes are left after one more rule.
type Step struct {
	Rule   string
	Source model.Source
	Left   int
}

// Diagnose explains a workload's first waiting replica, or else its refusal, or else its last placement.
func Diagnose(result *sim.Result, outcome *sim.Outcome) *Diagnosis {
	d := &Diagnosis{}
	switch {
	case outcome.Pending > 0 && refusedByScheduler(outcome.Template().Shape):
		d.Cause = "The cluster's scheduler finds no node for it. berth sees room, so the cause is one that the inputs do not show."
	case outcome.Pending > 0:
		result.Examine(outcome, func(subject sim.Attempt) {
			s := analyse(result, outcome, subject)
			d.Funnel = s.funnel()
			if subject.Gang != nil {
				s.diagnoseGang(d, subject.Gang)
			} else {
				s.diagnose(d)
			}
			d.Change, _ = s.change()
		})
		d.Evidence = append(d.Evidence, neverReplaced(outcome)...)
	case outcome.Rejection != "":
		d.Cause, d.Evidence = refusalCause(outcome), requestOrigins(outcome.Template(), "")
		d.Evidence = append(d.Evidence, injectedOrigins(outcome.Template(), "")...)
		d.Change, _ = changeBehindRefusal(outcome)
	case outcome.Lost > 0:
		d.Cause = fmt.Sprintf("%s lost its node, and nothing replaces it.", english.Count(outcome.Lost, outcome.Workload.Words().Replica()))
		if outcome.Lost > 1 {
			d.Cause = fmt.Sprintf("%d %ss lost their nodes, and nothing replaces them.", outcome.Lost, outcome.Workload.Words().Replica())
		}
	case len(outcome.Faults) > 0:
		// The faults say it all.
	case outcome.Workload.Halt != nil:
		d.Cause = outcome.Workload.Halt.Cause
	case outcome.Desired == 0 && outcome.Workload.Mode == model.PerNode:
		d.Cause = "No node suits it, so it runs nowhere."
	case outcome.Fit == sim.Sometimes:
		d.Cause = "It fits in this trial but not in all: it competes with others for the same room, and the order of arrival decides."
	default:
		result.Examine(outcome, func(subject sim.Attempt) {
			d.Cause, d.Evidence = whyThere(result, outcome, subject)
			d.Evidence = append(d.Evidence, beforeTheLoss(result, subject)...)
		})
	}
	return d
}

func refusedByScheduler(shape *model.Shape) bool {
	return shape.Blocked != nil && shape.Blocked.Reported
}

// neverReplaced warns of the waiting pod that no change to its template reaches.
func neverReplaced(outcome *sim.Outcome) []string {
	pod, w := outcome.FirstWaiting(), outcome.Whole().Workload
	switch {
	case pod == nil || w.Mode != model.Numbered || !w.InOrder:
		return nil
	case pod.Outdated:
		return []string{sentence("pod %s has an earlier template, and an ordered StatefulSet does not replace a pod that waits: delete it", pod.Name)}
	}
	return []string{sentence("an ordered StatefulSet does not replace a pod that waits: after any change to the template, delete %s too", pod.Name)}
}

func refusalCause(outcome *sim.Outcome) string {
	switch template := outcome.Template(); {
	case template.RejectedWhole:
		return "It is refused as a whole, so nothing changes."
	case template.RefusedBy == model.ByCluster:
		return "The cluster is refusing its new pods, so they are never created."
	case template.Rejection == "":
		return fmt.Sprintf("A ResourceQuota has no room for %s, and what it refuses is never created.", english.Count(outcome.Rejected, "more replica"))
	}
	return "Admission refuses its pods, so they are never created."
}

func (s *analysis) funnel() (steps []Step) {
	out, left := make([]bool, len(s.nodes)), len(s.nodes)
	for _, o := range s.rules {
		before := left
		for _, id := range o.nodes {
			if !out[id] {
				out[id], left = true, left-1
			}
		}
		if left < before {
			step := Step{Rule: o.name(), Source: o.Source, Left: left}
			if o.setByNodes() {
				step.Source = model.Source{}
			}
			steps = append(steps, step)
		}
	}
	return steps
}

func sentence(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	return english.FullStop(strings.ToUpper(text[:1]) + text[1:])
}

func didYouMean(meant string) string {
	if meant == "" {
		return ""
	}
	return " Did you mean " + meant + "?"
}

func located(o *failedRule) string {
	if o.Source.File == "" || o.setByNodes() {
		return o.name()
	}
	return fmt.Sprintf("%s at %s", o.name(), o.Source)
}

const notItsTurn = "A node could take it now, but its turn has not come."

func (s *analysis) diagnose(d *Diagnosis) {
	shape, allowed := s.attempt.Shape, s.allowed()
	switch {
	case shape.Blocked != nil && shape.Blocked.Gated:
		d.Cause = sentence("it has scheduling gates (%s), so no scheduler looks at it until they are removed", shape.Blocked.Source)
	case shape.Blocked != nil:
		d.Cause = sentence("no node is even tried: %s (%s)", shape.Blocked.Reason, shape.Blocked.Source)
	case shape.Binding == model.Direct && !slices.ContainsFunc(s.nodes, func(n *model.Node) bool { return n.Name == shape.NodeName }):
		d.Cause = sentence("ruled out: it names the node %s, which the cluster does not have", shape.NodeName) +
			didYouMean(spelling.Nearest(shape.NodeName, model.ValuesOf(model.NodeName, s.nodes)))
	case len(s.rules) == 0:
		d.Cause = notItsTurn
	case len(allowed) == 0:
		s.diagnoseRuledOut(d)
	default:
		s.diagnoseBlocked(d, allowed)
	}
}

// diagnoseRuledOut explains a replica that no node would take even if it were empty.
func (s *analysis) diagnoseRuledOut(d *Diagnosis) {
	if a, b := s.contradiction(); a != nil {
		d.Cause = sentence("ruled out: %s and %s must both hold, and no node can ever meet both", located(a), located(b))
		return
	}
	var needed []*failedRule
	listed := map[*failedRule]bool{}
	for _, m := range s.nearestMisses() {
		for _, o := range m.rules {
			if o.static() && !listed[o] {
				needed, listed[o] = append(needed, o), true
			}
		}
	}
	first := s.rules[0]
	switch {
	case len(first.nodes) == len(s.nodes) && first.MissingKey:
		key := cmp.Or(first.Spread, &model.Spread{}).Key + cmp.Or(first.Peer, &model.PeerRule{}).Key
		d.Cause = sentence("ruled out: no node has the label %s, which %s needs", key, located(first)) + didYouMean(spelling.NearestKey(key, model.LabelsOf(s.nodes)))
		needed = needed[:0]
	case len(first.nodes) == len(s.nodes):
		d.Cause = sentence("ruled out: %s excludes every node", located(first))
		needed = []*failedRule{first}
	default:
		var parts []string
		for _, o := range needed[:min(len(needed), 3)] {
			parts = append(parts, fmt.Sprintf("%s excludes %s", o.name(), s.names(o.nodes)))
		}
		d.Cause = sentence("ruled out: %s", strings.Join(parts, "; "))
	}
	for _, o := range needed {
		if hint := s.labelEvidence(o); hint != "" {
			d.Evidence = append(d.Evidence, hint)
		}
		d.Evidence = append(d.Evidence, s.nearToleration(o)...)
	}
}

// diagnoseBlocked explains a replica that some nodes would take, but for what runs there.
func (s *analysis) diagnoseBlocked(d *Diagnosis, allowed []engine.NodeID) {
	scope := "all " + english.Count(len(allowed), "node")
	switch {
	case len(allowed) == 2 && len(s.nodes) == 2:
		scope = "both nodes"
	case len(s.nodes) == 1:
		scope = "the only node"
	case len(allowed) == 1 && s.anonymous:
		scope = "the one node that it may use"
	case len(allowed) == 1:
		scope = "the one node that it may use (" + s.names(allowed) + ")"
	case len(allowed) < len(s.nodes):
		scope = fmt.Sprintf("the %d nodes that it may use", len(allowed))
	}
	present := slices.DeleteFunc(slices.Clone(s.rules), func(o *failedRule) bool { return len(s.blockedBy(o)) == 0 })
	if len(present) == 0 {
		d.Cause = notItsTurn
		return
	}
	slices.SortStableFunc(present, func(a, b *failedRule) int { return len(s.blockedBy(b)) - len(s.blockedBy(a)) })
	main := present[0]
	switch everywhere := len(s.blockedBy(main)) == len(allowed); {
	case everywhere && main.Kind == model.RuleResource:
		d.Cause = s.shortage(main, allowed, scope)
	case everywhere:
		d.Cause = sentence("blocked: %s keeps it off %s", located(main), scope)
	default:
		var parts []string
		for _, o := range present[:min(len(present), 3)] {
			parts = append(parts, fmt.Sprintf("%s keeps it off %s", o.name(), s.names(s.blockedBy(o))))
		}
		d.Cause = sentence("blocked: %s", strings.Join(parts, "; "))
	}
	for _, o := range present[:min(len(present), 4)] {
		d.Evidence = append(d.Evidence, s.evidence(o, s.blockedBy(o))...)
	}
	for _, o := range s.rules[:min(len(s.rules), 2)] {
		if o.static() && o.Kind != model.RuleNamedNodes {
			d.Evidence = append(d.Evidence, sentence("%s excludes %s", located(o), s.names(o.nodes)))
			d.Evidence = append(d.Evidence, s.nearToleration(o)...)
		}
	}
}
