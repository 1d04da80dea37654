package host

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/input/contact"
)

const (
	dockerEngine = "the Docker Engine"
	// engineStaleAfter is short, since the Engine is on this machine.
	engineStaleAfter = 10 * time.Second
)

// trackEngine follows the contact with Docker until it is stopped. Without the Engine, berth cannot tell that a container has ended.
func (h *host) trackEngine() (stop func()) {
	docker, usesDocker := h.driver.(*driver.Docker)
	if !usesDocker {
		return func() {}
	}
	h.contact = contact.NewTracker(dockerEngine, engineStaleAfter)
	ctx, stop := context.WithCancel(context.Background())
	go h.contact.Run(ctx, docker.Ping, func(status contact.Status) {
		if status.Lost != nil {
			h.warn("lost contact with " + dockerEngine + ": " + oneLine(status.Lost))
		} else {
			h.say("regained contact with %s", dockerEngine)
		}
	})
	return stop
}
