package manual

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// questions are the commands that print a verdict.
var questions = []string{"plan", "why", "capacity", "check", "rightsize"}

// CheckOutput fails unless a question printed a report whose verdict is that of its exit status.
// That holds even where the manual shows no output, and it tells "cannot tell" from a failure, which both exit 2.
func CheckOutput(args []string, status int, printed string) error {
	if !slices.Contains(questions, args[0]) || slices.Contains(args, "--help") {
		return nil
	}
	if printed == "" {
		return errors.New("it printed nothing")
	}
	if slices.Contains(args, "--fix") || status > 2 {
		return nil
	}
	verdict, sign := []string{"ok", "bad", "unknown"}[status], []string{"✓", "✗", `\?`}[status]
	// These are the forms of JSON and SARIF, of a page's headline, and of the text's first line.
	forms := fmt.Sprintf(`"verdict": "%[1]s"|<h1><span [^>]*>%[2]s<|^%[2]s `, verdict, sign)
	if !regexp.MustCompile(forms).MatchString(printed) {
		return fmt.Errorf("its report does not give the verdict %s", verdict)
	}
	return nil
}
