package api

// Capacity says how full a cluster is, how many more replicas it takes, and which failures it survives.
type Capacity struct {
	Answer
	// Total is the whole cluster. Pools and Groups each divide it, the fullest first.
	Total NodeGroup   `json:"total"`
	Pools []NodeGroup `json:"pools"`
	// By is the label whose values name the Groups.
	By     string       `json:"by"`
	Groups []NodeGroup  `json:"groups"`
	Limits []LimitTotal `json:"limits"`
	// Devices is in order of class and pool.
	Devices []DeviceUse `json:"devices,omitzero"`
	// Quotas has the fullest first, and Skews the most uneven.
	Quotas []QuotaUse `json:"quotas"`
	Skews  []Skew     `json:"skews"`
	// Waiting is what the plan itself leaves short, and so no failure's fault.
	Waiting []Shortage `json:"waiting"`
	// LostNodes died as part of the plan. They are in no group and no failure.
	LostNodes  []string `json:"lostNodes,omitzero"`
	QuorumLost bool     `json:"quorumLost,omitzero"`
	// Surge, Fit and Failures are set only if they were asked for.
	Surge    *Surge     `json:"surge,omitzero"`
	Fit      *Headroom  `json:"fit,omitzero"`
	Failures []*Failure `json:"failures,omitzero"`
	// Remedy is set with Failures.
	Remedy  *TotalRemedy     `json:"remedy,omitzero"`
	Faults  []WorkloadFaults `json:"faults,omitempty"`
	Refused []RefusedObject  `json:"refused,omitempty"`

	// Plan is the one that the answers start from.
	Plan *Plan `json:"-"`
	// ByNoun is what a reader calls By, such as "zone".
	ByNoun string `json:"-"`
	// Sweeps divides the Failures by the kind of thing that is lost.
	Sweeps []Sweep `json:"-"`
}

// NodeGroup is a pool, or the nodes with one value of a label.
type NodeGroup struct {
	// Name is empty for the nodes that lack the label.
	Name  string `json:"name,omitzero"`
	Nodes int    `json:"nodes"`
	// Closed counts those that are cordoned, paused, drained or down. Their room is in the sums.
	Closed      int       `json:"closed"`
	Allocatable Resources `json:"allocatable"`
	Requested   Resources `json:"requested"`

	// Tightest is the resource of which the greatest share is requested.
	Tightest string `json:"-"`
}

// LimitTotal sets the sum of all limits on one resource against what is allocatable.
type LimitTotal struct {
	Resource    string   `json:"resource"`
	Limits      Quantity `json:"limits"`
	Allocatable Quantity `json:"allocatable"`
	// Unlimited counts those of the Containers that have no limit, and so add nothing to Limits.
	Containers int `json:"containers"`
	Unlimited  int `json:"unlimited"`
	// NodesOver counts the nodes whose own limits exceed their size.
	NodesOver int `json:"nodesOver"`
}

// QuotaUse is one limit of one ResourceQuota.
type QuotaUse struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Resource is as the quota names it, such as requests.cpu.
	Resource string   `json:"resource"`
	Used     Quantity `json:"used"`
	Hard     Quantity `json:"hard"`
	Source   string   `json:"source,omitzero"`

	// Measures is the resource in whose units it counts, such as cpu.
	Measures string `json:"-"`
}

// Skew is how unevenly one workload lies over the values of one label.
type Skew struct {
	Object
	Key string `json:"key"`
	// Skew is the replicas in the domain Fullest, less those in the emptiest of the Domains that it may use.
	Skew    int    `json:"skew"`
	Domains int    `json:"domains"`
	Fullest string `json:"fullest"`
	// MaxSkew is what its own spread rule on this label asks for, or 0 if it has none.
	MaxSkew int `json:"maxSkew,omitzero"`

	// Most counts the replicas in Fullest.
	Most int `json:"-"`
	// Noun is what a reader calls Key, such as "zone".
	Noun string `json:"-"`
}

// Shortage is the replicas that one workload lacks.
type Shortage struct {
	Object
	Shortfall
	// WithoutVolume counts the replicas that get a node in a failure or a surge, and cannot have their volumes there.
	WithoutVolume int    `json:"withoutVolume,omitzero"`
	VolumeCause   string `json:"volumeCause,omitzero"`
	// Fate is why nothing replaces the lost ones.
	Fate Fate `json:"fate,omitzero"`
	// Replaceable counts the replicas that run again once the dead Nodes are deleted.
	Replaceable int `json:"replaceable,omitzero"`
	// Message is the scheduler's words, and Rejection the API server's.
	Message      string   `json:"message,omitzero"`
	Rejection    string   `json:"rejection,omitzero"`
	LocalVolumes []string `json:"localVolumes,omitzero"`

	// AfterFailure is set if the replicas ran on nodes that were lost, where their local volumes stay.
	AfterFailure bool `json:"-"`
}

// Total counts all the replicas that are lacking.
func (s Shortage) Total() int { return s.Shortfall.Total() + s.WithoutVolume }

// Surge is the extra replicas of rolling workloads that every other answer was given with.
type Surge struct {
	Workloads int `json:"workloads"`
	Placed    int `json:"placed"`
	// Waiting are the surge replicas that do not fit even before any failure.
	Waiting []Shortage `json:"waiting"`
}

