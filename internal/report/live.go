package report

import (
	"io"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/contact"
)

// Live is what `up` knows beyond its plan. The JSON names are a promise to users.
type Live struct {
	Replicas []LiveReplica `json:"replicas"`
	Pressure []LiveNode    `json:"pressure"`
	// Events are the latest restarts and evictions, oldest first.
	Events []LiveEvent `json:"events"`
	// Alerts say why the files are not being followed. Notices say what one machine cannot give them.
	Alerts  []string `json:"alerts"`
	Notices []string `json:"notices"`
	// Contact is with the runtime's server, and the zero value if it has none.
	Contact contact.Status `json:"-"`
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
}

// LiveAmounts are in cores and bytes. A request or limit of 0 is none.
type LiveAmounts struct {
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

// LiveNode is a node that is under pressure.
type LiveNode struct {
	Name       string   `json:"node"`
	Conditions []string `json:"conditions"`
}

// LiveEvent is one restart or eviction.
type LiveEvent struct {
	At        string            `json:"at"`
	Kind      model.FailureKind `json:"kind"`
	Namespace string            `json:"namespace,omitzero"`
	Workload  string            `json:"workload"`
	Replica   string            `json:"replica"`
	Container string            `json:"container,omitzero"`
	Node      string            `json:"node"`
	Resource  model.Resource    `json:"resource,omitzero"`
	ExitCode  *int              `json:"exitCode,omitzero"`
	Message   string            `json:"message"`
}

// Diagnose names the cause for each workload that waits, and tries no fixes.
func (r *Report) Diagnose() {
	for i := range r.entries {
		if e := &r.entries[i]; e.stopped() {
			r.diagnose(e)
		}
	}
}

// WriteLiveJSON writes the Plan document, with the fields of Live added.
func (r *Report) WriteLiveJSON(w io.Writer, live *Live) error {
	return writeJSON(w, &struct {
		planDocument
		contactJSON
		*Live
	}{r.document(), contactJSONOf(live.Contact), live})
}
