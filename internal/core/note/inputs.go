package note

// The notes that come of reading the inputs.
var (
	NotRendered = define(Kind{
		ID: "not-rendered", Effect: Gap,
		When: "A helmfile or a template was skipped. Or a chart or a kustomization was: " +
			"it is in a `-c` folder, in a pipe, or in a file of another name.",
		Assumed: "it deploys nothing that matters here",
	})
	LinkNotFollowed = define(Kind{
		ID: "link-not-followed", Effect: Gap,
		When:    "A folder holds a link to another folder, which was not read.",
		Assumed: "the linked folder deploys nothing",
	})
	FileEmpty = define(Kind{
		ID: "file-empty", Effect: Gap,
		When:    "A folder holds an empty file beside others, or a `--values` file is empty.",
		Assumed: "it is meant to be empty",
	})
	FileHoldsError = define(Kind{
		ID: "file-holds-error", Effect: Gap,
		When:    "A file in a folder holds an error message and no objects, as a command that failed would leave it.",
		Assumed: "it was not meant to deploy anything",
	})
	FileNotRead = define(Kind{
		ID: "file-not-read", Effect: Info,
		When: "A file or a document is no manifest, stack or saved cluster, or holds no objects, and was skipped.",
	})
	KeyRepeated = define(Kind{
		ID: "key-repeated", Effect: Info,
		When: "A key is set twice, and the last value counts.",
	})
	PodsMissing = define(Kind{
		ID: "pods-missing", Effect: Gap, AboutRoom: true,
		When:    "A dump's nodes have really run, but it holds the pods of one namespace at most, or services and no tasks.",
		Assumed: "nothing else runs on the nodes",
	})
	FreeRoom = define(Kind{
		ID: "free-room", Effect: Gap, AboutRoom: true,
		When:    "A live read could not list the nodes, or the pods of other namespaces, so the room on the nodes is unknown.",
		Assumed: "the nodes have room for what the plan places",
	})
	NamespaceNotRead = define(Kind{
		ID: "namespace-not-read", Effect: Gap, MayPlace: true,
		When:    "A live read could see only one namespace, and a file's object is in another, or a pod must run beside those of another.",
		Assumed: "the other namespaces hold nothing that matters",
	})
	OneNamespace = define(Kind{
		ID: "one-namespace", Effect: Info,
		When: "A live read could list the pods of only one namespace, so the answer says nothing of the others.",
	})
	KindNotRead = define(Kind{
		ID: "kind-not-read", Effect: Gap,
		When:    "A live read could not list a kind that can refuse, change or add the pods in question.",
		Assumed: "no object of that kind is in the way",
	})
	MinorKindNotRead = define(Kind{
		ID: "minor-kind-not-read", Effect: Assumption,
		When: "A live read could not list a kind that seldom decides whether pods run.",
	})
	ClassNotRead = define(Kind{
		ID: "class-not-read", Effect: Assumption,
		When: "The inputs do not list PriorityClasses or RuntimeClasses, and no pod shows the values of one that is named. " +
			"berth assumes that it exists.",
	})
	UnknownPlacementField = define(Kind{
		ID: "unknown-placement-field", Effect: Gap,
		When:    "A file has a field that berth does not know, in a place that bears on placement.",
		Assumed: "the field changes nothing",
	})
	UnknownField = define(Kind{
		ID: "unknown-field", Effect: Assumption,
		When: "An object has another field that berth does not know, perhaps from a newer Kubernetes. It is ignored.",
	})
	MisspeltField = define(Kind{
		ID: "misspelt-field", Effect: Info,
		When: "A dump has a misspelt field that would bear on placement. It is ignored.",
	})
	DescribedNodes = define(Kind{
		ID: "described-nodes", Effect: Info,
		When: "A live cluster is planned together with nodes that only a NodePool describes.",
	})
	NodeNotInInputs = define(Kind{
		ID: "node-not-in-inputs", Effect: Gap,
		When:    "Replicas run on a node that the inputs lack, and the inputs do not list the cluster's nodes.",
		Assumed: "they run there, and take no room on the nodes described",
	})
	NewNode = define(Kind{
		ID: "new-node", Effect: Assumption,
		When: "A pod has just started on a node that joined while the cluster was being read.",
	})
	NoPodSlots = define(Kind{
		ID: "no-pod-slots", Effect: Info,
		When: "A node does not say how many pods it takes, so it takes none.",
	})
	NotSaved = define(Kind{
		ID: "not-saved", Effect: Info,
		When: "`snapshot` left an object out, or saved no node.",
	})
	UnusedName = define(Kind{
		ID: "unused-name", Effect: Info,
		When: "A flag or an annotation names a namespace, a workload or a finding that is not there.",
	})
	NotInFiles = define(Kind{
		ID: "not-in-files", Effect: Info,
		When: "`rightsize` has new values for a workload that no file holds.",
	})
	NoMeasurements = define(Kind{
		ID: "no-measurements", Effect: Gap,
		When:    "`rightsize` can size no container at all: there is too little data, or they are crash-looping.",
		Assumed: "the values may stay as they are",
	})
)
