//go:build integration

// Package integration checks what the berth binary predicts against what real orchestrators do.
package integration

import (
	"sync"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/integration/rig/browser"
)

func TestMain(m *testing.M) {
	rig.Main(m, runTests)
}

func runTests(m *testing.M, dir string) (status int, err error) {
	berthBinary, err = rig.BuildBerth(dir)
	if err != nil {
		return 0, err
	}
	status = m.Run()
	browser.Stop()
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
