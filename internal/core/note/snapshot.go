package note

// The notes that come of what a snapshot leaves out.
var (
	SecretUnchanged = define(Kind{
		ID: "secret-unchanged", Effect: Assumption,
		When: "A file matches a snapshot but for values that look like secrets, which cannot be compared. berth assumes that they are unchanged.",
	})
	SecretMayRollOut = define(Kind{
		ID: "secret-may-roll-out", Effect: Gap,
		When: "A file matches a snapshot but for values that look like secrets, and the rollout that a change to one would " +
			"start does not end well.",
		Assumed: "the values that look like secrets are the ones that the cluster has",
	})
	OldSnapshot = define(Kind{
		ID: "old-snapshot", Effect: Info,
		When: "A snapshot is made from one of version 1, whose fingerprints can be tested against guesses at a secret.",
	})
)
