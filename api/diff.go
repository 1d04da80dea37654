package api

// Diff says what a change does, and nothing else. Its verdict is bad only for what the change makes worse.
type Diff struct {
	Answer
	Summary DiffSummary `json:"summary"`
	// Changes has the worst first. Workloads that are not edited, and that fare the same, are left out.
	Changes []WorkloadChange `json:"changes"`
	// Workloads says more of those that remain. One that fares worse has its cause and its fixes.
	Workloads []*Workload `json:"workloads"`
	// Deleted are the objects other than workloads that only the base files have.
	Deleted []Object `json:"deleted,omitempty"`
	// Refused are the objects that the cluster would take before the change, and would not take after it.
	Refused []RefusedObject `json:"refused,omitempty"`
	// Requests are the totals that change, over all the replicas that are wanted.
	Requests []RequestChange `json:"requests"`
	// Nodes is nil unless their number or their price changes. ScaleUp is what autoscalers add after the change.
	Nodes   *NodesChange `json:"nodes,omitzero"`
	ScaleUp []ScaleUp    `json:"scaleUp,omitzero"`
	// Quotas are the limits of which more or less is left.
	Quotas []QuotaChange `json:"quotas"`
	// Findings are those of check that are new, but for the ones that Changes tells already.
	Findings []Finding `json:"findings"`
	// Survival has an entry for each kind of failure that was asked about.
	Survival []SurvivalChange `json:"survival,omitempty"`

	// Plan is that of the cluster after the change, with the same Workloads.
	Plan *Plan `json:"-"`
}

// DiffSummary counts workloads.
type DiffSummary struct {
	Added    int `json:"added"`
	Changed  int `json:"changed"`
	Removed  int `json:"removed"`
	Affected int `json:"affected"`
	// Worse counts those of them that fare worse.
	Worse int `json:"worse"`
	// OldProblems counts the workloads that had a problem before, and that the change does not make worse.
	OldProblems int `json:"oldProblems"`
}

// ChangeKind says what a change does to one workload.
type ChangeKind string

// The values of ChangeKind. An affected workload is not edited, but fares differently.
const (
	Added    ChangeKind = "added"
	Changed  ChangeKind = "changed"
	Removed  ChangeKind = "removed"
	Affected ChangeKind = "affected"
)

// WorkloadChange is one workload before a change and after it. A side that lacks it has zeros.
type WorkloadChange struct {
	Object
	Change ChangeKind    `json:"change"`
	Before ReplicaCounts `json:"before"`
	After  ReplicaCounts `json:"after"`
	// Harm says how it fares worse. It is empty if it does not.
	Harm string `json:"harm,omitzero"`

	Level Level `json:"-"`
	// Workload is nil if it is removed.
	Workload *Workload `json:"-"`
}

// ReplicaCounts are as in a Workload.
type ReplicaCounts struct {
	Desired  int `json:"desired"`
	Placed   int `json:"placed"`
	Pending  int `json:"pending"`
	Rejected int `json:"rejected"`
}

// RequestChange is what the whole cluster's workloads request of one resource.
type RequestChange struct {
	Resource string   `json:"resource"`
	Before   Quantity `json:"before"`
	After    Quantity `json:"after"`
}

// QuotaChange is what is left of one limit of one ResourceQuota. Before is empty for a new limit.
type QuotaChange struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Resource  string   `json:"resource"`
	Hard      Quantity `json:"hard"`
	Before    Quantity `json:"leftBefore,omitzero"`
	After     Quantity `json:"leftAfter"`
	// Exceeded is set if the change puts the limit below what is in use, so that a replica that stops may not be replaced.
	Exceeded bool `json:"exceeded,omitzero"`

	// Measures is the resource in whose units it counts, such as cpu.
	Measures string `json:"-"`
}

// SurvivalChange is how the cluster bears the loss of any one node, or of the nodes with any one value of a label.
type SurvivalChange struct {
	// Lose is "node", "zone", or the last part of the label.
	Lose string `json:"lose"`
	// Before and After are set if every such failure is survived.
	Before bool `json:"before"`
	After  bool `json:"after"`
	// Worse is the failure that shows the change to be for the worse, if there is one.
	Worse *Failure `json:"worse,omitzero"`
}

// SetPlan sets the Plan, and all that is drawn from it.
func (d *Diff) SetPlan(plan *Plan) {
	d.Plan = plan
	d.Workloads = plan.Workloads
	d.Refused = plan.Refused
	d.ScaleUp = plan.ScaleUp
	described := map[Object]*Workload{}
	for _, w := range plan.Workloads {
		described[w.Object] = w
	}
	for i := range d.Changes {
		d.Changes[i].Workload = described[d.Changes[i].Object]
	}
}
