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

// Diagnosis is why a workload waits, is refused, or runs where it does.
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
		result.Examine(outcome, func(attempt sim.Attempt) {
			an := Analyse(result, outcome, attempt)
			d.Funnel = an.funnel()
			if attempt.Gang != nil {
				an.diagnoseGang(d, attempt.Gang)
			} else {
				an.diagnose(d)
			}
			d.Change, _ = an.Change()
		})
		d.Evidence = append(d.Evidence, neverReplaced(outcome)...)
	case outcome.Rejection != "":
		d.Cause, d.Evidence = refusalCause(outcome), requestOrigins(outcome.Template(), "")
		d.Evidence = append(d.Evidence, injectedContainers(outcome.Template())...)
		d.Evidence = append(d.Evidence, quotaSlips(outcome.Whole().Shortage)...)
		d.Change, _ = ChangeBehindRefusal(outcome)
	case outcome.Lost > 0:
		d.Cause = lossCause(outcome)
	case len(outcome.Faults) > 0:
		// The faults say it all.
	case outcome.Workload.Halt != nil:
		d.Cause = outcome.Workload.Halt.Cause
	case outcome.Desired == 0 && outcome.Workload.Mode == model.PerNode:
		d.Cause = "No node suits it, so it runs nowhere."
	case outcome.Fit == sim.Sometimes:
		d.Cause = "It fits in this trial but not in all: it competes with others for the same room, and the order of arrival decides."
	default:
		result.Examine(outcome, func(attempt sim.Attempt) {
			d.Cause, d.Evidence = whyThere(result, outcome, attempt)
			d.Evidence = append(d.Evidence, beforeTheLoss(result, attempt)...)
		})
	}
	if w := outcome.Whole().Workload; w.RaisedBy != "" && outcome.Pending+outcome.Rejected > 0 {
		d.Evidence = append(d.Evidence, english.Sentence("the minimum of %s raises its count from %d to %d", w.RaisedBy, w.RaisedFrom, w.Desired))
	}
	if w := outcome.Whole().Workload; w.RaisedAtPeak() && outcome.Pending+outcome.Rejected > 0 {
		d.Evidence = append(d.Evidence, english.Sentence("at peak its count rises from %d to %d, by %s", w.Peak.From, w.Desired, w.Peak.By))
	}
	return d
}

func lossCause(o *sim.Outcome) string {
	lost, them := english.Count(o.Lost, o.Workload.Words().Replica())+" lost their nodes", "them"
	if o.Lost == 1 {
		lost, them = "1 "+o.Workload.Words().Replica()+" lost its node", "it"
	}
	if slices.ContainsFunc(o.Displaced, func(d sim.Displacement) bool { return d.Replacement == sim.AwaitsNode }) {
		return fmt.Sprintf("%s, and nothing replaces %s until the dead Node is deleted.", lost, them)
	}
	return fmt.Sprintf("%s, and nothing replaces %s.", lost, them)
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
		return []string{english.Sentence(
			"pod %s has an earlier template, and an ordered StatefulSet does not replace a pod that waits: delete it",
			pod.Name)}
	}
	return []string{english.Sentence(
		"an ordered StatefulSet does not replace a pod that waits: after any change to the template, delete %s too",
		pod.Name)}
}

func refusalCause(outcome *sim.Outcome) string {
	switch template := outcome.Template(); {
	case template.RejectedWhole:
		return "The change is refused as a whole, so what runs now stays as it is."
	case template.RefusedBy == model.ByCluster:
		return "The cluster is refusing its new pods, so they are never created."
	case template.Rejection == "":
		return fmt.Sprintf("A ResourceQuota has no room for %s, so the API server refuses to create more.",
			english.Count(outcome.Rejected, "more replica"))
	}
	return "Admission refuses its pods, so they are never created."
}

