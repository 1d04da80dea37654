package kube

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// kind is one kind of object that bears on placement.
type kind struct {
	apiVersion string
	namespaced bool
	add        func(reading) error
}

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

var controllerKinds = []string{
	kindDeployment, kindReplicaSet, kindReplicationController, kindStatefulSet, kindDaemonSet, kindJob, kindCronJob,
}

var kinds = map[string]kind{
	kindNode:                  {"v1", false, reading.addNode},
	kindNodePool:              {model.APIVersion, false, reading.addNodePool},
	kindPolicy:                {model.APIVersion, false, reading.addPolicy},
	kindPod:                   {"v1", true, reading.addPod},
	kindDeployment:            {"apps/v1", true, reading.addDeployment},
	kindReplicaSet:            {"apps/v1", true, reading.addReplicaSet},
	kindReplicationController: {"v1", true, reading.addReplicationController},
	kindStatefulSet:           {"apps/v1", true, reading.addStatefulSet},
	kindDaemonSet:             {"apps/v1", true, reading.addDaemonSet},
	kindJob:                   {"batch/v1", true, reading.addJob},
	kindCronJob:               {"batch/v1", true, reading.addCronJob},
	kindSchedulerConfig:       {"kubescheduler.config.k8s.io/v1", false, reading.addSchedulerConfig},
	kindSecurityConfig:        {"pod-security.admission.config.k8s.io/v1", false, reading.addSecurityConfig},
	kindClaim:                 {"v1", true, func(r reading) error { return keep(r, &r.claims) }},
	kindVolume:                {"v1", false, func(r reading) error { return keep(r, &r.volumes) }},

	"Namespace":           {"v1", false, reading.addNamespace},
	"Service":             {"v1", true, reading.addService},
	"LimitRange":          {"v1", true, func(r reading) error { return keep(r, &r.limitRanges) }},
	"ResourceQuota":       {"v1", true, func(r reading) error { return keep(r, &r.quotas) }},
	kindRevision:          {"apps/v1", true, reading.addRevision},
	"PodDisruptionBudget": {"policy/v1", true, func(r reading) error { return keep(r, &r.disruptionBudgets) }},
	"CSINode":             {"storage.k8s.io/v1", false, func(r reading) error { return keep(r, &r.csiNodes) }},
	"CSIDriver":           {"storage.k8s.io/v1", false, func(r reading) error { return keep(r, &r.csiDrivers) }},
	kindStorageClass:      {"storage.k8s.io/v1", false, func(r reading) error { return keep(r, &r.storageClasses) }},
	"PriorityClass":       {"scheduling.k8s.io/v1", false, func(r reading) error { return keep(r, &r.priorityClasses) }},
	"RuntimeClass":        {"node.k8s.io/v1", false, func(r reading) error { return keep(r, &r.runtimeClasses) }},
}

// Add takes one document. Kinds that do not bear on placement pass unread.
func (in *Inputs) Add(doc *document.Document, origin Origin) error {
	for _, quirk := range doc.Quirks {
		in.notes.Add(quirk.Note())
	}
	k, known := kinds[doc.Kind]
	r := reading{Inputs: in, doc: doc, origin: origin, namespaced: k.namespaced}
	switch {
	case doc.Kind == "" || doc.APIVersion == "":
		return r.untyped()
	case isEvent(doc):
		in.addEvent(doc)
		return nil
	case !known || !sameFamily(doc.APIVersion, k.apiVersion):
		if err := r.checkKindSpelling(); err != nil {
			return err
		}
		if toolSettings(doc) {
			in.notes.Add(note.FileNotRead.New("skipped, since a %s is not an object that a cluster holds", doc.Kind).At(doc.Start))
			return nil
		}
		r.namespaced = namespacedElsewhere(doc)
		r.file()
		r.addSurroundings()
		r.noteAutoscaler()
		r.keepForResizing()
		return nil
	case doc.APIVersion == k.apiVersion, origin == FromCluster && strings.Contains(doc.APIVersion, "beta"):
	case origin == FromCluster || removalOf(doc) == nil:
		return document.Errorf(doc.At("/apiVersion"), "%s is not served as %s; use %s", doc.Kind, doc.APIVersion, k.apiVersion)
	case r.unserved() != "" && !slices.Contains(controllerKinds, doc.Kind):
		// kubectl fails on this object alone, and still creates the workloads beside it.
		r.file()
		return nil
	}
	if origin == FromCluster {
		in.clusterKinds[doc.Kind] = true
	}
	in.added++
	if k.apiVersion != model.APIVersion && in.firstObject.File == "" {
		in.firstObject = doc.Start
	}
	r.file()
	return k.add(r)
}

// IsNode reports whether a document describes one or more nodes.
func IsNode(doc *document.Document) bool {
	return (doc.Kind == kindNode || doc.Kind == kindNodePool) && doc.APIVersion == kinds[doc.Kind].apiVersion
}

// IsSettings reports whether a document bears on placement but is no part of a cluster's state.
func IsSettings(doc *document.Document) bool {
	return doc.Kind == kindSchedulerConfig || doc.Kind == kindSecurityConfig || strings.HasPrefix(doc.APIVersion, "berth/") && !IsNode(doc)
}

// Appliable reports whether a document is one for `kubectl apply`, and not only for berth or another tool.
func Appliable(doc *document.Document) bool {
	return doc.Kind != "" && doc.APIVersion != "" && doc.APIVersion != model.APIVersion && doc.Kind != kindSchedulerConfig && doc.Kind != kindSecurityConfig && !toolSettings(doc)
}

func groupOf(apiVersion string) string {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		return ""
	}
	return group
}

// custom reports whether a group could be a custom resource's, which always has a dot in it.
func custom(apiVersion string) bool { return strings.Contains(groupOf(apiVersion), ".") }

// sameFamily tells a wrong version of a known kind from somebody else's kind of the same name.
func sameFamily(apiVersion, wanted string) bool {
	return groupOf(apiVersion) == groupOf(wanted) || !custom(apiVersion)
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
	_, known := kinds[doc.Kind]
	group := groupOf(doc.APIVersion)
	return doc.Found && (group == "skaffold" || group == "backstage.io" || !known && !doc.Has("/metadata"))
}

var validKind = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// checkKindSpelling refuses a near miss of a known kind in one of Kubernetes' own
// groups, which would otherwise pass quietly and take its pods with it.
func (r reading) checkKindSpelling() error {
	if r.lastSpelled == [2]string{r.doc.APIVersion, r.doc.Kind} && r.doc.APIVersion != model.APIVersion {
		return nil
	}
	meant := spelling.Nearest(r.doc.Kind, slices.Sorted(maps.Keys(kinds)))
	switch {
	case meant != "" && groupOf(kinds[meant].apiVersion) == groupOf(r.doc.APIVersion):
		return document.Errorf(r.doc.At("/kind"), "there is no kind %q in %s; did you mean %q?", r.doc.Kind, r.doc.APIVersion, meant)
	case !validKind.MatchString(r.doc.Kind):
		return document.Errorf(r.doc.At("/kind"), "%.40q is not a kind: a kind has only ASCII letters, digits and dashes", r.doc.Kind)
	case r.doc.APIVersion == model.APIVersion && r.doc.Has("/spec"):
		return document.Errorf(r.doc.At("/kind"), "there is no kind %q in %s, which has %s and %s", r.doc.Kind, model.APIVersion, kindNodePool, kindPolicy)
	}
	r.lastSpelled = [2]string{r.doc.APIVersion, r.doc.Kind}
	return nil
}
