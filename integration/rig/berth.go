//go:build integration

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// toolchainSetting matches the variables by which Go finds its caches and its modules.
var toolchainSetting = regexp.MustCompile(`^(GO[A-Z0-9]+|PATH|HOME|TMPDIR|XDG_(CACHE|CONFIG)_HOME|SSL_CERT_(FILE|DIR)|(?i:(https?|no)_proxy))=`)

// BuildBerth builds the product into dir, and returns its path. It is static unless
// the flags ask for the race detector, which needs cgo.
func BuildBerth(dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "berth")
	command := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"github.com/berth-scheduler/berth/cmd/berth"})...)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return !toolchainSetting.MatchString(setting) })
	cgo := "CGO_ENABLED=0"
	if slices.Contains(flags, "-race") {
		cgo = "CGO_ENABLED=1"
	}
	command.Env = append(command.Env, cgo)
	if printed, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building berth: %w\n%s", err, printed)
	}
	return binary, nil
}

// Berth runs a berth binary that is expected to exit 0, and returns what it printed.
func Berth(t testing.TB, binary string, args ...string) string {
	t.Helper()
	printed, err := output(Environment(t.TempDir()), binary, args...)
	check(t, err)
	return printed
}
