package check

import "slices"

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Severities lists them, the most severe first.
var Severities = []Severity{Error, Warning, Note}

// AtLeast reports whether a severity is at least as severe as another. It is false if the other is not a severity.
func (s Severity) AtLeast(other Severity) bool {
	return slices.Index(Severities, s) <= slices.Index(Severities, other)
}

// Kind is one thing that check looks for. Its ID is a promise to users.
type Kind struct {
	ID       string
	Severity Severity
	Topic    string
	// NeedsNodes is set if it cannot be looked for in files alone.
	NeedsNodes bool
	// Summary says when it is found. A finding may replace Consequence and Remedy with more exact ones.
	Summary, Consequence, Remedy string
}

// Catalogue lists every kind, in the order of the reference.
var Catalogue []*Kind

func define(kind Kind) *Kind {
	Catalogue = append(Catalogue, &kind)
	return &kind
}

// IDs lists the ids of all kinds.
func IDs() (ids []string) {
	for _, kind := range Catalogue {
		ids = append(ids, kind.ID)
	}
	return ids
}

const (
	onResources = "Resources"
	onPlacement = "Placement"
	onPolicy    = "Policy"
)

var (
	sizeWithoutUnit = define(Kind{"size-too-small", Error, onResources, false,
		"A memory or storage size is under 1Mi, as `400m` and `512` are.",
		"The suffix m means thousandths and none means bytes, so a request reserves nothing and a limit kills the container as it starts.",
		"Write the unit, as in 400Mi."})
	limitBecomesRequest = define(Kind{"limit-becomes-request", Warning, onResources, false,
		"A container has a CPU or memory limit and no request for it.",
		"Kubernetes reserves the whole limit on the node, whether it is used or not.",
		"Write the request out, at what it normally uses."})
	noCPURequest = define(Kind{"no-cpu-request", Warning, onResources, false,
		"A container requests no CPU, even after defaults.",
		"The scheduler counts it as free, so it can be packed onto a busy node, where it has the smallest share.",
		"Request what it normally uses; berth rightsize or berth run measures that."})
	noMemoryRequest = define(Kind{"no-memory-request", Warning, onResources, false,
		"A container requests no memory, even after defaults.",
		"The scheduler counts it as free, so its node can run out of memory while it looks empty.",
		"Request its peak use; berth rightsize or berth run measures that."})
	memoryFarUnderLimit = define(Kind{"memory-request-far-under-limit", Warning, onResources, false,
		"A memory request is less than half of its limit.",
		"Only the request is reserved, so the node can run out and kill it while it is still within its limit.",
		"Raise the request to the limit, or lower the limit."})
	cpuLimitThrottles = define(Kind{"cpu-limit-throttles", Warning, onResources, false,
		"A long-running container's CPU limit is under one core.",
		"One busy thread is paused for part of every 100 ms, even on an idle machine.",
		"Remove the limit and keep the request, or raise it to a core or more."})
	scratchNotRequested = define(Kind{"emptydir-not-requested", Warning, onResources, false,
		"A pod has an emptyDir on disk and no ephemeral-storage request.",
		"The scheduler reserves no disk for it, and under disk pressure it is among the first evicted.",
		"Request ephemeral-storage for what it writes."})
	qosClass = define(Kind{"qos-class", Note, onResources, false,
		"Each Kubernetes workload's QoS class.",
		"The class decides whom the kernel kills first when a node runs out of memory.",
		"To be among the last, set every container's requests equal to its limits."})
	evictedFirst = define(Kind{"evicted-first", Note, onResources, false,
		"The workload that a kubelet would pick first among those checked.",
		"Under memory pressure the kubelet evicts those above their request, the lowest priority first, and then the furthest above.",
		"To protect it, request its peak memory or give it a higher priority."})

	matchesNoNode = define(Kind{"rule-matches-no-node", Error, onPlacement, true,
		"No node meets a rule, or all of a workload's rules together.",
		"Its replicas wait for ever.",
		"Correct the rule or label a node; berth why looks for a fix."})
	runsNowhere = define(Kind{"runs-nowhere", Warning, onPlacement, true,
		"No node meets the rules of a DaemonSet or global service.",
		"It has no replicas, and nothing reports that as an error.",
		"Correct the rule, unless such nodes are yet to come."})
	matchesOneNode = define(Kind{"rule-matches-one-node", Warning, onPlacement, true,
		"Only one of several nodes meets a workload's rules.",
		"While that node is down or drained, the workload cannot run.",
		"Let a second node qualify."})
	doesNotFit = define(Kind{"does-not-fit", Error, onPlacement, true,
		"Replicas are left waiting, in at least one trial.",
		"The workload runs short of replicas.",
		"berth why names the cause and looks for a fix."})
	notRunning = define(Kind{"not-running", Error, onPlacement, true,
		"Replicas do not start, are on a failed or deleted node, are about to be evicted with nowhere to go, or are held back.",
		"The workload runs short of replicas.",
		"berth why names the cause."})
	replicasLost = define(Kind{"replicas-lost", Error, onPlacement, true,
		"Replicas lose their node and nothing replaces them, or a swarm loses its quorum.",
		"They stay down until somebody acts.",
		"berth plan shows what is lost, and why."})
	oneFailureDomain = define(Kind{"one-failure-domain", Warning, onPlacement, true,
		"All of two or more replicas are on one node or in one zone, where there are others.",
		"One failure takes every replica down.",
		"Spread it, as with spread: [zone] in a placement block, and let it use nodes elsewhere."})
	spreadLabelIncomplete = define(Kind{"spread-label-incomplete", Warning, onPlacement, true,
		"Some of the nodes that a workload may use lack a label that it spreads over.",
		"Kubernetes avoids or excludes those nodes, and Swarm treats them as one more group with a full share.",
		"Label every node, or keep the workload off those without the label."})
	deviceSelectorFails = define(Kind{"device-selector-fails", Warning, onPlacement, true,
		"A device selector ends in an error on a device of a node that the workload may use, as when it reads an attribute that is not there.",
		"Once the scheduler tries that device it gives up on the pod, even where other devices would suit it.",
		"Test with has() for each attribute that some device lacks."})
	sharedDeviceClaim = define(Kind{"shared-device-claim", Warning, onPlacement, true,
		"Two or more replicas name one ResourceClaim, whose devices belong to one node.",
		"They all get the same devices, so they must all fit on that node, and all fail with it.",
		"Name a ResourceClaimTemplate instead, so that each replica gets its own."})
	wildcardToleration = define(Kind{"wildcard-toleration", Warning, onPlacement, false,
		"A workload other than a DaemonSet tolerates taints of every key.",
		"It can land on dedicated and failing nodes, or stay on a dead one.",
		"Tolerate the taints that it needs by their keys."})
	rolloutDeadlock = define(Kind{"rollout-deadlock", Error, onPlacement, true,
		"The rollout that these inputs start, or that is under way, cannot finish.",
		"The new revision never takes over.",
		"berth why names the cause and looks for a fix."})
	nextRolloutDeadlock = define(Kind{"next-rollout-deadlock", Warning, onPlacement, true,
		"A workload must start a new replica before it stops an old one, and one more cannot start.",
		"It deploys, but its next update waits for ever.",
		"Let an old replica go first (maxUnavailable: 1, or order: stop-first), or make room for one more."})
	rejectedByQuota = define(Kind{"rejected-by-quota", Error, onPlacement, false,
		"A ResourceQuota refuses replicas.",
		"They are never created, so no pod shows as waiting.",
		"Give the requests and limits that the quota needs, lower them, or raise the quota."})
	rejectedByLimitRange = define(Kind{"rejected-by-limitrange", Error, onPlacement, false,
		"A LimitRange refuses a workload's pods, or its defaults make them invalid.",
		"They are never created, so no pod shows as waiting.",
		"Set requests and limits within the range."})
	cannotRestart = define(Kind{"cannot-restart", Error, onPlacement, false,
		"A workload runs, but the cluster would refuse or fail to start any new replica of it.",
		"A replica that is evicted, or whose node is lost, is not replaced.",
		"Correct what the message names, in the workload or in its namespace."})
	invalid = define(Kind{"invalid", Error, onPlacement, false,
		"The cluster or berth refuses a workload as it is written, as for an unknown key in its placement block.",
		"It is not deployed.",
		"Correct what the message names."})

	breaksRule = define(Kind{"running-breaks-rule", Warning, onPolicy, true,
		"A replica runs on a node that fails one of its own rules about nodes.",
		"It cannot start there again, and may have nowhere else to go.",
		"Restore the node's label, or replace the replica."})
	crossesTenant = define(Kind{"running-crosses-tenant", Error, onPolicy, true,
		"A replica runs on a node of a tenant that is not its own, or a tenant's replica on a shared node.",
		"Workloads that should be apart share a kernel.",
		"Compile the workload and deploy it again."})
	breaksResidency = define(Kind{"running-breaks-residency", Error, onPolicy, true,
		"A replica runs outside its residency, or on a node that does not say where it is.",
		"Its data may be where it must not be.",
		"Compile the workload and deploy it again."})
	mayCrossTenant = define(Kind{"may-cross-tenant", Error, onPolicy, true,
		"A service's constraints allow a tenant's node, " +
			"or a running workload's namespace or stack is named like a tenant's and is not in the Policy.",
		"The next replica may be placed across the line.",
		"Compile the stack with the nodes among the files, or list the name in the Policy."})
	notApart = define(Kind{"not-apart", Error, onPolicy, true,
		"A replica shares a node with a workload in its apart list, or on Swarm their constraints allow that.",
		"Losing that one node takes both.",
		"Compile the workload and replace the replica; on Swarm, give the two constraints that allow no common node."})
	forgeableLabel = define(Kind{"forgeable-label", Warning, onPolicy, false,
		"Tenancy or residency rests on a label that a node may set for itself.",
		"A compromised node can claim the label, and be sent those workloads and their secrets.",
		"Use a label under node-restriction.kubernetes.io/, or on Swarm a node label and not an engine label."})
	unknownTenant = define(Kind{"unknown-tenant", Warning, onPolicy, true,
		"A node's tenant label names no tenant of the Policy.",
		"Only DaemonSets and global services can use the node.",
		"Correct the label, or add the tenant."})
	blockNotCompiled = define(Kind{"block-not-compiled", Warning, onPolicy, false,
		"A workload has a placement block, and berth is not its scheduler.",
		"The default scheduler ignores the block.",
		"Deploy the output of berth compile."})
	policyNotCompiled = define(Kind{"policy-not-compiled", Warning, onPolicy, false,
		"A workload's own rules do not keep it to its tenant and residency, and berth is not its scheduler.",
		"The default scheduler may place it across the line.",
		"Deploy the output of berth compile."})
	notCompilable = define(Kind{"not-compilable", Error, onPolicy, false,
		"A hard rule cannot be expressed for the default scheduler: a gang, or several countries on Swarm.",
		"berth compile refuses it, and nothing else would enforce it.",
		"Narrow or remove the rule; on Kubernetes, berth schedule can start a gang."})
)
