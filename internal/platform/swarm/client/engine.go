package client

import (
	"fmt"
	"os"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/live"
	moby "github.com/moby/moby/client"
)

// LocalEngine finds the Docker Engine as the docker client does, and refuses one on another machine.
func LocalEngine() (*moby.Client, error) {
	endpoint, _, err := dockerEndpoint(os.Getenv(moby.EnvOverrideHost))
	if err != nil {
		return nil, fmt.Errorf("cannot use Docker's settings: %w", err)
	}
	if !strings.HasPrefix(endpoint.Host, "unix://") {
		return nil, fmt.Errorf("the Docker Engine at %s is not on a local socket, and limits are enforced on this machine only",
			live.WithoutCredentials(endpoint.Host))
	}
	return moby.New(moby.WithHost(endpoint.Host), moby.WithUserAgent("berth"))
}
