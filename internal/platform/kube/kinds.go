package kube

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

const (
	kindPod                   = "Pod"
	kindDeployment            = "Deployment"
	kindReplicaSet            = "ReplicaSet"
	kindReplicationController = "ReplicationController"
	kindStatefulSet           = "StatefulSet"
	kindDaemonSet             = "DaemonSet"
	kindJob                   = "Job"
	kindCronJob               = "CronJob"
	kindNode                  = "Node"
	kindNodePool              = "NodePool"
	kindPolicy                = "Policy"
	kindClaim                 = "PersistentVolumeClaim"
	kindVolume                = "PersistentVolume"
	kindRevision              = "ControllerRevision"
	kindStorageClass          = "StorageClass"
	kindSchedulerConfig       = "KubeSchedulerConfiguration"
)

// readers has a function for each kind of the table that is not Partial.
var readers = map[string]func(reading) error{
	kindNode:                  reading.addNode,
	kindNodePool:              reading.replaceNodesOfPool,
	kindPolicy:                func(reading) error { return nil }, // package config has read it
	kindPod:                   reading.addPod,
	kindDeployment:            reading.addDeployment,
	kindReplicaSet:            reading.addReplicaSet,
	kindReplicationController: reading.addReplicationController,
	kindStatefulSet:           reading.addStatefulSet,
	kindDaemonSet:             reading.addDaemonSet,
	kindJob:                   reading.addJob,
	kindCronJob:               reading.addCronJob,
	kindSchedulerConfig:       reading.addSchedulerConfig,
	kindSecurityConfig:        reading.addSecurityConfig,
	kindClaim:                 func(r reading) error { return keep(r, &r.claims) },
	kindVolume:                func(r reading) error { return keep(r, &r.volumes) },

	"Namespace":           reading.addNamespace,
	"Service":             reading.addService,
	"LimitRange":          func(r reading) error { return keep(r, &r.limitRanges) },
	"ResourceQuota":       func(r reading) error { return keep(r, &r.quotas) },
	kindRevision:          reading.addRevision,
	"PodDisruptionBudget": func(r reading) error { return keep(r, &r.disruptionBudgets) },
	"CSINode":             func(r reading) error { return keep(r, &r.csiNodes) },
	"CSIDriver":           func(r reading) error { return keep(r, &r.csiDrivers) },
	kindStorageClass:      func(r reading) error { return keep(r, &r.storageClasses) },
	"PriorityClass":       func(r reading) error { return keep(r, &r.priorityClasses) },
	"RuntimeClass":        func(r reading) error { return keep(r, &r.runtimeClasses) },
	kindStorageCapacity:   func(r reading) error { return keep(r, &r.storageCapacities) },
}

// Add takes one document. Kinds that do not bear on placement pass unread.
func (in *Inputs) Add(doc *document.Document, origin Origin) error {
	for _, quirk := range doc.IgnoredKeys {
		in.notes.Add(quirk.Note())
	}
	k := object.Find(doc.APIVersion, doc.Kind)
	r := reading{Inputs: in, doc: doc, origin: origin, namespaced: k != nil && k.Namespaced}
	switch {
	case doc.Kind == "" || doc.APIVersion == "":
		return r.untyped()
	case isEvent(doc):
		in.addEvent(doc)
		return nil
	case k == nil || k.Partial:
		if err := r.checkKindSpelling(); err != nil {
			return err
		}
		if toolSettings(doc) {
			in.notes.Add(note.FileNotRead.New("skipped, since a %s is not an object that a cluster holds", doc.Kind).At(doc.Start))
			return nil
		}
		r.namespaced = r.namespaced || k == nil && namespacedElsewhere(doc)
		r.file()
		r.addSurroundings()
		r.noteAutoscaler()
		r.keepForResizing()
		return nil
	case doc.APIVersion == k.APIVersion, origin == FromCluster && strings.Contains(doc.APIVersion, "beta") && k.APIVersion != model.APIVersion:
	case origin == FromCluster || removalOf(doc) == nil:
		return document.Errorf(doc.At("/apiVersion"), "%s is not served as %s; use %s", doc.Kind, doc.APIVersion, k.APIVersion)
	case r.unserved() != "" && !k.Workload:
		// kubectl fails on this object alone, and still creates the workloads beside it.
		r.file()
		return nil
	}
	if origin == FromCluster {
		in.clusterKinds[k.Name] = true
	}
	in.added++
	if k.APIVersion != model.APIVersion && in.firstObject.File == "" {
		in.firstObject = doc.Start
	}
	r.file()
	return readers[k.Name](r)
}

