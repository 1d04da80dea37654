package model

// Hook says when a deploy runs a workload that it waits for. Hooks run one at a time, and each gives its room back when it ends.
// The zero value is for any other workload.
type Hook struct {
	// Before is set if it runs before anything else changes, and After if it runs once all else has settled.
	Before, After bool
}

// Runs reports whether the workload is a hook of this deploy.
func (h Hook) Runs() bool { return h.Before || h.After }
