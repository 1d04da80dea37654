package kube

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ListedKind is a kind that is read from a live cluster and saved in snapshots.
type ListedKind struct {
	APIVersion, Kind, Plural string
	// EmptyList is to be copied, not filled.
	EmptyList runtime.Object
	// withoutIt says how an answer may be wrong if the kind cannot be listed. It is
	// empty where there can be no answer.
	withoutIt string
	redact    redaction
}

// Required reports whether no answer can be given without the kind.
func (k ListedKind) Required() bool { return k.withoutIt == "" }

// NamesOnly reports whether the server is asked for no more than the metadata of the kind's objects.
func (k ListedKind) NamesOnly() bool {
	_, partial := k.EmptyList.(*metav1.PartialObjectMetadataList)
	return partial
}

// FieldSelector narrows the kind's list to what berth reads of it.
func (k ListedKind) FieldSelector() string {
	if k.Kind == kindEvent {
		// A kill for a failed probe is a normal event, so only the commonest of those are left out.
		return "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started," +
			"reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=ScalingReplicaSet,reason!=Completed,reason!=SawCompletedJob"
	}
	return ""
}

const withoutController = "their pods count as they are, but replicas that they have yet to create do not"

// ListedKinds is in the order of reading. The lists are not of one instant, so what
// refers comes before what it refers to: a pod's claim is then never missed for being too new.
var ListedKinds = []ListedKind{
	{"v1", "Node", "nodes", &corev1.NodeList{}, "", redacting(redactNode)},
	{"v1", "Pod", "pods", &corev1.PodList{}, "", redacting(redactPod)},
	{"batch/v1", "CronJob", "cronjobs", &batchv1.CronJobList{}, withoutController, redacting(redactCronJob)},
	{"batch/v1", "Job", "jobs", &batchv1.JobList{}, withoutController, redacting(redactJob)},
	{"apps/v1", "Deployment", "deployments", &appsv1.DeploymentList{}, withoutController, redacting(redactDeployment)},
	{"apps/v1", "ReplicaSet", "replicasets", &appsv1.ReplicaSetList{},
		"which revision a Deployment's pod belongs to is judged by its images and resources", redacting(redactReplicaSet)},
	{"v1", "ReplicationController", "replicationcontrollers", &corev1.ReplicationControllerList{}, withoutController, redacting(redactReplicationController)},
	{"apps/v1", "StatefulSet", "statefulsets", &appsv1.StatefulSetList{}, withoutController, redacting(redactStatefulSet)},
	{"apps/v1", "DaemonSet", "daemonsets", &appsv1.DaemonSetList{}, withoutController, redacting(redactDaemonSet)},
	{"apps/v1", "ControllerRevision", "controllerrevisions", &appsv1.ControllerRevisionList{},
		"earlier revisions of StatefulSets and DaemonSets are unknown", redacting(redactRevision)},
	{"v1", "Namespace", "namespaces", &corev1.NamespaceList{},
		"a namespaceSelector sees only a namespace's name, so affinity across namespaces may be misjudged", redacting(redactNamespace)},
	{"v1", "Service", "services", &corev1.ServiceList{},
		"default spreading ignores them, so other nodes may be chosen", redacting(redactService)},
	{"v1", "ServiceAccount", "serviceaccounts", &metav1.PartialObjectMetadataList{}, "an account that a pod names is assumed to exist", redactToName},
	{"v1", "ConfigMap", "configmaps", &metav1.PartialObjectMetadataList{}, "a ConfigMap that a pod needs is assumed to exist", redactToName},
	{"v1", "LimitRange", "limitranges", &corev1.LimitRangeList{},
		"new pods may get default requests, or be refused, where the plan shows neither", redacting(redactLimitRange)},
	{"v1", "ResourceQuota", "resourcequotas", &corev1.ResourceQuotaList{},
		"a quota may refuse new pods that the plan places", redacting(redactQuota)},
	{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", &corev1.PersistentVolumeClaimList{},
		"claims are assumed to exist and to suit any node", redacting(redactClaim)},
	{"v1", "PersistentVolume", "persistentvolumes", &corev1.PersistentVolumeList{},
		"bound volumes are assumed to suit any node, and a claim that needs an existing one finds none", redacting(redactVolume)},
	{"storage.k8s.io/v1", "StorageClass", "storageclasses", &storagev1.StorageClassList{},
		"unbound claims are assumed to be provisioned where their pods land", redacting(redactStorageClass)},
	{"storage.k8s.io/v1", "CSINode", "csinodes", &storagev1.CSINodeList{},
		"limits on attached volumes are not checked", redacting(redactCSINode)},
	{"storage.k8s.io/v1", "CSIDriver", "csidrivers", &storagev1.CSIDriverList{},
		"drivers are assumed to have room for new volumes", redacting(redactCSIDriver)},
	{"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", &schedulingv1.PriorityClassList{},
		"a class that a pod names is assumed to exist, and none to be the default", redacting(redactPriorityClass)},
	{"node.k8s.io/v1", "RuntimeClass", "runtimeclasses", &nodev1.RuntimeClassList{},
		"a class that a pod names is assumed to exist and to suit any node", redacting(redactRuntimeClass)},
	{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", &policyv1.PodDisruptionBudgetList{},
		"preemption may choose other victims", redacting(redactBudget)},
	{"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", &autoscalingv2.HorizontalPodAutoscalerList{},
		"an autoscaler may change replica counts", redacting(redactAutoscaler)},
	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", &admissionv1.MutatingWebhookConfigurationList{},
		"a webhook may change new pods, for instance by adding sidecars", redacting(redactWebhooks)},
	{"v1", "Event", "events", &corev1.EventList{}, "the cluster's own warnings about pods are unknown", redacting(redactEvent)},
}
