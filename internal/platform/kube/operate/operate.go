// Package operate does among a store's objects what operators do in a cluster. Each group of a custom resource's pods
// gets a controller, which takes over the running pods from the objects that the operator made, so that they count once.
package operate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// operator works on one store.
type operator struct {
	asRead, objects *store.Store
	*owners
	// kinds holds the row of each resource that is planned.
	kinds map[*custom.Resource]*custom.Kind
	// used holds the resources from which another takes fields.
	used map[custom.Key]bool
	// made are the new controllers, and notes what there is to say of the resources.
	made  store.Ordered[object.ID, *store.Controller]
	notes []note.Note
}

// Apply returns the objects with a controller for each group of pods that the table knows. It does not change the store.
// With an error, which is a value in a file that cannot be used, it returns the store as it is.
func Apply(objects *store.Store) (*store.Store, error) {
	o := &operator{asRead: objects, kinds: map[*custom.Resource]*custom.Kind{}, used: map[custom.Key]bool{}}
	planned, err := o.findPlanned()
	if err != nil || len(planned) == 0 {
		return objects, err
	}
	o.objects = objects.Clone(objects.Config)
	o.objects.UsedByResources = map[object.ID]bool{}
	o.owners = indexOwners(objects, o.kinds)
	for _, r := range planned {
		o.operate(r)
	}
	o.replaceControllers()
	o.replaceNotes()
	return o.objects, nil
}

// findPlanned returns the resources that the table can follow, in the order of the inputs.
func (o *operator) findPlanned() (planned []*custom.Resource, err error) {
	if o.asRead.WithoutAPIServer {
		return nil, nil
	}
	for _, r := range o.asRead.Resources.Values {
		kind := custom.Find(r.GroupKind(), o.asRead.Config)
		owner, isOwned := o.asRead.Resources.Get(custom.Key{Group: r.Group, ID: r.Owner()})
		if kind == nil || isOwned && r.IsPartOf(owner) || r.InCluster().Meta.DeletionTimestamp != nil {
			continue
		}
		switch e := r.Expand(kind); {
		case e.Err != nil && r.FromFile:
			return nil, e.Err
		case e.Err == nil && len(e.Groups) > 0:
			o.kinds[r], o.used[e.Uses] = kind, true
			planned = append(planned, r)
		}
	}
	return planned, nil
}

// version is a resource as it is now, or as the files leave it.
type version struct {
	*custom.Resource
	*custom.Expansion
	// own is the expansion without what it takes from another object.
	own *custom.Expansion
	// used is that object, or nil.
	used *usedObject
	// kept is the same for all its groups, so that their edits go into one document.
	kept *document.Kept
}

func (v *version) group(name string) *custom.Group {
	if v == nil {
		return nil
	}
	if at := slices.IndexFunc(v.Groups, func(g *custom.Group) bool { return g.Name == name }); at >= 0 {
		return v.Groups[at]
	}
	return nil
}

// change is all that is known of one resource.
type change struct {
	kind *custom.Kind
	// wanted is the resource once the files are applied. live is nil if the inputs do not show it in the cluster.
	wanted, live *version
	// isIntended is set if the files hold the resource, or the object that it uses.
	isIntended bool
	// These are set as its groups are made: whether any gets other pods, replaces running ones, or has none to learn from.
	alters, replaces, unseen bool
}

func (o *operator) changeOf(r *custom.Resource) *change {
	c := &change{kind: o.kinds[r], wanted: o.versionOf(r, o.kinds[r], false)}
	c.isIntended = r.FromFile || c.wanted.used != nil && c.wanted.used.fromFile
	if !c.isIntended {
		c.live = c.wanted
	} else if !r.InCluster().FromFile {
		if live := o.versionOf(r.InCluster(), c.kind, true); live.Err == nil && len(live.Groups) > 0 {
			c.live = live
		}
	}
	return c
}

