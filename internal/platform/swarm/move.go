package swarm

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// MoveCommand returns the shell command of one step of a rebalance. docker itself waits until the new tasks run.
func MoveCommand(m model.Move) string {
	if len(m.Cordons) == 0 {
		return forceCommand(m.Workload)
	}
	setAll := func(availability string) (commands []string) {
		for _, node := range m.Cordons {
			commands = append(commands, shell.CommandLine("docker", "node", "update", "--availability", availability, node))
		}
		return commands
	}
	// Someone may have paused or drained one since berth looked, and that is not this command's to undo.
	inspect := shell.CommandLine(slices.Concat([]string{"docker", "node", "inspect", "--format", "{{.Spec.Availability}}"}, m.Cordons)...)
	before := []string{"! " + inspect + " | grep -v active", shell.OnExit(strings.Join(setAll("active"), "; "))}
	return shell.AllOf(slices.Concat(before, setAll("pause"), []string{forceCommand(m.Workload)})...)
}
