package html

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// Invocation is how berth was run, so that a page can suggest a command on the same inputs. The zero value suggests none.
type Invocation struct {
	// Program is the words that start berth, and Flags those of the user's flags that why takes too, in order.
	Program, Flags []string
	// Namespace is the value of -n.
	Namespace string
	// ReadsStdin is set if one of the inputs was standard input.
	ReadsStdin bool
	// HidesValues is set if Flags has a placeholder for each --set.
	HidesValues bool
}

// suggestion is a command to copy, and what it is for.
type suggestion struct{ Purpose, Command string }

// why suggests berth why, with the words that name a workload, if any, and some more flags.
func (in Invocation) why(purpose string, name []string, flags ...string) []suggestion {
	if in.Program == nil {
		return nil
	}
	if in.ReadsStdin {
		purpose += ", given the same standard input"
	}
	if in.HidesValues {
		purpose += ", once you have put your --set values back"
	}
	// Flags in the name come last, to override the user's.
	first := min(len(name), 1)
	words := slices.Concat(in.Program, []string{"why"}, name[:first], in.Flags, name[first:], flags)
	return []suggestion{{purpose, shell.CommandLine(words...)}}
}

// nameOf returns the words by which why finds a workload. It avoids -n, which also moves the objects in the files.
func nameOf(w *api.Workload, all []*api.Workload) []string {
	unique := func(alike func(*api.Workload) bool) bool {
		return !slices.ContainsFunc(all, func(other *api.Workload) bool { return other != w && other.Name == w.Name && alike(other) })
	}
	if !strings.HasPrefix(w.Path(), "-") && unique(func(other *api.Workload) bool { return other.Namespace == w.Namespace }) {
		return []string{w.Path()}
	}
	name := strings.ToLower(w.Kind) + "/" + w.Name
	if w.Namespace == "" || unique(func(other *api.Workload) bool { return other.Kind == w.Kind }) {
		return []string{name}
	}
	return []string{name, "-n", w.Namespace}
}
