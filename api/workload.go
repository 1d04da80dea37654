package api

// Workload is what becomes of a top-level owner of replicas, such as a Deployment or a Swarm service, or of one bare Pod.
type Workload struct {
	Object
	// Source is the file and line at which it is written.
	Source  string `json:"source,omitzero"`
	Desired int    `json:"desired"`
	// Placed replicas are of the newest revision, and have a node, whether or not they run already.
	Placed int `json:"placed"`
	// AwaitingNodes counts those of them whose node an autoscaler has yet to add.
	AwaitingNodes int `json:"awaitingNodes,omitzero"`
	// Pending, Rejected, Held and Lost are as in a Shortfall. Kept replicas are of an old revision, and meant to stay so.
	Pending  int `json:"pending"`
	Rejected int `json:"rejected"`
	Held     int `json:"held"`
	Kept     int `json:"kept"`
	Lost     int `json:"lost"`
	// Nodes counts the placed replicas by node.
	Nodes Keyed[int] `json:"nodes"`
	// Range is set for a Swarm service whose nodes differ between trials, and RangeCause says why.
	Range      Keyed[Range] `json:"range,omitzero"`
	RangeCause string       `json:"rangeCause,omitzero"`
	Fit        Fit          `json:"fit"`
	// Halted says in a word or two why its controller makes no more replicas.
	Halted string `json:"halted,omitzero"`
	// Message is the scheduler's words for its first pending replica, and Rejection the API server's for a refusal.
	Message   string `json:"message,omitzero"`
	Rejection string `json:"rejection,omitzero"`
	QoS       string `json:"qos,omitzero"`
	// NotScaled says, for each autoscaled pool, why it adds no node for that replica.
	NotScaled []NotScaled `json:"notScaled,omitzero"`
	// Containers are as they stand after defaults and admission. Alterations lists each change, the routine ones last.
	Containers  Keyed[Container] `json:"containers,omitzero"`
	Alterations []string         `json:"alterations,omitzero"`
	Scaled      *Scaling         `json:"scaled,omitzero"`
	// Rollout is nil unless there are old replicas to replace.
	Rollout *Rollout `json:"rollout,omitzero"`
	// Displaced are its own replicas that lose their node, and Preempts those of others that it evicts.
	Displaced []Displacement `json:"displaced,omitzero"`
	Preempts  []Displacement `json:"preempts,omitzero"`
	// Health is the restarts and evictions on record.
	Health []HealthProblem `json:"health,omitzero"`
	// Faults are what keeps its replicas from running, besides the counts above.
	Faults []Fault `json:"faults,omitempty"`
	Explanation

	// Replicas are those that hold room, of any revision.
	Replicas []Replica `json:"-"`
	// PendingNames names those of the Pending replicas that have a name already.
	PendingNames []string `json:"-"`
	Level        Level    `json:"-"`
	// HasProblem is set if anything is wrong with it in any trial.
	HasProblem bool `json:"-"`
	// Unplaced is set if, in any trial, replicas wait, are refused or are lost, or its rollout is stuck.
	Unplaced bool `json:"-"`
	// FittedTrials counts the trials in which every replica was placed.
	FittedTrials int `json:"-"`
	// Intended is set if it is in the files, and Changes if the plan creates, places or moves any of its replicas.
	Intended bool `json:"-"`
	Changes  bool `json:"-"`
	// NotableAlterations are the Alterations that are not routine.
	NotableAlterations []string `json:"-"`
	// Stall says why its controller does not go on, and StallCommand, if there is one, has it do so.
	Stall        string `json:"-"`
	StallCommand string `json:"-"`
	// NodeDeletion says what deleting a dead Node would do for it. CuredByNodeDeletion is set if nothing is then wrong.
	NodeDeletion        string `json:"-"`
	CuredByNodeDeletion bool   `json:"-"`
}

// Shortfall returns the counts of the replicas that do not run.
func (w *Workload) Shortfall() Shortfall { return Shortfall{w.Pending, w.Rejected, w.Held, w.Lost} }

// Stuck reports whether it has a rollout that does not finish.
func (w *Workload) Stuck() bool { return w.Rollout != nil && w.Rollout.State == RolloutStuck }

// Stopped tells a workload that cannot go on from one whose replicas are still starting in turn.
func (w *Workload) Stopped() bool { return w.Pending > 0 || w.Rejection != "" }

// Fit says in how many trials every replica of a workload was placed.
type Fit string

// The values of Fit.
const (
	Always    Fit = "always"
	Sometimes Fit = "sometimes"
	Never     Fit = "never"
)

// Range is the fewest and the most replicas that a node had in any trial.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Container is one container's requests and limits.
type Container struct {
	Requests Resources `json:"requests"`
	Limits   Resources `json:"limits"`
}

// Scaling is a change in the count of a workload that runs already.
type Scaling struct {
	From  int    `json:"from"`
	To    int    `json:"to"`
	Cause string `json:"cause,omitzero"`
}

