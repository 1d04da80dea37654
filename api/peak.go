package api

// Peak says how the counts at peak load differ from those in the inputs.
type Peak struct {
	// Raised has the largest rise first.
	Raised []Raised `json:"raised"`
	// NotRaised holds the workloads whose autoscaler or schedule is turned off.
	NotRaised []NotRaised `json:"notRaised,omitzero"`
}

// Raised is a workload that has more replicas at peak.
type Raised struct {
	Object
	From int `json:"from"`
	To   int `json:"to"`
	// By names the autoscaler, or describes a CronJob's run.
	By string `json:"by"`
}

// NotRaised is a workload that peak load would raise, but for some Reason.
type NotRaised struct {
	Object
	Reason string `json:"reason"`
}
