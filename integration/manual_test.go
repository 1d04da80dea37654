//go:build integration

package integration

import (
	"bytes"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/testkit/manual"
)

// Only addresses differ from what the manual shows.
func TestTheManualsCommandsWorkAgainstRealServers(t *testing.T) {
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, shopNodes()...)
	cluster.Apply(t, shop+"namespace.yaml")
	cluster.Apply(t, shop+"storefront.yaml")
	cluster.Apply(t, rig.WriteFile(t, "pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: web-6f7d9c5b4-k2x8q, namespace: shop},\n"+
		" spec: {containers: [{name: web, image: web, resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 128Mi}}}]}}"))
	swarm := rig.StartSwarm(t, rig.SwarmNode{Name: "boss", CPUs: 1, MemoryMiB: 1024})
	swarm.SetLabels(t, "boss", "zone=a", "rack=1")
	prometheus, err := rig.StartPrometheus(rig.PrometheusOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = prometheus.Stop() }()

	for _, args := range manual.Needing(t, "..", manual.Servers) {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			home, want := t.TempDir(), manual.StatusOf(args)
			manual.Furnish(t, "..", home)
			writeKubeconfig(t, cluster, home, "prod", "staging")
			// Of a flag that is given twice, the last counts.
			for flag, own := range map[string]string{"--prometheus": prometheus.URL, "-H": swarm.Host(), "--host": swarm.Host(), "--kubeconfig": cluster.Kubeconfig()} {
				if slices.ContainsFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") }) {
					args = append(args, flag, own)
				}
			}
			if args[0] == "schedule" {
				expectToSchedule(t, home, append(args, "--listen", "127.0.0.1:0"))
				return
			}
			var stderr bytes.Buffer
			command := exec.CommandContext(t.Context(), berthBinary, args...)
			command.Dir = home
			command.Env = rig.Environment(home, "DOCKER_HOST="+swarm.Host())
			command.Stderr = &stderr
			report, err := command.Output()
			if status := command.ProcessState.ExitCode(); status != want {
				t.Errorf("exit status %d (%v), want %d: %s", status, err, want, &stderr)
			}
			if slices.Contains(args, "--diff") {
				// The patch takes the report's place on stdout, and the report follows the progress and the warnings.
				report = regexp.MustCompile(`\A((Reading|warning:) .*\n)*`).ReplaceAll(stderr.Bytes(), nil)
			}
			if err := manual.CheckOutput(args, want, string(report)); err != nil {
				t.Errorf("%v:\n%s%s", err, report, &stderr)
			}
		})
	}
}

// writeKubeconfig makes the cluster the default one of a home, and gives it more names.
func writeKubeconfig(t *testing.T, cluster *rig.Kubernetes, home string, contexts ...string) {
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range contexts {
		config.Contexts[name] = config.Contexts[config.CurrentContext]
	}
	if err := clientcmd.WriteToFile(*config, filepath.Join(home, ".kube", "config")); err != nil {
		t.Fatal(err)
	}
}

func expectToSchedule(t *testing.T, home string, args []string) {
	scheduler, err := rig.StartProcess(home, berthBinary, args...)
	if err != nil {
		t.Fatal(err)
	}
	defer scheduler.Kill()
	rig.Eventually(t, "the scheduler to have read the cluster", func() error {
		if err := scheduler.Alive(); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(scheduler.Log(), "read the cluster") {
			return errors.New(scheduler.Log())
		}
		return nil
	})
	if err := scheduler.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if status, err := scheduler.Wait(); status != 0 || err != nil {
		t.Errorf("it ended with %d, %v:\n%s", status, err, scheduler.Log())
	}
}
