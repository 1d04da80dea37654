package swarm

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// profile gives no scores: a shape's Batch ranks the nodes.
var profile = &model.Profile{}

// serviceLabel is how a shape says which service it belongs to.
const serviceLabel = "service"

// template returns the tasks that a service would make from a specification, which
// need not be its present one.
func (b *builder) template(s *service, spec *taskSpec, ports []api.PortConfig) *model.Template {
	shape := &model.Shape{
		Labels: map[string]string{serviceLabel: s.name}, Profile: profile, Words: behaviour.Words,
		Requests: spec.reservations, RequestsSource: s.at(stackfile.ReservationsField),
		Batch: &model.Batch{
			Peers: model.Peers{AnyNamespace: true, Labels: model.Term{
				{Attribute: model.Label(serviceLabel), Operator: model.In, Values: []string{s.name}},
			}},
			MaxPerNode: int64(min(spec.placement.MaxReplicas, model.MaxAmount)), CapSource: s.at(stackfile.CapField),
		},
	}
	template := &model.Template{
		Shape:      shape,
		Fault:      limitFault(spec),
		Containers: []model.Container{{Name: s.name, Requests: quantities(spec.reservations), Limits: quantities(spec.limits)}},
	}
	if s.global() {
		shape.Binding = model.Pinned
	}
	for _, port := range ports {
		if port.PublishMode == api.PortConfigPublishModeHost && port.PublishedPort != 0 {
			shape.Ports = append(shape.Ports, model.HostPort{
				Protocol: string(port.Protocol), Port: int32(port.PublishedPort), Published: true, Source: s.at(stackfile.PortsField),
			})
		}
	}
	for i, descriptor := range spec.spreads() {
		if attribute, isLabel := placement.LabelAttribute(descriptor); isLabel {
			shape.Batch.Levels = append(shape.Batch.Levels, model.Level{
				Attribute: attribute, Name: descriptor, Source: s.at(fmt.Sprint(stackfile.PreferencesField, i)),
			})
		}
	}
	for i, text := range spec.placement.Constraints {
		at := s.at(fmt.Sprint(stackfile.ConstraintsField, i))
		if c, err := placement.ParseConstraint(text); err == nil {
			shape.NodeRules = append(shape.NodeRules, c.Rule(at))
		} else if template.Rejection == "" {
			template.Rejection, template.RefusedAt = fmt.Sprintf("%v (%s)", err, at), at
		}
	}
	b.addPlugins(template, s, spec)
	b.addPlatforms(template, s, spec)
	if spec.clusterVolumes {
		template.Notes = append(template.Notes, note.ClusterVolume.New("it mounts a cluster volume, which may rule out nodes"))
	}
	if !s.unknown {
		rules := placement.Resolve(s.forPlacement(), b.tenancy)
		rules.ApplyTo(template, s.doc == nil)
	}
	if policy := b.scenario.Policy; policy != nil && policy.Advisory {
		template.Shape = shape.Overcommitting()
	}
	return template
}

func (s *service) global() bool { return s.mode.Global != nil || s.mode.GlobalJob != nil }

func quantities(resources model.Resources) (all []model.Quantity) {
	for _, amount := range resources {
		resource, value := amount.Resource, amount.Value
		if resource == model.NanoCPU && value%1e6 == 0 {
			resource, value = model.CPU, value/1e6
		}
		all = append(all, model.Quantity{Resource: model.Resource(resource.Name()), Text: resource.Format(value)})
	}
	return all
}

// builtInPlugins are those that every engine has.
var builtInPlugins = strings.Fields(`overlay bridge host null macvlan ipvlan json-file local syslog ` +
	`journald gelf fluentd awslogs splunk gcplogs`)

func (b *builder) addPlugins(template *model.Template, s *service, spec *taskSpec) {
	plugins := slices.Clone(spec.plugins)
	for _, driver := range slices.Compact(slices.Sorted(slices.Values(s.networkDrivers))) {
		if driver != "" {
			plugins = append(plugins, plugin{"Network", driver})
		}
	}
	fact := func(operator model.Operator, kind, name string) model.Term {
		return model.Term{{Attribute: model.Fact(pluginFact(kind, name)), Operator: operator}}
	}
	for _, p := range plugins {
		// Swarm lets through a node that lists no log plugins. berth also lets
		// through one that lists none of any type, since then they are not known.
		unlisted := fact(model.DoesNotExist, "", "")
		if p.kind == "Log" {
			unlisted = fact(model.DoesNotExist, p.kind, "")
		}
		name := strings.ToLower(p.kind) + " plugin " + p.name
		template.Shape.NodeRules = append(template.Shape.NodeRules, model.NodeRule{
			Kind: model.RulePlugin, AnyOf: []model.Term{fact(model.Exists, p.kind, p.name), unlisted},
			Plugin: name, Hint: "the node lacks the " + name,
			Source: s.at(map[string]string{"Log": "/logging", "Volume": "/volumes", "Network": "/networks"}[p.kind]),
		})
		if !slices.Contains(builtInPlugins, p.name) && slices.ContainsFunc(b.scenario.Nodes, fact(model.DoesNotExist, "", "").MatchesNode) {
			template.Notes = append(template.Notes,
				note.PluginsUnknown.New("it needs the %s, which nodes that list no plugins are assumed to have", name))
		}
	}
}

func (b *builder) addPlatforms(template *model.Template, s *service, spec *taskSpec) {
	if len(spec.placement.Platforms) == 0 {
		if s.id == "" && len(b.platforms) > 1 {
			template.Notes = append(template.Notes, note.ImagePlatforms.New(
				"its image is assumed to run on every platform here (%s); docker stack deploy asks the registry",
				strings.Join(b.platforms, ", ")))
		}
		return
	}
	rule := model.NodeRule{Kind: model.RulePlatform, BroughtBy: "the image", Source: s.at("/image")}
	for _, platform := range spec.placement.Platforms {
		term := model.Term{}
		if platform.OS != "" {
			term = append(term, model.Requirement{
				Attribute: model.Fact(placement.OSFact), Operator: model.In, Values: []string{platform.OS},
			})
		}
		if platform.Architecture != "" {
			names := []string{platform.Architecture}
			for name, raw := range rawArchitectures {
				if platform.Architecture == name || platform.Architecture == raw {
					names = []string{name, raw}
				}
			}
			term = append(term, model.Requirement{Attribute: model.Fact(placement.ArchFact), Operator: model.In, Values: names})
		}
		rule.AnyOf = append(rule.AnyOf, term)
	}
	template.Shape.NodeRules = append(template.Shape.NodeRules, rule)
}
