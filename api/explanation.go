package api

// Explanation says why a workload waits, or why it lands where it does. It is the zero value unless it was asked for.
type Explanation struct {
	// Cause is one plain sentence, and Evidence the facts behind it.
	Cause    string   `json:"cause,omitzero"`
	Evidence []string `json:"evidence,omitzero"`
	// Funnel applies the rules one after another.
	Funnel []FunnelStep `json:"funnel,omitzero"`
	// Change is the edit since the last revision that caused the trouble, if one did.
	Change *Change `json:"change,omitzero"`
	// Fixes has the best first.
	Fixes []Fix `json:"fixes,omitzero"`
	// Candidates has every node, the best first, as the first pending replica saw it, or else the last placed one.
	Candidates []Candidate `json:"candidates,omitzero"`

	Explained bool `json:"-"`
	// FixNote says why there are no more fixes, where one might wonder.
	FixNote string `json:"-"`
	// CandidatesMatter is false where the trouble is not the want of a node.
	CandidatesMatter bool `json:"-"`
}

// Cause is one thing that is wrong, with the workloads that it strikes. For a lone workload, the rest is in its own Explanation.
type Cause struct {
	Workloads []*Workload
	Level     Level
	// Summary is one plain sentence, and Evidence the facts behind it.
	Summary  string
	Evidence []string
	// Fix is one change for all of the workloads, proved together. If it is nil, FixNote may say what to do.
	Fix     *Fix
	FixNote string
}

// FunnelStep is how many nodes are left after one more rule.
type FunnelStep struct {
	Rule   string `json:"rule"`
	Source string `json:"source,omitzero"`
	Left   int    `json:"left"`
}

// Change is an edit between two revisions.
type Change struct {
	Summary string `json:"summary"`
}

// Fix is a change that has been proved by planning again from its own text.
type Fix struct {
	Summary string `json:"summary"`
	GivesUp string `json:"givesUp"`
	// Places is how much the workload's count of placed replicas rises.
	Places int `json:"places"`
	// Cures is set if nothing of the workload then waits or is refused.
	Cures bool `json:"cures"`
	// Target is "workload" or "nodes".
	Target string `json:"target"`
	// Command is the kubectl or docker command, where one makes the change.
	Command string `json:"command,omitzero"`
	// InSources says what to set in the chart's values or in the kustomization, for an object that is rendered.
	InSources string `json:"inSources,omitzero"`
	// Harms are the other workloads that it leaves worse off.
	Harms []Harm `json:"harms,omitempty"`

	// Documents is the YAML of the whole documents that it changes or adds. Caution is what to know before applying them.
	Documents string `json:"-"`
	Caution   string `json:"-"`
	// Diff is a unified diff of the values that it changes in documents that exist, under the keys that lead to them.
	Diff string `json:"-"`
	// Apply is the kubectl or docker command that deploys the user's own files, once the changes in Diff have been made in them.
	Apply string `json:"-"`
	// KeepsData is set if it keeps tasks from leaving a local volume behind.
	KeepsData bool `json:"-"`
}

// CostOfNodes is what a Fix that only adds nodes gives up.
const CostOfNodes = "the money that the nodes cost"

// Harm is a workload that a change leaves worse off.
type Harm struct {
	Object
	Message string `json:"message"`
}

// Candidate is how one node looked to a replica.
type Candidate struct {
	Node     string `json:"node"`
	Feasible bool   `json:"feasible"`
	Chosen   bool   `json:"chosen,omitzero"`
	// Scores are weighted, keyed by kube-scheduler's plugin names, and given if two or more nodes are feasible. Score is their sum.
	Score  int64        `json:"score"`
	Scores Keyed[int64] `json:"scores,omitzero"`
	// Reasons has every rule that the node fails, in the scheduler's order.
	Reasons []Reason `json:"reasons"`

	// Running is set if the replica had this node before the plan.
	Running bool `json:"-"`
}

// Reason is one rule that a node fails.
type Reason struct {
	// Message is the scheduler's own words, and Detail the figures behind them.
	Message string `json:"message"`
	Detail  string `json:"detail,omitzero"`
	Source  string `json:"source,omitzero"`

	// Repeated is set if another of the node's reasons says the same.
	Repeated bool `json:"-"`
}