func (an *Analysis) funnel() (steps []Step) {
	out, left := make([]bool, len(an.Nodes)), len(an.Nodes)
	for _, f := range an.Rules {
		before := left
		for _, id := range f.Nodes {
			if !out[id] {
				out[id], left = true, left-1
			}
		}
		if left < before {
			step := Step{Rule: f.Name(), Source: f.Source, Left: left}
			if f.SetByNodes() {
				step.Source = model.Source{}
			}
			steps = append(steps, step)
		}
	}
	return steps
}

func didYouMean(meant string) string {
	if meant == "" {
		return ""
	}
	return " Did you mean " + meant + "?"
}

const notYetTried = "A node could take it now, but the scheduler has not tried it yet."

func (an *Analysis) diagnose(d *Diagnosis) {
	shape, allowed := an.Attempt.Shape, an.Allowed()
	switch {
	case shape.Blocked != nil && shape.Blocked.Gated:
		gates := "scheduling gates"
		if at := shape.Blocked.Source; at.File != an.impliedFile {
			gates += " (" + at.String() + ")"
		}
		d.Cause = english.Sentence("it has %s, so no scheduler looks at it until they are removed", gates)
	case shape.Blocked != nil && shape.Blocked.Cause != "":
		d.Cause = shape.Blocked.Cause
		d.Evidence = quotaSlips(shape.Blocked.Shortage)
		if at := shape.Blocked.Source; at.Line > 0 {
			d.Evidence = append([]string{english.Sentence("the claim is at %s", at)}, d.Evidence...)
		}
	case shape.Blocked != nil:
		d.Cause = english.Sentence("the scheduler tries no node for it: %s (%s)", shape.Blocked.Reason, shape.Blocked.Source)
	case shape.Binding == model.Direct && !slices.ContainsFunc(an.Nodes, func(n *model.Node) bool { return n.Name == shape.NodeName }):
		d.Cause = english.Sentence("it names the node %s, which the cluster does not have", shape.NodeName) +
			didYouMean(spelling.Nearest(shape.NodeName, model.ValuesOf(model.NodeName, an.Nodes)))
	case len(an.Rules) == 0:
		d.Cause = notYetTried
	case an.shortages != nil && an.diagnoseDevices(d):
	case len(allowed) == 0:
		an.diagnoseRuledOut(d)
	default:
		an.diagnoseBlocked(d, allowed)
	}
	an.tellOfSharedClaim(d)
}

