package operate

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// usedObject is one from which a resource's pods take fields: a Rollout's Deployment, or a KafkaNodePool's Kafka.
type usedObject struct {
	group    *custom.Group
	identity store.Identity
	fromFile bool
	// controller is set if it is a Deployment.
	controller *store.Controller
}

// find returns nil if the inputs lack the object. inCluster asks for the cluster's version of it.
func (o *operator) find(key custom.Key, inCluster bool) *usedObject {
	if key.Group == "" {
		o.objects.UsedByResources[key.ID] = true
		c, found := o.asRead.Controllers.Get(key.ID)
		if !found {
			return nil
		}
		if inCluster {
			c = c.InCluster()
		}
		pod := c.Template.View()
		template := corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
		return &usedObject{&custom.Group{Written: template, Selector: c.Selector()}, c.Identity, c.FromFile, c}
	}
	r, found := o.asRead.Resources.Get(key)
	if !found || o.kinds[r] == nil {
		return nil
	}
	kind := o.kinds[r]
	if inCluster || r.Expand(kind).Paused {
		r = r.InCluster()
	}
	groups := r.Expand(kind).Groups
	if len(groups) == 0 || !groups[0].Base {
		return nil
	}
	return &usedObject{group: groups[0], identity: identityOf(r, kind, "", false), fromFile: r.FromFile}
}

// identityOf returns that of one of a resource's groups, in a form that can be compared with the cluster's version.
// inPlace asks for only what cannot be changed in place.
func identityOf(r *custom.Resource, kind *custom.Kind, group string, inPlace bool) store.Identity {
	own := func(r *custom.Resource) (id custom.Identity, sealed string) {
		g := (&version{Expansion: r.Expand(kind)}).group(group)
		switch {
		case g == nil:
			return id, ""
		case inPlace:
			return g.InPlaceIdentity, r.Sealed()[g.InPlaceKey()]
		}
		return g.Identity, r.Sealed()[g.Name]
	}
	id, sealed := own(r)
	if !r.FromFile && snapshot.IsSealed(sealed) {
		return store.IdentityOf(sealed, snapshot.HidesSecrets(sealed))
	}
	if r.Live == nil {
		return store.IdentityOf(id.Whole, id.Whole != id.Masked)
	}
	fingerprint := id.Whole
	if pruned, saved := own(r.Live); snapshot.IsSealed(saved) {
		var known snapshot.Fingerprints
		known.Add(saved)
		fingerprint = known.Match(id.Whole)
		if r.Sealed() != nil && id.Whole == pruned.Whole {
			// The file is an edit of the snapshot's own copy, so it lacks all that the snapshot does.
			fingerprint = saved
		}
	}
	identity := store.IdentityOf(fingerprint, id.Whole != id.Masked)
	if identity.HoldsSecrets {
		identity.Masked = id.Masked
	}
	return identity
}

// isSame counts a change that a snapshot cannot show as none. Package workload plans for the other case.
func isSame(wanted, live store.Identity) bool {
	return wanted.Fingerprint() == live.Fingerprint() ||
		wanted.Masked != "" && snapshot.MatchesButForSecrets(live.Fingerprint(), wanted.Masked)
}

// identities returns those of a group as it is wanted and as it runs. The latter is zero if the inputs do not show it.
func (c *change) identities(g *custom.Group) (wanted, live store.Identity) {
	wanted = identityOf(c.wanted.Resource, c.kind, g.Name, false)
	if c.live.group(g.Name) == nil {
		return wanted, live
	}
	live = identityOf(c.live.Resource, c.kind, g.Name, false)
	if c.wanted.used == nil || !isSame(wanted, live) {
		return wanted, live
	}
	if used := cmp.Or(c.live.used, &usedObject{}); used.identity.Fingerprint() != "" && !used.fromFile {
		if c.wanted.used.identity.Fingerprint() != used.identity.Fingerprint() {
			return c.wanted.used.identity, used.identity
		}
	}
	return wanted, live
}

// changesPods reports whether a group that runs already gets another template.
func (c *change) changesPods(g *custom.Group) bool {
	return c.live.group(g.Name) != nil && !isSame(c.identities(g))
}

// changesInPlace reports whether the operator can make the change to running pods.
func (c *change) changesInPlace(g *custom.Group) bool {
	return g.InPlace && c.changesPods(g) && c.live.group(g.Name).InPlace &&
		isSame(identityOf(c.wanted.Resource, c.kind, g.Name, true), identityOf(c.live.Resource, c.kind, g.Name, true))
}

// sourceOf returns the document that an edit to a group has to change, with the places of the group's fields in it.
func sourceOf(v *version, g *custom.Group) (*store.Controller, object.Places) {
	if g.Inherited && v.used.controller != nil {
		return v.used.controller, object.Places{{InController: custom.TemplatePointer, InResource: v.used.controller.TemplatePointer}}
	}
	// kubectl needs the group to tell kinds such as Cluster apart.
	id := object.ID{Kind: v.Doc.Kind + "." + v.Group, Ref: v.Ref}
	source := &store.Controller{ID: id, Owner: v.Owner(), At: v.Doc.Start, Kept: v.kept, FromFile: v.FromFile}
	if v.Merge != nil {
		source.Merge = &store.Merge{Result: v.Merge, ID: v.ID, At: v.Doc.Start}
	}
	return source, g.Places
}
