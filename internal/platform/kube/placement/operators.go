package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// OperatorNotes returns a note for each custom resource whose pods would miss the rules of the policy.
// One in a namespace that the policy refuses is refused itself, and needs none.
func OperatorNotes(objects *store.Store) (notes []note.Note) {
	if !objects.Config.Policy().HasTenants() {
		return nil
	}
	for _, obj := range objects.OperatorObjects.Values {
		pod := &corev1.Pod{}
		pod.Namespace = obj.PodNamespace
		asked, refusal := RulesOf(objects, pod, object.Locator{}, false)
		if refusal != nil || hasNodeRules(obj.Spec, HardRules(&asked)) {
			continue
		}
		var rules []string
		for _, rule := range asked.Hard {
			rules = append(rules, rule.String())
		}
		subject, wanted := obj.Subject(), strings.Join(rules, " and ")
		n := note.OperatorShared.New("%s may make pods through its operator, and berth assumes that they keep off tenants' nodes; "+
			"to be sure, require %s in its node affinity", subject, wanted)
		if tenant := objects.Config.Policy().OwnerOfNamespace(pod.Namespace); tenant != nil {
			n = note.OperatorUnconfined.New("%s may make pods through its operator, and berth cannot give them the rules of tenant %s; "+
				"require %s in each nodeSelector or node affinity that it takes", subject, tenant.Name, wanted)
		}
		notes = append(notes, n.At(obj.At).About(subject))
	}
	return notes
}

// CheckOperatorNamespace refuses a custom resource that makes pods in a namespace named like a tenant's.
func CheckOperatorNamespace(objects *store.Store, own object.ID) error {
	own.Namespace = cmp.Or(own.Namespace, objects.DefaultNamespace)
	obj, found := objects.OperatorObjects.Get(own)
	if !found {
		return nil
	}
	return policy.CheckNamespace(objects.Config.Policy(), obj.PodNamespace)
}

// hasNodeRules reports whether a custom resource's spec has node rules, and gives the wanted ones to each group of pods that it shows.
func hasNodeRules(spec jsontext.Value, wanted []model.NodeRule) bool {
	found := nodeRuleCoverageOf(spec, wanted)
	return found.ruled && !found.weak && !found.loose
}

// nodeRuleCoverage is what a part of a custom resource shows.
type nodeRuleCoverage struct {
	// ruled is set if it has node rules, and weak if some of those ask too little.
	ruled, weak bool
	// loose is set if it has a group of pods that no rules cover.
	loose bool
}

// groupFields mark a part of a custom resource as a group of pods.
var groupFields = []string{"containers", "replicas", "replicaCount", "instances", "count", "members"}

func nodeRuleCoverageOf(value jsontext.Value, wanted []model.NodeRule) (c nodeRuleCoverage) {
	var fields map[string]jsontext.Value
	var parts []jsontext.Value
	if json.Unmarshal(value, &fields) != nil && json.Unmarshal(value, &parts) != nil {
		return c
	}
	rules, hasRules := rulesAmong(fields)
	if hasRules {
		delete(fields, "affinity")
	}
	for _, part := range slices.AppendSeq(parts, maps.Values(fields)) {
		inner := nodeRuleCoverageOf(part, wanted)
		c = nodeRuleCoverage{c.ruled || inner.ruled, c.weak || inner.weak, c.loose || inner.loose}
	}
	switch {
	case hasRules:
		// Operators apply such rules to the groups beneath them that have none of their own.
		c.ruled, c.loose = true, false
		c.weak = c.weak || slices.ContainsFunc(wanted, func(rule model.NodeRule) bool { return !rule.ImpliedBy(rules) })
	case !c.ruled && slices.ContainsFunc(groupFields, func(name string) bool { return fields[name] != nil }):
		c.loose = true
	}
	return c
}

// rulesAmong reads an object's nodeSelector and nodeAffinity, which operators put either in it or under its affinity.
func rulesAmong(fields map[string]jsontext.Value) (rules []model.NodeRule, found bool) {
	var affinity map[string]jsontext.Value
	_ = json.Unmarshal(fields["affinity"], &affinity) // it may be absent
	for _, holder := range []map[string]jsontext.Value{fields, affinity} {
		spec := &corev1.PodSpec{Affinity: &corev1.Affinity{}}
		hasSelector := json.Unmarshal(holder["nodeSelector"], &spec.NodeSelector) == nil
		hasAffinity := json.Unmarshal(holder["nodeAffinity"], &spec.Affinity.NodeAffinity) == nil
		found = found || hasSelector || hasAffinity
		rules = append(rules, convert.AssuredRules(spec)...)
	}
	return rules, found
}
