package note

// The notes on the cluster's version of Kubernetes.
var (
	FieldDropped = define(Kind{
		ID: "field-dropped", Effect: Info,
		When: "A file sets a field that the cluster's version of Kubernetes drops. The object is planned without it.",
	})
	SidecarPortNotCounted = define(Kind{
		ID: "sidecar-port-not-counted", Effect: Info,
		When: "A native sidecar has a host port, and the cluster's scheduler is too old to keep two such pods apart.",
	})
	VersionAssumed = define(Kind{
		ID: "version-assumed", Effect: Assumption,
		When: "The answer depends on the version of Kubernetes, and the inputs do not tell it. berth assumes the newest that it knows.",
	})
	VersionNotKnown = define(Kind{
		ID: "version-not-known", Effect: Assumption,
		When: "The cluster is older or newer than every version of Kubernetes that berth knows. berth plans for the nearest.",
	})
	UnknownStrategy = define(Kind{
		ID: "unknown-strategy", Effect: Gap, MayPlace: true,
		When:    "A workload has an update strategy that berth does not know.",
		Assumed: "it is updated as by the default rolling update",
	})
)
