package api

// Decision is where one pod goes, or why it goes nowhere.
type Decision struct {
	// Node is empty if the pod was not placed.
	Node string `json:"node,omitzero"`
	// Rejection is set if the API server would not create the pod.
	Rejection string `json:"rejection,omitzero"`
	// Message is the scheduler's words for a pod that no node takes. Candidates then has every node's reasons.
	Message    string      `json:"message,omitzero"`
	Candidates []Candidate `json:"candidates,omitzero"`
	// Notes are the gaps and assumptions that bear on this pod.
	Notes []Note `json:"notes,omitzero"`
}
