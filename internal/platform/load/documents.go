package load

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/run"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
)

// documentSet sorts documents by orchestrator. The current ones must come before the desired ones.
type documentSet struct {
	config    *config.Set
	manifests *read.Reader
	stacks    *swarm.Inputs
	prices    model.PriceList
	// coverages say which kinds the current documents hold in full. They are applied once all documents are in.
	coverages []snapshot.Coverage
	hasNodes  bool
	// customAPIs are those that the CustomResourceDefinitions so far add, and rendered says what each rendered object came from.
	customAPIs []string
	rendered   map[render.Name]*document.Rendering
	// hasNamespace is set if the user has said where objects with no namespace go.
	hasNamespace bool
	// deployed is set if the current documents have been given those of workloads that the cluster does not run yet.
	deployed bool
	// runnables is set only if the workloads are to run on this machine.
	runnables *run.Runnables
}

func newDocumentSet(in *Input) *documentSet {
	own := &config.Set{}
	set := &documentSet{config: own, manifests: read.New(in.Namespace, own), stacks: swarm.NewInputs(in.Stack, in.Env)}
	set.prices = in.Prices
	set.hasNamespace = in.Namespace != ""
	set.stacks.KeepsDigests = in.KeepDigests
	set.manifests.Store().AtPeak = in.Peak
	return set
}

// clone returns a set to which more documents can be added. The original must not change again.
func (s *documentSet) clone() *documentSet {
	own := s.config.Clone()
	return &documentSet{
		config:       own,
		manifests:    s.manifests.Clone(own),
		stacks:       s.stacks.Clone(),
		prices:       s.prices,
		coverages:    slices.Clip(s.coverages),
		hasNodes:     s.hasNodes,
		customAPIs:   slices.Clip(s.customAPIs),
		rendered:     maps.Clone(s.rendered),
		hasNamespace: s.hasNamespace,
		deployed:     s.deployed,
	}
}

func isNode(doc *document.Document) bool { return object.IsNode(doc) || inspect.IsNode(doc) }

func (s *documentSet) addCurrent(doc *document.Document) error {
	switch {
	case snapshot.IsHeader(doc):
		return snapshot.CheckHeader(doc)
	case snapshot.IsCoverage(doc):
		coverage, err := snapshot.ReadCoverage(doc)
		s.coverages = append(s.coverages, coverage)
		s.manifests.Store().SetServerVersion(coverage.ServerVersion)
		// No other cluster is to be read for the nodes that this one would not show.
		s.hasNodes = s.hasNodes || coverage.Lacks(object.Node)
		if !s.hasNamespace && coverage.Namespace() != "" {
			s.manifests.Store().DefaultNamespace = coverage.Namespace()
		}
		return err
	}
	return s.add(doc, store.FromCluster)
}

func (s *documentSet) addDesired(doc *document.Document) error {
	if snapshot.IsHeader(doc) {
		return document.Errorf(doc.Start, "a snapshot is what is there now, not what you intend; give it with -c")
	}
	s.trackRendering(doc)
	return s.add(doc, store.FromFile)
}

// desired is a document of what is intended, with the name of its stack.
type desired struct {
	doc   *document.Document
	stack string
}

func (s *documentSet) addToStack(next desired) error {
	s.stacks.SetStack(next.stack)
	return s.addDesired(next.doc)
}

func (s *documentSet) add(doc *document.Document, origin store.Origin) error {
	s.hasNodes = s.hasNodes || isNode(doc)
	if taken, err := s.stacks.Add(doc); taken {
		return err
	}
	if doc.Kind == "CustomResourceDefinition" {
		s.customAPIs = append(s.customAPIs, object.APIsDefinedBy(doc)...)
	}
	if config.Is(doc) {
		if err := s.config.Add(doc, origin == store.FromFile); err != nil {
			return err
		}
	}
	// A NodePool goes here too, since it replaces any Node objects that have its nodes' names.
	return s.manifests.Add(doc, origin)
}

func (s *documentSet) forSwarm() bool {
	_, found := s.stacks.FirstObject()
	return found
}

// choosePlatform is the one place that decides between Kubernetes and Swarm.
func (s *documentSet) choosePlatform() (platform.Platform, error) {
	kubernetesAt := s.manifests.Store().FirstObject
	swarmAt, forSwarm := s.stacks.FirstObject()
	switch {
	case kubernetesAt.File != "" && forSwarm:
		return nil, fmt.Errorf("%s is for Kubernetes and %s is for Docker Swarm; plan them in separate runs", kubernetesAt, swarmAt)
	case forSwarm:
		s.stacks.Growing = s.config.Pools()
		return swarmPlatform{stacks: s.stacks, config: s.config, notes: s.manifests.Store().Notes.All}, nil
	}
	return kube.New(s.manifests.Store(), s.runnables), nil
}

// build is called once, when all documents are in. earlier is nil, or a cluster whose documents come from the same set by clone.
func (s *documentSet) build(earlier *Cluster) (*Cluster, error) {
	for _, coverage := range s.coverages {
		s.manifests.Store().Cover(coverage)
	}
	s.coverages = nil
	chosen, err := s.choosePlatform()
	if err != nil {
		return nil, err
	}
	if kubernetes, ok := chosen.(*kube.Platform); ok && earlier != nil {
		if reusable, ok := earlier.Platform.(*kube.Platform); ok {
			kubernetes.Reuse(reusable, s.deployed && !earlier.documents.deployed)
		}
	}
	scenario, err := chosen.Scenario()
	if err != nil {
		return nil, err
	}
	scenario.Prices = s.prices
	scenario.Described = s.config.PoolNames()
	scenario.AtPeak = s.manifests.Store().AtPeak
	return &Cluster{Scenario: scenario, Platform: chosen, documents: s}, nil
}
