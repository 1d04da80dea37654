package note

// The notes of a drain.
var (
	BudgetsNotRead = define(Kind{
		ID: "budgets-not-read", Effect: Gap,
		When:    "A drain is asked of a live cluster or a snapshot whose PodDisruptionBudgets were not read.",
		Assumed: "the cluster has none",
	})
	NoBudgets = define(Kind{
		ID: "no-budgets", Effect: Assumption,
		When: "A drain is asked of a dump that holds no PodDisruptionBudget. berth assumes that the cluster has none.",
	})
	ReplacementReady = define(Kind{
		ID: "replacement-ready", Effect: Assumption,
		When: "A drain evicts a replica that is not ready. berth assumes that its replacement becomes ready.",
	})
	TerminatingEnds = define(Kind{
		ID: "terminating-ends", Effect: Assumption,
		When: "A drain waits for a pod that is terminating already. berth assumes that it ends.",
	})
	FinalizerHolds = define(Kind{
		ID: "finalizer-holds", Effect: Gap,
		When:    "A drain waits for a terminating pod that has a finalizer.",
		Assumed: "the finalizer's controller removes it",
	})
	NodeDataDestroyed = define(Kind{
		ID: "node-data-destroyed", Effect: Gap,
		When:    "An upgrade replaces a node on which a workload writes to a hostPath volume or a bind mount. Daemons are left out.",
		Assumed: "the data is not needed, or has been copied",
	})
	ManagerDemoted = define(Kind{
		ID: "manager-demoted", Effect: Assumption,
		When: "An upgrade replaces a swarm's manager with a surge node. berth assumes that the old one is demoted before it stops.",
	})
	PrimarySwitches = define(Kind{
		ID: "primary-switches", Effect: Assumption,
		When: "A drain meets the budget of a CloudNativePG primary. berth assumes that the operator promotes another instance.",
	})
	ManagersDrained = define(Kind{
		ID: "managers-drained", Effect: Info,
		When: "A drain takes in so many of a swarm's managers that stopping them together would lose the quorum.",
	})
)
