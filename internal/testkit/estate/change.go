package estate

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

// The files that WriteFiles makes.
const (
	ClusterFile = "cluster.json"
	ChangeFile  = "change.yaml"
	WaitingFile = "waiting.yaml"
)

// WriteFiles writes the cluster, both changes and a price list into a folder, which it makes if need be.
func (e *Estate) WriteFiles(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	write := func(name string, fill func(io.Writer) error) error {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	}
	return errors.Join(write(ClusterFile, e.WriteCluster), write(ChangeFile, e.WriteChange), write(WaitingFile, e.WriteWaiting),
		write(PricesFile, e.WritePrices))
}

// WriteChange writes manifests that give five Deployments a new image and bigger requests, and add a sixth.
// With priorities they add one more, with a replica for every tenth node, whose pods are too big for the room on most nodes.
func (e *Estate) WriteChange(to io.Writer) error {
	var changed []*workload
	for _, i := range rand.New(rand.NewPCG(2, 2)).Perm(len(e.workloads)) {
		w := *e.workloads[i]
		if w.kind == "Deployment" && w.taint == "" && w.replicas >= 2 && w.replicas <= 50 && len(changed) < 5 {
			w.version++
			w.millicores, w.mib = w.millicores*5/4, w.mib*5/4
			changed = append(changed, &w)
		}
	}
	checkout := e.added("checkout", 6, 500, 640)
	checkout.spread = required
	changed = append(changed, checkout)
	if e.options.Priorities {
		urgent := e.added("urgent", len(e.nodes)/10, 6000, 8192)
		urgent.priority = priorityClasses[len(priorityClasses)-1]
		changed = append(changed, urgent)
	}
	return writeDeployments(to, changed)
}

// WriteWaiting writes three new Deployments that wait, each for another cause.
func (e *Estate) WriteWaiting(to io.Writer) error {
	tooBig := e.added("too-big", 3, 40_000, 4096)
	misspelt := e.added("misspelt-pool", 3, 500, 512)
	misspelt.taint = "bacth"
	// This one needs a node for each replica, and its pool has two too few.
	crowded := e.added("one-to-a-node", 2, 20, 64)
	crowded.taint, crowded.apart = "edge", required
	for _, n := range e.nodes {
		if n.taint == crowded.taint {
			crowded.replicas++
		}
	}
	return writeDeployments(to, []*workload{tooBig, misspelt, crowded})
}

func (e *Estate) added(name string, replicas, millicores, mib int) *workload {
	w := newDeployment(e.workloads[0].namespace, name)
	w.replicas, w.millicores, w.mib = replicas, millicores, mib
	return w
}

func writeDeployments(to io.Writer, deployments []*workload) error {
	for _, w := range deployments {
		manifest, err := yaml.JSONToYAML([]byte(object(text("apiVersion", "apps/v1"), text("kind", w.kind),
			optional("metadata", text("name", w.name), text("namespace", w.namespace)),
			optional("spec", fmt.Sprint(`"replicas":`, w.replicas), `"selector":`+selector(w.name), w.template(w.version)))))
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(to, "---\n%s", manifest); err != nil {
			return err
		}
	}
	return nil
}
