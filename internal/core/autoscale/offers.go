package autoscale

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// This file works out the nodes that one of Karpenter's pools could add. No object lists them: a provider supplies them at run time.

const (
	osLabel   = "kubernetes.io/os"
	ec2Prefix = "karpenter.k8s.aws/instance-"
	cpuLabel  = ec2Prefix + "cpu"
)

func newKarpenterPool(spec *model.ScaledPool, scenario *model.Scenario, types []model.NodeType, daemons *daemons) *pool {
	p := newPool(spec, scenario)
	p.knownTypes = map[string]bool{}
	example := exampleFor(spec, scenario)
	p.bases = basesOf(spec, example, scenario)
	for i := range types {
		t := &types[i]
		// A node with no instance type, such as a described one, shows nothing that a cloud sells.
		if t.Example != nil && t.Example.InstanceType() == "" && t.Example.Labels[model.KarpenterPoolLabel] == "" {
			continue
		}
		p.knownTypes[t.Name] = true
		for _, base := range p.bases {
			if node := withType(base, t, spec); allows(spec, node, t) {
				p.offers = append(p.offers, newOffer(node, example.Name, scenario, daemons))
			}
		}
	}
	slices.SortStableFunc(p.offers, compareOffers)
	for i, o := range p.offers {
		o.position = i
	}
	for _, node := range spec.Launching {
		p.launching = append(p.launching, newOffer(node, example.Name, scenario, daemons))
	}
	return p
}

// exampleFor returns the node that best shows what the cloud and the cluster give any new node. It is blank if there is none.
func exampleFor(spec *model.ScaledPool, scenario *model.Scenario) *model.Node {
	ofKarpenter := those(scenario.Nodes, func(n *model.Node) bool { return n.Labels[model.KarpenterPoolLabel] != "" })
	for _, nodes := range [][]*model.Node{spec.Members, ofKarpenter, workers(scenario)} {
		if at := slices.IndexFunc(nodes, func(n *model.Node) bool { return !n.Down() }); at >= 0 {
			return nodes[at]
		}
	}
	return &model.Node{}
}

func workers(scenario *model.Scenario) []*model.Node {
	return those(scenario.Nodes, func(n *model.Node) bool { return !nodepool.InControlPlane(n) })
}

// setByProvider reports whether a label is of a domain in which clouds, kubelets and Karpenter label nodes by themselves.
func setByProvider(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	if strings.HasPrefix(domain, "node-role.") || strings.HasSuffix(domain, "node-restriction.kubernetes.io") {
		return false
	}
	return strings.HasPrefix(domain, "karpenter.") || strings.HasPrefix(domain, "topology.") || strings.HasSuffix(domain, "kubernetes.io") ||
		domain == "k8s.io" || domain == "eks.amazonaws.com" || domain == "kubernetes.azure.com"
}

// basesOf returns a pool's new nodes, with every label but those that come of their type.
func basesOf(spec *model.ScaledPool, example *model.Node, scenario *model.Scenario) []*model.Node {
	first := &model.Node{
		Name: newNodeName, Labels: map[string]string{osLabel: "linux"}, Taints: spec.Taints,
		Facts: example.Facts, AttachLimits: example.AttachLimits, Source: example.Source,
		Allocatable: model.Resources{{Resource: model.Pods, Value: 110}, {Resource: model.EphemeralStorage, Value: 100 << 30}},
	}
	isMember := example.Labels[model.KarpenterPoolLabel] == spec.Name
	for key, value := range example.Labels {
		saysWhere := nodepool.RepeatsZone(key) || key == scenario.Keys.Zone || key == scenario.Keys.Region
		if saysWhere || isMember && setByProvider(key) && !nodepool.DescribesType(key) {
			first.Labels[key] = value
		}
	}
	if isMember {
		first.Allocatable = example.Allocatable
	} else {
		// The cluster's other nodes are a better guide to a new pool's disks and network than the defaults.
		for i, usual := range first.Allocatable {
			first.Allocatable[i].Value = min(usual.Value, cmp.Or(example.Allocatable.Of(usual.Resource), usual.Value))
		}
	}
	first.Labels[model.HostnameLabel] = newNodeName
	maps.Copy(first.Labels, spec.Labels)
	first.Labels[model.KarpenterPoolLabel] = spec.Name

	bases := []*model.Node{first}
	for _, key := range keysToChoose(spec, scenario.Keys.Zone) {
		values := valuesFor(key, spec, scenario, first)
		if values == nil {
			continue
		}
		// A pool with more choices than this is planned with the first of them.
		const mostBases = 64
		var chosen []*model.Node
		for _, base := range bases {
			for _, value := range values[:min(len(values), max(1, mostBases/len(bases)))] {
				chosen = append(chosen, withLabel(base, key, value, scenario))
			}
		}
		bases = chosen
	}
	return bases
}

