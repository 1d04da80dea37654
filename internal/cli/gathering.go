package cli

import (
	"fmt"
	"os"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

// gathering sorts documents by orchestrator. The cluster's must come before the files'.
type gathering struct {
	manifests *kube.Inputs
	stack     *swarm.Inputs
	coverages []snapshot.Coverage
	hasNodes  bool
}

func newGathering(namespace, stack string) *gathering {
	return &gathering{manifests: kube.NewInputs(namespace), stack: swarm.NewInputs(stack, os.Environ())}
}

func isNode(doc *document.Document) bool { return kube.IsNode(doc) || swarm.IsNode(doc) }

func (g *gathering) addExisting(doc *document.Document) error {
	switch {
	case snapshot.IsHeader(doc):
		return snapshot.CheckHeader(doc)
	case snapshot.IsCoverage(doc):
		coverage, err := snapshot.ReadCoverage(doc)
		g.coverages = append(g.coverages, coverage)
		return err
	}
	return g.add(doc, kube.FromCluster)
}

func (g *gathering) addIntended(doc *document.Document) error {
	if snapshot.IsHeader(doc) {
		return document.Errorf(doc.Start, "a snapshot is what is there now, not what you intend; give it with -c")
	}
	return g.add(doc, kube.FromFile)
}

func (g *gathering) addToStack(next intended) error {
	g.stack.SetStack(next.stack)
	return g.addIntended(next.doc)
}

func (g *gathering) addAllIntended(all []intended) error {
	for _, next := range all {
		if err := g.addToStack(next); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathering) add(doc *document.Document, origin kube.Origin) error {
	g.hasNodes = g.hasNodes || isNode(doc)
	if taken, err := g.stack.Add(doc); taken {
		return err
	}
	return g.manifests.Add(doc, origin)
}

func (g *gathering) forSwarm() bool {
	_, found := g.stack.FirstObject()
	return found
}

func (g *gathering) checkOneOrchestrator() error {
	kubeAt, forKubernetes := g.manifests.FirstObject()
	if swarmAt, forSwarm := g.stack.FirstObject(); forKubernetes && forSwarm {
		return fmt.Errorf("%s is for Kubernetes and %s is for Docker Swarm; plan them in separate runs", kubeAt, swarmAt)
	}
	return nil
}

// fork returns a gathering of the same documents, over which edited ones can be added.
func (g *gathering) fork() *gathering {
	return &gathering{manifests: g.manifests.Clone(), stack: g.stack.Clone()}
}
