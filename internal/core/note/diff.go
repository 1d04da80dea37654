package note

// DeletionCascades is a note of diff.
var DeletionCascades = define(Kind{
	ID: "deletion-cascades", Effect: Gap,
	When:    "A change deletes a Namespace or a CustomResourceDefinition, and with it objects that the inputs may not show.",
	Assumed: "nothing that is still needed goes with it",
})