// Rollout is how a workload's old replicas give way to new ones.
type Rollout struct {
	State RolloutState `json:"state"`
	// Previous counts the old replicas that are left, by node.
	Previous Keyed[int] `json:"previous"`
	// Deadlock says why it does not go on.
	Deadlock string `json:"deadlock,omitzero"`
	// MinAvailable is the fewest ready replicas at any step, and PeakReplicas the most that exist.
	MinAvailable int `json:"minAvailable"`
	PeakReplicas int `json:"peakReplicas"`
	// Surge is what the replicas above the desired count request. Free is what is left at the end on the nodes that it may use.
	Surge      Resources     `json:"surge,omitzero"`
	Free       Resources     `json:"free,omitzero"`
	QuotaPeaks []QuotaPeak   `json:"quotaPeaks,omitzero"`
	Skew       []RolloutSkew `json:"skew,omitzero"`

	// Failing is set if the new replicas fail already, so that MinAvailable is the most that stay available.
	Failing bool `json:"-"`
	// WhyKept ends the sentence that says which old replicas are left.
	WhyKept string `json:"-"`
}

// RolloutState says how a rollout ends.
type RolloutState string

// The values of RolloutState.
const (
	RolloutComplete RolloutState = "complete"
	RolloutStuck    RolloutState = "stuck"
)

// QuotaPeak is the most of one quota's limit that a rollout uses.
type QuotaPeak struct {
	Quota    string   `json:"quota"`
	Resource string   `json:"resource"`
	Used     Quantity `json:"used"`
	Hard     Quantity `json:"hard"`
}

// RolloutSkew is how unevenly a rollout leaves the replicas over one label's values.
type RolloutSkew struct {
	Key  string `json:"key"`
	Skew int    `json:"skew"`
}

// Displacement is one replica that loses its node.
type Displacement struct {
	Namespace string `json:"namespace,omitzero"`
	Workload  string `json:"workload"`
	// Name is empty for a replica that the plan itself created.
	Name string `json:"name,omitzero"`
	Node string `json:"node"`
	// Cause is "preempted" or "nodeLost".
	Cause string `json:"cause"`
	Fate  Fate   `json:"fate"`
	// BreaksBudget is set if its eviction breaks a disruption budget.
	BreaksBudget bool `json:"breaksBudget,omitzero"`
	// VolumeStranded is set if no live node can reach one of its volumes.
	VolumeStranded bool `json:"volumeStranded,omitzero"`
	// Replaceable is set if it awaits its node, and its replacement gets another once that Node is deleted.
	Replaceable bool `json:"replaceable,omitzero"`

	Level Level `json:"-"`
	// WorkloadKind completes the name of its workload.
	WorkloadKind string `json:"-"`
	// By is the workload that preempts it, and the zero value if it lost its node.
	By Object `json:"-"`
	// LeftShort is set if it is replaced, but its workload still lacks replicas.
	LeftShort bool `json:"-"`
}

// Owner names the replica's workload.
func (d Displacement) Owner() Object { return Object{d.WorkloadKind, d.Namespace, d.Workload} }

// Fate is what becomes of a replica that loses its node.
type Fate string

const (
	// Replaced means that its owner creates another, which is planned too.
	Replaced Fate = "replaced"
	// NotReplaced means that nothing creates another.
	NotReplaced Fate = "gone"
	// AwaitsNode means that its owner creates another only when the node returns, is deleted or is marked out of service.
	AwaitsNode Fate = "awaitsNode"
	// NeverEvicted means that it tolerates a dead node for ever.
	NeverEvicted Fate = "neverEvicted"
	// NeverStarts is the fate of a new replica that its nodeName or a toleration sends to a dead node.
	NeverStarts Fate = "neverStarts"
	// StartsEmpty means that it starts again on another node, without the data of its local volume.
	StartsEmpty Fate = "startsEmpty"
)

// Fault is something that keeps replicas from running, such as an image that cannot be pulled.
type Fault struct {
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	// Message is the cluster's own words, and Seconds how long it has lasted, where those are known.
	Message string `json:"message,omitzero"`
	Seconds int64  `json:"seconds,omitzero"`
	// Count counts the replicas, and Replicas names those that exist already.
	Count    int      `json:"count"`
	Replicas []string `json:"replicas,omitzero"`

	// Heading follows a count, as in "2 not starting". It is empty for replicas that are counted as pending already.
	Heading string `json:"-"`
	// Lines are the sentences of Summary, less a message that the workload shows already.
	Lines []string `json:"-"`
}

// HealthProblem is the restarts or evictions of one workload that have one cause.
type HealthProblem struct {
	Kind      string   `json:"kind"`
	Summary   string   `json:"summary"`
	Container string   `json:"container,omitzero"`
	Limit     string   `json:"limit,omitzero"`
	Resource  string   `json:"resource,omitzero"`
	ExitCode  *int     `json:"exitCode,omitzero"`
	Replicas  []string `json:"replicas"`
	Nodes     []string `json:"nodes,omitzero"`
	Failures  int      `json:"failures"`
	Restarts  int      `json:"restarts"`
	// Last is the time of the latest, in RFC 3339.
	Last string `json:"last,omitzero"`
	// Recovered is set if the replicas are ready again, and Outdated if they are not of the newest revision.
	Recovered bool `json:"recovered,omitzero"`
	Outdated  bool `json:"outdated,omitzero"`
	// Change is the edit that may have caused it, and Since says what has changed after it.
	Change string `json:"change,omitzero"`
	Since  string `json:"since,omitzero"`

	// Label names it in a few words.
	Label string `json:"-"`
}
