package kube

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// DrainCommands returns the kubectl commands of a drain. Only a Deployment can be restarted with no downtime.
func (*Platform) DrainCommands(d model.Drain) (commands []string) {
	if d.Reopen {
		return []string{shell.CommandLine(slices.Concat([]string{"kubectl", "uncordon"}, d.Nodes)...)}
	}
	if slices.ContainsFunc(d.Restart, func(w *model.Workload) bool { return w.Kind != object.Deployment }) {
		return nil
	}
	if len(d.Restart) > 0 {
		commands = append(commands, shell.CommandLine(slices.Concat([]string{"kubectl", "cordon"}, d.Nodes)...))
	}
	for _, verb := range []string{"restart", "status"} {
		for _, w := range d.Restart {
			commands = append(commands, shell.CommandLine("kubectl", "--namespace="+w.Namespace, "rollout", verb, "deployment/"+w.Name))
		}
	}
	drain := slices.Concat([]string{"kubectl", "drain"}, d.Nodes, []string{"--ignore-daemonsets", "--delete-emptydir-data"})
	if d.Force {
		drain = append(drain, "--force")
	}
	return append(commands, shell.CommandLine(drain...))
}
