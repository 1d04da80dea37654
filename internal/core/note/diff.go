package note

// DeletionCascades is a note of diff.
var DeletionCascades = define(Kind{
	ID: "deletion-cascades", Effect: Gap,
	When:    "A change deletes a Namespace, a CustomResourceDefinition or a claim, and with it what the inputs may not show.",
	Assumed: "nothing that is still needed goes with it",
})
