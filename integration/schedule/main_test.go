//go:build integration

// Package schedule runs `berth schedule`, built with the race detector, against a real
// control plane, with only the permissions that deploy/ gives it.
package schedule

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

var (
	berthBinary  string
	controlPlane *rig.Kubernetes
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
	if berthBinary, err = rig.BuildBerth(dir, "-race"); err != nil {
		return 0, err
	}
	if controlPlane, err = rig.StartKubernetesWith(rig.Parts{Controllers: true, Kubelet: true}); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, controlPlane.Stop()) }()
	if status = m.Run(); status == 0 && flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String() == "" {
		err = checkEveryPermissionWasUsed()
	}
	return status, err
}
