package object

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/input/config"
)

// The names of the kinds in the table.
const (
	AKSNodeClass                 = "AKSNodeClass"
	CSIDriver                    = "CSIDriver"
	CSINode                      = "CSINode"
	CSIStorageCapacity           = "CSIStorageCapacity"
	ConfigMap                    = "ConfigMap"
	ControllerRevision           = "ControllerRevision"
	CronJob                      = "CronJob"
	DaemonSet                    = "DaemonSet"
	Deployment                   = "Deployment"
	DeviceClass                  = "DeviceClass"
	DeviceTaintRule              = "DeviceTaintRule"
	EC2NodeClass                 = "EC2NodeClass"
	EKSNodeClass                 = "NodeClass"
	Event                        = "Event"
	HorizontalPodAutoscaler      = "HorizontalPodAutoscaler"
	Job                          = "Job"
	KarpenterNodePool            = "NodePool.karpenter.sh"
	LimitRange                   = "LimitRange"
	MutatingAdmissionPolicy      = "MutatingAdmissionPolicy"
	MutatingWebhookConfiguration = "MutatingWebhookConfiguration"
	Namespace                    = "Namespace"
	NewerEvent                   = "Event.events.k8s.io"
	Node                         = "Node"
	NodeClaim                    = "NodeClaim"
	NodePool                     = config.KindNodePool
	PersistentVolume             = "PersistentVolume"
	PersistentVolumeClaim        = "PersistentVolumeClaim"
	Pod                          = "Pod"
	PodDisruptionBudget          = "PodDisruptionBudget"
	PodSecurityConfiguration     = "PodSecurityConfiguration"
	Policy                       = config.KindPolicy
	PriorityClass                = "PriorityClass"
	ReplicaSet                   = "ReplicaSet"
	ReplicationController        = "ReplicationController"
	ResourceClaim                = "ResourceClaim"
	ResourceClaimTemplate        = "ResourceClaimTemplate"
	ResourceSlice                = "ResourceSlice"
	ResourceQuota                = "ResourceQuota"
	RuntimeClass                 = "RuntimeClass"
	ScaledObject                 = "ScaledObject"
	SchedulerConfiguration       = "KubeSchedulerConfiguration"
	Secret                       = "Secret"
	Service                      = "Service"
	ServiceAccount               = "ServiceAccount"
	StatefulSet                  = "StatefulSet"
	StorageClass                 = "StorageClass"
	VerticalPodAutoscaler        = "VerticalPodAutoscaler"
	WorkloadKind                 = config.KindWorkloadKind
)

const withoutNodeClass = "the class that a NodePool names is assumed to be ready, with the pod slots that running nodes show"

const withoutController = "their pods count as they are, but replicas that they have yet to create do not"

