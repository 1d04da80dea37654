package object

import (
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// builtInAPIs are the stable APIs of Kubernetes that charts ask about, with the N of the first release 1.N that has each.
var builtInAPIs = []struct {
	apiVersion, kinds string
	since             uint
}{
	{"v1", "ConfigMap Endpoints LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod ResourceQuota Secret " +
		"Service ServiceAccount", 1},
	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", 16},
	{"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", 30},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", 16},
	{"apiregistration.k8s.io/v1", "APIService", 10},
	{"apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet", 9},
	{"autoscaling/v1", "HorizontalPodAutoscaler", 2},
	{"autoscaling/v2", "HorizontalPodAutoscaler", 23},
	{"batch/v1", "Job", 2},
	{"batch/v1", "CronJob", 21},
	{"certificates.k8s.io/v1", "CertificateSigningRequest", 19},
	{"coordination.k8s.io/v1", "Lease", 14},
	{"discovery.k8s.io/v1", "EndpointSlice", 21},
	{"flowcontrol.apiserver.k8s.io/v1", "FlowSchema PriorityLevelConfiguration", 29},
	{"networking.k8s.io/v1", "NetworkPolicy", 7},
	{"networking.k8s.io/v1", "Ingress IngressClass", 19},
	{"node.k8s.io/v1", "RuntimeClass", 20},
	{"policy/v1", "PodDisruptionBudget", 21},
	{"rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding Role RoleBinding", 8},
	{"resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", 34},
	{"scheduling.k8s.io/v1", "PriorityClass", 14},
	{"storage.k8s.io/v1", "CSIDriver CSINode StorageClass VolumeAttachment", 18},
}

// BuiltInAPIs returns what release 1.minor serves, as in policy/v1 and policy/v1/PodDisruptionBudget.
func BuiltInAPIs(minor uint) (apis []string) {
	add := func(apiVersion, kinds string) {
		apis = append(apis, apiVersion)
		for kind := range strings.FieldsSeq(kinds) {
			apis = append(apis, apiVersion+"/"+kind)
		}
	}
	for _, api := range builtInAPIs {
		if minor >= api.since {
			add(api.apiVersion, api.kinds)
		}
	}
	for _, gone := range removals {
		if minor < gone.minor && gone.kinds != "" {
			add(gone.apiVersion, gone.kinds)
		}
	}
	return apis
}

// APIsDefinedBy returns what a CustomResourceDefinition has the cluster serve.
func APIsDefinedBy(doc *document.Document) (apis []string) {
	var spec struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
	}
	_ = json.Unmarshal(doc.Value("/spec"), &spec) // one that cannot be read serves nothing
	for _, version := range spec.Versions {
		if version.Served {
			apis = append(apis, spec.Group+"/"+version.Name, spec.Group+"/"+version.Name+"/"+spec.Names.Kind)
		}
	}
	return apis
}

// KustomizeGroup is that of a Kustomization.
const KustomizeGroup = "kustomize.config.k8s.io"
