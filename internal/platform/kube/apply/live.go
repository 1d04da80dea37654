package apply

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// RestartAnnotation is what `kubectl rollout restart` writes in a template.
const RestartAnnotation = "kubectl.kubernetes.io/restartedAt"

// dropServerFields leaves of a live object what a file could have set.
func dropServerFields(live object) {
	delete(live, "status")
	metadata := asObject(live["metadata"])
	maps.DeleteFunc(metadata, func(name string, _ any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, name)
	})
	annotations := asObject(metadata["annotations"])
	for _, key := range []string{corev1.LastAppliedConfigAnnotation, RecordAnnotation, MethodAnnotation} {
		delete(annotations, key)
	}
	for _, template := range templatesOf(live) {
		annotations := asObject(lookUp(template, "metadata", "annotations"))
		if annotations[snapshot.FingerprintKey] != nil {
			dropStandIns(lookUp(template, "spec"))
			addAccountAlias(asObject(lookUp(template, "spec")))
		}
		maps.DeleteFunc(annotations, func(key string, _ any) bool { return strings.HasPrefix(key, snapshot.FingerprintKey) })
	}
}

// templatesOf returns what is in each of the places where a controller may have its pod template.
func templatesOf(live object) []any {
	return []any{lookUp(live, "spec", "template"), lookUp(live, "spec", "jobTemplate", "spec", "template")}
}

// dropStandIns removes what a snapshot writes in place of a container's ConfigMaps and of the hosts of its
// probes and hooks. No file set those, and they must not pass for having been set by hand.
func dropStandIns(podSpec any) {
	for _, container := range slices.Concat(asList(lookUp(podSpec, "initContainers")), asList(lookUp(podSpec, "containers"))) {
		delete(asObject(container), "envFrom")
		delete(asObject(container), "lifecycle")
		for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
			delete(asObject(lookUp(container, probe)), "tcpSocket")
		}
	}
}

// addAccountAlias restores what early snapshots left out: the API server repeats serviceAccountName under its older name.
func addAccountAlias(podSpec object) {
	if name := podSpec["serviceAccountName"]; name != nil {
		podSpec["serviceAccount"] = name
	}
}

// seldomDropped are the fields that a file which lacks them has most likely never had: those
// that commands and controllers set, and those that cannot change.
var seldomDropped = [][]string{
	{"spec", "replicas"}, {"spec", "paused"}, {"spec", "suspend"}, {"spec", "updateStrategy", "rollingUpdate", "partition"},
	{"spec", "template", "metadata", "annotations", RestartAnnotation},
	{"spec", "serviceName"}, {"spec", "podManagementPolicy"}, {"spec", "completions"}, {"spec", "completionMode"}, {"spec", "managedBy"},
	{"spec", "volumeName"}, {"spec", "storageClassName"}, {"spec", "volumeMode"}, {"spec", "claimRef"}, {"spec", "scopes"},
	{"volumeBindingMode"}, {"reclaimPolicy"}, {"preemptionPolicy"},
}

// usuallyKept returns what berth assumes will stay of a live object when nothing shows which of its fields came from files.
func usuallyKept(live object) object {
	paths := seldomDropped
	if live["kind"] == "Namespace" {
		paths = [][]string{{"metadata"}}
	}
	kept := Fields{itself: {}}
	for _, path := range paths {
		// A partition of 0 is only the server's default, and would be refused beside OnDelete.
		if value := lookUp(live, path...); value == nil || value == int64(0) && path[len(path)-1] == "partition" {
			continue
		}
		fields := Fields{}
		for _, name := range slices.Backward(path) {
			fields = Fields{memberPrefix + name: fields}
		}
		kept = kept.union(fields)
	}
	return kept.valuesIn(live).(object)
}
