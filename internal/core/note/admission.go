package note

// The notes on what admission and the kubelet consult, and the inputs do not show.
var (
	SecretExists = define(Kind{
		ID: "secret-exists", Effect: Assumption,
		When: "A new pod needs a Secret that neither the files hold nor its workload uses today. " +
			"berth reads no Secrets, so it assumes that this one exists.",
	})
	DataUnchanged = define(Kind{
		ID: "data-unchanged", Effect: Assumption,
		When: "A file holds a ConfigMap that is immutable in a snapshot, which keeps none of its data. The data is taken to be the same.",
	})
	ObjectExists = define(Kind{
		ID: "object-exists", Effect: Assumption,
		When: "A quota has no room for an object of the files, and the inputs do not list its kind. " +
			"berth assumes that it exists, and so needs no room.",
	})
	SecurityNotSaved = define(Kind{
		ID: "security-not-saved", Effect: Assumption,
		When: "A namespace enforces Pod Security, and the snapshot is too old to hold a template's security settings. " +
			"berth assumes that they comply.",
	})
)
