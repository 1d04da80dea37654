package kube

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// surroundings are the objects around the workloads that can add pods, change them or add nodes, and that berth does not play.
type surroundings struct {
	podAutoscalers store[ownerRef, podAutoscaler]
	webhooks       store[ownerRef, webhook]
	karpenterPools store[ownerRef, karpenterPool]
	// operated holds the spec of each of the cluster's custom resources that makes pods.
	operated store[ownerRef, jsontext.Value]
	// operatorObjects holds those of the files.
	operatorObjects store[ownerRef, operatorObject]
	// clusterAutoscaler is set if the inputs hold its status.
	clusterAutoscaler bool
}

func (s surroundings) cloneSurroundings() surroundings {
	s.podAutoscalers, s.webhooks, s.karpenterPools = s.podAutoscalers.clone(), s.webhooks.clone(), s.karpenterPools.clone()
	s.operatorObjects = s.operatorObjects.clone()
	return s
}

const (
	kindWebhook        = "MutatingWebhookConfiguration"
	kindMutatingPolicy = "MutatingAdmissionPolicy"
)

// addSurroundings takes a document of a kind that berth does not model. Most pass quietly.
func (r reading) addSurroundings() {
	switch kind := kindOf(r.doc); {
	case r.origin == FromFile && r.unserved() != "":
	case kind == kindHorizontalAutoscaler || kind == kindScaledObject || kind == kindVerticalAutoscaler:
		r.addPodAutoscaler()
	case kind == kindWebhook || kind == kindMutatingPolicy:
		r.addWebhook()
	case kind == object.KarpenterNodePool:
		r.addKarpenterPool()
	case kind == "ConfigMap":
		r.clusterAutoscaler = r.clusterAutoscaler || r.text("/metadata/name") == "cluster-autoscaler-status"
	case kind == "Kustomization" && object.GroupOf(r.doc.APIVersion) == "kustomize.config.k8s.io":
		r.notes.Add(note.NotRendered.New("a Kustomization is not applied; render it with `kubectl kustomize DIR | berth plan -f -`").At(r.doc.Start))
	case !builtIn(r.doc.APIVersion):
		r.addCustomResource()
	}
}

// addNotes says what the surroundings and the extent of the inputs leave open.
func (b *builder) addNotes(scenario *model.Scenario) {
	b.noteVersion()
	b.noteGatedFields()
	b.noteMerges()
	b.notePodAutoscalers()
	b.notePartialDump()
	b.notes.Add(b.ConfinementNotes()...)
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		for _, w := range scenario.Workloads {
			if b.cluster.Has(release.PodTopologyLabelsAdmission) && b.selectedKeys[key] && w.Template != nil && selectsPodLabel(w.Template.Shape, key) {
				w.Template.Notes = append(w.Template.Notes, note.TopologyLabels.New(
					"a selector of its tests the pod label %s, which newer clusters copy from the node when a pod is bound", key))
			}
		}
	}
}

func selectsPodLabel(shape *model.Shape, key string) bool {
	tests := func(r model.Requirement) bool { return r.Key == key }
	return slices.ContainsFunc(slices.Concat(shape.Affinity, shape.AntiAffinity), func(rule model.PeerRule) bool { return slices.ContainsFunc(rule.Peers.Labels, tests) }) ||
		slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return rule.Hard && slices.ContainsFunc(rule.Peers.Labels, tests) })
}
