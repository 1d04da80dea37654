//go:build linux

package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var keptInputs = flag.String("inputs", "", "keep the benchmarks' inputs in this `folder`")

// load is a cluster and what is deployed to it: four replicas for each node.
type load struct {
	nodes, workloads int
	// swarm has a stack in place of manifests. policy adds a tenant, advisory capacity, gangs and spreads.
	swarm, policy bool
	// oversized adds a workload that fits on no node.
	oversized bool
	// moreWorkloads has their number grow with the nodes.
	moreWorkloads bool
	// affinity has every tenth Deployment keep to one zone, by required pod affinity.
	affinity bool
	// daemon adds a DaemonSet that is running, and whose image changes.
	daemon bool
}

// BenchmarkScale measures whole runs at the usual size of a big cluster, and at ten times that.
func BenchmarkScale(b *testing.B) {
	binary := build(b)
	for _, row := range []struct {
		name, command string
		load          load
	}{
		{"plan", "plan", load{oversized: true}},
		{"why", "why", load{oversized: true}},
		{"check", "check", load{oversized: true}},
		{"html", "plan -o html", load{oversized: true}},
		{"zones", "capacity --survive zone", load{oversized: true}},
		{"nodes", "capacity --survive node", load{}},
		{"plan-more-workloads", "plan", load{moreWorkloads: true}},
		{"nodes-more-workloads", "capacity --survive node", load{moreWorkloads: true}},
		{"nodes-affinity", "capacity --survive node", load{moreWorkloads: true, affinity: true}},
		{"daemon-rollout", "plan", load{daemon: true}},
	} {
		for _, column := range []string{"kubernetes", "kubernetes-policy", "swarm", "swarm-policy"} {
			l := row.load
			l.swarm = strings.HasPrefix(column, "swarm")
			l.policy = strings.HasSuffix(column, "policy")
			if (l.affinity || l.daemon) && column != "kubernetes" {
				continue
			}
			for _, l.nodes = range []int{5_000, 50_000} {
				l.workloads = 100
				if l.moreWorkloads {
					l.workloads = l.nodes / 50
				}
				b.Run(fmt.Sprintf("%s/%s/%d", row.name, column, l.nodes), func(b *testing.B) {
					measure(b, binary, slices.Concat(strings.Fields(row.command), []string{"--trials", "1"}, l.write(b)), l.oversized)
				})
			}
		}
	}
}

