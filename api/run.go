package api

// Run is what one command needed. It is the document that `berth run --report` writes.
type Run struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// ExitCode is the command's, or 128 plus the number of the Signal that ended it.
	ExitCode int        `json:"exitCode"`
	Reason   ExitReason `json:"reason"`
	Signal   string     `json:"signal,omitempty"`
	// Seconds is how long it ran.
	Seconds float64 `json:"seconds"`
	// QoS is the Kubernetes quality-of-service class of its requests and limits.
	QoS   string `json:"qos"`
	Usage Usage  `json:"usage"`
	// Periods counts its CFS periods, and ThrottledPeriods those in which its CPU limit made it wait.
	Periods          int64 `json:"periods"`
	ThrottledPeriods int64 `json:"throttledPeriods"`
	// ReachedMemoryLimit tells an OOM kill at its own limit from one because the machine, or a parent cgroup, ran out.
	ReachedMemoryLimit bool `json:"reachedMemoryLimit,omitzero"`
	// Current is what it ran under, and Recommended what to ask for instead.
	Current     Size `json:"current"`
	Recommended Size `json:"recommended"`
	// Notes say where the recommendation departs from what was measured, and why.
	Notes []string `json:"notes,omitempty"`
}

// ExitReason says why a command ended, in the words of a Kubernetes container's status.
type ExitReason string

// The reasons.
const (
	ExitCompleted ExitReason = "Completed"
	ExitError     ExitReason = "Error"
	ExitOOMKilled ExitReason = "OOMKilled"
)
