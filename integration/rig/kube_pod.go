//go:build integration

package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// StartAsPod runs a static program as an image with nothing else in it would: as a user who
// can write nowhere, with only what a kubelet mounts and sets for a service account.
func (k *Kubernetes) StartAsPod(t testing.TB, namespace, account, program string, args ...string) *Process {
	t.Helper()
	const nonRoot, mount = 65532, "var/run/secrets/kubernetes.io/serviceaccount/"
	binary, err := os.ReadFile(program)
	authority, unread := os.ReadFile(k.path(servingCert))
	root, home := t.TempDir(), t.TempDir()
	check(t, errors.Join(err, unread, os.Chmod(root, 0o755), os.MkdirAll(filepath.Join(root, home), 0o755), os.MkdirAll(filepath.Join(root, mount), 0o755)))
	for name, content := range map[string][]byte{
		"program": binary, mount + "ca.crt": authority, mount + "token": []byte(k.tokenOf(t, namespace, account)), mount + "namespace": []byte(namespace),
	} {
		check(t, os.WriteFile(filepath.Join(root, name), content, 0o555))
	}
	command := exec.Command("/program", args...)
	command.Env = []string{"KUBERNETES_SERVICE_HOST=" + loopback, fmt.Sprint("KUBERNETES_SERVICE_PORT=", k.apiPort)}
	command.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: nonRoot, Gid: nonRoot}}
	d, err := new(daemons).start("pod", home, command)
	check(t, err)
	process := &Process{d, command}
	t.Cleanup(process.Kill)
	return process
}
