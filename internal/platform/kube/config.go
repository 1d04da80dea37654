package kube

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// schedulerConfig is what a KubeSchedulerConfiguration says about placement.
type schedulerConfig struct {
	profiles map[string]*schedulerProfile // by scheduler name
	// fallback serves the scheduler names that have no profile.
	fallback *schedulerProfile
}

type schedulerProfile struct {
	ranking          *model.Profile
	addedRules       []model.NodeRule
	addedPreferences []model.NodePreference
	defaultSpread    []corev1.TopologySpreadConstraint
	// systemSpread is set while defaultSpread is the built-in pair.
	systemSpread bool
	preempts     bool
	// percentage of the nodes that the real scheduler scores; 0 lets it choose.
	percentage int32
	notes      []note.Note
	at         model.Source
}

func defaultSchedulerProfile() *schedulerProfile {
	return &schedulerProfile{
		ranking: model.DefaultProfile(), systemSpread: true, preempts: true,
		defaultSpread: []corev1.TopologySpreadConstraint{
			{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
			{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
		},
	}
}

func defaultSchedulerConfig() *schedulerConfig {
	return &schedulerConfig{profiles: map[string]*schedulerProfile{}, fallback: defaultSchedulerProfile()}
}

// samples reports whether some profile may stop before it has scored every node.
func (c *schedulerConfig) samples(nodes int) bool {
	const alwaysScored = 100
	sampled := c.profiles[corev1.DefaultSchedulerName] == nil
	for _, profile := range c.profiles {
		sampled = sampled || profile.percentage < 100
	}
	return sampled && nodes > alwaysScored
}

func (r reading) addSchedulerConfig() error {
	var object configv1.KubeSchedulerConfiguration
	if err := r.decode(&object, func() bool { return false }); err != nil {
		return err
	}
	if len(object.Profiles) == 0 {
		object.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	config := defaultSchedulerConfig()
	for i, given := range object.Profiles {
		pointer := fmt.Sprintf("/profiles/%d", i)
		name := *cmp.Or(given.SchedulerName, new(corev1.DefaultSchedulerName))
		if config.profiles[name] != nil {
			return r.errorAt(pointer, "a second profile for scheduler %s", name)
		}
		profile := defaultSchedulerProfile()
		profile.at = r.doc.At(pointer)
		profile.percentage = *cmp.Or(given.PercentageOfNodesToScore, object.PercentageOfNodesToScore, new(int32))
		if len(object.Extenders) > 0 {
			profile.note(note.SchedulerExtension, "calls extenders, which are not consulted")
		}
		if err := r.applyPlugins(profile, pointer+"/plugins", cmp.Or(given.Plugins, &configv1.Plugins{})); err != nil {
			return err
		}
		for j, plugin := range given.PluginConfig {
			if err := r.applyPluginArgs(profile, fmt.Sprintf("%s/pluginConfig/%d", pointer, j), plugin); err != nil {
				return err
			}
		}
		config.profiles[name] = profile
	}
	r.scheduler = config
	return nil
}

func (p *schedulerProfile) note(kind *note.Kind, format string, args ...any) {
	p.notes = append(p.notes, kind.New("its scheduler profile (%s) %s", p.at, fmt.Sprintf(format, args...)))
}

var (
	filterPlugins = []string{
		"SchedulingGates", "NodeName", "NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit",
		"VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity",
		"DynamicResources", "NodeDeclaredFeatures",
	}
	knownPlugins = append([]string{
		"PrioritySort", "DefaultPreemption", "NodeResourcesBalancedAllocation", "ImageLocality", "DefaultBinder", "*",
	}, filterPlugins...)
)

func (r reading) checkPluginName(profile *schedulerProfile, pointer, name string) error {
	if slices.Contains(knownPlugins, name) {
		return nil
	}
	if hint := spelling.Hint(name, knownPlugins); hint != "" {
		return r.errorAt(pointer, "there is no plugin %q%s", name, hint)
	}
	profile.note(note.SchedulerExtension, "names the plugin %s, which berth does not know", name)
	return nil
}

// applyPlugins sets the weights. What the score list says overrides multiPoint,
// and a plugin that is enabled again with no weight gets 1, not its default.
func (r reading) applyPlugins(profile *schedulerProfile, pointer string, plugins *configv1.Plugins) error {
	sets := []struct {
		field           string
		set             configv1.PluginSet
		filters, scores bool
	}{
		{"multiPoint", plugins.MultiPoint, true, true}, {"score", plugins.Score, false, true},
		{"preEnqueue", plugins.PreEnqueue, true, false}, {"preFilter", plugins.PreFilter, true, false},
		{"filter", plugins.Filter, true, false}, {"postFilter", plugins.PostFilter, false, false},
		{"queueSort", plugins.QueueSort, false, false}, {"permit", plugins.Permit, false, false},
	}
	for _, s := range sets {
		for i, plugin := range s.set.Disabled {
			if err := r.checkPluginName(profile, fmt.Sprintf("%s/%s/disabled/%d", pointer, s.field, i), plugin.Name); err != nil {
				return err
			}
			restored := slices.ContainsFunc(s.set.Enabled, func(p configv1.Plugin) bool { return p.Name == plugin.Name })
			if s.filters && !restored && (plugin.Name == "*" || slices.Contains(filterPlugins, plugin.Name)) {
				profile.note(note.FilterOff, "turns off the filter %s, which berth still applies", plugin.Name)
			}
			if s.scores {
				profile.setWeight(plugin.Name, 0)
			}
			profile.setPreemption(s.field, plugin.Name, false)
		}
		for i, plugin := range s.set.Enabled {
			at := fmt.Sprintf("%s/%s/enabled/%d", pointer, s.field, i)
			weight := *cmp.Or(plugin.Weight, new(int32))
			if err := r.checkPluginName(profile, at, plugin.Name); err != nil {
				return err
			}
			if weight < 0 || weight > model.MaxWeight {
				return r.errorAt(at+"/weight", "must be from 0 to %d, which is berth's limit", model.MaxWeight)
			}
			if s.scores {
				profile.setWeight(plugin.Name, max(weight, 1))
			}
			profile.setPreemption(s.field, plugin.Name, true)
		}
	}
	return nil
}

func (p *schedulerProfile) setWeight(plugin string, weight int32) {
	for scorer := range model.Scorers {
		if plugin == "*" || plugin == scorer.String() {
			p.ranking.Weights[scorer] = int64(weight)
		}
	}
}

func (p *schedulerProfile) setPreemption(extensionPoint, plugin string, enabled bool) {
	if (extensionPoint == "multiPoint" || extensionPoint == "postFilter") && (plugin == "*" || plugin == "DefaultPreemption") {
		p.preempts = enabled
	}
}
