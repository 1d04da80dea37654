package note

// The notes of a question about cost.
var (
	Unpriced = define(Kind{
		ID: "unpriced", Effect: Gap,
		When:    "`cost` has prices for some node types and not for others. It buys none of those, and its sums leave them out.",
		Assumed: "the sums may leave those types out",
	})
	NoWorkloads = define(Kind{
		ID: "no-workloads", Effect: Gap,
		When:    "`cost` is given nodes, and no workload but daemons. Every node then looks as if it could go.",
		Assumed: "nothing is meant to run on the nodes",
	})
	OtherArchitecture = define(Kind{
		ID: "other-architecture", Effect: Assumption,
		When: "`cost` puts a running workload on an architecture on which none of its replicas runs. berth assumes that its images are built for it.",
	})
	NoPrices = define(Kind{
		ID: "no-prices", Effect: Assumption,
		When: "`cost` has no prices. berth assumes that a node costs in proportion to its allocatable CPU.",
	})
	UnsizedReplicas = define(Kind{
		ID: "unsized-replicas", Effect: Assumption,
		When: "`cost` meets workloads that request no CPU or no memory. berth assumes that they use none.",
	})
	OffPeak = define(Kind{
		ID: "off-peak", Effect: Assumption,
		When: "`cost` is asked without `--peak` of a cluster with autoscaled workloads or CronJobs. berth assumes today's counts.",
	})
	OtherTypes = define(Kind{
		ID: "other-types", Effect: Assumption,
		When: "The cheapest mix gives a pool a new type. berth assumes that it is sold in the pool's zones, and that a core is a core.",
	})
	PeersStay = define(Kind{
		ID: "peers-stay", Effect: Assumption,
		When: "The cheapest mix holds a running workload with a required pod affinity over zones. berth assumes that its peers keep their zones.",
	})
	RequestsEnforced = define(Kind{
		ID: "requests-enforced", Effect: Assumption,
		When: "`cost` is asked under a Policy whose capacity is advisory. berth assumes that every request needs its room.",
	})
)
