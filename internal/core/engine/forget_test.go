package engine

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/peerindex"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func twoHosts() *Cluster {
	var nodes []*model.Node
	for _, name := range []string{"a", "b"} {
		nodes = append(nodes, &model.Node{Name: name, Labels: map[string]string{model.HostnameLabel: name}})
	}
	return New(nodes)
}

// distinctShape shares no label, selector, port, claim or resource with that of another number.
func distinctShape(number int) *model.Shape {
	name := fmt.Sprint("job", number)
	own := model.Peers{AnyNamespace: true, Labels: model.Term{{Attribute: model.Label(name), Operator: model.In, Values: []string{name}}}}
	claims := []*model.Claim{{Name: name, Exclusive: true, Driver: name, Handle: name}}
	return &model.Shape{
		Namespace: name, Labels: map[string]string{name: name}, Profile: defaultProfile,
		Requests:     model.Resources{{Resource: model.Resource(name), Value: 1}},
		Ports:        []model.HostPort{{Port: int32(number)}},
		Spread:       []model.Spread{{Key: name, Peers: own}},
		AntiAffinity: []model.PeerRule{{Key: model.HostnameLabel, Peers: own}},
		Claims:       claims, SharedDisks: claims,
	}
}

func TestMemoryIsBoundedWhileShapesComeAndGo(t *testing.T) {
	c, stays := twoHosts(), distinctShape(0)
	c.Place(stays, 0)
	for number := 1; number < 5*unusedShapesKept; number++ {
		shape := distinctShape(number)
		c.Choose(shape)
		c.Place(shape, 1)
		c.Remove(shape, 1)
		c.Commit()
	}
	for what, size := range map[string]int{
		"footprints": len(c.footprints), "groups": len(c.selectors.Groups), "selections": len(c.selectors.Selections) / 2,
		"buckets": countBuckets(c.selectors) / 2, "labels": len(c.selectors.ByLabel), "ports": len(c.ports) / 2,
		"claims": len(c.storage.users), "disks": len(c.storage.disks), "mounts": len(c.storage.mounts),
		"drivers": len(c.storage.attached), "resources": len(c.resources.Columns), "topologies": len(c.index.Topologies),
	} {
		if size > unusedShapesKept+10 {
			t.Errorf("the cluster holds the %s of %d shapes", what, size)
		}
	}
	failed := map[model.RuleKind]bool{}
	for _, refusal := range c.Refusals(distinctShape(0), 0, nil) {
		failed[refusal.Kind] = true
	}
	for _, kind := range []model.RuleKind{model.RuleHostPort, model.RuleClaimInUse, model.RuleNeighbourAntiAffinity} {
		if !failed[kind] {
			t.Errorf("the replica that stayed no longer counts for %s", kind)
		}
	}
}

func TestOnlyShapesThatComeBackAreKept(t *testing.T) {
	c := twoHosts()
	for number := range 50 {
		c.Choose(distinctShape(number))
	}
	if kept := len(c.cache.workspaces); kept != 1 {
		t.Errorf("%d shapes that were used once are kept, want 1", kept)
	}
	shapes, before := []*model.Shape{distinctShape(1), distinctShape(2), distinctShape(3)}, c.cache.clock
	for turn := range 30 {
		// A shape is worth keeping only once it has a ranking.
		c.Expect(shapes[turn%len(shapes)], 100)
		c.Choose(shapes[turn%len(shapes)])
	}
	if loads := c.cache.clock - before; loads > 2*len(shapes) {
		t.Errorf("three shapes in turn were loaded %d times, want at most twice each", loads)
	}
}

func countBuckets(x *peerindex.Index) int {
	count := len(x.ByNamespace)
	for _, byValue := range x.ByLabel {
		count += len(byValue)
	}
	return count
}