// measure reports the mean CPU time of a command, and its highest peak of memory.
func measure(b *testing.B, binary string, args []string, mayBeBadNews bool) {
	var cpu time.Duration
	var peakKiB int64
	for b.Loop() {
		var stderr bytes.Buffer
		command := exec.Command(binary, args...)
		command.Stderr = &stderr
		if err := command.Run(); err != nil && (!mayBeBadNews || command.ProcessState.ExitCode() != 1) {
			b.Fatalf("%s: %v\n%s", command, err, &stderr)
		}
		state := command.ProcessState
		cpu = cpu + state.UserTime() + state.SystemTime()
		peakKiB = max(peakKiB, int64(state.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // It has 32 bits on some processors.
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "CPU-s")
	b.ReportMetric(float64(peakKiB>>10), "peak-MiB")
}

// write makes the input files, and returns the flags that name them. It streams them,
// since Linux starts a child's peak of memory at its parent's.
func (l load) write(b *testing.B) (flags []string) {
	dir := b.TempDir()
	if *keptInputs != "" {
		dir = filepath.Join(*keptInputs, b.Name())
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		b.Fatal(err)
	}
	add := func(flag, name string, fill func(io.Writer)) {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		w := bufio.NewWriter(file)
		fill(w)
		if err := w.Flush(); err != nil {
			b.Fatal(err)
		}
		flags = append(flags, flag, file.Name())
	}
	add("-f", "pools.yaml", l.writePools)
	if l.swarm {
		add("-f", "stack.yaml", l.writeStack)
		// Swarm itself cannot start a gang, so a plan that has one is otherwise unknown.
		return append(flags, "--stack", "acme", "--assume", "not-compilable")
	}
	add("-f", "workloads.json", l.writeManifests)
	if l.daemon {
		add("-c", "running.json", l.writeDaemons)
	}
	return flags
}

var poolCores = []int{16, 16, 32, 64}

func (l load) writePools(w io.Writer) {
	prefix := "node-restriction.kubernetes.io/"
	if l.swarm {
		prefix = ""
	}
	for i, cores := range poolCores {
		labels := "disk: " + []string{"ssd", "hdd"}[i%2]
		if l.policy && i == 0 {
			labels += fmt.Sprintf(", %[1]stenant: acme, %[1]scountry: FR", prefix)
		}
		fmt.Fprintf(w, "---\n{apiVersion: berth/v1, kind: NodePool, metadata: {name: p%d}, "+
			"spec: {count: %d, zones: [a, b, c], allocatable: {cpu: %d, memory: %dGi}, labels: {%s}}}\n", i, l.nodes/len(poolCores), cores, 4*cores, labels)
	}
	if l.policy {
		fmt.Fprintln(w, "---\n{apiVersion: berth/v1, kind: Policy, metadata: {name: default}, "+
			"spec: {capacity: advisory, tenants: [{name: acme, namespaces: [acme], stacks: [acme], residency: {countries: [FR]}}]}}")
	}
}

// app is one workload, for either orchestrator. block is its placement block, if it has one.
type app struct {
	name, cores, block string
	replicas           int
}

func (l load) apps() (apps []app) {
	for i := range l.workloads {
		a := app{name: fmt.Sprint("app-", i), cores: []string{"0.1", "0.25", "0.5", "1"}[i/3%4], replicas: 4 * l.nodes / l.workloads}
		switch {
		case l.policy && i%10 == 1:
			a.block = fmt.Sprintf("{gang: %d}", a.replicas)
		case l.policy:
			a.block = "{spread: [zone]}"
		}
		apps = append(apps, a)
	}
	if l.oversized {
		apps = append(apps, app{name: "oversized", cores: "100", replicas: 3})
	}
	return apps
}

func (l load) writeStack(w io.Writer) {
	fmt.Fprintln(w, "version: \"3.8\"\nservices:")
	for _, a := range l.apps() {
		fmt.Fprintf(w, "  %s:\n    image: app\n    deploy: {replicas: %d, resources: {reservations: {cpus: %q, memory: 512M}}}\n", a.name, a.replicas, a.cores)
		if a.block != "" {
			fmt.Fprintf(w, "    x-placement: %s\n", a.block)
		}
	}
}

func (l load) writeManifests(w io.Writer) {
	for i, a := range l.apps() {
		namespace := "default"
		labels := fmt.Sprintf(`{"app": %q}`, a.name)
		annotations := ""
		affinity := ""
		if l.policy && i%4 == 0 {
			namespace = "acme"
		}
		if a.block != "" {
			annotations = fmt.Sprintf(`"berth/placement": %q`, a.block)
		}
		if l.affinity && i%10 == 0 {
			affinity = `"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ` +
				`[{"topologyKey": "topology.kubernetes.io/zone", "labelSelector": {"matchLabels": ` + labels + `}}]}`
		}
		fmt.Fprintf(w, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": %q, "name": %q}, "spec": {"replicas": %d, `+
			`"selector": {"matchLabels": %s}, "template": {"metadata": {"labels": %[4]s, "annotations": {%s}}, "spec": {"affinity": {%s}, `+
			`"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": %q, "memory": "512Mi"}}}]}}}}`+"\n",
			namespace, a.name, a.replicas, labels, annotations, affinity, a.cores)
	}
	if l.daemon {
		writeDaemonSet(w, "agent:2")
	}
}

func writeDaemonSet(w io.Writer, image string) {
	fmt.Fprintf(w, `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"namespace": "default", "name": "agent"}, "spec": {`+
		`"selector": {"matchLabels": {"app": "agent"}}, "template": {"metadata": {"labels": {"app": "agent"}}, `+
		`"spec": {"containers": [{"name": "main", "image": %q}]}}}}`+"\n", image)
}

func (l load) writeDaemons(w io.Writer) {
	writeDaemonSet(w, "agent:1")
	for i := range l.nodes {
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "default", "name": "agent-%d", "labels": {"app": "agent"}, `+
			`"ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": true}]}, `+
			`"spec": {"nodeName": "p%d-%d", "containers": [{"name": "main", "image": "agent:1"}]}, "status": {"phase": "Running"}}`+"\n",
			i, i%len(poolCores), 1+i/len(poolCores))
	}
}
