package api

// Check lists the requests, limits and placement rules that are traps or break policy.
type Check struct {
	Answer
	Summary  CheckSummary `json:"summary"`
	Findings []Finding    `json:"findings"`
	// Skipped has the ids of what was not looked for, because the inputs hold no nodes.
	Skipped []string `json:"skipped,omitzero"`

	// Catalogue describes everything that check looks for.
	Catalogue []FindingKind `json:"-"`
}

// CheckSummary counts the workloads that were checked, and the findings.
type CheckSummary struct {
	Workloads int `json:"workloads"`
	Errors    int `json:"errors"`
	Warnings  int `json:"warnings"`
	Notes     int `json:"notes"`
	// Silenced findings were left out by request.
	Silenced int `json:"silenced"`
}

// Severity says how much a finding matters.
type Severity string

// The severities, the most severe first.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityNote    Severity = "note"
)

// Finding is one thing that check found.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	// Message is the whole finding in one paragraph.
	Message string `json:"message"`
	Source  string `json:"source"`
	// Kind, Namespace and Name are the workload's. They are empty for a finding about the cluster.
	Kind        string `json:"kind,omitzero"`
	Namespace   string `json:"namespace,omitzero"`
	Name        string `json:"name,omitzero"`
	Problem     string `json:"problem"`
	Consequence string `json:"consequence"`
	Remedy      string `json:"remedy"`

	// Headline says what is wrong, and with what.
	Headline string `json:"-"`
	// File and Line are the parts of Source.
	File string `json:"-"`
	Line int    `json:"-"`
}

// FindingKind is one thing that check looks for.
type FindingKind struct {
	ID       string
	Severity Severity
	// Summary says when it is found.
	Summary, Consequence, Remedy string
}
