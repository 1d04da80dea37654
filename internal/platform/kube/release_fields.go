package kube

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// gatedField is a field of a file's object that only some releases keep. What becomes of it is settled when the
// scenario is built, since the NodePool that states the version may be read later.
type gatedField struct {
	feature release.Feature
	path    string
	at      model.Source
}

// gatedFieldVisitor returns the visitor for the spec at this pointer. It drops nothing. It records the fields of
// a file's object, and takes those of the cluster's as a sign that their features are on.
func (r reading) gatedFieldVisitor(spec string, m *merge) release.Visitor {
	if r.origin == FromCluster {
		return r.versions.markInUse
	}
	return func(feature release.Feature, pointer string) bool {
		object, found := r.filed.get(r.ownRef())
		// One field of each feature is enough to name, and finding a field's line is a search.
		if found && !slices.ContainsFunc(object.gated, func(f gatedField) bool { return f.feature == feature }) {
			at := locator{doc: r.doc, prefix: spec, merge: m}.at("%s", pointer)
			object.gated = append(object.gated, gatedField{feature, document.FieldPath(jsontext.Pointer(spec + pointer)), at})
			r.filed.put(object.ownerRef, object)
		}
		return false
	}
}

// findGatedFields keeps the whole template of a file's controller that has any, for droppingFields.
func (r reading) findGatedFields(c *controller, template *corev1.PodTemplateSpec) {
	release.WalkPod(&template.Spec, r.gatedFieldVisitor(c.templatePointer+"/spec", c.merge))
	switch {
	case c.stateful != nil:
		release.WalkStatefulSet(c.stateful, r.gatedFieldVisitor("/spec", c.merge))
	case c.job != nil:
		release.WalkJob(&c.job.spec, r.gatedFieldVisitor(string(jsontext.Pointer(c.templatePointer).Parent()), c.merge))
	}
	if object, _ := r.filed.get(c.ownerRef); c.intended && object.gated != nil {
		c.gatedTemplate = template.DeepCopy()
	}
}

// droppingFields returns the inputs with the files' controllers as the release's API server would store them.
func (in *Inputs) droppingFields(r release.Release) *Inputs {
	stored := in
	for _, c := range in.controllers.values {
		if c.gatedTemplate == nil {
			continue
		}
		if stored == in {
			stored = new(*in)
			stored.controllers = in.controllers.clone()
		}
		stored.controllers.put(c.ownerRef, in.storedBy(r, *c))
	}
	return stored
}

func (in *Inputs) storedBy(r release.Release, c controller) *controller {
	// The server keeps what its own copy has, and a snapshot shows some of that only through the fingerprint.
	if c.live == nil || c.fingerprint != c.live.fingerprint {
		template := c.gatedTemplate.DeepCopy()
		release.WalkPod(&template.Spec, r.Drops)
		c.template = prune(&template.ObjectMeta, &template.Spec).DeepCopy()
		reading{Inputs: in, origin: FromFile}.identifyApplied(&c, template)
	}
	if c.stateful != nil && !r.Has(release.MaxUnavailableStatefulSet) {
		c.stateful = c.stateful.DeepCopy()
		release.WalkStatefulSet(c.stateful, r.Drops)
		c.rollout.Unavailable = model.Share{Value: 1}
	}
	if c.job != nil {
		c.job = new(*c.job)
		release.WalkJob(&c.job.spec, r.Drops)
	}
	return &c
}

// versionRefusal says why the cluster's release would not take an object of the files, or returns "".
func (b *builder) versionRefusal(object filedObject) string {
	if refusal := object.removal.refusal(object.subject().Kind, b.cluster.number); refusal != "" {
		return refusal
	}
	for _, field := range object.gated {
		if !b.cluster.Accepts(field.feature) {
			return fmt.Sprintf("%s does not accept %s (%s), which needs %s", b.cluster.model(), field.path, field.at, needs(field.feature))
		}
	}
	return ""
}

// needs words what a cluster must have for a feature.
func needs(feature release.Feature) string {
	if since := release.Since(feature); since.Known() {
		return since.MinorOnly().String() + " or later"
	}
	return "the feature gate " + string(feature)
}

// noteGatedFields names the fields that the cluster would drop, or that it might if its version is not known.
func (b *builder) noteGatedFields() {
	for _, object := range b.filed.values {
		for _, field := range object.gated {
			switch subject := object.subject(); {
			case b.versionRefusal(object) != "":
			case !b.cluster.Has(field.feature):
				b.notes.Add(note.FieldDropped.New("%s drops %s, which needs %s; it is planned without that",
					b.cluster.model(), field.path, needs(field.feature)).Of(subject).At(field.at))
			case b.cluster.number.Known() || b.versions.featuresInUse[field.feature]:
			case b.nodeCount() > 0 && !b.withoutAPIServer:
				b.notes.Add(note.VersionAssumed.New("%s, so berth assumes that it keeps %s, which needs %s",
					versionNotTold, field.path, needs(field.feature)).Of(subject).At(field.at))
			}
		}
	}
}
