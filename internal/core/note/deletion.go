package note

// DeadNodeDeleted is information until it is accepted. Then the replicas that it is about count as running.
var DeadNodeDeleted = define(Kind{
	ID: "dead-node-deleted", Effect: Info,
	When: "A StatefulSet's replica waits only for its dead Node to be deleted, and its replacement would then get a node. " +
		"Until this is accepted, the verdict is `bad`.",
	Assumed: "dead Nodes are deleted",
})
