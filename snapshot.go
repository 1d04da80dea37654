package berth

import (
	"context"
	"errors"
	"io"

	"github.com/berth-scheduler/berth/internal/platform/load"
)

// Snapshot saves what placement and diagnosis need of in.Current, without secrets, for [Load] to read later.
// The warnings say what it lacks.
func Snapshot(ctx context.Context, in Input, out io.Writer) (warnings []string, err error) {
	if len(in.Desired) > 0 {
		return nil, errors.New("a snapshot saves what is there now, so it takes no desired sources")
	}
	resolved, err := in.resolve()
	if err != nil {
		return nil, err
	}
	return load.Snapshot(ctx, resolved, out)
}
