// Package shell writes command lines for people to copy.
package shell

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine joins words so that a POSIX shell reads each as text.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// AllOf joins commands, one to a line, in a subshell that stops at the first to fail.
func AllOf(commands ...string) string { return "(\n  " + strings.Join(commands, " &&\n  ") + "\n)" }

// OnExit returns a command for AllOf, after which another is run when the subshell ends, even by a failure or Ctrl-C.
func OnExit(command string) string {
	return CommandLine("trap", command, "EXIT") + " && trap 'exit 1' HUP INT TERM"
}
