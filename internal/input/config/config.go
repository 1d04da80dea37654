// Package config reads berth's own objects. NodePool and Policy serve Kubernetes and Swarm alike, and WorkloadKind only Kubernetes.
package config

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// The kinds, whose apiVersion is api.Version.
const (
	KindNodePool     = "NodePool"
	KindPolicy       = "Policy"
	KindWorkloadKind = "WorkloadKind"
)

// Is reports whether a document is of one of them.
func Is(doc *document.Document) bool {
	return doc.APIVersion == api.Version && (doc.Kind == KindNodePool || doc.Kind == KindPolicy || doc.Kind == KindWorkloadKind)
}

// Set holds the NodePools, Policies and WorkloadKinds among the inputs. A later one replaces an earlier one of its name.
// The zero value is empty.
type Set struct {
	// pools is in the order of the inputs, and poolIndex finds one by name.
	pools     []describedPool
	poolIndex map[string]int
	// nodes holds the pools' present nodes, by name.
	nodes map[string]*model.Node
	// describedNodes and describedLabels count what has been made since the last Clone, to bound it.
	describedNodes, describedLabels int

	// policies has joined policyDocuments, which are all that were added, in order. Joining changes
	// the model.Policy in place, so it is nil in a clone, which joins them again if it is given another.
	policies        *policy.Set
	policyDocuments []policy.Document
	policy          *model.Policy

	workloadKinds map[schema.GroupKind]*WorkloadKindSpec
}

// Clone returns a set to which more can be added without changing this one.
func (s *Set) Clone() *Set {
	return &Set{
		pools: slices.Clone(s.pools), poolIndex: maps.Clone(s.poolIndex), nodes: maps.Clone(s.nodes),
		policyDocuments: slices.Clip(s.policyDocuments), policy: s.policy, workloadKinds: s.workloadKinds,
	}
}

// Add takes a document for which Is holds. desired is set if it is part of the change, not of the cluster as it is.
func (s *Set) Add(doc *document.Document, desired bool) error {
	switch doc.Kind {
	case KindNodePool:
		return s.addNodePool(doc, desired)
	case KindWorkloadKind:
		return s.addWorkloadKind(doc)
	}
	return s.addPolicy(doc)
}

// decode refuses every field that it does not know, since no newer server could explain one.
func decode[Spec any](doc *document.Document) (name string, spec *Spec, err error) {
	var object struct {
		metav1.TypeMeta
		metav1.ObjectMeta `json:"metadata"`
		Spec              Spec `json:"spec"`
	}
	unknown, err := manifest.Decode(doc, &object)
	if err != nil {
		return "", nil, err
	}
	if len(unknown) > 0 {
		hint, _ := unknown[0].Guess(true, false)
		return "", nil, unknown[0].ErrorIn(doc, hint)
	}
	if object.Name == "" {
		return "", nil, document.Errorf(doc.At("/metadata"), "this %s has no metadata.name", doc.Kind)
	}
	return object.Name, &object.Spec, nil
}

func (s *Set) addPolicy(doc *document.Document) error {
	name, spec, err := decode[policy.Spec](doc)
	if err != nil {
		return err
	}
	if s.policies == nil {
		s.policies = &policy.Set{}
		for _, added := range s.policyDocuments {
			if _, err := s.policies.Add(added); err != nil {
				return err
			}
		}
	}
	next := policy.Document{Name: name, Spec: *spec, Document: doc.Clone()}
	s.policyDocuments = append(s.policyDocuments, next)
	s.policy, err = s.policies.Add(next)
	return err
}

// Policy returns what the Policies ask together, or nil if there are none.
func (s *Set) Policy() *model.Policy { return s.policy }

// Node returns the NodePools' node of this name, or nil.
func (s *Set) Node(name string) *model.Node { return s.nodes[name] }

// NodeCount counts the NodePools' nodes, without the spare ones.
func (s *Set) NodeCount() int { return len(s.nodes) }

// Nodes returns the NodePools' nodes in order of name, so that the order of files is of no account.
func (s *Set) Nodes() []*model.Node {
	nodes := make([]*model.Node, 0, len(s.nodes))
	for _, node := range s.nodes {
		nodes = append(nodes, s.withPolicyZone(node))
	}
	slices.SortFunc(nodes, func(a, b *model.Node) int { return english.CompareNames(a.Name, b.Name) })
	return nodes
}

// PoolNames returns the names of the NodePools, sorted.
func (s *Set) PoolNames() []string { return slices.Sorted(maps.Keys(s.poolIndex)) }

// VersionOf returns the version of Kubernetes that one of the NodePools states, or "".
func (s *Set) VersionOf(pool string) string { return s.pools[s.poolIndex[pool]].version }

// Pools returns the NodePools that may grow.
func (s *Set) Pools() (pools []model.Pool) {
	for _, described := range s.pools {
		pool := described.Pool
		pool.Spare = nil
		for _, node := range described.Spare {
			pool.Spare = append(pool.Spare, s.withPolicyZone(node))
		}
		if len(pool.Spare) > 0 {
			pools = append(pools, pool)
		}
	}
	return pools
}

// withPolicyZone returns a node with its zone also under the label that the Policy names for zones.
func (s *Set) withPolicyZone(node *model.Node) *model.Node {
	zone, zoned := node.Labels[model.ZoneLabel]
	key := s.policy.Keys(model.KubernetesLabels).Zone
	if _, labelled := node.Labels[key]; labelled || !zoned {
		return node
	}
	relabelled := *node
	relabelled.Labels = maps.Clone(node.Labels)
	relabelled.Labels[key] = zone
	return &relabelled
}
