//go:build integration

package rig

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// placementKinds bear on placement. Owners come before what they own, so that deleting
// in this order leaves nobody to make replacements.
const placementKinds = "cronjobs,jobs,deployments,replicasets,replicationcontrollers,statefulsets,daemonsets," +
	"controllerrevisions,pods,poddisruptionbudgets,services,limitranges,resourcequotas," +
	"persistentvolumeclaims,persistentvolumes,storageclasses,priorityclasses,runtimeclasses,nodes"

// notBuiltIn spares what the API server makes for itself.
const notBuiltIn = "metadata.name!=kubernetes,metadata.name!=system-cluster-critical,metadata.name!=system-node-critical"

func (k *Kubernetes) kubectl(args ...string) (string, error) {
	return output(Environment(k.dir, "KUBECONFIG="+k.Kubeconfig()), "kubectl", args...)
}

// Kubectl runs kubectl as the administrator and returns what it printed.
func (k *Kubernetes) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := k.kubectl(args...)
	check(t, err)
	return printed
}

// Refusal applies a manifest that must be refused, and returns the reason.
func (k *Kubernetes) Refusal(t testing.TB, path string) string {
	t.Helper()
	_, err := k.kubectl("apply", "-f", path)
	if err == nil {
		t.Fatalf("%s was applied", path)
	}
	return err.Error()
}

// ApplyWhatItCan runs kubectl apply, which goes on past the objects that are refused.
func (k *Kubernetes) ApplyWhatItCan(t testing.TB, args ...string) {
	t.Helper()
	_, err := k.kubectl(append([]string{"apply"}, args...)...)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited || exit.ExitCode() != 1 {
		check(t, err)
	}
}

// Apply applies manifests and waits for the cluster to settle. Give namespaces, quotas and
// limit ranges a call of their own first, or pods may be admitted before they take effect.
func (k *Kubernetes) Apply(t testing.TB, paths ...string) {
	t.Helper()
	args := []string{"apply"}
	for _, path := range paths {
		args = append(args, "--filename", path)
	}
	k.Kubectl(t, args...)
	k.Settle(t)
}

// Dump saves the cluster as "yaml" or "json" and returns the file's path.
func (k *Kubernetes) Dump(t testing.TB, format string) string {
	t.Helper()
	return WriteFile(t, "cluster."+format, k.Kubectl(t, "get", "namespaces,"+placementKinds, "--all-namespaces", "--output", format))
}

// Reset removes the nodes, the workloads and all else that bears on placement. Namespaces
// stay, with their labels, because deleting one takes over five seconds.
func (k *Kubernetes) Reset(t testing.TB) {
	t.Helper()
	k.dead.names.Clear()
	// kubectl would delete them one by one, five a second.
	check(t, k.Client.CoreV1().Nodes().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	check(t, k.daemons.await("an empty cluster", func() error {
		// A controller may create one last pod after its owner has gone, hence the rounds.
		left := k.Kubectl(t, "delete", placementKinds, "--all-namespaces", "--field-selector", notBuiltIn,
			"--wait=false", "--ignore-not-found", "--output", "name")
		if strings.Contains(left, "/") { // Each line is KIND/NAME, unless there is nothing to delete.
			return fmt.Errorf("these remain:\n%s", left)
		}
		return nil
	}))
}
