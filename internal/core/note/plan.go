package note

// The notes that come of planning, on any platform.
var (
	NotCompiled = define(Kind{
		ID: "not-compiled", Effect: Assumption,
		When: "A placement block or the policy is followed, though the default scheduler follows only the output of `berth compile`.",
	})
	PolicyNotDeployed = define(Kind{
		ID: "policy-not-deployed", Effect: Gap,
		When:    "A workload of the cluster needs a node under a block or a policy that it was never compiled with.",
		Assumed: "it is compiled and deployed again first",
	})
	BreaksBudget = define(Kind{
		ID: "breaks-budget", Effect: Gap,
		When:    "A pod of `berth schedule` gets a node only by breaking a disruption budget.",
		Assumed: "the scheduler runs with --break-budgets",
	})
	Sampled = define(Kind{
		ID: "sampled", Effect: Assumption, AboutRoom: true,
		When: "Above 100 nodes kube-scheduler scores only a sample, so it may choose other nodes than berth shows.",
	})
	NodesArrive = define(Kind{
		ID: "nodes-arrive", Effect: Assumption, AboutRoom: true,
		When: "The plan counts on nodes that an autoscaler adds.",
	})
	KnownTypes = define(Kind{
		ID: "known-types", Effect: Assumption, AboutRoom: true,
		When: "Karpenter adds nodes from a pool that also allows types which the inputs do not show.",
	})
	RunsNowhere = define(Kind{
		ID: "runs-nowhere", Effect: Info,
		When: "No node suits a DaemonSet or a global service.",
	})
	TerminatingRoom = define(Kind{
		ID: "terminating-room", Effect: Info,
		When: "Something waits, and terminating replicas still hold room.",
	})
	NotYetScheduled = define(Kind{
		ID: "not-yet-scheduled", Effect: Info,
		When: "A replica has no node, there is room for it, and its scheduler has not answered.",
	})
	StuckTerminating = define(Kind{
		ID: "stuck-terminating", Effect: Gap,
		When:    "A `Recreate` rollout waits for a pod that is terminating on an unreachable node.",
		Assumed: "the node returns or is deleted",
	})
	VictimsEnd = define(Kind{
		ID: "victims-end", Effect: Assumption,
		When: "A preemption is under way, and berth assumes that its victims terminate.",
	})
	ComingEviction = define(Kind{
		ID: "coming-eviction", Effect: Info,
		When: "A `NoExecute` taint is about to evict replicas, whose replacements fit.",
	})
	CrossingEnds = define(Kind{
		ID: "crossing-ends", Effect: Info,
		When: "Replicas run across a tenant or residency line today, and the deploy replaces them.",
	})
	QuorumLost = define(Kind{
		ID: "quorum-lost", Effect: Info,
		When: "A swarm loses its quorum. The plan shows what happens once that is restored.",
	})
)