func (o *operator) versionOf(r *custom.Resource, kind *custom.Kind, inCluster bool) *version {
	v := &version{Resource: r, own: r.Expand(kind), kept: document.Keep(r.Doc)}
	v.Expansion = v.own
	if v.used = o.find(v.Uses, inCluster); v.used != nil {
		v.Expansion = r.ExpandUsing(kind, v.used.group)
	}
	return v
}

func (o *operator) operate(r *custom.Resource) {
	c := o.changeOf(r)
	if c.wanted.Uses.Kind != "" && c.wanted.used == nil {
		o.noteMissingObject(c)
		return
	}
	if c.wanted.Paused && c.isIntended {
		o.say(c, note.OperatorKeepsPods, "", "%s is paused, so %s leaves its pods as they are", r.Subject(), c.kind.Operator)
		if c.live == nil {
			return
		}
		c.wanted, c.isIntended = c.live, false
	}
	if c.wanted.StartsAnew && slices.ContainsFunc(c.wanted.Groups, c.changesPods) {
		o.say(c, note.OperatorKeepsPods, "", "%s starts all its pods anew; the old ones are counted too, as they run until then", r.Subject())
		for _, g := range c.live.Groups {
			previous := *g
			previous.Name += "-previous"
			o.keepAsItIs(c, &previous)
		}
		for _, g := range c.wanted.Groups {
			o.addController(c, g, nil, members{})
		}
		c.alters, c.replaces = true, true
	} else {
		o.operateGroups(c)
	}
	o.noteGaps(c)
	o.leaveToCompile(c)
}

func (o *operator) operateGroups(c *change) {
	for _, g := range c.wanted.Groups {
		live := c.live.group(g.Name)
		if g.Base {
			c.alters = c.alters || live == nil || c.changesPods(g)
			continue
		}
		o.addController(c, g, live, o.membersOf(c.wanted.Namespace, cmp.Or(live, g)))
	}
	if c.live == nil || c.live == c.wanted {
		return
	}
	for _, g := range c.live.Groups {
		if c.wanted.group(g.Name) == nil && !g.Base {
			o.keepAsItIs(c, g)
			o.say(c, note.OperatorKeepsPods, "", "%s no longer has %s, whose pods are still counted, as they may be the last to go",
				c.wanted.Subject(), g.WorkloadID(c.wanted.ID).Name)
		}
	}
}

// keepAsItIs makes the controller of one of the cluster's groups, which the files do not change.
func (o *operator) keepAsItIs(c *change, g *custom.Group) {
	o.addController(&change{kind: c.kind, wanted: c.live, live: c.live}, g, g, o.membersOf(c.live.Namespace, g))
}

// leaveToCompile stops looking for a tenant's rules in a resource into which compile can write them.
func (o *operator) leaveToCompile(c *change) {
	takesRules := func(g *custom.Group) bool {
		return g.Base || g.TakesNodeRules() || g.Inherited && c.wanted.used.fromFile
	}
	for _, g := range c.wanted.Groups {
		if !takesRules(g) {
			return
		}
	}
	// A field that berth does not follow may be another group of pods.
	if !slices.ContainsFunc(c.wanted.Gaps, func(gap custom.Gap) bool { return gap.When != custom.UnlessSeen }) {
		o.objects.OperatorObjects.Remove(c.wanted.ID)
	}
}

// replaceControllers puts the new controllers in place of those that operators made.
func (o *operator) replaceControllers() {
	var kept store.Ordered[object.ID, *store.Controller]
	for _, c := range o.asRead.Controllers.Values {
		if o.replaced[c.ID] {
			continue
		}
		if _, shadows := o.made.Get(c.RootOwner()); shadows {
			// Its pods, such as those of a Job that prepares a database, must not pass for the group's.
			apart := *c
			apart.Owner.Name += "-" + strings.ToLower(c.Kind) + "s"
			c = &apart
		}
		kept.Put(c.ID, c)
	}
	for _, c := range o.made.Values {
		kept.Put(c.ID, c)
	}
	o.objects.Controllers = kept
}