// Headroom is how many more replicas of a workload the cluster takes, with nothing evicted.
type Headroom struct {
	Object
	Placed int `json:"placed"`
	More   int `json:"more"`
	// Unbounded is set if nothing runs out, and More is just berth's own limit.
	Unbounded bool `json:"unbounded,omitzero"`
	// RunsOut is what stops the next replica on the nodes that it may use, the commonest first.
	RunsOut []Exhausted `json:"runsOut"`
	// Message is why the next replica waits, or Rejection why it cannot be created.
	Message   string `json:"message,omitzero"`
	Rejection string `json:"rejection,omitzero"`

	// Limit is the most replicas that berth takes for one workload.
	Limit int `json:"-"`
}

// Exhausted is a resource, or a kind of rule, that keeps a replica off some nodes.
type Exhausted struct {
	What  string `json:"what"`
	Nodes int    `json:"nodes"`
}

// Sweep is the loss of each node, or of each value of one label, in turn.
type Sweep struct {
	// Label is empty for nodes. Noun is what a reader calls one of its values, such as "zone".
	Label, Noun string
	Trials      int
	// Failures are in order of name. Worst has those that are not survived, the worst first.
	Failures, Worst []*Failure
	// Unlabelled counts the nodes that lack the label, and so never fail.
	Unlabelled int
}

// Failure is the loss of one node or one domain, in the trial that strands most.
type Failure struct {
	// Lose is the selector that plans this failure.
	Lose string `json:"lose"`
	// Survives is set if every replica that ran before runs again, in every trial.
	Survives bool `json:"survives"`
	// Displaced counts the replicas on its Nodes, daemons aside.
	Nodes          int        `json:"nodes"`
	Displaced      int        `json:"displaced"`
	Trials         int        `json:"trials"`
	SurvivedTrials int        `json:"survivedTrials"`
	QuorumLost     bool       `json:"quorumLost,omitzero"`
	Stranded       []Shortage `json:"stranded"`
	// Outages lose every ready replica at once, whether or not they come back.
	Outages []Outage `json:"outages"`
	// Remedy is nil unless replicas wait.
	Remedy *Remedy `json:"remedy,omitzero"`

	// Name is the node's, or the label's value.
	Name string `json:"-"`
	// LostNodes are the positions of its Nodes in the plan's Cluster.Nodes.
	LostNodes []int `json:"-"`
	// DisplacedByWorkload divides the Displaced.
	DisplacedByWorkload []ReplicaCount `json:"-"`
	// Waits is set if any replacement finds no node, now or once the dead Nodes are deleted.
	Waits bool `json:"-"`
	// CuredByNodeDeletion is set if nothing is stranded once they are.
	CuredByNodeDeletion bool `json:"-"`
}

// ReplicaCount is a number of one workload's replicas.
type ReplicaCount struct {
	Object
	Replicas int
}

// Outage is a workload that a failure takes down altogether.
type Outage struct {
	Object

	// Single is set if it has only one replica, which could be nowhere else.
	Single bool `json:"-"`
}

// Remedy is the nodes that, added beforehand, make a failure survivable.
type Remedy struct {
	Add []Addition `json:"add"`
	// Left counts the replicas that are stranded even then. Awaiting are those of them that wait only for a Node to be deleted.
	Left     int `json:"left"`
	Awaiting int `json:"awaiting,omitzero"`
	// Waited counts the replicas that were short before the failure, and that it makes room for too.
	Waited int `json:"waited,omitzero"`
	// Generous is set if fewer nodes might do.
	Generous bool `json:"generous,omitzero"`
}

// TotalRemedy is one set of nodes that covers every failure, though new nodes die with the domain that they are in.
// Its Left and Awaiting are those of the failure that leaves most.
type TotalRemedy struct {
	// Nodes adds up Add.
	Nodes int `json:"nodes"`
	Remedy
	// BeyondHelp has each workload that is short even so, the worst first.
	BeyondHelp []Unhelped `json:"beyondHelp"`
	// QuorumLost has the selectors of the failures that cost a swarm its quorum even so.
	QuorumLost []string `json:"quorumLost,omitzero"`
}

// Unhelped is a workload that no number of nodes helps, in the failure that leaves it shortest.
type Unhelped struct {
	Object
	Replicas int `json:"replicas"`
	// Lose is that failure's selector. It is empty if the workload is as short without any.
	Lose     string   `json:"lose,omitzero"`
	Obstacle Obstacle `json:"obstacle"`
}

// Obstacle is why no number of nodes helps a workload.
type Obstacle string

// The obstacles.
const (
	ObstacleSpread      Obstacle = "spread"
	ObstacleAffinity    Obstacle = "podAffinity"
	ObstacleVolume      Obstacle = "volume"
	ObstacleNodeRules   Obstacle = "nodeRules"
	ObstacleSize        Obstacle = "size"
	ObstacleRefused     Obstacle = "refused"
	ObstacleNotReplaced Obstacle = "notReplaced"
	ObstacleOther       Obstacle = "other"
)

// Addition is some new nodes, each like one that the cluster has.
type Addition struct {
	Pool  string `json:"pool"`
	Zone  string `json:"zone,omitzero"`
	Like  string `json:"like"`
	Nodes int    `json:"nodes"`
}

// WorkloadFaults are the faults of one workload.
type WorkloadFaults struct {
	Object
	Faults []Fault `json:"faults"`
}
