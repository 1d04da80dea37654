// Package hints tells which waiting replicas some changes could help, as kube-scheduler's queueing hints do.
package hints

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Changes is what has happened since the waiting replicas were last looked at. The zero value is nothing.
type Changes struct {
	// Room is set if a live node has gained room or been opened, and Quota if a quota has gained room.
	Room, Quota           bool
	NodeDied, NodeRemoved bool

	// cordonedRoom is set if a node that is cordoned or paused has gained room, which few replicas can use.
	cordonedRoom bool
	// moved holds the shapes of the replicas that have come to a node or are leaving one.
	moved []*model.Shape
	// scans counts the passes over moved. After a few it gets an index, since a lost zone moves thousands and leaves thousands waiting.
	scans int
	index *movedIndex
}

const mostScans = 32

// Move records that a replica has come to a node, or is leaving one.
func (c *Changes) Move(shape *model.Shape) {
	if len(c.moved) == 0 || c.moved[len(c.moved)-1] != shape {
		c.moved, c.index = append(c.moved, shape), nil
	}
}

// FreeRoomOn records that a live node has gained room.
func (c *Changes) FreeRoomOn(node *model.Node) {
	if node.Cordoned || node.State != model.NodeActive {
		c.cordonedRoom = true
	} else {
		c.Room = true
	}
}

// Reset forgets every change.
func (c *Changes) Reset() { *c = Changes{moved: c.moved[:0]} }

// MayOpenNodeTo reports whether a replica that had no node might now find one.
// Besides room, it covers the rules by which a change on one node decides whether a replica may have another.
func (c *Changes) MayOpenNodeTo(shape *model.Shape) bool {
	spreadChanged := func(rule model.Spread) bool {
		return rule.Hard && (c.NodeRemoved || c.NodeDied && rule.HonorTaints || c.anyMoved(rule.Peers))
	}
	peersMoved := func(rule model.PeerRule) bool { return c.anyMoved(rule.Peers) }
	if c.Room || slices.ContainsFunc(shape.Spread, spreadChanged) || c.MovesAffinityPeersOf(shape) {
		return true
	}
	if c.cordonedRoom && (shape.Binding != model.Scheduled || shape.Tolerations.Tolerate(model.CordonTaint)) {
		return true
	}
	// A replica keeps its claims and devices, and repels others, until it has ended or its dead node is removed.
	return (c.NodeRemoved || c.cordonedRoom) &&
		(shape.Devices != nil || slices.ContainsFunc(shape.AntiAffinity, peersMoved) || c.anyHeldBack(shape))
}

// MovesAffinityPeersOf reports whether a replica that a shape must be near has come or is leaving.
func (c *Changes) MovesAffinityPeersOf(shape *model.Shape) bool {
	return slices.ContainsFunc(shape.Affinity, func(rule model.PeerRule) bool { return c.anyMoved(rule.Peers) })
}

func (c *Changes) anyMoved(peers model.Peers) bool {
	selected := func(other *model.Shape) bool { return peers.Include(other.Namespace, other.Labels) }
	needed := neededLabels(peers)
	if needed == nil || !c.indexed() {
		return slices.ContainsFunc(c.moved, selected)
	}
	return slices.ContainsFunc(needed, func(l label) bool { return slices.ContainsFunc(c.index.withLabel(l), selected) })
}

// anyHeldBack reports whether any moved replica repels a shape, or may share a claim with it.
func (c *Changes) anyHeldBack(shape *model.Shape) bool {
	repels := func(rule *model.PeerRule) bool { return rule.Peers.Include(shape.Namespace, shape.Labels) }
	if !c.indexed() {
		return slices.ContainsFunc(c.moved, func(other *model.Shape) bool {
			sharesClaims := len(other.Claims) > 0 && len(shape.Claims) > 0 && other.Namespace == shape.Namespace
			return sharesClaims || slices.ContainsFunc(other.AntiAffinity, func(rule model.PeerRule) bool { return repels(&rule) })
		})
	}
	for key, value := range shape.Labels {
		if slices.ContainsFunc(c.index.repelling[label{key, value}], repels) {
			return true
		}
	}
	return len(shape.Claims) > 0 && c.index.claimsIn[shape.Namespace] || slices.ContainsFunc(c.index.repellingAny, repels)
}

type label struct{ key, value string }

// neededLabels returns some labels of which every selected replica has one, or nil if there are none such.
func neededLabels(peers model.Peers) (labels []label) {
	if i := slices.IndexFunc(peers.Labels, func(r model.Requirement) bool { return r.Operator == model.In }); i >= 0 {
		for _, value := range peers.Labels[i].Values {
			labels = append(labels, label{peers.Labels[i].Key, value})
		}
	}
	return labels
}

type movedIndex struct {
	// shapes has no repeats. byLabel has them by key and value, for the keys that have been asked about.
	shapes  []*model.Shape
	byLabel map[string]map[string][]*model.Shape
	// repelling has the moved shapes' anti-affinity rules by their neededLabels, and repellingAny those without.
	repelling    map[label][]*model.PeerRule
	repellingAny []*model.PeerRule
	// claimsIn holds the namespaces in which a moved shape has claims.
	claimsIn map[string]bool
}

func (x *movedIndex) withLabel(l label) []*model.Shape {
	byValue := x.byLabel[l.key]
	if byValue == nil {
		byValue = map[string][]*model.Shape{}
		for _, shape := range x.shapes {
			if value, present := shape.Labels[l.key]; present {
				byValue[value] = append(byValue[value], shape)
			}
		}
		x.byLabel[l.key] = byValue
	}
	return byValue[l.value]
}

// indexed counts a pass over the moved shapes, and says whether an index can stand in for it.
func (c *Changes) indexed() bool {
	c.scans++
	if c.index != nil || c.scans <= mostScans {
		return c.index != nil
	}
	x := &movedIndex{
		byLabel: map[string]map[string][]*model.Shape{}, repelling: map[label][]*model.PeerRule{}, claimsIn: map[string]bool{},
	}
	seen := make(map[*model.Shape]bool, len(c.moved))
	for _, shape := range c.moved {
		if seen[shape] {
			continue
		}
		seen[shape] = true
		x.shapes = append(x.shapes, shape)
		for i := range shape.AntiAffinity {
			rule := &shape.AntiAffinity[i]
			needed := neededLabels(rule.Peers)
			if needed == nil {
				x.repellingAny = append(x.repellingAny, rule)
			}
			for _, l := range needed {
				x.repelling[l] = append(x.repelling[l], rule)
			}
		}
		if len(shape.Claims) > 0 {
			x.claimsIn[shape.Namespace] = true
		}
	}
	c.index = x
	return true
}
