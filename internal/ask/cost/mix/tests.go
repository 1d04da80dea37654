package mix

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeTests is all that a scenario's workloads ask of a node's labels and facts. Nodes that answer alike differ only in size.
type nodeTests struct {
	requirements []model.Requirement
	// domains are the attributes whose values group nodes, for a spread or a failure.
	domains []model.Attribute
	// labels holds the key of every label that any of those looks at.
	labels map[string]bool
	seen   map[string]bool
	key    mapkey.Key
}

func testsOf(scenario *model.Scenario, survive []model.Attribute) *nodeTests {
	t := &nodeTests{labels: map[string]bool{}, seen: map[string]bool{}}
	for _, attribute := range append([]model.Attribute{model.Label(scenario.Keys.Zone)}, survive...) {
		t.addDomain(attribute)
	}
	shapes := map[*model.Shape]bool{}
	add := func(template *model.Template) {
		if template != nil && !shapes[template.Shape] {
			shapes[template.Shape] = true
			t.addShape(template.Shape)
		}
	}
	for _, w := range scenario.Workloads {
		t.addRules(w.Eligible.Rules...)
		t.addRules(w.Eligible.ForNew...)
		add(w.Template)
		if w.NextRun != nil {
			t.addShape(w.NextRun())
		}
		for _, ordinal := range slices.Sorted(maps.Keys(w.ByOrdinal)) {
			add(w.ByOrdinal[ordinal])
		}
		for i := range w.Replicas {
			add(w.Replicas[i].Template)
		}
	}
	return t
}

func (t *nodeTests) addShape(shape *model.Shape) {
	t.addRules(shape.NodeRules...)
	for _, preference := range shape.Preferences {
		t.addTerm(preference.Term)
	}
	for _, spread := range shape.Spread {
		t.addDomain(model.Label(spread.Key))
	}
	for _, rule := range slices.Concat(shape.Affinity, shape.AntiAffinity, shape.SoftAffinity) {
		t.addDomain(model.Label(rule.Key))
	}
	if shape.Batch != nil {
		for _, level := range shape.Batch.Levels {
			t.addDomain(level.Attribute)
		}
	}
	for _, claim := range shape.Claims {
		if claim.Unbound != nil {
			t.addUnbound(claim.Unbound)
		}
	}
}

func (t *nodeTests) addUnbound(claim *model.Unbound) {
	for _, key := range claim.Topology {
		t.addDomain(model.Label(key))
	}
	if claim.Provision != nil {
		t.addRules(*claim.Provision)
	}
	if claim.Choices != nil {
		for _, volume := range claim.Choices.Volumes {
			t.addRules(volume.Reach)
		}
	}
	if claim.Storage != nil {
		for _, pool := range claim.Storage.Pools {
			t.addRules(pool.Reach)
		}
	}
}

func (t *nodeTests) addRules(rules ...model.NodeRule) {
	for i := range rules {
		for _, term := range rules[i].AnyOf {
			t.addTerm(term)
		}
	}
}

func (t *nodeTests) addTerm(term model.Term) {
	for i, requirement := range term {
		t.key = t.key[:0].Term(term[i : i+1])
		if t.seen[string(t.key)] || namesOneNode(requirement.Attribute) {
			continue
		}
		t.seen[string(t.key)] = true
		t.requirements = append(t.requirements, requirement)
		t.addLabel(requirement.Attribute)
	}
}

func (t *nodeTests) addDomain(attribute model.Attribute) {
	if !namesOneNode(attribute) && !slices.Contains(t.domains, attribute) {
		t.domains = append(t.domains, attribute)
		t.addLabel(attribute)
	}
}

func (t *nodeTests) addLabel(attribute model.Attribute) {
	if attribute.Scope == model.InLabels {
		t.labels[attribute.Key] = true
	}
}

// namesOneNode reports whether each node has its own value. A rule cannot tell one new node from another by that.
func namesOneNode(attribute model.Attribute) bool {
	return attribute == model.NodeName || attribute == model.Label(model.HostnameLabel) ||
		attribute == model.Fact(model.IDFact) || attribute == model.Fact(model.HostnameFact)
}

// answers is the same for the nodes that no workload can tell apart, but by their size.
func (t *nodeTests) answers(node *model.Node) (key mapkey.Key) {
	for _, requirement := range t.requirements {
		key = key.Flag(requirement.Accepts(node.Get(requirement.Attribute)))
	}
	for _, attribute := range t.domains {
		value, present := node.Get(attribute)
		key = key.Flag(present).Text(value)
	}
	var taints []string
	for _, taint := range node.Taints {
		taints = append(taints, taint.String())
	}
	slices.Sort(taints)
	return key.Texts(taints)
}

// plain returns a copy of a node with only the labels that bear on placement, or that say what it is and where.
func (t *nodeTests) plain(node *model.Node, scenario *model.Scenario) *model.Node {
	keys := scenario.Keys
	telling := []string{
		model.HostnameLabel, model.PoolLabel, model.InstanceTypeLabel, model.ArchLabel, osLabel,
		keys.Zone, keys.Region, keys.Country, keys.Tenant, controlPlaneLabel,
	}
	copied := *node
	copied.Labels = map[string]string{}
	for key, value := range node.Labels {
		if t.labels[key] || slices.Contains(telling, key) {
			copied.Labels[key] = value
		}
	}
	return &copied
}

const (
	osLabel           = "kubernetes.io/os"
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
)
