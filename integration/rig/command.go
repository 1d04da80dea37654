//go:build integration

// Package rig runs real orchestrators for tests: a Kubernetes control plane on loopback,
// and a Docker Swarm in a network namespace of its own. It needs Linux, and the programs
// that .ci/tools provides on PATH.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Environment is all that a child process inherits. Unless extra says otherwise, it can
// find no kubeconfig, Docker Engine or proxy of the user's.
func Environment(home string, extra ...string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "DOCKER_HOST=unix://" + filepath.Join(home, "absent.sock")}, extra...)
}

// WriteFile saves content in a new temporary folder and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Shell runs a suggested command as a user would. An empty one is a failure, though the shell would accept it.
func Shell(t testing.TB, line string, environment ...string) {
	t.Helper()
	if line == "" {
		t.Fatal("there is no command to run")
	}
	_, err := output(Environment(t.TempDir(), environment...), "sh", "-c", line)
	check(t, err)
}

// Mentions names the first part that the text lacks.
func Mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is not in:\n%s", part, text)
		}
	}
	return nil
}

// ExpectMentions fails the test if the text lacks a part.
func ExpectMentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	if err := Mentions(text, parts...); err != nil {
		t.Error(err)
	}
}

// Get returns a page, and fails unless its status is 200.
func Get(address string) (string, error) {
	response, err := http.Get(address)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requirePrograms(names ...string) error {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%w; get it with PATH=$(bash .ci/tools):$PATH", err)
		}
	}
	return nil
}

// output runs a program to its end and returns what it printed.
func output(env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdout, command.Stderr = env, &stdout, &stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}