// Kinds is the table of every kind that berth reads. Reading, listing, redacting and watching all go by it, and tests
// hold the shipped roles to it.
//
// A live read lists them in this order. The lists are not of one instant, so an object comes before those that it
// refers to: a pod's claim is then never missed for being too new.
var Kinds = []*Kind{
	{
		Name: Node, APIVersion: "v1", Plural: "nodes", EmptyList: &corev1.NodeList{},
		Listing: Listed, NeededFor: AnyAnswer, Watching: WatchedToSchedule,
	},
	{
		Name: Pod, APIVersion: "v1", Plural: "pods", Namespaced: true, EmptyList: &corev1.PodList{},
		Listing: Listed, NeededFor: AnyAnswer, Watching: WatchedToSchedule,
	},
	{
		Name: CronJob, APIVersion: "batch/v1", Plural: "cronjobs", Namespaced: true, EmptyList: &batchv1.CronJobList{},
		Workload: true, Merged: true, Listing: Listed, NeededFor: EveryVerdict,
		IfUnread: withoutController,
	},
	{
		Name: Job, APIVersion: "batch/v1", Plural: "jobs", Namespaced: true, EmptyList: &batchv1.JobList{},
		Workload: true, Merged: true, Listing: Listed, NeededFor: EveryVerdict, Watching: WatchedToReport,
		IfUnread: withoutController,
	},
	{
		Name: Deployment, APIVersion: "apps/v1", Plural: "deployments", Namespaced: true, EmptyList: &appsv1.DeploymentList{},
		Workload: true, Merged: true, Listing: Listed, NeededFor: EveryVerdict,
		IfUnread: withoutController,
	},
	{
		Name: ReplicaSet, APIVersion: "apps/v1", Plural: "replicasets", Namespaced: true, EmptyList: &appsv1.ReplicaSetList{},
		Workload: true, Merged: true, Listing: Listed, Watching: WatchedToSchedule,
		IfUnread: "which revision a Deployment's pod belongs to is judged by its images and resources",
	},
	{
		Name: ReplicationController, APIVersion: "v1", Plural: "replicationcontrollers", Namespaced: true,
		EmptyList: &corev1.ReplicationControllerList{},
		Workload:  true, Merged: true, Listing: Listed, NeededFor: EveryVerdict, Watching: WatchedToSchedule,
		IfUnread: withoutController,
	},
	{
		Name: StatefulSet, APIVersion: "apps/v1", Plural: "statefulsets", Namespaced: true, EmptyList: &appsv1.StatefulSetList{},
		Workload: true, Merged: true, Listing: Listed, NeededFor: EveryVerdict, Watching: WatchedToSchedule,
		IfUnread: withoutController,
	},
	{
		Name: DaemonSet, APIVersion: "apps/v1", Plural: "daemonsets", Namespaced: true, EmptyList: &appsv1.DaemonSetList{},
		Workload: true, Merged: true, Listing: Listed, NeededFor: EveryVerdict, Watching: WatchedToReport,
		IfUnread: withoutController,
	},
	{
		Name: ControllerRevision, APIVersion: "apps/v1", Plural: "controllerrevisions", Namespaced: true,
		EmptyList: &appsv1.ControllerRevisionList{},
		Listing:   Listed,
		IfUnread:  "earlier revisions of StatefulSets and DaemonSets are unknown",
	},
	{
		Name: Namespace, APIVersion: "v1", Plural: "namespaces", EmptyList: &corev1.NamespaceList{},
		Merged: true, Listing: Listed, NeededFor: NewPods, Watching: WatchedToSchedule,
		IfUnread: "their labels are unknown, so Pod Security, sidecars and affinity across namespaces may be misjudged",
	},
	{
		Name: Service, APIVersion: "v1", Plural: "services", Namespaced: true, EmptyList: &corev1.ServiceList{},
		Merged: true, Listing: Listed, Watching: WatchedToSchedule,
		IfUnread: "default spreading ignores them, so other nodes may be chosen",
	},
	{
		Name: ServiceAccount, APIVersion: "v1", Plural: "serviceaccounts", Namespaced: true, EmptyList: &corev1.ServiceAccountList{},
		Partial: true, Listing: ListedByName,
		IfUnread: "an account that a pod names is assumed to exist",
	},
	{
		Name: ConfigMap, APIVersion: "v1", Plural: "configmaps", Namespaced: true, EmptyList: &corev1.ConfigMapList{},
		Partial: true, Listing: ListedByName,
		IfUnread: "a ConfigMap that a pod needs is assumed to exist",
	},
	{
		Name: LimitRange, APIVersion: "v1", Plural: "limitranges", Namespaced: true, EmptyList: &corev1.LimitRangeList{},
		Merged: true, Listing: Listed, NeededFor: NewPods,
		IfUnread: "new pods may get default requests, or be refused, where the plan shows neither",
	},
	{
		Name: ResourceQuota, APIVersion: "v1", Plural: "resourcequotas", Namespaced: true, EmptyList: &corev1.ResourceQuotaList{},
		Merged: true, Listing: Listed, NeededFor: NewPods,
		IfUnread: "a quota may refuse new pods that the plan places",
	},
	{
		Name: PersistentVolumeClaim, APIVersion: "v1", Plural: "persistentvolumeclaims", Namespaced: true,
		EmptyList: &corev1.PersistentVolumeClaimList{},
		Merged:    true, Listing: Listed, NeededFor: NewClaims, Watching: WatchedToSchedule,
		IfUnread: "claims are assumed to exist and to suit any node",
	},
	{
		Name: PersistentVolume, APIVersion: "v1", Plural: "persistentvolumes", EmptyList: &corev1.PersistentVolumeList{},
		Merged: true, Listing: Listed, NeededFor: NewClaims, Watching: WatchedToSchedule,
		IfUnread: "bound volumes are assumed to suit any node, and a claim that needs an existing one finds none",
	},
	{
		Name: StorageClass, APIVersion: "storage.k8s.io/v1", Plural: "storageclasses", EmptyList: &storagev1.StorageClassList{},
		Merged: true, Listing: Listed, NeededFor: NewClaims, Watching: WatchedToSchedule,
		IfUnread: "unbound claims are assumed to be provisioned where their pods land",
	},
	{
		Name: CSINode, APIVersion: "storage.k8s.io/v1", Plural: "csinodes", EmptyList: &storagev1.CSINodeList{},
		Listing: Listed, Watching: WatchedToSchedule,
		IfUnread: "limits on attached volumes are not checked",
	},
	{
		Name: CSIDriver, APIVersion: "storage.k8s.io/v1", Plural: "csidrivers", EmptyList: &storagev1.CSIDriverList{},
		Merged: true, Listing: Listed, Watching: WatchedToSchedule,
		IfUnread: "drivers are assumed to have room for new volumes, and to attach each to one node",
	},
	{
		Name: CSIStorageCapacity, APIVersion: "storage.k8s.io/v1", Plural: "csistoragecapacities", Namespaced: true,
		EmptyList: &storagev1.CSIStorageCapacityList{},
		Listing:   Listed, Watching: WatchedToSchedule,
		IfUnread: "every node is assumed to have room for new volumes",
	},
	{
		Name: PriorityClass, APIVersion: "scheduling.k8s.io/v1", Plural: "priorityclasses",
		EmptyList: &schedulingv1.PriorityClassList{},
		Merged:    true, Listing: Listed,
		IfUnread: "a class that a pod names is assumed to exist, and none to be the default",
	},
	{
		Name: RuntimeClass, APIVersion: "node.k8s.io/v1", Plural: "runtimeclasses", EmptyList: &nodev1.RuntimeClassList{},
		Merged: true, Listing: Listed,
		IfUnread: "a class that a pod names is assumed to exist and to suit any node",
	},
	{
		Name: PodDisruptionBudget, APIVersion: "policy/v1", Plural: "poddisruptionbudgets", Namespaced: true,
		EmptyList: &policyv1.PodDisruptionBudgetList{},
		Merged:    true, Listing: Listed, Watching: WatchedToSchedule,
		IfUnread: "preemption may choose other victims",
	},
	{
		Name: HorizontalPodAutoscaler, APIVersion: "autoscaling/v2", Plural: "horizontalpodautoscalers", Namespaced: true,
		EmptyList: &autoscalingv2.HorizontalPodAutoscalerList{},
		Partial:   true, Merged: true, Listing: Listed, NeededFor: NewPods,
		IfUnread: "an autoscaler may change replica counts",
	},
	{
		Name: MutatingWebhookConfiguration, APIVersion: "admissionregistration.k8s.io/v1", Plural: "mutatingwebhookconfigurations",
		EmptyList: &admissionv1.MutatingWebhookConfigurationList{},
		Partial:   true, Listing: Listed,
		IfUnread: "a webhook may change new pods, for instance by adding sidecars",
	},
	{
		Name: Event, APIVersion: "v1", Plural: "events", Namespaced: true, EmptyList: &corev1.EventList{},
		Partial: true, Listing: Listed, Watching: WatchedToReport,
		IfUnread: "the cluster's own warnings about pods are unknown",
		// A kill for a failed probe is a normal event, so only the commonest of those are left out.
		FieldSelector: "reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started,reason!=SuccessfulCreate," +
			"reason!=SuccessfulDelete,reason!=ScalingReplicaSet,reason!=Completed,reason!=SawCompletedJob",
	},
	{
		Name: ResourceClaim, APIVersion: DeviceAPI, Plural: "resourceclaims", Namespaced: true,
		EmptyList: &resourcev1.ResourceClaimList{},
		Merged:    true, Listing: ListedIfServed, NeededFor: NewDeviceClaims,
		IfUnread: "berth cannot tell which devices are in use",
		Watching: WatchedForDevices,
	},
	{
		Name: ResourceClaimTemplate, APIVersion: DeviceAPI, Plural: "resourceclaimtemplates", Namespaced: true,
		EmptyList: &resourcev1.ResourceClaimTemplateList{},
		Merged:    true, Listing: ListedIfServed, NeededFor: NewDeviceClaims,
		IfUnread: "berth cannot tell which devices a pod claims",
	},
	{
		Name: DeviceClass, APIVersion: DeviceAPI, Plural: "deviceclasses",
		EmptyList: &resourcev1.DeviceClassList{},
		Merged:    true, Listing: ListedIfServed, NeededFor: NewDeviceClaims,
		IfUnread: "berth cannot tell which devices a request selects",
		Watching: WatchedForDevices,
	},
	{
		Name: ResourceSlice, APIVersion: DeviceAPI, Plural: "resourceslices",
		EmptyList: &resourcev1.ResourceSliceList{},
		Listing:   ListedIfServed, NeededFor: NewDeviceClaims,
		IfUnread: "berth cannot tell which devices the nodes have",
		Watching: WatchedForDevices,
	},
	{
		Name: DeviceTaintRule, APIVersion: DeviceAPI, Plural: "devicetaintrules",
		EmptyList: &resourcev1.DeviceTaintRuleList{},
		Merged:    true, Listing: ListedIfServed, NeededFor: NewDeviceClaims,
		IfUnread: "a device may have a taint that keeps a pod from it",
		Watching: WatchedForDevices,
	},
	{
		Name: MutatingAdmissionPolicy, APIVersion: "admissionregistration.k8s.io/v1", Plural: "mutatingadmissionpolicies",
		Partial: true, Listing: ListedIfServed,
		IfUnread: "a policy may change new pods",
	},
	{
		Name: ScaledObject, APIVersion: "keda.sh/v1alpha1", Plural: "scaledobjects", Namespaced: true,
		Partial: true, Merged: true, Listing: ListedIfServed,
		IfUnread: "their bounds are taken from the HorizontalPodAutoscalers that KEDA makes for them",
	},
	{
		Name: VerticalPodAutoscaler, APIVersion: "autoscaling.k8s.io/v1", Plural: "verticalpodautoscalers", Namespaced: true,
		Partial: true, Listing: ListedIfServed,
		IfUnread: "an autoscaler may change requests",
	},
	{
		Name: KarpenterNodePool, APIVersion: "karpenter.sh/v1", Plural: "nodepools",
		Partial: true, Listing: ListedIfServed,
		IfUnread: "Karpenter's pools are known only by the nodes that they have",
	},
	{
		Name: NodeClaim, APIVersion: "karpenter.sh/v1", Plural: "nodeclaims",
		Partial: true, Listing: ListedIfServed,
		IfUnread: "nodes that Karpenter has ordered already are planned again",
	},
	{
		Name: EC2NodeClass, APIVersion: "karpenter.k8s.aws/v1", Plural: "ec2nodeclasses",
		Partial: true, Listing: ListedIfServed,
		IfUnread: withoutNodeClass,
	},
	{
		Name: AKSNodeClass, APIVersion: "karpenter.azure.com/v1beta1", Plural: "aksnodeclasses",
		Partial: true, Listing: ListedIfServed,
		IfUnread: withoutNodeClass,
	},
	{
		Name: EKSNodeClass, APIVersion: "eks.amazonaws.com/v1", Plural: "nodeclasses",
		Partial: true, Listing: ListedIfServed,
		IfUnread: withoutNodeClass,
	},

	{
		Name: NewerEvent, APIVersion: "events.k8s.io/v1", Plural: "events", Namespaced: true, EmptyList: &eventsv1.EventList{},
		Partial: true,
	},
	{
		Name: Secret, APIVersion: "v1", Plural: "secrets", Namespaced: true, EmptyList: &corev1.SecretList{},
		Partial: true,
	},
	{Name: SchedulerConfiguration, APIVersion: "kubescheduler.config.k8s.io/v1"},
	{Name: PodSecurityConfiguration, APIVersion: "pod-security.admission.config.k8s.io/v1"},
	{Name: NodePool, APIVersion: api.Version},
	{Name: Policy, APIVersion: api.Version},
	{Name: WorkloadKind, APIVersion: api.Version},
}
