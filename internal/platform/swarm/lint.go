package swarm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

func (b *builder) lint(s *service, w *model.Workload) {
	for i, text := range s.task.placement.Constraints {
		if c, err := placement.ParseConstraint(text); err == nil {
			if problem := b.lintConstraint(c); problem != "" {
				b.notes.Add(note.RuleTrap.New("%s: the constraint %s %s", s.name, text, problem).
					At(s.at(fmt.Sprint(stackfile.ConstraintsField, i))).On(w.Subject()))
			}
		}
	}
	for i, descriptor := range s.task.spreads() {
		problem := "does nothing for a global service"
		if !s.global() {
			problem = b.lintSpread(descriptor, w.Eligible.Rules)
		}
		if problem != "" {
			b.notes.Add(note.RuleTrap.New("%s: the spread over %s %s", s.name, descriptor, problem).
				At(s.at(fmt.Sprint(stackfile.PreferencesField, i))).On(w.Subject()))
		}
	}
}

// labelKeys returns every node and engine label in the cluster, as constraints write them.
func labelKeys(nodes []*model.Node) []string {
	keys := map[string]bool{}
	for _, n := range nodes {
		for key := range n.Labels {
			keys[placement.NodeLabelPrefix+key] = true
		}
		for key := range n.Facts {
			if strings.HasPrefix(key, placement.EngineFactPrefix) {
				keys[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// keyHint suggests the key that was meant: the same label of the other sort, or a near spelling.
func (b *builder) keyHint(key string) string {
	name := key
	if attribute, isLabel := placement.LabelAttribute(key); isLabel {
		name = strings.TrimPrefix(attribute.Key, placement.EngineFactPrefix)
	}
	last := key[strings.LastIndex(key, ".")+1:]
	for _, other := range []string{placement.NodeLabelPrefix + name, placement.EngineFactPrefix + name,
		"node." + name, placement.NodeLabelPrefix + last} {
		if other != key && (slices.Contains(b.labelKeys, other) || slices.Contains(placement.FixedKeys, other)) {
			return fmt.Sprintf("; did you mean %q?", other)
		}
	}
	return spelling.Hint(key, slices.Concat(b.labelKeys, placement.FixedKeys))
}

// nodesLack is false where the inputs hold no nodes, since their labels are then unknown.
func (b *builder) nodesLack(attribute model.Attribute) bool {
	return len(b.scenario.Nodes) > 0 && !model.AnyHas(attribute, b.scenario.Nodes)
}

// lintConstraint says where Swarm would accept a constraint that cannot mean what it says.
func (b *builder) lintConstraint(c placement.Constraint) string {
	value := c.Values[0]
	_, validAddress := model.AddressBlock(value)
	_, isLabel := placement.LabelAttribute(c.WrittenKey)
	effect := "matches no node"
	if c.Operator == model.IsNot {
		effect = "excludes no node"
	}
	switch raw := rawArchitectures[strings.ToLower(value)]; {
	case !c.Known:
		return fmt.Sprintf("matches no node, since Swarm has no key %s%s", c.WrittenKey, b.keyHint(c.WrittenKey))
	case isLabel && b.nodesLack(c.Attribute):
		return fmt.Sprintf("%s, since none has that label%s", effect, b.keyHint(c.WrittenKey))
	case c.Attribute == model.Fact(model.IPFact) && !validAddress:
		return "matches no node, since its value is neither an IP address nor a CIDR block"
	case c.Attribute == model.Fact(model.RoleFact) && !strings.EqualFold(value, "manager") && !strings.EqualFold(value, "worker"):
		return effect + ", since a role is manager or worker"
	case c.Attribute == model.Fact(placement.ArchFact) && raw != "":
		return fmt.Sprintf("%s, since nodes report that architecture as %s", effect, raw)
	}
	return ""
}

// lintSpread says where a spread preference does something other than it seems to.
func (b *builder) lintSpread(descriptor string, rules []model.NodeRule) string {
	attribute, isLabel := placement.LabelAttribute(descriptor)
	switch {
	case !isLabel:
		return "is skipped by Swarm, which spreads only over node.labels.NAME and engine.labels.NAME" + b.keyHint(descriptor)
	case b.nodesLack(attribute):
		return "does nothing, since no node has that label" + b.keyHint(descriptor)
	}
	var unlabelled []string
	spellings, clash := map[string]string{}, ""
	for _, n := range b.scenario.Nodes {
		value, _ := n.Get(attribute)
		if other, seen := spellings[strings.ToLower(value)]; seen && other != value {
			clash = cmp.Or(clash, fmt.Sprintf("treats %s and %s as different groups", other, value))
		}
		spellings[strings.ToLower(value)] = value
		if gets, _ := (&model.Eligibility{Rules: rules}).Suits(n); gets && value == "" {
			unlabelled = append(unlabelled, n.Name)
		}
	}
	if unlabelled != nil {
		return fmt.Sprintf("gives a full share to the nodes without that label (%s), as a group of their own",
			english.Abridge(unlabelled, 4))
	}
	return clash
}
