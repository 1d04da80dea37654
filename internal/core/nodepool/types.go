package nodepool

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// TypeName is a node's instance type. Without that label it is the NodePool that describes the node, or else the node's size.
func TypeName(n *model.Node) string {
	return cmp.Or(n.InstanceType(), n.Labels[model.PoolLabel], sizeName(n))
}

// Types returns the types whose size is known, in order of name: those of the scenario's nodes, of the nodes that its NodePools
// may add, and of the price list's rows that give a size. Where a node and a row disagree on a size, the node is right.
func Types(scenario *model.Scenario) []model.NodeType {
	nodes := slices.Clone(scenario.Nodes)
	for _, pool := range scenario.Pools {
		nodes = append(nodes, pool.Spare[0])
	}
	byName := map[string]model.NodeType{}
	for _, node := range nodes {
		key := strings.ToLower(TypeName(node))
		// Nodes of one type differ a little in what they reserve, and the smallest is the one to count on.
		if known, seen := byName[key]; node.Allocatable.Of(model.Memory) > 0 && (!seen || isSmaller(node, known.Example)) {
			byName[key] = TypeOf(node, &scenario.Prices)
		}
	}
	inNanoCPU := len(nodes) > 0 && nodes[0].Allocatable.CPUResource() == model.NanoCPU
	for _, row := range scenario.Prices.Types {
		key := strings.ToLower(row.Name)
		if _, seen := byName[key]; seen || len(row.Allocatable) == 0 {
			continue
		}
		if inNanoCPU {
			row.Allocatable = withNanoCPU(row.Allocatable)
		}
		byName[key] = row
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b model.NodeType) int { return model.CompareTypeNames(a.Name, b.Name) })
}

// TypeOf returns the type that one node shows.
func TypeOf(node *model.Node, prices *model.PriceList) model.NodeType {
	labels := map[string]string{}
	if row := prices.Find(node.InstanceType()); row != nil {
		maps.Copy(labels, row.Labels)
	}
	for key, value := range node.Labels {
		if DescribesType(key) {
			labels[key] = value
		}
	}
	return model.NodeType{
		Name: TypeName(node), Allocatable: node.Allocatable, Labels: labels, Price: prices.PriceOf(node), Example: node, Source: node.Source,
	}
}

func isSmaller(a, b *model.Node) bool {
	size := func(r model.Resource) int { return cmp.Compare(a.Allocatable.Of(r), b.Allocatable.Of(r)) }
	return cmp.Or(size(a.Allocatable.CPUResource()), size(model.Memory)) < 0
}

func withNanoCPU(amounts model.Resources) model.Resources {
	converted := slices.Clone(amounts)
	for i, amount := range converted {
		if amount.Resource == model.CPU {
			converted[i] = model.Amount{Resource: model.NanoCPU, Value: amount.Value * 1e6}
		}
	}
	return converted
}

// typeLabelPrefixes begin the keys of the labels that clouds, Karpenter's providers and hardware discovery derive from a node's type.
var typeLabelPrefixes = []string{
	model.InstanceTypeLabel, model.BetaInstanceTypeLabel, model.ArchLabel, model.BetaArchLabel,
	"karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-", "karpenter.azure.com/sku-", "karpenter.kwok.sh/instance-",
	"karpenter.k8s.gcp/instance-", "cloud.google.com/machine-family", "cloud.google.com/gke-accelerator",
	"cloud.google.com/gke-cpu-scaling-level", "cloud.google.com/gke-memory-gb-scaling-level",
	"kubernetes.azure.com/sku-", "kubernetes.azure.com/accelerator", "k8s.amazonaws.com/accelerator",
	"nvidia.com/", "amd.com/", "feature.node.kubernetes.io/",
}

