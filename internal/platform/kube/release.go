package kube

import "k8s.io/apimachinery/pkg/util/version"

// noteRelease keeps the newest kubelet's release. No dump names the scheduler's, but
// no kubelet may be newer than the control plane, and outside an upgrade they match.
func (in *Inputs) noteRelease(kubeletVersion string) {
	if release, err := version.ParseGeneric(kubeletVersion); err == nil && release.Major() == 1 {
		in.newestMinor = max(in.newestMinor, release.Minor())
	}
}

// balanceChangeSince is the release that began to score the change in a node's balance.
const balanceChangeSince = 36

// asOf returns the configuration as Kubernetes 1.minor applies it. 0 means the newest.
func (c *schedulerConfig) asOf(minor uint) *schedulerConfig {
	if minor == 0 || minor >= balanceChangeSince {
		return c
	}
	older := func(profile schedulerProfile) *schedulerProfile {
		profile.ranking = new(*profile.ranking)
		profile.ranking.BalanceAfter = true
		return &profile
	}
	config := &schedulerConfig{profiles: map[string]*schedulerProfile{}, fallback: older(*c.fallback)}
	for name, profile := range c.profiles {
		config.profiles[name] = older(*profile)
	}
	return config
}
