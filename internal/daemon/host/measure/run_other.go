//go:build !linux

package measure

import "errors"

// Run needs Linux.
func Run(*Options) (*Report, error) {
	return nil, errors.New("run needs Linux, whose cgroups enforce the limits")
}
