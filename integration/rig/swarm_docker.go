//go:build integration

package rig

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Docker runs the docker client against a manager and returns what it printed.
func (s *Swarm) Docker(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := s.manager().docker(args...)
	check(t, err)
	return printed
}

// SetLabels adds or replaces node labels, each given as key=value.
func (s *Swarm) SetLabels(t testing.TB, node string, labels ...string) {
	t.Helper()
	args := []string{"node", "update", node}
	for _, label := range labels {
		args = append(args, "--label-add", label)
	}
	s.Docker(t, args...)
}

// HostNetwork is merged into every stack, since overlay networks collide in a shared namespace.
// A stack that berth is to compare with the deployed one must have it too.
const HostNetwork = `networks:
  default: {external: true, name: host}
`

// Deploy deploys or updates a stack, on the host network, and waits for it to settle.
// Its services should run Image, with the command `sleep` and `stop_signal: SIGKILL`.
func (s *Swarm) Deploy(t testing.TB, stack string, files ...string) {
	t.Helper()
	check(t, s.Submit(t, stack, files...))
	s.Settle(t)
}

// Submit is Deploy without the wait. It returns docker's refusal, if there is one.
func (s *Swarm) Submit(t testing.TB, stack string, files ...string) error {
	t.Helper()
	args := []string{"stack", "deploy", "--resolve-image", "never", stack}
	for _, file := range files {
		args = append(args, "--compose-file", file)
	}
	network := WriteFile(t, "network.yaml", versionLine(t, files[0])+HostNetwork)
	return s.manager().run(append(args, "--compose-file", network)...)
}

// Remove removes stacks, and waits until their tasks have given up their reservations.
func (s *Swarm) Remove(t testing.TB, stacks ...string) {
	t.Helper()
	s.Docker(t, append([]string{"stack", "rm"}, stacks...)...)
	s.Settle(t)
}

// Dump saves `docker inspect` of all nodes, services and tasks, and returns the files' paths.
// A kind of which there is none gets no file.
func (s *Swarm) Dump(t testing.TB) []string {
	t.Helper()
	var paths []string
	save := func(kind string, ids []string) {
		if len(ids) > 0 {
			paths = append(paths, WriteFile(t, kind+"s.json", s.Docker(t, append([]string{"inspect", "--type", kind}, ids...)...)))
		}
	}
	save("node", strings.Fields(s.Docker(t, "node", "ls", "--quiet")))
	services := strings.Fields(s.Docker(t, "service", "ls", "--quiet"))
	save("service", services)
	if len(services) > 0 {
		save("task", strings.Fields(s.Docker(t, append([]string{"service", "ps", "--quiet", "--no-trunc"}, services...)...)))
	}
	return paths
}

// versionLine repeats a file's version, on which all files of one stack must agree.
func versionLine(t testing.TB, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	check(t, err)
	var stack struct{ Version string }
	check(t, yaml.Unmarshal(content, &stack))
	if stack.Version == "" {
		return ""
	}
	return fmt.Sprintf("version: %q\n", stack.Version)
}
