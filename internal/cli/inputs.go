package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/explain"
	"github.com/berth-scheduler/berth/internal/kube"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
	"github.com/berth-scheduler/berth/internal/swarm"
)

// inputFlags say what to read.
type inputFlags struct {
	files, cluster   []string
	namespace, stack string
}

func (f *inputFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.files, "file", "f", nil, "what you intend: a file, a folder or - (`PATH`, repeatable)")
	flags.StringArrayVarP(&f.cluster, "cluster", "c", nil, "what is there now, as saved by kubectl get -o yaml or docker inspect (`PATH`, repeatable)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "where a name is looked up, and the `NAMESPACE` of -f objects that have none")
	flags.StringVar(&f.stack, "stack", "", "the stack's `NAME`, which prefixes its services")
}

// world is what the inputs describe, and how its scheduler talks.
type world struct {
	scenario *model.Scenario
	wording  explain.Wording
}

var errNoNodes = errors.New("the inputs hold no nodes; add a saved cluster " +
	"with -c (the output of kubectl get nodes,pods -A -o yaml, or of docker node inspect) or describe one with a NodePool")

func (f *inputFlags) load(streams Streams, progress *progress) (*world, error) {
	all := slices.Concat(f.cluster, f.files)
	if len(all) == 0 {
		return nil, errors.New("nothing to read; give manifests with -f and a saved cluster with -c")
	}
	if first := slices.Index(all, "-"); first >= 0 && slices.Contains(all[first+1:], "-") {
		return nil, errors.New("standard input (-) can be read only once")
	}
	manifests, stack := kube.NewInputs(f.namespace), swarm.NewInputs(f.stack, os.Environ())
	var warnings model.Notes
	origin, objects := kube.FromCluster, 0
	reader := source.Reader{
		Stdin: streams.In,
		Warn:  func(at model.Source, message string) { warnings.Addf("%s: %s", at, message) },
		Visit: func(doc *source.Document) error {
			if objects++; objects%256 == 0 && progress.due() {
				progress.show(fmt.Sprintf("Reading %s: %d objects", filepath.Base(doc.Start.File), objects))
			}
			if taken, err := stack.Add(doc); taken {
				return err
			}
			return manifests.Add(doc, origin)
		},
	}
	for i, path := range all {
		if i == len(f.cluster) {
			origin = kube.FromFile
		}
		before := objects
		if err := reader.ReadPath(path); err != nil {
			return nil, err
		}
		if objects == before {
			// A failed command at the head of a pipe looks like this, and must not pass as "all is well".
			if path == "-" {
				return nil, errors.New("standard input holds no objects")
			}
			warnings.Addf("%s holds no objects", path)
		}
	}
	w, err := worldOf(manifests, stack)
	if err != nil {
		return nil, err
	}
	w.scenario.Warnings = append(warnings.List, w.scenario.Warnings...)
	if len(w.scenario.Nodes) == 0 {
		return nil, errNoNodes
	}
	return w, nil
}

// worldOf builds the scenario of whichever orchestrator the inputs are for.
func worldOf(manifests *kube.Inputs, stack *swarm.Inputs) (*world, error) {
	swarmAt, forSwarm := stack.FirstObject()
	if !forSwarm {
		return &world{manifests.Scenario(), kube.Wording{}}, nil
	}
	if kubeAt, mixed := manifests.FirstObject(); mixed {
		return nil, fmt.Errorf("%s is for Kubernetes and %s is for Docker Swarm; plan them in separate runs", kubeAt, swarmAt)
	}
	scenario, err := stack.Scenario(manifests.Nodes())
	if err != nil {
		return nil, err
	}
	notModelled, warnings := manifests.Notes()
	scenario.NotModelled, scenario.Warnings = slices.Concat(notModelled, scenario.NotModelled), slices.Concat(warnings, scenario.Warnings)
	return &world{scenario, swarm.Wording{}}, nil
}
