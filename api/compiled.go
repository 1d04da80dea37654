package api

// Compiled is some files with placement blocks and the Policy written as the platform's own rules.
type Compiled struct {
	Verdict Verdict
	// Documents is the compiled YAML. It is empty unless the verdict is ok.
	Documents string
	// Warnings say which soft rules were changed or dropped.
	Warnings []string
	// Errors say which hard rules cannot be expressed, and which gaps could hide a breach of the Policy.
	Errors []string
}
