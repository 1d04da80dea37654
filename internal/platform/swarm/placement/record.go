package placement

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// These service labels hold a record. A change to a service's labels replaces no task.
const (
	blockRecord = "berth/block"
	apartRecord = "berth/apart"
)

// Record is what an earlier berth compile wrote into a service, as its labels list it.
type Record struct {
	// ofPolicy and ofBlock are the constraints that it added, by who asked for them.
	ofPolicy, ofBlock []string
	// Apart keeps the block's list, since it holds only as long as the nodes' labels let it.
	Apart []string
}

// IsRecordLabel reports whether berth compile writes a service label with this key.
func IsRecordLabel(key string) bool {
	return key == policy.PolicyRecord || key == blockRecord || key == apartRecord
}

// RecordOf reads a service's labels. It splits at commas, which neither a constraint nor a service's name can hold.
func RecordOf(labels map[string]string) Record {
	list := func(key string) (items []string) {
		for item := range strings.SplitSeq(labels[key], ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
		return items
	}
	return Record{list(policy.PolicyRecord), list(blockRecord), list(apartRecord)}
}

func (r Record) has(constraint string) bool {
	return slices.Contains(r.ofPolicy, constraint) || slices.Contains(r.ofBlock, constraint)
}

// outdated returns the recorded constraints that some newer rules replace.
func (r Record) outdated(rs *Rules, p *model.Policy) (constraints []string) {
	for _, text := range r.ofPolicy {
		// With no tenants in the policy, only the earlier policy's constraints still keep tenants apart.
		if p.HasTenants() && rs.ruleBehind(text) == nil && !rs.excludesTenantsBy(text) {
			constraints = append(constraints, text)
		}
	}
	for _, text := range r.ofBlock {
		if rs.ruleBehind(text) == nil && rs.blockReplaces(testedBy(text), p) {
			constraints = append(constraints, text)
		}
	}
	return constraints
}

// ruleBehind returns the hard rule that a constraint expresses, or nil.
func (rs *Rules) ruleBehind(constraint string) *policy.Rule {
	for i, rule := range rs.nodeRules {
		if slices.ContainsFunc(slices.Concat(rule.AnyOf...), func(r model.Requirement) bool { return ConstraintText(r) == constraint }) {
			return &rs.Hard[i]
		}
	}
	return nil
}

// blockReplaces reports whether the block takes the place of what an earlier one asked of an attribute.
// A constraint on the country or the region may be a residency, which only another residency replaces.
func (rs *Rules) blockReplaces(attribute model.Attribute, p *model.Policy) bool {
	for i, rule := range rs.nodeRules {
		source := rs.Hard[i]
		if source.InBlock && rule.AnyOf[0][0].Attribute == attribute &&
			(source.Origin == model.FromResidency || !isResidencyLabel(attribute, p)) {
			return true
		}
	}
	return false
}

func isResidencyLabel(attribute model.Attribute, p *model.Policy) bool {
	keys := p.Keys(model.SwarmLabels)
	return attribute == attributeOf(keys.Country) || attribute == attributeOf(keys.Region)
}

// excludesTenantsBy reports whether a constraint keeps a service of no tenant off some tenant's nodes.
// It stays even if today's files show no such node, since they need not show any.
func (rs *Rules) excludesTenantsBy(constraint string) bool {
	return strings.Contains(constraint, string(model.IsNot)) && slices.ContainsFunc(rs.Hard, func(rule policy.Rule) bool {
		return rule.Operator == model.DoesNotExist && rule.Attribute == testedBy(constraint)
	})
}

func (r Record) write(e *document.Editor, service string) {
	setLabel(e, service, policy.PolicyRecord, strings.Join(r.ofPolicy, ", "))
	setLabel(e, service, blockRecord, strings.Join(r.ofBlock, ", "))
	setLabel(e, service, apartRecord, strings.Join(r.Apart, ", "))
}

// writtenLabels reads a service's labels, which are a map or a list of KEY=VALUE.
func writtenLabels(value jsontext.Value) map[string]string {
	labels := map[string]string{}
	for key, member := range stackfile.AsMap(value, "=") {
		var text string
		if json.Unmarshal(member, &text) == nil {
			labels[key] = text
		}
	}
	return labels
}

// setLabel keeps the form that the labels have. An empty value removes the label.
func setLabel(e *document.Editor, service, key, value string) {
	pointer := jsontext.Pointer(service + stackfile.LabelsField)
	labels := e.Get(string(pointer))
	if writtenLabels(labels)[key] == value {
		return
	}
	at, entry := pointer.AppendToken(key), value
	var items []string
	if labels.Kind() == '[' && json.Unmarshal(labels, &items) == nil {
		at, entry = pointer.AppendToken("-"), key+"="+value
		if i := slices.IndexFunc(items, func(item string) bool { return strings.HasPrefix(item, key+"=") }); i >= 0 {
			at = pointer.AppendToken(strconv.Itoa(i))
		}
	}
	if value == "" {
		e.Remove(string(at))
	} else {
		e.Set(string(at), entry)
	}
}

// after returns the record of a service that has kept some constraints and gained others.
func (r Record) after(rs *Rules, kept, added []string) (next Record) {
	for _, text := range slices.Concat(kept, added) {
		source := rs.ruleBehind(text)
		switch {
		case !r.has(text) && !slices.Contains(added, text):
		case source != nil && source.InBlock, slices.Contains(r.ofBlock, text):
			next.ofBlock = append(next.ofBlock, text)
		default:
			next.ofPolicy = append(next.ofPolicy, text)
		}
	}
	for _, name := range rs.Apart {
		next.Apart = append(next.Apart, name.Name)
	}
	return next
}
