package swarm

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// DrainCommands returns the docker commands of a drain. Pausing a node is what cordons it.
func DrainCommands(d model.Drain) (commands []string) {
	setAll := func(availability string) {
		for _, node := range d.Nodes {
			commands = append(commands, shell.CommandLine("docker", "node", "update", "--availability", availability, node))
		}
	}
	if d.Reopen {
		setAll("active")
		return commands
	}
	if len(d.Restart) > 0 {
		setAll("pause")
	}
	for _, w := range d.Restart {
		commands = append(commands, forceCommand(w))
	}
	setAll("drain")
	return commands
}
