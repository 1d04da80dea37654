package note

// The notes of a rebalance.
var (
	HostPathsNotSaved = define(Kind{
		ID: "host-paths-not-saved", Effect: Gap,
		When:    "A rebalance moves a pod that is known from an early snapshot, which left out hostPath volumes.",
		Assumed: "the pods that move keep no data in one",
	})
	MovesAfterPlan = define(Kind{
		ID: "moves-after-plan", Effect: Assumption,
		When: "A rebalance starts from a plan that places replicas or loses nodes. berth assumes that this happens first, as planned.",
	})
	LandingMayDiffer = define(Kind{
		ID: "landing-may-differ", Effect: Assumption,
		When: "A move's node depends on kube-scheduler's sample, or on how Swarm breaks a tie. berth shows one result.",
	})
)
