package read

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// partialReaders has a function for each kind of the table that is Partial. It is nil where the object's name is all that is kept.
var partialReaders = map[string]func(documentReader){
	object.HorizontalPodAutoscaler:      documentReader.addPodAutoscaler,
	object.ScaledObject:                 documentReader.addPodAutoscaler,
	object.VerticalPodAutoscaler:        documentReader.addPodAutoscaler,
	object.MutatingWebhookConfiguration: documentReader.addWebhook,
	object.MutatingAdmissionPolicy:      documentReader.addWebhook,
	object.KarpenterNodePool:            documentReader.addKarpenterPool,
	object.NodeClaim:                    documentReader.addNodeClaim,
	object.EC2NodeClass:                 documentReader.addNodeClass,
	object.AKSNodeClass:                 documentReader.addNodeClass,
	object.EKSNodeClass:                 documentReader.addNodeClass,
	object.ConfigMap:                    documentReader.findClusterAutoscaler,
	object.Event:                        documentReader.addEvent,
	object.NewerEvent:                   documentReader.addEvent,
	object.Secret:                       nil,
	object.ServiceAccount:               nil,
}

// addUnmodelled takes a document of a kind that berth reads only in part, or does not know. Most pass quietly.
func (r documentReader) addUnmodelled() {
	kind := object.KindOf(r.doc)
	switch {
	case r.origin == store.FromFile && r.unserved() != "":
	case partialReaders[kind] != nil:
		partialReaders[kind](r)
	case kind == "Kustomization" && object.GroupOf(r.doc.APIVersion) == object.KustomizeGroup:
		const advice = "a Kustomization is rendered only as kustomization.yaml; give -f the folder that holds that file"
		r.store.Notes.Add(note.NotRendered.New(advice).At(r.doc.Start))
	case !object.IsBuiltIn(r.doc.APIVersion):
		r.addCustomResource()
	}
}

// addCustomResource keeps any that may make pods, since a WorkloadKind for it may come later. Package operate
// withdraws the notes on those that it plans.
func (r documentReader) addCustomResource() {
	hasRow := custom.Find(object.GroupKindOf(r.doc), r.store.Config) != nil
	if object.MakesNoPods(r.doc) && !hasRow || r.doc.APIVersion == api.Version {
		return
	}
	r.namespaced = true
	own := r.ownID()
	key := custom.Key{Group: object.GroupOf(r.doc.APIVersion), ID: own}
	previous, _ := r.store.Resources.Get(key)
	r.store.Added++
	resource := custom.NewResource(key, r.doc.Clone(), r.origin == store.FromFile, r.store.Added, previous)
	r.store.Resources.Put(key, resource)
	if r.origin == store.FromCluster {
		return
	}
	if !hasRow && !object.MakesPodsByOperator(r.doc) {
		r.store.Notes.Add(r.noteOn(own, note.CustomResource, "berth assumes that %s makes no pods"))
		return
	}
	r.keepOperatorObject()
	switch {
	case resource.Live != nil && object.HoldsAll(resource.Live.Doc.Value("/spec"), r.doc.Value("/spec")):
	case object.PointsAtManifests(r.doc):
		r.store.Notes.Add(r.noteOn(own, note.OperatorPods,
			"%s only points at manifests, whose pods are not in this plan; give those with -f"))
	default:
		r.store.Notes.Add(r.noteOn(own, note.OperatorPods, "%s may make pods through its operator; they are not in this plan"))
	}
}

func (r documentReader) keepOperatorObject() {
	own := r.ownID()
	// Flux and Argo CD deploy into a namespace other than their object's.
	namespace := cmp.Or(r.text("/spec/targetNamespace"), r.text("/spec/destination/namespace"), own.Namespace)
	r.store.OperatorObjects.Put(own, store.OperatorObject{
		ID: own, At: r.doc.Start, Spec: r.doc.Value("/spec").Clone(), PodNamespace: namespace,
	})
}

func (r documentReader) addWebhook() {
	own := r.ownID()
	hook := store.Webhook{Note: r.noteOn(own, note.Webhook, "%s may change new pods, for instance by adding sidecars")}
	previous, exists := r.store.Webhooks.Get(own)
	isNew := r.origin == store.FromFile && (!exists || slices.ContainsFunc(previous.Hooks, func(h inject.Webhook) bool { return h.New }))
	if r.origin == store.FromCluster && r.doc.Kind == object.MutatingWebhookConfiguration {
		r.store.ListedKinds[object.MutatingWebhookConfiguration] = true
	}
	var config admissionv1.MutatingWebhookConfiguration
	if r.doc.Kind == object.MutatingAdmissionPolicy || json.Unmarshal(r.doc.JSON, &config, manifest.Lenient) != nil {
		hook.Hooks = []inject.Webhook{{New: isNew}}
	}
	takesPods := func(rule admissionv1.RuleWithOperations) bool {
		onCreate := len(rule.Operations) == 0 || slices.Contains(rule.Operations, admissionv1.Create) ||
			slices.Contains(rule.Operations, admissionv1.OperationAll)
		return onCreate && slices.ContainsFunc(rule.Resources, func(r string) bool { return r == "pods" || r == "*" || r == "*/*" })
	}
	for _, one := range config.Webhooks {
		if slices.ContainsFunc(one.Rules, takesPods) {
			hook.Hooks = append(hook.Hooks, inject.Webhook{
				Namespaces: convert.Selector(one.NamespaceSelector), Pods: convert.Selector(one.ObjectSelector), New: isNew,
			})
		}
	}
	r.store.Webhooks.Put(own, hook)
}

func (r documentReader) keepForResizing() {
	// A larger one holds files or a Helm release, and a dump can have thousands.
	const largestWithVariables = 64 << 10
	holdsVariables := r.doc.APIVersion == "v1" && (r.doc.Kind == object.ConfigMap || r.doc.Kind == object.Secret)
	// A live read and a snapshot hold only the names of ConfigMaps.
	holdsVariables = holdsVariables && (r.origin == store.FromFile || r.doc.Has("/data"))
	if object.KindOf(r.doc) == object.VerticalPodAutoscaler ||
		holdsVariables && (r.origin == store.FromFile || len(r.doc.JSON) <= largestWithVariables) {
		r.store.ForResizing = append(r.store.ForResizing, store.KeptDocument{Doc: r.doc.Clone(), Origin: r.origin})
	}
}

// noteOn returns a note about the document's object, whose name takes the place of the %s.
func (r documentReader) noteOn(own object.ID, kind *note.Kind, format string) note.Note {
	return kind.New(format, own.Subject()).At(r.doc.Start).About(own.Subject())
}
