//go:build !linux

package measure

import (
	"errors"

	"github.com/berth-scheduler/berth/api"
)

// Run needs Linux.
func Run(*Options) (*api.Run, error) {
	return nil, errors.New("run needs Linux, whose cgroups enforce the limits")
}