// kindOf names a document's kind as the table does.
func kindOf(doc *document.Document) string { return object.KindName(doc.APIVersion, doc.Kind) }

// isModelled reports whether berth decodes a document whole.
func isModelled(doc *document.Document) bool {
	k := object.Find(doc.APIVersion, doc.Kind)
	return k != nil && !k.Partial
}

// IsNode reports whether a document describes one or more nodes.
func IsNode(doc *document.Document) bool {
	return (doc.Kind == kindNode || doc.Kind == kindNodePool) && doc.APIVersion == object.Named(doc.Kind).APIVersion
}

// IsSettings reports whether a document bears on placement but is no part of a cluster's state.
func IsSettings(doc *document.Document) bool {
	return doc.Kind == kindSchedulerConfig || doc.Kind == kindSecurityConfig || strings.HasPrefix(doc.APIVersion, "berth/") && !IsNode(doc)
}

// Appliable reports whether a document is one for `kubectl apply`, and not only for berth or another tool.
func Appliable(doc *document.Document) bool {
	return doc.Kind != "" && doc.APIVersion != "" && doc.APIVersion != model.APIVersion && doc.Kind != kindSchedulerConfig && doc.Kind != kindSecurityConfig && !toolSettings(doc)
}

func (r reading) untyped() error {
	missing := "kind"
	switch {
	case r.doc.Kind == "" && r.doc.APIVersion == "":
		missing = "apiVersion or kind"
	case r.doc.APIVersion == "":
		missing = "apiVersion"
	}
	// A folder often holds other YAML too, which may well share one key with a manifest.
	shared := slices.DeleteFunc(r.doc.Members(""), func(key string) bool {
		return !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, key)
	})
	if r.doc.Found && len(shared) < 2 {
		r.notes.AddOnce(r.doc.Start.File, note.FileNotRead.New("skipped, since it has no %s", missing).At(r.doc.Start))
		return nil
	}
	return document.Errorf(r.doc.Start, "this is not a Kubernetes object: it has no %s", missing)
}

// toolSettings reports whether a document in a folder only has the form of an object, as a
// kubeconfig and the settings of kind, kubeadm, Skaffold and Backstage do.
func toolSettings(doc *document.Document) bool {
	group := object.GroupOf(doc.APIVersion)
	return doc.Found && (group == "skaffold" || group == "backstage.io" || !isModelled(doc) && !doc.Has("/metadata"))
}

var validKind = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// checkKindSpelling refuses a near miss of a known kind in one of Kubernetes' own
// groups, which would otherwise pass quietly and take its pods with it.
func (r reading) checkKindSpelling() error {
	if r.lastSpelled == [2]string{r.doc.APIVersion, r.doc.Kind} && r.doc.APIVersion != model.APIVersion {
		return nil
	}
	meant := spelling.Nearest(r.doc.Kind, modelledKinds())
	switch {
	case meant != "" && meant != r.doc.Kind && object.GroupOf(object.Named(meant).APIVersion) == object.GroupOf(r.doc.APIVersion):
		return document.Errorf(r.doc.At("/kind"), "there is no kind %q in %s; did you mean %q?", r.doc.Kind, r.doc.APIVersion, meant)
	case !validKind.MatchString(r.doc.Kind):
		return document.Errorf(r.doc.At("/kind"), "%.40q is not a kind: a kind has only ASCII letters, digits and dashes", r.doc.Kind)
	case r.doc.APIVersion == model.APIVersion && r.doc.Has("/spec"):
		return document.Errorf(r.doc.At("/kind"), "there is no kind %q in %s, which has %s and %s", r.doc.Kind, model.APIVersion, kindNodePool, kindPolicy)
	}
	r.lastSpelled = [2]string{r.doc.APIVersion, r.doc.Kind}
	return nil
}

func modelledKinds() (names []string) {
	for _, k := range object.Kinds {
		if !k.Partial {
			names = append(names, k.Name)
		}
	}
	slices.Sort(names)
	return names
}
