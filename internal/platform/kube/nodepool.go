package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// nodePool describes identical nodes, for people with no cluster at hand.
type nodePool struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              NodePoolSpec `json:"spec"`
}

// NodePoolSpec is a NodePool as it is written. The tags are its reference.
type NodePoolSpec struct {
	Count       *int                `json:"count" jsonschema:"How many nodes. They are named NAME-1, NAME-2 and so on, and labelled berth/pool=NAME."`
	MaxCount    *int                `json:"maxCount,omitempty" jsonschema:"How many an autoscaler may grow it to. A plan then says how many it would take."`
	Zones       []string            `json:"zones,omitempty" jsonschema:"The nodes' zones, dealt in turn."`
	Allocatable corev1.ResourceList `json:"allocatable" jsonschema:"What each node offers. cpu and memory are required; pods defaults to 110, and ephemeral-storage to 100Gi."`
	Labels      map[string]string   `json:"labels,omitempty" jsonschema:"Labels for each node, besides its hostname, os and arch. Set kubernetes.io/os or kubernetes.io/arch for others than linux and amd64."`
	Taints      []corev1.Taint      `json:"taints,omitempty" jsonschema:"Kubernetes only. Taints for each node."`
	Version     string              `json:"version,omitempty" jsonschema:"Kubernetes only. The cluster's version, in quotes, as in \"1.33\" or \"1.33.5\". The default is the newest that berth knows."`
	Role        string              `json:"role,omitempty" jsonschema:"Swarm only. worker (the default) or manager."`
}

// describedPool is what is kept of a NodePool besides its nodes.
type describedPool struct {
	model.Pool
	doc *document.Document
	// version is zero if it states none.
	version release.Version
}

func (r reading) addNodePool() error {
	pool, err := read[nodePool](r)
	if err != nil {
		return err
	}
	spec := &pool.Spec
	if err := r.checkNodePool(spec); err != nil {
		return err
	}
	taints, err := r.taints(spec.Taints)
	if err != nil {
		return err
	}
	allocatable := corev1.ResourceList{
		corev1.ResourcePods: resource.MustParse("110"), corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
	}
	maps.Copy(allocatable, spec.Allocatable)
	version := release.ParseVersion(spec.Version)
	member := model.Node{
		Edited: r.origin == FromFile,
		Taints: taints, Allocatable: resourcesOf(allocatable), Source: r.doc.Start,
		Facts: map[string]string{model.RoleFact: cmp.Or(spec.Role, "worker")},
	}
	if release.Of(version).Has(release.RestartAllContainersOnContainerExits) {
		// Its kubelets would declare this feature.
		member.Facts[string(release.RestartAllContainersOnContainerExits)] = ""
	}
	labels := withKubeletLabels(spec.Labels)

	count := min(*cmp.Or(spec.MaxCount, spec.Count), *spec.Count+maxSpareNodes)
	if err := r.countDescribed(count, len(spec.Labels)); err != nil {
		return err
	}
	if _, replaces := r.pools.get(pool.Name); replaces {
		maps.DeleteFunc(r.nodes, func(_ string, entry nodeEntry) bool { return entry.pool == pool.Name })
	}
	described := describedPool{model.Pool{Name: pool.Name}, r.doc.Clone(), version}
	for i := range count {
		node := member
		node.Name = pool.Name + "-" + strconv.Itoa(i+1)
		node.Labels = maps.Clone(labels)
		node.Labels[model.PoolLabel], node.Labels[model.HostnameLabel] = pool.Name, node.Name
		if len(spec.Zones) > 0 {
			node.Labels[model.ZoneLabel] = spec.Zones[i%len(spec.Zones)]
		}
		if i >= *spec.Count {
			described.Spare = append(described.Spare, &node)
		} else if err := r.putNode(nodeEntry{&node, pool.Name}); err != nil {
			return err
		}
	}
	r.pools.put(pool.Name, described)
	return nil
}

// withKubeletLabels adds the os and arch labels to a pool's own. A kubelet sets each under two keys.
func withKubeletLabels(own map[string]string) map[string]string {
	system := cmp.Or(own[corev1.LabelOSStable], own[model.BetaOSLabel], "linux")
	arch := cmp.Or(own[corev1.LabelArchStable], own[model.BetaArchLabel], "amd64")
	labels := map[string]string{corev1.LabelOSStable: system, model.BetaOSLabel: system, corev1.LabelArchStable: arch, model.BetaArchLabel: arch}
	maps.Copy(labels, own)
	return labels
}

// maxSpareNodes bounds how many nodes one pool is tried with beyond its count.
const maxSpareNodes = 5000

// Limits on what all the NodePools make from their few lines, spare and replaced nodes included.
const (
	maxDescribedNodes  = 500_000
	maxDescribedLabels = 10_000_000
)

func (r reading) countDescribed(nodes, labelsOnEach int) error {
	r.describedNodes += nodes
	r.describedLabels += nodes * labelsOnEach
	switch {
	case r.describedNodes > maxDescribedNodes:
		return r.errorAt("/spec", "with this one the NodePools can make more than %d nodes, which is berth's limit", maxDescribedNodes)
	case r.describedLabels > maxDescribedLabels:
		return r.errorAt("/spec/labels", "with these the NodePools' nodes have more than %d labels in all, which is berth's limit", maxDescribedLabels)
	}
	return nil
}

// PoolNames returns the names of the NodePools among the inputs.
func (in *Inputs) PoolNames() []string { return slices.Sorted(maps.Keys(in.pools.position)) }

// Pools returns the NodePools that may grow.
func (in *Inputs) Pools() (pools []model.Pool) {
	for _, pool := range in.pools.values {
		pool.Spare = slices.DeleteFunc(slices.Clone(pool.Spare), func(node *model.Node) bool { return in.nodes[node.Name].node != nil })
		for i, node := range pool.Spare {
			pool.Spare[i] = in.withPolicyZone(node)
		}
		if len(pool.Spare) > 0 {
			pools = append(pools, pool.Pool)
		}
	}
	return pools
}

func (r reading) checkNodePool(spec *NodePoolSpec) error {
	switch {
	case spec.Count == nil:
		return r.errorAt("/spec/count", "a NodePool needs a count")
	case *spec.Count < 0 || *spec.Count > maxNodes:
		return r.errorAt("/spec/count", "must be from 0 to %d, which is berth's limit", maxNodes)
	case spec.MaxCount != nil && *spec.MaxCount < *spec.Count:
		return r.errorAt("/spec/maxCount", "must be at least count, %d", *spec.Count)
	case spec.Role != "" && spec.Role != "worker" && spec.Role != "manager":
		return r.errorAt("/spec/role", "must be worker or manager")
	case spec.Version != "" && !release.ParseVersion(spec.Version).Known():
		return r.errorAt("/spec/version", `must be a version of Kubernetes, as in "1.33" or "1.33.5"`)
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if value := spec.Allocatable[name]; value.Sign() <= 0 {
			return r.errorAt("/spec/allocatable", "needs cpu and memory above 0, as in {cpu: 4, memory: 16Gi}")
		}
	}
	return nil
}
