package note

// DeletionCascades is a note of diff.
var DeletionCascades = define(Kind{
	ID: "deletion-cascades", Effect: Gap,
	When:    "A change deletes a Namespace, a CustomResourceDefinition or a claim, and with it what the inputs may not show.",
	Assumed: "nothing that is still needed goes with it",
})

// DataLeftBehind is a note of diff.
var DataLeftBehind = define(Kind{
	ID: "data-left-behind", Effect: Gap,
	When:    "A change stops using some claims or volumes and starts with new, empty ones, as the rename of a StatefulSet does.",
	Assumed: "the data is not needed, or will be copied",
})
