//go:build integration

package rig

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// Main is a package's TestMain. It gives run a folder that lasts as long as the tests,
// and exits with the status that run returns, or with 1 after an error.
func Main(m *testing.M, run func(m *testing.M, dir string) (status int, err error)) {
	status := 0
	dir, err := os.MkdirTemp("", "berth-tests-")
	if err == nil {
		status, err = run(m, dir)
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
