package model

import "github.com/berth-scheduler/berth/internal/core/note"

// Scenario is a cluster together with what is meant to run on it.
type Scenario struct {
	Behaviour Behaviour
	// Version is zero for a platform whose releases berth does not tell apart.
	Version Version

	Nodes []*Node
	// NodesBefore has, by name, the cluster's version of the nodes that the files change, where that is known.
	NodesBefore map[string]*Node
	Workloads   []*Workload
	Quotas      []Quota
	Budgets     []Budget
	Pools       []Pool
	// Prices is empty if the user gave no price list.
	Prices PriceList
	// Devices is nil if the inputs show none.
	Devices *Devices
	// Described names the pools that a NodePool document describes.
	Described []string
	// Keys are the node labels that name a zone, a tenant and so on.
	Keys LabelKeys
	// Policy is nil if there is none. Its rules are in the shapes already.
	Policy *Policy
	// Notes are what reading the inputs has to say beside the answer.
	Notes []note.Note
	// Refused are the objects in the files, other than workloads, that the cluster would not take.
	Refused []RefusedObject
	// ScaledPools are those of Karpenter and of cluster-autoscaler.
	ScaledPools []ScaledPool
	// AtPeak is set if workloads have the counts of their peak load. Workload.Peak says which that changes.
	AtPeak bool
	// ListsNodes is set if the inputs hold all of a cluster's nodes, so that any other has been deleted.
	ListsNodes bool
	// NodesUnread is set if the cluster has nodes that the user may not see. Nodes then holds none, or stand-ins.
	NodesUnread bool
	// ReadAt is when a live cluster was read, in Unix seconds, and 0 for any other input.
	ReadAt int64
	// NotesIfPlacing are given only if the plan looks for a node for some replica.
	NotesIfPlacing []note.Note
	// NotesIfDraining are given only for a drain.
	NotesIfDraining []note.Note
	// NoteIfStalled, if set, is given for each workload whose batch stalls: see engine.BatchResult. It calls the workload "it".
	NoteIfStalled *note.Note
}

// Quota caps what the replicas that are charged to it may add up to.
type Quota struct {
	Namespace, Name string
	Limits          []QuotaLimit
	Source          Source
}

// QuotaLimit is one capped figure of a quota, in the units of Resource.
type QuotaLimit struct {
	Name       string
	Resource   Resource
	Hard, Used int64
	// Written is Hard as the API server prints it, where that is known. A fraction of a byte, as in 900m, shows only here.
	Written string
}

// QuotaShortage is the limits of one quota that have no room for a replica or an object.
type QuotaShortage struct {
	Quota  string
	Limits []ShortLimit
}

// ShortLimit is a limit that has no room for Wanted more.
type ShortLimit struct {
	QuotaLimit
	Wanted int64
}

// Charge is what one replica takes from one quota.
type Charge struct {
	Quota   int     // index in Scenario.Quotas
	Amounts []int64 // one for each of the quota's limits
}
