// Package schedconfig reads a KubeSchedulerConfiguration, and holds kube-scheduler's defaults.
package schedconfig

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// Config is what a KubeSchedulerConfiguration says about placement.
type Config struct {
	Profiles map[string]*Profile // by scheduler name
	// Fallback serves the scheduler names that have no profile.
	Fallback *Profile
}

// Profile is how one scheduler name filters and ranks nodes.
type Profile struct {
	Ranking          *model.Profile
	AddedRules       []model.NodeRule
	AddedPreferences []model.NodePreference
	DefaultSpread    []corev1.TopologySpreadConstraint
	// SystemSpread is set while DefaultSpread is the built-in pair.
	SystemSpread bool
	Preempts     bool
	// percentage of the nodes that the real scheduler scores; 0 lets it choose.
	percentage int32
	Notes      []note.Note
	At         model.Source
}

// DefaultProfile returns a new profile with kube-scheduler's defaults.
func DefaultProfile() *Profile {
	return &Profile{
		Ranking: model.DefaultProfile(), SystemSpread: true, Preempts: true,
		DefaultSpread: []corev1.TopologySpreadConstraint{
			{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
			{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
		},
	}
}

// Default returns the configuration of a kube-scheduler that is given none.
func Default() *Config {
	return &Config{Profiles: map[string]*Profile{}, Fallback: DefaultProfile()}
}

// Samples reports whether some profile may stop before it has scored every node.
func (c *Config) Samples(nodes int) bool {
	const alwaysScored = 100
	sampled := c.Profiles[corev1.DefaultSchedulerName] == nil
	for _, profile := range c.Profiles {
		sampled = sampled || profile.percentage < 100
	}
	return sampled && nodes > alwaysScored
}

// ScoringAs returns the configuration as a release's scheduler applies it.
func (c *Config) ScoringAs(r release.Release) *Config {
	adapted := func(profile Profile) *Profile {
		profile.Ranking = new(*profile.Ranking)
		profile.Ranking.BalanceAfter = !r.Has(release.BalanceScoresChange)
		profile.Ranking.BalanceBestEffort = !r.Has(release.BalanceSkipsBestEffort)
		if !r.Has(release.StorageCapacityScoring) {
			profile.Ranking.Weights[model.ScoreVolumes] = 0
		}
		if !r.Has(release.DeviceAlternativesScored) {
			profile.Ranking.Weights[model.ScoreDevices] = 0
		}
		return &profile
	}
	config := &Config{Profiles: map[string]*Profile{}, Fallback: adapted(*c.Fallback)}
	for name, profile := range c.Profiles {
		config.Profiles[name] = adapted(*profile)
	}
	return config
}
