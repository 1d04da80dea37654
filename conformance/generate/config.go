package generate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

const secondScheduler = "second"

var scorePlugins = []string{
	names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit, names.PodTopologySpread,
	names.InterPodAffinity, names.NodeResourcesBalancedAllocation, names.ImageLocality,
}

func (d Dice) schedulerConfig() *configv1.KubeSchedulerConfiguration {
	config := &configv1.KubeSchedulerConfiguration{
		PercentageOfNodesToScore: new(int32(100)),
		Profiles:                 []configv1.KubeSchedulerProfile{d.profile(corev1.DefaultSchedulerName), d.profile(secondScheduler)},
	}
	config.SetGroupVersionKind(configv1.SchemeGroupVersion.WithKind("KubeSchedulerConfiguration"))
	return config
}

func (d Dice) profile(name string) configv1.KubeSchedulerProfile {
	profile := configv1.KubeSchedulerProfile{SchedulerName: &name, Plugins: d.plugins()}
	configure := func(chance int, plugin string, args runtime.Object) {
		if d.Percent(chance) {
			profile.PluginConfig = append(profile.PluginConfig, configv1.PluginConfig{Name: plugin, Args: runtime.RawExtension{Object: args}})
		}
	}
	configure(70, names.NodeResourcesFit, d.fitArgs())
	configure(40, names.NodeResourcesBalancedAllocation, &configv1.NodeResourcesBalancedAllocationArgs{Resources: d.scoredResources(0, 1)})
	configure(25, names.NodeAffinity, &configv1.NodeAffinityArgs{AddedAffinity: d.nodeAffinity()})
	configure(40, names.PodTopologySpread, &configv1.PodTopologySpreadArgs{
		DefaultingType: configv1.ListDefaulting, DefaultConstraints: pick(d, d.spreadWithoutSelectors(), d.spreadWithoutSelectors(), nil),
	})
	configure(50, names.InterPodAffinity, &configv1.InterPodAffinityArgs{
		HardPodAffinityWeight: perhaps[int32](d, 70, 0, 5, 100), IgnorePreferredTermsOfExistingPods: d.Percent(50),
	})
	return profile
}

func (d Dice) plugins() *configv1.Plugins {
	weighted := func(least, most int) (plugins []configv1.Plugin) {
		for _, name := range some(d, least, most, scorePlugins...) {
			plugins = append(plugins, configv1.Plugin{Name: name, Weight: perhaps[int32](d, 80, 0, 1, 4, 10, 1000)})
		}
		return plugins
	}
	plugins := &configv1.Plugins{}
	plugins.MultiPoint.Enabled, plugins.Score.Enabled = weighted(0, 2), weighted(0, 2)
	if d.Percent(15) {
		// One scorer stays: with none, the scheduler stops at the first node that fits.
		plugins.Score.Disabled = []configv1.Plugin{{Name: "*"}}
		plugins.Score.Enabled = weighted(1, 3)
		return plugins
	}
	for _, name := range some(d, 0, 2, scorePlugins...) {
		plugins.Score.Disabled = append(plugins.Score.Disabled, configv1.Plugin{Name: name})
	}
	if d.Percent(10) {
		plugins.MultiPoint.Disabled = []configv1.Plugin{{Name: names.ImageLocality}}
	}
	return plugins
}

func (d Dice) scoredResources(weights ...int64) (specs []configv1.ResourceSpec) {
	for _, kind := range some(d, 0, 5, resourceKinds...) {
		specs = append(specs, configv1.ResourceSpec{Name: string(kind.name), Weight: pick(d, weights...)})
	}
	return specs
}

func (d Dice) fitArgs() *configv1.NodeResourcesFitArgs {
	strategy := &configv1.ScoringStrategy{
		Type:      pick(d, configv1.LeastAllocated, configv1.MostAllocated, configv1.RequestedToCapacityRatio),
		Resources: d.scoredResources(0, 1, 3, 100),
	}
	if strategy.Type == configv1.RequestedToCapacityRatio {
		strategy.RequestedToCapacityRatio = &configv1.RequestedToCapacityRatioParam{Shape: d.curve()}
	}
	return &configv1.NodeResourcesFitArgs{
		ScoringStrategy:       strategy,
		IgnoredResources:      some(d, 0, 2, string(gpu), string(hugePages), string(battery), string(corev1.ResourceCPU)),
		IgnoredResourceGroups: some(d, 0, 1, "vendor.io", "kubernetes.io", "example"),
	}
}

func (d Dice) curve() (points []configv1.UtilizationShapePoint) {
	for use := d.IntN(40); use <= 100; use += d.between(7, 70) {
		points = append(points, configv1.UtilizationShapePoint{Utilization: int32(use), Score: d.Int32N(11)})
	}
	return points
}
