package api

import "time"

// Rightsize recommends requests and limits from measured use, and says what applying them would do.
type Rightsize struct {
	Answer
	From            time.Time         `json:"from"`
	Until           time.Time         `json:"until"`
	Recommendations []*Recommendation `json:"recommendations"`
	// Plan is nil if nothing that a plan can show would change.
	Plan *ResizePlan `json:"plan,omitzero"`

	// Workloads holds the same recommendations, by workload.
	Workloads []SizedWorkload `json:"-"`
	Counts    SizedCounts     `json:"-"`
	// Server names the source of the history.
	Server string `json:"-"`
	Window Window `json:"-"`
	// Percentile of CPU use becomes the request. Margin is the share that is added to the memory peak.
	Percentile float64 `json:"-"`
	Margin     float64 `json:"-"`
}

// SizedWorkload is the recommendations for one workload's containers.
type SizedWorkload struct {
	Object
	Containers []*Recommendation
	// Notes concern all of them.
	Notes []string
	// Command applies the new values to a workload that is in no file.
	Command string
	// MatchedByName says why some pods were taken to be its own only because of their names. It is empty if none was.
	MatchedByName string
}

// SizedCounts counts containers, init containers aside.
type SizedCounts struct {
	// Changed ones get new values, Kept ones keep theirs, and the others get no recommendation.
	Changed, Kept, Withheld, OptedOut int
	// Adjusted are those of the Changed and Kept whose values are not what their use alone would give.
	Adjusted int
}

// Recommendation is the advice for one container.
type Recommendation struct {
	Kind      string      `json:"kind"`
	Namespace string      `json:"namespace,omitzero"`
	Workload  string      `json:"workload"`
	Container string      `json:"container"`
	Source    string      `json:"source,omitzero"`
	Usage     Usage       `json:"usage"`
	Data      DataCovered `json:"data"`
	Current   Size        `json:"current"`
	// Recommended is nil if the data does not allow one. The first note then says why.
	Recommended *Size     `json:"recommended,omitzero"`
	QoS         QoSChange `json:"qos,omitzero"`
	// Autoscalers are those whose targets are a percentage of its requests.
	Autoscalers []AutoscalerTarget `json:"autoscalers,omitzero"`
	Command     string             `json:"command,omitzero"`
	// Notes has those about the container, and then those about its workload.
	Notes []string `json:"notes"`

	// Level says whether the advice can be taken without reading its notes.
	Level Level `json:"-"`
	// OwnNotes are the notes about this container alone.
	OwnNotes []string `json:"-"`
	Init     bool     `json:"-"`
	// CPU and Memory are for charts: the highest use of any replica in each part of the window.
	CPU    Series `json:"-"`
	Memory Series `json:"-"`
}

// Final returns the values that the container would end with.
func (r *Recommendation) Final() Size {
	if r.Recommended != nil {
		return *r.Recommended
	}
	return r.Current
}

// DataCovered is how much history a recommendation rests on.
type DataCovered struct {
	Seconds  int64 `json:"seconds"`
	Replicas int   `json:"replicas"`
	// MatchedByName is set if some pods were taken to be the workload's only because of their names.
	MatchedByName bool `json:"matchedByName"`
}

// QoSChange is a pod's quality-of-service class before and after.
type QoSChange struct {
	Current     string `json:"current"`
	Recommended string `json:"recommended"`
}

// AutoscalerTarget is one utilization target of a HorizontalPodAutoscaler, in per cent.
type AutoscalerTarget struct {
	Name     string `json:"name"`
	Resource string `json:"resource"`
	Target   int    `json:"target"`
	// SameScalingTarget is the target that would scale as before with the new requests.
	SameScalingTarget int `json:"sameScalingTarget"`
}

// ResizePlan is what planning again with the recommended values shows.
type ResizePlan struct {
	// Fits is nil where nothing is refused and there are no nodes to try.
	Fits  *bool `json:"fits,omitzero"`
	Freed Freed `json:"freed"`
	// Workloads are those that change, if there are nodes to place them on.
	Workloads []*Workload `json:"workloads,omitzero"`
	// Worse lists any workload that fares worse than it did.
	Worse []WorseWorkload `json:"worse"`

	// HasNodes is false where only admission could be checked.
	HasNodes bool `json:"-"`
	// Resized is the plan of the workloads that change, with nodes or without.
	Resized *Plan `json:"-"`
	// CPU, in millicores, and Memory, in bytes, are what all their replicas request.
	CPU    BeforeAndAfter `json:"-"`
	Memory BeforeAndAfter `json:"-"`
}

// Freed is in cores and bytes. It is negative if more is requested.
type Freed struct {
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

// BeforeAndAfter is an amount with the current values and with the recommended ones.
type BeforeAndAfter struct{ Before, After int64 }

// WorseWorkload is one that the recommended values leave worse off.
type WorseWorkload struct {
	Object
	Reason string `json:"reason"`

	// After is what then becomes of it.
	After *Workload `json:"-"`
}
