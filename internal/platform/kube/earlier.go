package kube

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// revisionData is what a StatefulSet's or a DaemonSet's ControllerRevision holds.
type revisionData struct {
	Spec struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// dataOf is false for the revisions of other controllers, which keep anything at all in theirs.
func dataOf(revision *appsv1.ControllerRevision) (data revisionData, isTemplate bool) {
	err := json.Unmarshal(revision.Data.Raw, &data, manifest.Lenient)
	return data, err == nil && len(data.Spec.Template.Spec.Containers) > 0
}

// addRevision keeps the template in a ControllerRevision.
func (r reading) addRevision() error {
	object, err := read[appsv1.ControllerRevision](r)
	if err != nil {
		return err
	}
	if data, isTemplate := dataOf(object); isTemplate {
		owner, template := ownerOf(object), &data.Spec.Template
		template.Namespace = object.Namespace
		revision := &controller{ownerRef: owner, owner: owner, at: r.doc.Start, revision: int(object.Revision)}
		revision.template = prune(&template.ObjectMeta, &template.Spec).DeepCopy()
		revision.identity = r.identify(template)
		r.revisions.put(refOf(object), revision)
	}
	return nil
}

func (b *builder) indexRevisions() {
	b.revisionsOf = map[ownerRef][]*controller{}
	for _, revision := range b.revisions.values {
		b.revisionsOf[revision.owner] = append(b.revisionsOf[revision.owner], revision)
	}
}

// earlierOf returns what a controller was before its last change: the cluster's
// version if a file changes it, and else its latest different revision.
func earlierOf(c *controller, history []*controller) (earlier *controller, name string) {
	if live := c.live; live != nil && (live.fingerprint != c.fingerprint || live.desired(0) != c.desired(0)) {
		return live, "the cluster's version"
	}
	others := slices.DeleteFunc(slices.Clone(history), func(other *controller) bool { return other.fingerprint == c.fingerprint || other.job != nil })
	if len(others) == 0 {
		return nil, ""
	}
	earlier = slices.MaxFunc(others, func(a, b *controller) int {
		return cmp.Or(cmp.Compare(a.revision, b.revision), cmp.Compare(a.created, b.created))
	})
	if earlier.revision == 0 {
		return earlier, "ReplicaSet " + earlier.name
	}
	return earlier, fmt.Sprint("revision ", earlier.revision)
}

func (b *builder) earlier(c *controller, f *family) *model.Earlier {
	source, name := earlierOf(c, slices.Concat(f.children, b.revisionsOf[c.ownerRef]))
	if source == nil {
		return nil
	}
	pod := source.newPod()
	if c.kind == kindDaemonSet {
		addDaemonTolerations(pod)
	}
	earlier := &model.Earlier{Name: name, Template: b.newTemplate(source, pod, source.selector), Desired: -1}
	if source == c.live && c.kind != kindDaemonSet {
		earlier.Desired = source.desired(0)
	}
	return earlier
}
