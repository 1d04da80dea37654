//go:build integration

// Package integration checks what the berth binary predicts against what real orchestrators do.
package integration

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

func TestMain(m *testing.M) {
	status, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runTests(m *testing.M) (status int, err error) {
	dir, err := os.MkdirTemp("", "berth-binary-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if berthBinary, err = rig.BuildBerth(dir); err != nil {
		return 0, err
	}
	status = m.Run()
	if controlPlane != nil {
		err = controlPlane.Stop()
	}
	return status, err
}

var (
	controlPlane      *rig.Kubernetes
	startControlPlane = sync.OnceValue(func() (err error) {
		controlPlane, err = rig.StartKubernetes()
		return err
	})
)

// emptyKubernetes returns the one control plane, emptied. Tests that use it cannot be parallel.
func emptyKubernetes(t *testing.T) *rig.Kubernetes {
	t.Helper()
	if err := startControlPlane(); err != nil {
		t.Fatal(err)
	}
	controlPlane.Reset(t)
	return controlPlane
}