// diagnoseRuledOut explains a replica that no node would take even if it were empty.
func (an *Analysis) diagnoseRuledOut(d *Diagnosis) {
	if a, b := an.contradiction(); a != nil {
		d.Cause = english.Sentence("no node can ever meet both %s and %s", a.located(), b.located())
		return
	}
	var needed []*FailedRule
	listed := map[*FailedRule]bool{}
	for _, m := range an.NearestMisses() {
		for _, f := range m.Rules {
			if f.Static() && !listed[f] {
				needed, listed[f] = append(needed, f), true
			}
		}
	}
	first := an.Rules[0]
	switch {
	case len(first.Nodes) == len(an.Nodes) && first.MissingKey:
		key := cmp.Or(first.Spread, &model.Spread{}).Key + cmp.Or(first.Peer, &model.PeerRule{}).Key
		d.Cause = english.Sentence("no node has the label %s, which %s needs", key, first.located()) +
			didYouMean(spelling.NearestKey(key, model.LabelsOf(an.Nodes)))
		needed = needed[:0]
	case len(first.Nodes) == len(an.Nodes) && first.SetByNodes() && first.Kind != model.RuleTaint:
		d.Cause = english.Sentence("no node is open to it: %s", an.exclusion(first, first.Name()))
		needed = needed[:0]
	case len(first.Nodes) == len(an.Nodes):
		d.Cause = english.Sentence("%s excludes every node", first.located())
		needed = []*FailedRule{first}
	default:
		var parts []string
		for _, f := range needed {
			// A dead node has two taints, and a cordoned one has a taint as well.
			if part := an.exclusion(f, f.Name()); len(parts) < 3 && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
		d.Cause = english.Sentence("no node is open to it: %s", strings.Join(parts, "; "))
	}
	if an.Result == nil {
		return
	}
	for _, f := range needed {
		if hint := an.labelEvidence(f); hint != "" {
			d.Evidence = append(d.Evidence, hint)
		}
		d.Evidence = append(d.Evidence, an.nearToleration(f)...)
	}
}

// scope words the nodes that a replica may use.
func (an *Analysis) scope(allowed []engine.NodeID) string {
	switch {
	case len(allowed) == 2 && len(an.Nodes) == 2:
		return "both nodes"
	case len(an.Nodes) == 1:
		return "the only node"
	case len(allowed) == 1 && an.anonymous:
		return "the one node that it may use"
	case len(allowed) == 1:
		return "the one node that it may use (" + an.Names(allowed) + ")"
	case len(allowed) < len(an.Nodes):
		return "the " + english.Number(len(allowed)) + " nodes that it may use"
	}
	return "all " + english.Count(len(allowed), "node")
}

// diagnoseBlocked explains a replica that some nodes would take, but for what runs there.
func (an *Analysis) diagnoseBlocked(d *Diagnosis, allowed []engine.NodeID) {
	blocked := map[*FailedRule][]engine.NodeID{}
	for _, f := range an.Rules {
		blocked[f] = an.blockedBy(f)
	}
	present := slices.DeleteFunc(slices.Clone(an.Rules), func(f *FailedRule) bool { return len(blocked[f]) == 0 })
	if len(present) == 0 {
		d.Cause = notYetTried
		return
	}
	slices.SortStableFunc(present, func(a, b *FailedRule) int { return len(blocked[b]) - len(blocked[a]) })
	main := present[0]
	switch everywhere := len(blocked[main]) == len(allowed); {
	case everywhere && main.Kind == model.RuleResource:
		d.Cause = an.shortage(main, allowed)
		// That some of the nodes lack another resource as well changes nothing.
		present = slices.DeleteFunc(present, func(f *FailedRule) bool { return f.Kind == model.RuleResource && len(blocked[f]) < len(allowed) })
	case everywhere:
		d.Cause = english.Sentence("%s keeps it off %s", main.located(), an.scope(allowed))
	case !slices.ContainsFunc(present, func(f *FailedRule) bool { return f.Kind != model.RuleResource }) && an.allRefuse(allowed):
		d.Cause = an.mixedShortage(present, allowed)
	default:
		var parts []string
		for _, f := range present[:min(len(present), 3)] {
			parts = append(parts, fmt.Sprintf("%s keeps it off %s", f.Name(), an.Names(blocked[f])))
		}
		d.Cause = english.Sentence("no node can take it now: %s", strings.Join(parts, "; "))
	}
	if an.Result == nil {
		return
	}
	for _, f := range present[:min(len(present), 4)] {
		d.Evidence = append(d.Evidence, an.evidence(f, blocked[f])...)
	}
	d.Evidence = append(d.Evidence, an.exclusions()...)
}

func (an *Analysis) allRefuse(nodes []engine.NodeID) bool {
	return !slices.ContainsFunc(nodes, func(id engine.NodeID) bool { return len(an.ByNode[id]) == 0 })
}

// exclusions says why a replica may not use the other nodes. It skips a rule that excludes none but those of the rules before it.
func (an *Analysis) exclusions() (sentences []string) {
	const mostRules = 2
	excluded, said := make([]bool, len(an.Nodes)), 0
	for _, f := range an.Rules {
		if said == mostRules || !f.BindsEveryReplica() || !slices.ContainsFunc(f.Nodes, func(id engine.NodeID) bool { return !excluded[id] }) {
			continue
		}
		for _, id := range f.Nodes {
			excluded[id] = true
		}
		said++
		sentences = append(append(sentences, english.Sentence("%s", an.exclusion(f, f.located()))), an.nearToleration(f)...)
	}
	return sentences
}
