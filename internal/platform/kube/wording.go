package kube

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Wording says what kube-scheduler would say. The zero value is for the newest release.
type Wording struct{ Release release.Release }

// reasons has a row for every kind of rule. An empty one is worded by other code, or is not one of kube-scheduler's.
//
//exhaustive:enforce
var reasons = map[model.RuleKind]string{
	model.RuleNamedNodes:     "node(s) didn't satisfy plugin(s) [NodeAffinity]",
	model.RuleCordon:         "node(s) were unschedulable",
	model.RuleTaint:          "node(s) had untolerated taint(s)",
	model.RuleAddedAffinity:  "node(s) didn't match scheduler-enforced node affinity",
	model.RuleNodeAffinity:   "node(s) didn't match Pod's node affinity/selector",
	model.RuleHostPort:       "node(s) didn't have free ports for the requested pod ports",
	model.RuleVolumeAffinity: "node(s) didn't match PersistentVolume's node affinity",
	model.RuleClaimInUse: "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode " +
		"already in-use by another pod",
	model.RuleAttachLimit:           "node(s) exceed max volume count",
	model.RuleVolumeBinding:         "node(s) didn't find available persistent volumes to bind",
	model.RuleFreeStorage:           "node(s) did not have enough free storage",
	model.RuleVolumeZone:            "node(s) had no available volume zone",
	model.RuleSpread:                "node(s) didn't match pod topology spread constraints",
	model.RulePodAffinity:           "node(s) didn't match pod affinity rules",
	model.RulePodAntiAffinity:       "node(s) didn't match pod anti-affinity rules",
	model.RuleNeighbourAntiAffinity: "node(s) didn't satisfy existing pods anti-affinity rules",
	model.RuleNodeFeature:           "node(s) didn't match Pod's required features",

	model.RuleBlocked: "", model.RuleResource: "", model.RuleDevices: "",
	model.RuleNodeState: "", model.RulePlugin: "", model.RuleConstraint: "", model.RulePlatform: "", model.RulePublishedPort: "",
	model.RuleReplicaCap: "",
}

// cause is the part of a refusal that its wording depends on.
type cause struct {
	kind       model.RuleKind
	resource   model.Resource
	missingKey bool
	// ownWording holds the words of a release that put it differently from the newest, or of a kind that has several.
	ownWording string
}

func (w Wording) causeOf(r *model.Refusal) cause {
	c := cause{kind: r.Kind, resource: r.Resource, missingKey: r.MissingKey && r.Kind == model.RuleSpread}
	switch {
	case r.Devices != nil:
		c.ownWording = devices.Reason(r.Devices)
	case r.Kind == model.RuleTaint && !w.Release.Has(release.WordingOfTaints):
		c.ownWording = fmt.Sprintf("node(s) had untolerated taint {%s: %s}", r.Taint.Key, r.Taint.Value)
	case r.Kind == model.RuleVolumeAffinity && !w.Release.Has(release.WordingOfVolumeAffinity):
		c.ownWording = "node(s) had volume node affinity conflict"
	case r.Kind == model.RuleClaimInUse && !w.Release.Has(release.WordingOfClaimInUse):
		c.ownWording = "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
	}
	return c
}

func (c cause) String() string {
	switch {
	case c.ownWording != "":
		return c.ownWording
	case c.kind == model.RuleResource && c.resource == model.Pods:
		return "Too many pods"
	case c.kind == model.RuleResource:
		return "Insufficient " + string(c.resource)
	case c.missingKey:
		return reasons[c.kind] + " (missing required label)"
	}
	return cmp.Or(reasons[c.kind], "node(s) didn't satisfy "+c.kind.String())
}

// Reason words one refusal.
func (w Wording) Reason(shape *model.Shape, refusal *model.Refusal) string {
	if refusal.Kind == model.RuleBlocked {
		return shape.Blocked.Reason
	}
	return w.causeOf(refusal).String()
}

// Pending words why no node takes a replica, from each node's refusals. A node
// counts only for the first filter that it fails, where every shortfall is listed.
func (w Wording) Pending(shape *model.Shape, nodes iter.Seq2[[]model.Refusal, int]) string {
	total, counts := 0, map[cause]int{}
	// After a failure the scheduler reports that, and no count of nodes.
	var failure *model.DeviceRefusal
	for refusals, alike := range nodes {
		total += alike
		for i := range refusals {
			first, kind := refusals[0].Kind, refusals[i].Kind
			listed := i == 0 || first == model.RuleResource && kind == first ||
				first == model.RuleVolumeAffinity && (kind == model.RuleVolumeBinding || kind == model.RuleFreeStorage) &&
					refusals[i-1].Kind == first
			if listed {
				counts[w.causeOf(&refusals[i])] += alike
			}
			if d := refusals[i].Devices; i == 0 && d != nil && (d.Problem == model.ClaimFull || d.Problem == model.AllocationFails) {
				failure = d
			}
		}
	}
	switch {
	case shape.Binding == model.Direct:
		return refusedByKubelet(shape.NodeName, counts)
	case shape.Blocked != nil && (shape.Blocked.Gated || shape.Blocked.Reported):
		return shape.Blocked.Reason
	case shape.Blocked != nil:
		return english.FullStop(fmt.Sprintf("0/%d nodes are available: %s", total, shape.Blocked.Reason))
	case failure != nil:
		return devices.Reason(failure)
	}
	var pieces []string
	for c, count := range counts {
		pieces = append(pieces, fmt.Sprintf("%d %s", count, c))
	}
	slices.Sort(pieces)
	return fmt.Sprintf("0/%d nodes are available: %s.", total, strings.Join(pieces, ", "))
}

// refusedByKubelet words what becomes of a pod that no scheduler sees.
func refusedByKubelet(node string, counts map[cause]int) string {
	var causes []string
	for c := range counts {
		if c.kind != model.RuleNamedNodes {
			causes = append(causes, c.String())
		}
	}
	if causes == nil {
		return fmt.Sprintf("spec.nodeName is %s, and there is no such node.", node)
	}
	slices.Sort(causes)
	return fmt.Sprintf("spec.nodeName is %s, whose kubelet would fail the pod: %s.", node, strings.Join(causes, ", "))
}
