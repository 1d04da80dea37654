//go:build integration

// Package schedule runs `berth schedule`, built with the race detector, against a real
// control plane, with only the permissions that deploy/ gives it.
package schedule

import (
	"errors"
	"flag"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

var (
	berthBinary  string
	controlPlane *rig.Kubernetes
)

func TestMain(m *testing.M) {
	rig.Main(m, runTests)
}

func runTests(m *testing.M, dir string) (status int, err error) {
	berthBinary, err = rig.BuildBerth(dir, "-race")
	if err != nil {
		return 0, err
	}
	controlPlane, err = rig.StartKubernetesWith(rig.Parts{
		Controllers: true, Kubelet: true,
		// Both are on by default from Kubernetes 1.36.
		ServerFlags: []string{"--feature-gates=DRAExtendedResource=true,DRADeviceBindingConditions=true"},
	})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, controlPlane.Stop()) }()
	status = m.Run()
	if status == 0 && flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String() == "" {
		err = checkEveryPermissionWasUsed()
	}
	return status, err
}
