package driver

import (
	"context"

	"github.com/moby/moby/client"
)

// Ping fails unless the Engine answers.
func (d *Docker) Ping(ctx context.Context) error {
	_, err := d.client.Ping(ctx, client.PingOptions{})
	return err
}