// DescribesType reports whether a label's value follows from the node's type.
func DescribesType(key string) bool {
	return slices.ContainsFunc(typeLabelPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// ec2Name matches the name of an EC2 type, such as m6gd.large: its category, generation, attributes and size.
var ec2Name = regexp.MustCompile(`^(([a-z]+)([0-9]+)([a-z0-9-]*))\.([a-z0-9-]+)$`)

// LabelsInName returns the labels that the name of an EC2 type tells. It returns nil for any other name.
func LabelsInName(name string) map[string]string {
	parts := ec2Name.FindStringSubmatch(strings.ToLower(name))
	if parts == nil {
		return nil
	}
	labels := map[string]string{model.ArchLabel: "amd64"}
	// Graviton processors have a g after the generation. The first of them, a1, does not.
	if strings.HasPrefix(parts[4], "g") || parts[1] == "a1" {
		labels[model.ArchLabel] = "arm64"
	}
	for _, prefix := range []string{"karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-"} {
		labels[prefix+"family"], labels[prefix+"category"] = parts[1], parts[2]
		labels[prefix+"generation"], labels[prefix+"size"] = parts[3], parts[5]
	}
	return labels
}

// NewNodeOfType returns the node that the pool of like would add if it bought another type. It has the pool's labels and taints,
// and nothing that came of like's own type. Where the type does not tell its architecture, pod slots or disk, those are like's.
func NewNodeOfType(like *model.Node, t *model.NodeType, name string) *model.Node {
	node := NewNodeLike(like, name)
	node.Price = t.Price
	if model.CompareTypeNames(TypeName(like), t.Name) == 0 {
		return node
	}
	inName := LabelsInName(t.Name)
	node.Labels = map[string]string{}
	for key, value := range like.Labels {
		switch {
		case namesItself(like, key):
			node.Labels[key] = name
		case inName[key] != "":
			node.Labels[key] = inName[key]
		case !DescribesType(key) || key == model.ArchLabel:
			node.Labels[key] = value
		}
	}
	maps.Copy(node.Labels, t.Labels)
	node.Labels[model.InstanceTypeLabel] = t.Name
	for beta, stable := range map[string]string{model.BetaArchLabel: model.ArchLabel, model.BetaInstanceTypeLabel: model.InstanceTypeLabel} {
		if like.Labels[beta] != "" {
			node.Labels[beta] = cmp.Or(node.Labels[stable], like.Labels[beta])
		}
	}
	if arch := archFactOf(t); arch != "" && like.Facts[archFact] != "" {
		node.Facts[archFact] = arch
	}
	ofPool := slices.DeleteFunc(slices.Clone(like.Allocatable), func(a model.Amount) bool {
		return a.Resource != model.Pods && a.Resource != model.EphemeralStorage
	})
	for i, amount := range ofPool {
		if amount.Resource == model.Pods {
			ofPool[i].Value = podSlots(amount.Value, inName[ec2SizeLabel])
		}
	}
	example := cmp.Or(t.Example, &model.Node{})
	node.Allocatable, node.Capacity, node.Devices = t.Allocatable.Union(ofPool), example.Capacity, example.Devices
	if t.Example != nil && NameOf(t.Example) != NameOf(like) {
		node.Allocatable = withinPool(node.Allocatable, ofPool, like)
	}
	if example.AttachLimits != nil {
		node.AttachLimits = example.AttachLimits
	}
	return node
}

// withinPool lowers the pod slots and the disk of another pool's node to those of like's pool, since each pool sets its own.
// Slots that go by network addresses in both pools come of the type, and stay.
func withinPool(allocatable, ofPool model.Resources, like *model.Node) model.Resources {
	lowered := slices.Clone(allocatable)
	for i, amount := range lowered {
		comesOfType := amount.Resource == model.Pods && goesByAddresses(amount.Value) && goesByAddresses(like.Allocatable.Of(model.Pods))
		if most := ofPool.Of(amount.Resource); most > 0 && !comesOfType {
			lowered[i].Value = min(amount.Value, most)
		}
	}
	return lowered
}

// goesByAddresses reports whether a number of pod slots is one that EKS works out from a type's network interfaces.
func goesByAddresses(slots int64) bool {
	return slices.Contains([]int64{11, 17, 29, 35, 58, 234, 737}, slots)
}

const ec2SizeLabel = "karpenter.k8s.aws/instance-size"

// podSlots returns those of an EC2 size, in a pool whose other nodes have so many. Where they have one pod for each address of their
// network interfaces, as on EKS by default, a smaller size has fewer. Families differ, so the figures are those of the m family or lower.
func podSlots(ofPool int64, size string) int64 {
	bySize := map[string]int64{
		"nano": 4, "micro": 4, "small": 8, "medium": 8, "large": 29, "xlarge": 58, "2xlarge": 58, "4xlarge": 234, "8xlarge": 234, "12xlarge": 234,
	}
	if goesByAddresses(ofPool) && bySize[size] > 0 {
		return min(ofPool, bySize[size])
	}
	return ofPool
}

// archFact is where a Swarm node gives its architecture, in the kernel's words.
const archFact = "node.platform.arch"

// ArchOf returns a node's architecture as Kubernetes names it. It is amd64 if the node does not say.
func ArchOf(node *model.Node) string {
	fact := node.Facts[archFact]
	return cmp.Or(node.Labels[model.ArchLabel], map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[fact], fact, "amd64")
}

func archFactOf(t *model.NodeType) string {
	if t.Example != nil {
		return t.Example.Facts[archFact]
	}
	arch := cmp.Or(t.Labels[model.ArchLabel], LabelsInName(t.Name)[model.ArchLabel])
	return cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch], arch)
}

// InZone returns a copy of a node that is in another zone. The labels that repeat its zone follow. A zone's id and region
// are taken from a node of the scenario that is there.
func InZone(node *model.Node, zone string, scenario *model.Scenario) *model.Node {
	zoneKey := scenario.Keys.Zone
	old := node.Labels[zoneKey]
	if old == zone {
		return node
	}
	var there map[string]string
	if at := slices.IndexFunc(scenario.Nodes, func(n *model.Node) bool { return n.Labels[zoneKey] == zone }); at >= 0 {
		there = scenario.Nodes[at].Labels
	}
	moved := *node
	moved.Labels = map[string]string{zoneKey: zone}
	for key, value := range node.Labels {
		switch {
		case key == zoneKey || RepeatsZone(key) && value == old:
			moved.Labels[key] = zone
		case there[key] != "" && (RepeatsZone(key) || key == scenario.Keys.Region):
			moved.Labels[key] = there[key]
		case !RepeatsZone(key):
			moved.Labels[key] = value
		}
	}
	return &moved
}

// RepeatsZone reports whether a label is one under which a cloud or a storage driver gives the node's zone.
func RepeatsZone(key string) bool {
	return strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/zone-id")
}

// Total returns the price of those of some nodes that have one, and the names of the others' types, in order.
// The price is unknown if there are nodes and none has one.
func Total(nodes []*model.Node, prices *model.PriceList) (total model.Price, unpriced []string) {
	total.Known = len(nodes) == 0
	for _, node := range nodes {
		price := prices.PriceOf(node)
		total = model.Price{Millionths: total.Millionths + price.Millionths, Known: total.Known || price.Known}
		if !price.Known {
			unpriced = append(unpriced, TypeName(node))
		}
	}
	slices.Sort(unpriced)
	return total, slices.Compact(unpriced)
}
