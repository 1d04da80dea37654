package config

import (
	"cmp"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// NodePoolSpec describes identical nodes, for people with no cluster at hand. The tags are its reference.
type NodePoolSpec struct {
	Count       *int                `json:"count" jsonschema:"How many nodes. They are named NAME-1, NAME-2 and so on, and labelled berth/pool=NAME."`
	MaxCount    *int                `json:"maxCount,omitempty" jsonschema:"How many an autoscaler may grow it to. With this, count may be 0. A plan then says how many it would take."`
	Price       *float64            `json:"price,omitempty" jsonschema:"What one node costs for an hour, in any one currency. It outranks --prices."`
	Zones       []string            `json:"zones,omitempty" jsonschema:"The nodes' zones, dealt in turn."`
	Allocatable corev1.ResourceList `json:"allocatable" jsonschema:"What each node offers. cpu and memory are required; pods defaults to 110, and ephemeral-storage to 100Gi."`
	Labels      map[string]string   `json:"labels,omitempty" jsonschema:"Labels for each node, besides its hostname, os and arch. Set kubernetes.io/os or kubernetes.io/arch for others than linux and amd64."`
	Taints      []corev1.Taint      `json:"taints,omitempty" jsonschema:"Kubernetes only. Taints for each node."`
	Devices     []DeviceGroup       `json:"devices,omitempty" jsonschema:"Kubernetes only. The devices of each node, for pods to claim."`
	Version     string              `json:"version,omitempty" jsonschema:"Kubernetes only. The cluster's version, in quotes, as in \"1.33\" or \"1.33.5\". The default is the newest that berth knows."`
	Role        string              `json:"role,omitempty" jsonschema:"Swarm only. worker (the default) or manager."`
}

// describedPool is what is kept of a NodePool besides its nodes.
type describedPool struct {
	model.Pool
	doc *document.Document
	// version is empty if it states none.
	version string
	devices []DeviceGroup
}

func (s *Set) addNodePool(doc *document.Document, desired bool) error {
	name, spec, err := decode[NodePoolSpec](doc)
	if err != nil {
		return err
	}
	if err := spec.check(doc); err != nil {
		return err
	}
	taints, err := manifest.Taints(doc, spec.Taints)
	if err != nil {
		return err
	}
	allocatable := defaultAllocatable()
	maps.Copy(allocatable, spec.Allocatable)
	member := model.Node{
		Edited: desired,
		Taints: taints, Allocatable: manifest.Resources(allocatable), Source: doc.Start,
		Facts: map[string]string{model.RoleFact: cmp.Or(spec.Role, "worker")},
	}
	if spec.Price != nil {
		member.Price = model.NewPrice(*spec.Price)
	}
	if len(spec.Devices) > 0 {
		member.Devices = devicesName(name)
	}
	labels := withKubeletLabels(spec.Labels)

	count := min(*cmp.Or(spec.MaxCount, spec.Count), *spec.Count+maxSpareNodes)
	if err := s.countDescribed(doc, count, len(spec.Labels)); err != nil {
		return err
	}
	s.removeNodesOf(name)
	pool := model.Pool{Name: name, Count: *spec.Count, MaxCount: *cmp.Or(spec.MaxCount, spec.Count), Zones: spec.Zones}
	described := describedPool{pool, doc.Clone(), spec.Version, spec.Devices}
	for i := range count {
		node := member
		node.Name = name + "-" + strconv.Itoa(i+1)
		node.Labels = maps.Clone(labels)
		node.Labels[model.PoolLabel], node.Labels[model.HostnameLabel] = name, node.Name
		if len(spec.Zones) > 0 {
			node.Labels[model.ZoneLabel] = spec.Zones[i%len(spec.Zones)]
		}
		if i >= *spec.Count {
			described.Spare = append(described.Spare, &node)
		} else {
			s.nodes[node.Name] = &node
		}
	}
	s.putPool(described)
	return CheckNodeCount(doc, len(s.nodes))
}

func defaultAllocatable() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110"), corev1.ResourceEphemeralStorage: resource.MustParse("100Gi")}
}

// removeNodesOf makes way for a NodePool that replaces one of the same name.
func (s *Set) removeNodesOf(pool string) {
	if s.nodes == nil {
		s.nodes, s.poolIndex = map[string]*model.Node{}, map[string]int{}
	}
	if _, replaces := s.poolIndex[pool]; replaces {
		maps.DeleteFunc(s.nodes, func(_ string, node *model.Node) bool { return node.Labels[model.PoolLabel] == pool })
	}
}

func (s *Set) putPool(pool describedPool) {
	if i, replaces := s.poolIndex[pool.Name]; replaces {
		s.pools[i] = pool
		return
	}
	s.poolIndex[pool.Name] = len(s.pools)
	s.pools = append(s.pools, pool)
}

