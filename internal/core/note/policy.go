package note

// The notes on tenants and residency.
var (
	OperatorUnconfined = define(Kind{
		ID: "operator-unconfined", Effect: Gap,
		When:    "A custom resource makes pods in a tenant's namespace, and does not give them all the tenant's rules.",
		Assumed: "something else keeps its pods to the tenant's nodes",
	})
	OperatorShared = define(Kind{
		ID: "operator-shared", Effect: Assumption,
		When: "`compile` prints a custom resource that makes pods for no tenant, with no rule that keeps them off tenants' nodes.",
	})
	TenantUnknown = define(Kind{
		ID: "tenant-unknown", Effect: Gap,
		When:    "The Policy gives stacks to tenants, and a stack has no `--stack` name.",
		Assumed: "the stack belongs to no tenant",
	})
	UnlistedTenants = define(Kind{
		ID: "unlisted-tenants", Effect: Assumption,
		When: "A Swarm constraint must name each tenant to keep off, so `compile` has to be given the nodes if any carries a " +
			"tenant that the Policy lacks.",
	})
)
