package load

import (
	"bytes"
	"cmp"
	"context"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/run"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
)

// Local is what the desired files ask one machine to run.
type Local struct {
	*Cluster
	Runnables *spec.Set
	// OnMachine is set if the sources hold no nodes, so that the machine is the only one.
	OnMachine bool
	// FilesWithObjects holds the name of each file that gave an object.
	FilesWithObjects map[string]bool
	// RenderedFrom holds the files and folders that charts and kustomizations were rendered from.
	RenderedFrom []string
}

// ForMachine reads workloads that are to run on a machine. Of the current sources it takes only the nodes.
func ForMachine(ctx context.Context, in *Input, machine spec.Machine) (*Local, error) {
	r := &reader{in: in}
	set := newDocumentSet(in)
	set.runnables = run.NewRunnables(set.manifests)
	local := &Local{FilesWithObjects: map[string]bool{}}
	markFile := func(doc *document.Document) {
		if doc.Rendered == nil && (doc.Kind != "" || inspect.IsObject(doc)) {
			local.FilesWithObjects[doc.Start.File] = true
		}
	}
	for _, source := range in.Current {
		err := r.read(ctx, source, func(doc *document.Document) error {
			markFile(doc)
			if !isNode(doc) {
				return nil
			}
			return set.addCurrent(doc)
		}, isNotBlank)
		if err != nil {
			return nil, err
		}
	}
	add := func(next desired) error {
		markFile(next.doc)
		if object.HelmMarksOf(next.doc).OutsideDeploys() {
			return nil
		}
		return cmp.Or(set.addToStack(next), set.runnables.Add(next.doc))
	}
	err := r.readDesired(ctx, add)
	if err == nil {
		err = r.renderCharts(ctx, set, add)
	}
	if err != nil {
		return nil, err
	}
	local.RenderedFrom = r.rendering.read
	local.OnMachine = !set.hasNodes
	if local.OnMachine {
		if err := set.addMachine(machine); err != nil {
			return nil, err
		}
	}
	local.Cluster, err = set.build(nil)
	if err != nil {
		return nil, err
	}
	local.Scenario.Notes = append(r.notes.All, local.Scenario.Notes...)
	local.Runnables, err = local.Platform.Runnables(local.Scenario)
	return local, err
}

func isNotBlank(empty document.Empty) bool { return empty.Content != document.Blank }

func (s *documentSet) addMachine(machine spec.Machine) error {
	chosen, err := s.choosePlatform()
	if err != nil {
		return err
	}
	node, err := chosen.NodeDocument(machine)
	if err != nil {
		return err
	}
	reader := document.Reader{Visit: s.addDesired}
	return reader.Read("this machine", bytes.NewReader(node))
}
