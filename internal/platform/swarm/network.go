package swarm

import (
	"slices"

	api "github.com/moby/moby/api/types/swarm"
)

func sameNetworks(a, b []api.NetworkAttachmentConfig) bool {
	return slices.EqualFunc(a, b, func(x, y api.NetworkAttachmentConfig) bool {
		return x.Target == y.Target && slices.Equal(x.Aliases, y.Aliases)
	})
}

// networksByID returns the networks of a stack's service as the swarm would store them. A stack has their names, and a
// service has only their IDs; the tasks have both. Where no task names a network, berth assumes that it is the one
// that the stack has in its place, and guessed is set if the stack could well mean another.
func (b *builder) networksByID(wanted, live *service) (networks []api.NetworkAttachmentConfig, guessed bool) {
	ids := map[string]string{}
	for _, t := range b.tasksOf[live.id] {
		for _, attachment := range t.spec.networks {
			ids[b.networkNames[attachment.Target]] = attachment.Target
		}
	}
	networks = slices.Clone(wanted.task.networks)
	for i := range networks {
		network := &networks[i]
		var running api.NetworkAttachmentConfig
		if i < len(live.task.networks) {
			running = live.task.networks[i]
		}
		switch name := b.networkNames[running.Target]; {
		case name == network.Target || running.Target == network.Target:
			network.Target = running.Target
		case ids[network.Target] != "":
			network.Target = ids[network.Target]
		case name == "" && i < len(live.task.networks):
			network.Target = running.Target
			guessed = guessed || len(wanted.written.Given.Networks) > 0
		}
		// Docker adds the service's own name as an alias, which a dump that was cut down may lack.
		if !live.task.verbatim && len(running.Aliases) == 0 && len(network.Aliases) == 1 {
			network.Aliases = nil
		}
	}
	return networks, guessed
}
