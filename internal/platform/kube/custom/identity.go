package custom

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Identity is a fingerprint, as it is and with the values that look like secrets masked.
type Identity struct{ Whole, Masked string }

// FingerprintsKey is the annotation in which a snapshot's resource has its groups' fingerprints, as a JSON map.
const FingerprintsKey = snapshot.FingerprintKey + "s"

// InPlaceKey is the key in that map of a group's InPlaceIdentity. Its name is that of its Identity.
func (g *Group) InPlaceKey() string { return g.Name + "/in-place" }

// Sealed returns the map of a resource from a snapshot, and nil for any other.
func (r *Resource) Sealed() (sealed map[string]string) {
	_ = json.Unmarshal([]byte(r.Meta.Annotations[FingerprintsKey]), &sealed) // it may have none
	return sealed
}

// restartOn names the fields of a map that replace the pods when they change. They must have no default
// that a server fills in, or a file that leaves one out would seem to change it.
func (g *Group) restartOn(r *reader, parent string, names ...string) {
	for _, name := range names {
		var value any
		if json.Unmarshal(r.raw(parent+"/"+name), &value) == nil {
			g.flatten(jsontext.Pointer(parent+"/"+name), value)
		}
	}
}

// flatten keeps each scalar under a key that ends with its name, since that is how a secret is recognised.
func (g *Group) flatten(pointer jsontext.Pointer, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			key := pointer.AppendToken(name)
			if variable, named := value["name"].(string); named && name == "value" {
				key = key.AppendToken(variable)
			}
			g.flatten(key, member)
		}
	case []any:
		for i, item := range value {
			g.flatten(pointer.AppendToken(strconv.Itoa(i)), item)
		}
	case string:
		g.restarts[string(pointer)] = value
	case float64:
		g.restarts[string(pointer)] = strconv.FormatFloat(value, 'g', -1, 64)
	case bool:
		g.restarts[string(pointer)] = strconv.FormatBool(value)
	}
}

func (g *Group) identify() {
	identityOf := func(template *corev1.PodTemplateSpec) (id Identity) {
		id.Whole, id.Masked = podspec.Fingerprints(template)
		return id
	}
	template := g.Written.DeepCopy()
	for key, value := range g.restarts {
		template.Annotations = object.WithKey(template.Annotations, key, value)
	}
	if at := template.Annotations[apply.RestartAnnotation]; at != "" {
		// A fingerprint leaves this annotation out.
		template.Annotations["restarted"] = at
	}
	g.Identity = identityOf(template)
	if g.InPlace {
		fixed := &corev1.PodTemplateSpec{Spec: *g.Written.Spec.DeepCopy()}
		for c := range admit.Containers(&fixed.Spec) {
			c.Image, c.ImagePullPolicy = "", corev1.PullIfNotPresent
		}
		g.InPlaceIdentity = identityOf(fixed)
	}
}
