package schedconfig

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Decoder fills target, a pointer, from a document, and judges the fields that the target lacks.
type Decoder func(doc *document.Document, target any) error

// parser reads a KubeSchedulerConfiguration, or the arguments of one of its plugins.
type parser struct {
	doc    *document.Document
	decode Decoder
}

func (r parser) errorAt(pointer, format string, args ...any) error {
	return manifest.ErrorAt(r.doc, pointer, format, args...)
}

// Parse reads a KubeSchedulerConfiguration.
func Parse(doc *document.Document, decode Decoder) (*Config, error) {
	r := parser{doc, decode}
	var obj configv1.KubeSchedulerConfiguration
	if err := decode(doc, &obj); err != nil {
		return nil, err
	}
	if len(obj.Profiles) == 0 {
		obj.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	config := Default()
	for i, given := range obj.Profiles {
		pointer := fmt.Sprintf("/profiles/%d", i)
		name := ptr.Deref(given.SchedulerName, corev1.DefaultSchedulerName)
		if config.Profiles[name] != nil {
			return nil, r.errorAt(pointer, "a second profile for scheduler %s", name)
		}
		profile := DefaultProfile()
		profile.At = r.doc.At(pointer)
		profile.percentage = *cmp.Or(given.PercentageOfNodesToScore, obj.PercentageOfNodesToScore, new(int32))
		if len(obj.Extenders) > 0 {
			profile.addNote(note.SchedulerExtension, "calls extenders, which are not consulted")
		}
		if err := r.applyPlugins(profile, pointer+"/plugins", cmp.Or(given.Plugins, &configv1.Plugins{})); err != nil {
			return nil, err
		}
		for j, plugin := range given.PluginConfig {
			if err := r.applyPluginArgs(profile, fmt.Sprintf("%s/pluginConfig/%d", pointer, j), plugin); err != nil {
				return nil, err
			}
		}
		config.Profiles[name] = profile
	}
	return config, nil
}

func (p *Profile) addNote(kind *note.Kind, format string, args ...any) {
	p.Notes = append(p.Notes, kind.New("its scheduler profile (%s) %s", p.At, fmt.Sprintf(format, args...)))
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

func (r parser) checkPluginName(profile *Profile, pointer, name string) error {
	if slices.Contains(knownPlugins, name) {
		return nil
	}
	if hint := spelling.Hint(name, knownPlugins); hint != "" {
		return r.errorAt(pointer, "there is no plugin %q%s", name, hint)
	}
	profile.addNote(note.SchedulerExtension, "names the plugin %s, which berth does not know", name)
	return nil
}

// applyPlugins sets the weights. What the score list says overrides multiPoint,
// and a plugin that is enabled again with no weight gets 1, not its default.
func (r parser) applyPlugins(profile *Profile, pointer string, plugins *configv1.Plugins) error {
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
				profile.addNote(note.FilterOff, "turns off the filter %s, which berth still applies", plugin.Name)
			}
			if s.scores {
				profile.setWeight(plugin.Name, 0)
			}
			profile.setPreemption(s.field, plugin.Name, false)
		}
		for i, plugin := range s.set.Enabled {
			at := fmt.Sprintf("%s/%s/enabled/%d", pointer, s.field, i)
			weight := ptr.Deref(plugin.Weight, 0)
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

func (p *Profile) setWeight(plugin string, weight int32) {
	for scorer := range model.Scorers {
		if plugin == "*" || plugin == scorer.String() {
			p.Ranking.Weights[scorer] = int64(weight)
		}
	}
}

func (p *Profile) setPreemption(extensionPoint, plugin string, enabled bool) {
	if (extensionPoint == "multiPoint" || extensionPoint == "postFilter") && (plugin == "*" || plugin == "DefaultPreemption") {
		p.Preempts = enabled
	}
}
