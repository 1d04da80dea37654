//go:build integration

package rig

import "testing"

// Berth runs a berth binary that is expected to exit 0, and returns what it printed.
func Berth(t testing.TB, binary string, args ...string) string {
	t.Helper()
	printed, err := output(Environment(t.TempDir()), binary, args...)
	check(t, err)
	return printed
}