// keysToChoose are the labels for which Karpenter or the cloud picks a value, other than by the choice of a type.
func keysToChoose(spec *model.ScaledPool, zoneKey string) []string {
	keys := []string{zoneKey, model.CapacityTypeLabel}
	for _, r := range spec.Requirements {
		if !nodepool.DescribesType(r.Key) && !nodepool.RepeatsZone(r.Key) && !slices.Contains(keys, r.Key) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

// valuesFor returns the values that a pool allows for a label, the preferred first.
func valuesFor(key string, spec *model.ScaledPool, scenario *model.Scenario, base *model.Node) []string {
	values, listed := listedValues(spec.Requirements, key)
	switch {
	case spec.Labels[key] != "":
		values = []string{spec.Labels[key]}
	case key == model.CapacityTypeLabel:
		// Reserved capacity is left out, since the inputs do not show how much there is.
		values = []string{"spot", "on-demand"}
	case listed && key == osLabel && slices.Contains(values, base.Labels[key]):
		values = []string{base.Labels[key]}
	case listed:
	case key == scenario.Keys.Zone:
		values = model.ValuesOf(model.Label(key), workers(scenario))
	case !setByProvider(key):
		values = valuesAskedFor(key, scenario)
	}
	return those(values, func(value string) bool { return accepts(spec.Requirements, key, value) })
}

// valuesAskedFor returns the values of a label that workloads select, and one that stands for any other.
func valuesAskedFor(key string, scenario *model.Scenario) []string {
	asked := map[string]bool{}
	for _, w := range scenario.Workloads {
		if w.Template == nil {
			continue
		}
		for _, rule := range w.Template.Shape.NodeRules {
			values, _ := listedValues(slices.Concat(rule.AnyOf...), key)
			for _, value := range values {
				asked[value] = true
			}
		}
	}
	return append([]string{"any"}, slices.Sorted(maps.Keys(asked))...)
}

// listedValues returns those of the first requirement that lists values for a label.
func listedValues(term model.Term, key string) (values []string, listed bool) {
	at := slices.IndexFunc(term, func(r model.Requirement) bool { return r.Key == key && r.Operator == model.In })
	if at < 0 {
		return nil, false
	}
	return term[at].Values, true
}

func accepts(term model.Term, key, value string) bool {
	return !slices.ContainsFunc(term, func(r model.Requirement) bool { return r.Key == key && !r.Accepts(value, true) })
}

func withLabel(node *model.Node, key, value string, scenario *model.Scenario) *model.Node {
	if key == scenario.Keys.Zone {
		return nodepool.InZone(node, value, scenario)
	}
	labelled := *node
	labelled.Labels = maps.Clone(node.Labels)
	labelled.Labels[key] = value
	return &labelled
}

func withType(base *model.Node, t *model.NodeType, spec *model.ScaledPool) *model.Node {
	node := nodepool.NewNodeOfType(base, t, newNodeName)
	known := map[string]string{model.ArchLabel: "amd64"}
	maps.Copy(known, impliedLabels(node, t))
	// A label that the pool's template sets is there whatever the type, unless the type says otherwise.
	maps.Copy(known, spec.Labels)
	maps.Copy(known, node.Labels)
	known[model.BetaOSLabel], known[model.BetaArchLabel] = known[osLabel], known[model.ArchLabel]
	node.Labels = known
	CapPods(node, spec.Slots)
	return node
}

// CapPods lowers a new node's pod slots to those of its node class. It never raises them, since its network may have no addresses for more.
func CapPods(node *model.Node, slots model.PodSlots) {
	node.Allocatable = slices.Clone(node.Allocatable)
	at := slices.IndexFunc(node.Allocatable, func(a model.Amount) bool { return a.Resource == model.Pods })
	for _, most := range []int64{slots.Max, slots.PerCore * (node.CapacityOf(model.CPU) / 1000)} {
		if at >= 0 && most > 0 {
			node.Allocatable[at].Value = min(node.Allocatable[at].Value, most)
		}
	}
}

// impliedLabels returns those that Karpenter gives a node of an EC2 type, as far as its name and size tell them.
func impliedLabels(node *model.Node, t *model.NodeType) map[string]string {
	labels := nodepool.LabelsInName(t.Name)
	if labels == nil {
		return nil
	}
	labels[cpuLabel] = strconv.FormatInt(node.CapacityOf(model.CPU)/1000, 10)
	const firstAllNitro = 5
	generation, _ := strconv.Atoi(labels[ec2Prefix+"generation"])
	if generation >= firstAllNitro && !strings.HasPrefix(labels[ec2Prefix+"size"], "metal") {
		labels[ec2Prefix+"hypervisor"] = "nitro"
	}
	return labels
}

// RulesOut reports whether a node of some type is known to fail one of a Karpenter pool's requirements.
func RulesOut(requirements model.Term, node *model.Node, t *model.NodeType) bool {
	implied := impliedLabels(node, t)
	return slices.ContainsFunc(requirements, func(r model.Requirement) bool {
		value := cmp.Or(node.Labels[r.Key], t.Labels[r.Key], implied[r.Key])
		return value != "" && !r.Accepts(value, true)
	})
}

// allows reports whether a node is known to meet a pool's requirements.
func allows(spec *model.ScaledPool, node *model.Node, t *model.NodeType) bool {
	for key, value := range spec.Labels {
		if node.Labels[key] != value {
			return false
		}
	}
	labelledByKarpenter := t.Example != nil && t.Example.Labels[model.KarpenterPoolLabel] != ""
	return !slices.ContainsFunc(spec.Requirements, func(r model.Requirement) bool {
		value, present := node.Labels[r.Key]
		// NotIn passes an absent label, but berth may only not know its value.
		unsure := !present && r.Operator == model.NotIn && nodepool.DescribesType(r.Key) && !labelledByKarpenter
		return unsure || !r.Accepts(value, present)
	})
}
