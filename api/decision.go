package api

// Decision is where one pod goes, or why it goes nowhere. Its verdict is unknown if the pod uses something that berth does not model.
type Decision struct {
	Answer
	// Node is empty if the pod was not placed.
	Node string `json:"node,omitzero"`
	// Rejection is set if the API server would not create the pod.
	Rejection string `json:"rejection,omitzero"`
	// Message is the scheduler's words for a pod that no node takes. Candidates then has every node's reasons, the nearest miss first.
	Message    string      `json:"message,omitzero"`
	Candidates []Candidate `json:"candidates,omitzero"`
}
