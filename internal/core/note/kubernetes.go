package note

// The notes on what happens around a Kubernetes scheduler.
var (
	OperatorPods = define(Kind{
		ID: "operator-pods", Effect: Gap, AboutRoom: true,
		When:    "A file adds or changes a custom resource that makes pods, and berth does not know its kind or does not follow all of it.",
		Assumed: "its pods run, and leave room for the rest",
	})
	OperatorDefaults = define(Kind{
		ID: "operator-defaults", Effect: Assumption,
		When: "No pod of a custom resource is running. Its operator is taken to be installed with its default settings.",
	})
	OperatorKeepsPods = define(Kind{
		ID: "operator-keeps-pods", Effect: Info,
		When: "A file changes a custom resource, and its operator leaves running pods as they are, for good or for a time.",
	})
	CustomResource = define(Kind{
		ID: "custom-resource", Effect: Assumption, AboutRoom: true,
		When: "A file holds a custom resource with no sign that it makes pods.",
	})
	Webhook = define(Kind{
		ID: "webhook", Effect: Assumption,
		When: "A mutating webhook or policy may change new pods. They are planned as written, with the sidecars that berth knows.",
	})
	UnknownSidecar = define(Kind{
		ID: "unknown-sidecar", Effect: Gap,
		When:    "A pod asks for a sidecar whose size berth does not know, and no running pod shows it.",
		Assumed: "the sidecar requests nothing",
	})
	SidecarDefaults = define(Kind{
		ID: "sidecar-defaults", Effect: Assumption,
		When: "No running pod shows an injected sidecar, so it has its injector's default size.",
	})
	PodAutoscaler = define(Kind{
		ID: "pod-autoscaler", Effect: Assumption,
		When: "An autoscaler may change a workload's count or requests. Those in the inputs are planned, within its bounds.",
	})
	AutoscalerBound = define(Kind{
		ID: "autoscaler-bound", Effect: Info,
		When: "An autoscaler's minimum or maximum changes a workload's count.",
	})
	PeakUnknown = define(Kind{
		ID: "peak-unknown", Effect: Gap,
		When:    "With `--peak`, an autoscaler has no maximum, or its target or its whole kind is not known.",
		Assumed: "it adds no pods",
	})
	UnreadableAutoscaler = define(Kind{
		ID: "unreadable-autoscaler", Effect: Info,
		When: "An autoscaler cannot be decoded.",
	})
	NodeAutoscaler = define(Kind{
		ID: "node-autoscaler", Effect: Gap, MayPlace: true,
		When:    "An autoscaler might add the node that a replica waits for, and the inputs do not tell whether it would.",
		Assumed: "no node is added",
	})
	DeviceClaims = define(Kind{
		ID: "device-claims", Effect: Gap,
		When:    "A pod that needs a node claims devices, and the inputs do not show its claims, their classes, the devices or who holds them.",
		Assumed: "what the inputs do not show keeps no pod from its devices",
	})
	ResourceOfDevices = define(Kind{
		ID: "resource-of-devices", Effect: Gap, MayPlace: true,
		When:    "A pod requests an extended resource that no node has, and the inputs show only a part of what devices need to serve it.",
		Assumed: "no device serves it",
	})
	DeviceQuota = define(Kind{
		ID: "device-quota", Effect: Gap,
		When:    "A ResourceQuota caps the claims that a new pod would get, or the devices of a class that they ask for.",
		Assumed: "the quota has room",
	})
	SchedulingGroup = define(Kind{
		ID: "scheduling-group", Effect: Gap,
		When:    "A pod that needs a node belongs to a scheduling group.",
		Assumed: "the group holds no pod back",
	})
	OtherScheduler = define(Kind{
		ID: "other-scheduler", Effect: Gap,
		When:    "A pod that needs a node names a scheduler that berth does not know.",
		Assumed: "the other scheduler runs, and places as kube-scheduler does",
	})
	SchedulerExtension = define(Kind{
		ID: "scheduler-extension", Effect: Gap,
		When:    "The scheduler configuration has an extender or a plugin that berth does not know.",
		Assumed: "it rules out no node",
	})
	FilterOff = define(Kind{
		ID: "filter-off", Effect: Gap, MayPlace: true,
		When:    "The scheduler configuration turns off a filter, which berth still applies.",
		Assumed: "the filter still applies",
	})
	UnscorablePreference = define(Kind{
		ID: "unscorable-preference", Effect: Gap,
		When:    "A preferred node affinity has a value that kube-scheduler cannot parse. The pod waits if two nodes or more suit it.",
		Assumed: "only one node suits the pod, so that none is scored",
	})
	NamespaceLabels = define(Kind{
		ID: "namespace-labels", Effect: Assumption,
		When: "A rule selects namespaces by label, and the inputs lack some Namespace objects.",
	})
	TopologyLabels = define(Kind{
		ID: "topology-labels", Effect: Gap,
		When:    "A hard rule tests a zone or region label on pods, which newer clusters copy from the node.",
		Assumed: "new pods get no such label",
	})
	LimitRangeOrder = define(Kind{
		ID: "limitrange-order", Effect: Gap,
		When:    "Two LimitRanges give different defaults, and the API server may apply either.",
		Assumed: "the first by name applies",
	})
	VolumeNotInInputs = define(Kind{
		ID: "volume-not-in-inputs", Effect: Assumption,
		When: "The inputs list no claims, volumes or storage classes. berth assumes that those which a pod needs exist and suit any node.",
	})
	VolumesNotListed = define(Kind{
		ID: "volumes-not-listed", Effect: Gap, MayPlace: true,
		When:    "A claim needs an existing PersistentVolume, and the inputs list none of the cluster's.",
		Assumed: "the cluster has no such volume",
	})
	VolumeZone = define(Kind{
		ID: "volume-zone", Effect: Assumption,
		When: "A storage class provisions before the pod has a node. berth assumes that the volume is made where the pod fits.",
	})
	InlineDisk = define(Kind{
		ID: "inline-disk", Effect: Assumption,
		When: "A pod names a disk directly. berth assumes that the disk is free, and within the attach limit.",
	})
	StorageCapacity = define(Kind{
		ID: "storage-capacity", Effect: Assumption,
		When: "A new volume's driver reports its free storage, and the inputs list no CSIStorageCapacity. " +
			"berth assumes that every node has room.",
	})
	AttachLimit = define(Kind{
		ID: "attach-limit", Effect: Gap,
		When:    "A storage class has unbound volumes of another driver than its own, and a driver has an attach limit.",
		Assumed: "the limit of the class's driver is the one that counts",
	})
	SharedDisk = define(Kind{
		ID: "shared-disk", Effect: Assumption,
		When: "Only the scheduler's scores send a replica to the node that has its `ReadWriteOnce` claim. " +
			"berth assumes that they stay as they are.",
	})
	DiskAttaches = define(Kind{
		ID: "disk-attaches", Effect: Assumption,
		When: "The inputs show neither the volume of a shared `ReadWriteOnce` claim nor its CSIDriver. " +
			"berth assumes that it attaches to one node.",
	})
	DiskDetached = define(Kind{
		ID: "disk-detached", Effect: Assumption,
		When: "A replica with a `ReadWriteOnce` claim loses its node. berth assumes that the Node is deleted or marked out of service, " +
			"which frees the volume.",
	})
	RevisionUnknown = define(Kind{
		ID: "revision-unknown", Effect: Assumption,
		When: "The inputs hold pods but not the revision that made them. Those with the same images and resources count as up to date.",
	})
	StillStarting = define(Kind{
		ID: "still-starting", Effect: Assumption,
		When: "A young pod is not ready yet. berth assumes that it becomes ready.",
	})
	FailureMayRecur = define(Kind{
		ID: "failure-may-recur", Effect: Gap,
		When:    "The cluster reports that it cannot create, place or start a workload's pods, and the files may or may not cure that.",
		Assumed: "the files cure it",
	})
	SchedulerSilent = define(Kind{
		ID: "scheduler-silent", Effect: Gap,
		When:    "A pod has had no node for ten minutes, and its scheduler has not said why.",
		Assumed: "its scheduler places it",
	})
	JustFailing = define(Kind{
		ID: "just-failing", Effect: Gap,
		When:    "A container cannot be pulled or created, but has been failing for less than two minutes.",
		Assumed: "it starts at a later try",
	})
	FailureReplaced = define(Kind{
		ID: "failure-replaced", Effect: Assumption,
		When: "Pods cannot start, and the deploy changes or adds what they fail on. berth assumes that they, or their replacements, then start.",
	})
	SuspendedJobChange = define(Kind{
		ID: "suspended-job-change", Effect: Assumption,
		When: "A file changes a suspended Job's template, which the API server allows only in part, and a snapshot does not show it all.",
	})
	FailedIndexes = define(Kind{
		ID: "failed-indexes", Effect: Info,
		When: "Some indexes of a Job have failed for good, and get no pod.",
	})
	FailedIndexesUnknown = define(Kind{
		ID: "failed-indexes-unknown", Effect: Assumption,
		When: "The snapshot does not say which of a Job's indexes have failed for good, so all are planned again.",
	})
	ZoneEvictions = define(Kind{
		ID: "zone-evictions", Effect: Gap,
		When:    "So much of a zone is lost that Kubernetes slows its evictions there, or stops them.",
		Assumed: "the replicas are evicted all the same",
	})
)
