package object

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// Removal is an API version that Kubernetes no longer serves for some kinds.
type Removal struct {
	apiVersion string
	// kinds is empty for all of the version's kinds.
	kinds string
	// minor is the N of the first release 1.N without it.
	minor     uint
	successor string
}

// removals follows Kubernetes' deprecated API migration guide.
var removals = []Removal{
	{"extensions/v1beta1", "Deployment DaemonSet ReplicaSet", 16, "apps/v1"},
	{"extensions/v1beta1", "NetworkPolicy", 16, "networking.k8s.io/v1"},
	{"extensions/v1beta1", "PodSecurityPolicy", 16, "Pod Security admission"},
	{"extensions/v1beta1", "Ingress", 22, "networking.k8s.io/v1"},
	{"apps/v1beta1", "", 16, "apps/v1"},
	{"apps/v1beta2", "", 16, "apps/v1"},
	{
		"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
		22, "admissionregistration.k8s.io/v1",
	},
	{"apiextensions.k8s.io/v1beta1", "", 22, "apiextensions.k8s.io/v1"},
	{"apiregistration.k8s.io/v1beta1", "", 22, "apiregistration.k8s.io/v1"},
	{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", 22, "certificates.k8s.io/v1"},
	{"coordination.k8s.io/v1beta1", "Lease", 22, "coordination.k8s.io/v1"},
	{"networking.k8s.io/v1beta1", "Ingress IngressClass", 22, "networking.k8s.io/v1"},
	{"rbac.authorization.k8s.io/v1beta1", "", 22, "rbac.authorization.k8s.io/v1"},
	{"scheduling.k8s.io/v1beta1", "PriorityClass", 22, "scheduling.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", 22, "storage.k8s.io/v1"},
	{"autoscaling/v2beta1", "", 25, "autoscaling/v2"},
	{"batch/v1beta1", "CronJob", 25, "batch/v1"},
	{"discovery.k8s.io/v1beta1", "EndpointSlice", 25, "discovery.k8s.io/v1"},
	{"node.k8s.io/v1beta1", "RuntimeClass", 25, "node.k8s.io/v1"},
	{"policy/v1beta1", "PodDisruptionBudget", 25, "policy/v1"},
	{"policy/v1beta1", "PodSecurityPolicy", 25, "Pod Security admission"},
	{"autoscaling/v2beta2", "", 26, "autoscaling/v2"},
	{"flowcontrol.apiserver.k8s.io/v1beta1", "", 26, "flowcontrol.apiserver.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", 27, "storage.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta2", "", 29, "flowcontrol.apiserver.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta3", "", 32, "flowcontrol.apiserver.k8s.io/v1"},
}

// RemovalOf returns nil if Kubernetes has not stopped serving the document's apiVersion and kind.
func RemovalOf(doc *document.Document) *Removal {
	for i, r := range removals {
		if r.apiVersion == doc.APIVersion && (r.kinds == "" || slices.Contains(strings.Fields(r.kinds), doc.Kind)) {
			return &removals[i]
		}
	}
	return nil
}

// Refusal is empty if there is no removal, or if the version still serves the kind.
func (gone *Removal) Refusal(kind string, version release.Version) string {
	if gone == nil || version.Known() && version.Minor < gone.minor {
		return ""
	}
	return fmt.Sprintf("%s is not served as %s since Kubernetes 1.%d; use %s", kind, gone.apiVersion, gone.minor, gone.successor)
}
