package note

// The notes on merging a file into the cluster's object.
var (
	ApplyKeeps = define(Kind{
		ID: "apply-keeps", Effect: Info,
		When: "The cluster's object has fields that bear on the plan, that the file does not set, and that applying it leaves in place.",
	})
	ApplyUnknown = define(Kind{
		ID: "apply-unknown", Effect: Assumption,
		When: "The inputs do not show which of an object's fields came from files. " +
			"berth assumes that all did, but those that commands such as `kubectl scale` set.",
	})
	MergeUnchecked = define(Kind{
		ID: "merge-unchecked", Effect: Assumption,
		When: "A file changes a template whose variables, probes, hooks or mounts were partly set by hand, and a snapshot leaves those out. " +
			"berth assumes that the merged template is valid.",
	})
	SuddenScaleDown = define(Kind{
		ID: "sudden-scale-down", Effect: Info,
		When: "Applying a file resets a count that was set by hand or by an autoscaler, or the file no longer sets `replicas`.",
	})
)
