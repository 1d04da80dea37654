package api

import "time"

// LivePlan is what a command that keeps running serves at /plan.json.
type LivePlan struct {
	*Plan
	// Stale is set once the server has gone unheard for too long.
	Stale bool `json:"stale"`
	// LastContact is absent where there is no server, as with up's process runtime.
	LastContact time.Time `json:"lastContact,omitzero"`
	// Machine is set by up, and nil for schedule.
	*Machine

	// Server is what a sentence calls the server, as in "the API server".
	Server string `json:"-"`
	// Role says what a scheduler is doing, such as standing by.
	Role string `json:"-"`
}

// Machine is what up knows beyond its plan.
type Machine struct {
	Replicas []LiveReplica `json:"replicas"`
	// Pressure lists the nodes that take no new replicas for want of memory or disk.
	Pressure []NodeCondition `json:"pressure"`
	// Events are the latest restarts and evictions, oldest first.
	Events []LiveEvent `json:"events"`
	// Alerts say why the files are not being followed. Notices say what one machine cannot give them.
	Alerts  []string `json:"alerts"`
	Notices []string `json:"notices"`
}

// LiveReplica is one pod or task.
type LiveReplica struct {
	Name       string          `json:"name"`
	Namespace  string          `json:"namespace,omitzero"`
	Workload   string          `json:"workload"`
	Node       string          `json:"node,omitzero"`
	Phase      string          `json:"phase"`
	Ready      bool            `json:"ready"`
	Outdated   bool            `json:"outdated,omitzero"`
	Evicted    bool            `json:"evicted,omitzero"`
	QoS        string          `json:"qos"`
	Ports      []string        `json:"ports,omitempty"`
	Containers []LiveContainer `json:"containers"`
}

// LiveContainer is one container's use, against what it asked for.
type LiveContainer struct {
	Name       string `json:"name"`
	Init       bool   `json:"init,omitzero"`
	State      string `json:"state"`
	Restarts   int    `json:"restarts"`
	LastReason string `json:"lastReason,omitzero"`
	// Use is nil unless it is running.
	Use            *LiveAmounts `json:"use,omitzero"`
	ThrottledRatio float64      `json:"throttledRatio"`
	Requests       LiveAmounts  `json:"requests"`
	Limits         LiveAmounts  `json:"limits"`

	// CrashLooping is set while it keeps failing, even in the moments in which it runs.
	CrashLooping bool `json:"-"`
}

// LiveAmounts are in cores and bytes. A request or limit of 0 is none.
type LiveAmounts struct {
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

// LiveEvent is one restart or eviction.
type LiveEvent struct {
	At        string `json:"at"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Workload  string `json:"workload"`
	Replica   string `json:"replica"`
	Container string `json:"container,omitzero"`
	Node      string `json:"node"`
	Resource  string `json:"resource,omitzero"`
	ExitCode  *int   `json:"exitCode,omitzero"`
	Message   string `json:"message"`
}
