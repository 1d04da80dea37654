package model

// Earlier is the revision of a workload that came before the present one.
type Earlier struct {
	// Name says which it is, as in "revision 1" or "the cluster's version".
	Name     string
	Template *Template
	// Desired is its replica count, or -1 if that is not known.
	Desired int
}

// EditKind is one way of changing the inputs. The safer come first.
type EditKind uint8

// The kinds, and the fields of an Edit that each uses.
const (
	// EditRestore takes what bears on rules of kind Rule from the earlier revision.
	EditRestore EditKind = iota
	// EditPin adds Requirement as a constraint, to keep tasks with their local volumes.
	EditPin
	// EditCorrect rewrites the node rule at Field as Requirement.
	EditCorrect
	// EditCorrectDevices gives the Field of a device claim or class the Value. This and the other edits of devices use Devices.
	EditCorrectDevices
	// EditReplaceClaim has the replicas name Replacement in place of Claim.
	EditReplaceClaim
	// EditConstrain adds Requirement to the constraints of Workload. The edits of one fix may be for several services.
	EditConstrain
	// EditCreateAccount creates the ServiceAccount named Account.
	EditCreateAccount
	// EditStorageClass gives the claim named Claim the storage class named Class.
	EditStorageClass
	// EditQuota gives the quota named Quota, in the namespace of Workload, the Hard of each of Limits.
	EditQuota
	// EditRaiseLimits gives the autoscaled pool named Scaled the Max of each of PoolLimits.
	EditRaiseLimits
	// EditAddNodes adds Nodes, or grows the NodePool named Pool by as many.
	EditAddNodes
	// EditUncordon opens Nodes to new replicas.
	EditUncordon
	// EditLabel gives Nodes the label that Requirement asks for.
	EditLabel
	// EditHonorTaints has the spread rule at Field leave out tainted nodes.
	EditHonorTaints
	// EditOwnClaim gives each replica its own devices, in place of those of a shared claim.
	EditOwnClaim
	// EditSoften turns the rule of kind Rule at Field into a preference, or drops it where there is no such thing.
	EditSoften
	// EditRaiseCap sets the most replicas on a node to Amount.Value.
	EditRaiseCap
	// EditTolerate tolerates exactly Taint.
	EditTolerate
	// EditRecreate has every old replica end before any new one starts.
	EditRecreate
	// EditStrategy lets an old replica go before its replacement starts.
	EditStrategy
	// EditColocate keeps the replicas on the node of those of Peer, which may be their own workload.
	EditColocate
	// EditRelaxClaim drops the selector or the constraint at the Field of a device claim.
	EditRelaxClaim
	// EditTolerateDevices has the request at the Field of a device claim tolerate exactly Taint.
	EditTolerateDevices
	// EditHarden adds the settings that Pod Security's restricted level requires.
	EditHarden
	// EditLower brings a replica's request down to Amount, by giving Containers their requests.
	EditLower
	// EditFewerDevices brings the request at the Field of a device claim, or else an extended resource, down to Amount.
	EditFewerDevices
	// EditMinimum sets the minimum of the workload's autoscaler to Amount.Value.
	EditMinimum
	// EditScale sets the workload's count of replicas to Amount.Value.
	EditScale
	// EditBudget gives the disruption budget of Budget's name the limits and the policy of Budget.
	EditBudget
)

// Edit is one change to a workload or to some nodes, in terms that suit any orchestrator.
type Edit struct {
	Kind     EditKind
	Workload *Workload

	Rule         RuleKind
	Field        string
	Requirement  Requirement
	Taint        Taint
	Amount       Amount
	Nodes        []*Node
	Pool         string
	Scaled       PoolID
	PoolLimits   []PoolLimit
	Containers   []ContainerRequest
	Account      string
	Peer         *Workload
	Claim, Class string
	Quota        string
	Limits       []QuotaLimit
	Budget       *Budget
	Devices      *DeviceEdit
}

// ContainerRequest is one container's request for the resource of an Edit.
type ContainerRequest struct {
	Name  string
	Value int64
}

// Patch is edits as users can take them.
type Patch struct {
	// Text holds the whole of each document that changes.
	Text string
	// Command does the same to a running cluster, where one command can.
	Command string
	// Diff shows what changes in documents that exist already.
	Diff string
	// Apply deploys the user's own files, once the changes in Diff have been made in them.
	Apply string
	// InSources says what to set in a chart or a kustomization, if Text is of an object that one renders.
	InSources string
	// Caution says why Text is not to be applied to a cluster as it is.
	Caution string
	// ClientSideOnly is set if the workload is deployed by server-side apply, which would refuse Text.
	ClientSideOnly bool
}

// CommandSeparator joins several commands into one, each on a line, so that a shell stops at the first that fails.
const CommandSeparator = " &&\n"
