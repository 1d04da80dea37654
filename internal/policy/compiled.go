package policy

// Compiled is what there is to say about one compiled document.
type Compiled struct {
	// Alterations are the soft rules that the target cannot express, and what became of them.
	Alterations []string
	// Errors are the blocks that are refused, and the hard rules that the target cannot express.
	Errors []error
}
