//go:build !linux

package host

import "errors"

// Up needs Linux.
func Up(*Options) error { return errors.New("up needs Linux, whose cgroups enforce the limits") }