// withKubeletLabels adds the os and arch labels to a pool's own. A kubelet sets each under two keys.
func withKubeletLabels(own map[string]string) map[string]string {
	system := cmp.Or(own[corev1.LabelOSStable], own[model.BetaOSLabel], "linux")
	arch := cmp.Or(own[corev1.LabelArchStable], own[model.BetaArchLabel], "amd64")
	labels := map[string]string{
		corev1.LabelOSStable: system, model.BetaOSLabel: system, corev1.LabelArchStable: arch, model.BetaArchLabel: arch,
	}
	maps.Copy(labels, own)
	return labels
}

// maxNodes bounds the nodes in all the inputs together.
const maxNodes = 200_000

// CheckNodeCount refuses the document that has brought the inputs to too many nodes.
func CheckNodeCount(doc *document.Document, count int) error {
	if count > maxNodes {
		return document.Errorf(doc.Start, "more than %d nodes, which is berth's limit", maxNodes)
	}
	return nil
}

// maxSpareNodes bounds how many nodes one pool is tried with beyond its count.
const maxSpareNodes = 5000

// Limits on what all the NodePools make from their few lines, spare and replaced nodes included.
const (
	maxDescribedNodes  = 500_000
	maxDescribedLabels = 10_000_000
)

func (s *Set) countDescribed(doc *document.Document, nodes, labelsOnEach int) error {
	s.describedNodes += nodes
	s.describedLabels += nodes * labelsOnEach
	switch {
	case s.describedNodes > maxDescribedNodes:
		return manifest.ErrorAt(doc, "/spec",
			"with this one the NodePools can make more than %d nodes, which is berth's limit", maxDescribedNodes)
	case s.describedLabels > maxDescribedLabels:
		return manifest.ErrorAt(doc, "/spec/labels",
			"with these the NodePools' nodes have more than %d labels in all, which is berth's limit", maxDescribedLabels)
	}
	return nil
}

func (spec *NodePoolSpec) check(doc *document.Document) error {
	switch {
	case spec.Count == nil:
		return manifest.ErrorAt(doc, "/spec/count", "a NodePool needs a count")
	case *spec.Count < 0 || *spec.Count > maxNodes:
		return manifest.ErrorAt(doc, "/spec/count", "must be from 0 to %d, which is berth's limit", maxNodes)
	case spec.MaxCount != nil && *spec.MaxCount < *spec.Count:
		return manifest.ErrorAt(doc, "/spec/maxCount", "must be at least count, %d", *spec.Count)
	case spec.Price != nil && (*spec.Price < 0 || *spec.Price > model.MaxPrice):
		return manifest.ErrorAt(doc, "/spec/price", "must be from 0 to %d, for one node and one hour", model.MaxPrice)
	case spec.Role != "" && spec.Role != "worker" && spec.Role != "manager":
		return manifest.ErrorAt(doc, "/spec/role", "must be worker or manager")
	case spec.Version != "" && !isKubernetesVersion(spec.Version):
		return manifest.ErrorAt(doc, "/spec/version", `must be a version of Kubernetes, as in "1.33" or "1.33.5"`)
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if value := spec.Allocatable[name]; value.Sign() <= 0 {
			return manifest.ErrorAt(doc, "/spec/allocatable", "needs cpu and memory above 0, as in {cpu: 4, memory: 16Gi}")
		}
	}
	return checkDevices(doc, spec.Devices)
}

func isKubernetesVersion(text string) bool {
	parsed, err := version.ParseGeneric(text)
	return err == nil && parsed.Major() == 1 && parsed.Minor() > 0
}

// GrowPool returns the NodePool that an edit names, with room for the edit's nodes.
func (s *Set) GrowPool(edit model.Edit) (model.Patch, error) {
	i, found := s.poolIndex[edit.Pool]
	if !found {
		return model.Patch{}, document.ErrNotEditable
	}
	e := document.Edit(s.pools[i].doc)
	before := e.Get("")
	count, _ := strconv.Atoi(string(e.Get("/spec/count")))
	count += len(edit.Nodes)
	e.Set("/spec/count", count)
	if most, err := strconv.Atoi(string(e.Get("/spec/maxCount"))); err == nil && most < count {
		e.Set("/spec/maxCount", count)
	}
	text, err := e.Text()
	return model.Patch{Text: text, Diff: document.Diff("NodePool "+edit.Pool, before, e.Get(""))}, err
}

// RaiseMaxCount returns the NodePool that an edit names, with the edit's limit as its maxCount.
func (s *Set) RaiseMaxCount(edit model.Edit) (model.Patch, error) {
	e := document.Edit(s.pools[s.poolIndex[edit.Scaled.Name]].doc)
	before := e.Get("")
	e.Set("/spec/maxCount", edit.PoolLimits[0].Max)
	text, err := e.Text()
	return model.Patch{Text: text, Diff: document.Diff(edit.Scaled.String(), before, e.Get(""))}, err
}
