package kube

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// versionEvidence is what the inputs' objects show of the cluster's version.
type versionEvidence struct {
	server                       release.Version
	oldestKubelet, newestKubelet release.Version
	// featuresInUse holds the features whose fields the cluster's objects have. Only the cluster's objects write to it.
	featuresInUse map[release.Feature]bool
}

// SetServerVersion takes what the API server said of itself in a live read. It is called before any file is added.
func (in *Inputs) SetServerVersion(text string) {
	in.versions.server = release.Newer(in.versions.server, release.ParseVersion(text))
}

func (e *versionEvidence) addKubelet(text string) {
	kubelet := release.ParseVersion(text)
	e.newestKubelet = release.Newer(e.newestKubelet, kubelet)
	if kubelet.Known() && (!e.oldestKubelet.Known() || kubelet.Before(e.oldestKubelet)) {
		e.oldestKubelet = kubelet
	}
}

// markInUse is a release.Visitor for the cluster's objects.
func (e *versionEvidence) markInUse(feature release.Feature, _ string) (drop bool) {
	if e.featuresInUse == nil {
		e.featuresInUse = map[release.Feature]bool{}
	}
	e.featuresInUse[feature] = true
	return false
}

// ofCluster leaves out what NodePools state, which may stand after the document being read.
func (e *versionEvidence) ofCluster() release.Version { return cmp.Or(e.server, e.newestKubelet) }

// clusterVersion is the control plane's version, with the features that follow from it.
type clusterVersion struct {
	release.Release
	// number is zero if the inputs do not tell it.
	number release.Version
	source model.VersionSource
}

// version takes the API server's word. Failing that it takes the newest kubelet or NodePool,
// since no kubelet may be newer than the control plane, and outside an upgrade they match.
func (in *Inputs) version() clusterVersion {
	var described release.Version
	for _, pool := range in.own.PoolNames() {
		described = release.Newer(described, release.ParseVersion(in.own.VersionOf(pool)))
	}
	v := clusterVersion{source: model.VersionAssumed}
	switch evidence := &in.versions; {
	case evidence.server.Known():
		v.number, v.source = evidence.server, model.VersionOfServer
	case evidence.newestKubelet.Before(described):
		v.number, v.source = described, model.VersionOfPool
	case evidence.newestKubelet.Known():
		v.number, v.source = evidence.newestKubelet, model.VersionOfKubelet
	}
	v.Release = release.Of(v.number)
	for _, feature := range slices.Sorted(maps.Keys(in.versions.featuresInUse)) {
		// A stored field shows that its gate was turned on, unless an earlier release had it on and left the field behind.
		if !release.WasOn(feature, v.number) {
			v.Release = v.With(feature)
		}
	}
	return v
}

func (v clusterVersion) model() model.Version {
	number := v.number
	if !number.Known() {
		number = release.Newest
	}
	return model.Version{Platform: "Kubernetes", Number: number.String(), Source: v.source}
}

func (v clusterVersion) behaviour() model.Behaviour {
	b := model.Behaviour{OrdinalUpdate: model.UpdateUnavailableFirst}
	switch {
	case !v.Has(release.MaxUnavailableStatefulSet):
		b.OrdinalUpdate = model.UpdateOneByOne
	case !v.Has(release.UnavailableUpdatedFirst):
		b.OrdinalUpdate = model.UpdateWithinLimit
	}
	return b
}

// scoringAs returns the configuration as a release's scheduler applies it.
func (c *schedulerConfig) scoringAs(r release.Release) *schedulerConfig {
	adapted := func(profile schedulerProfile) *schedulerProfile {
		profile.ranking = new(*profile.ranking)
		profile.ranking.BalanceAfter = !r.Has(release.BalanceScoresChange)
		profile.ranking.BalanceBestEffort = !r.Has(release.BalanceSkipsBestEffort)
		if !r.Has(release.StorageCapacityScoring) {
			profile.ranking.Weights[model.ScoreVolumes] = 0
		}
		return &profile
	}
	config := &schedulerConfig{profiles: map[string]*schedulerProfile{}, fallback: adapted(*c.fallback)}
	for name, profile := range c.profiles {
		config.profiles[name] = adapted(*profile)
	}
	return config
}

// noteVersion says so if the cluster is older or newer than every release that berth knows.
func (b *builder) noteVersion() {
	minor := b.cluster.number.Minor
	nearest := min(max(minor, release.OldestMinor), release.NewestMinor)
	if b.cluster.number.Known() && nearest != minor {
		b.notes.Add(note.VersionNotKnown.New("the cluster runs %s; berth knows 1.%d to 1.%d, and assumes that it behaves as 1.%d does",
			b.cluster.model(), release.OldestMinor, release.NewestMinor, nearest))
	}
}

// noteUpdateOrder says so if a rollout depends on a version that the inputs do not tell.
func (b *builder) noteUpdateOrder(w *model.Workload) {
	if b.cluster.number.Known() || b.withoutAPIServer || w.InOrder || w.Rollout.Strategy != model.Rolling || !w.RollsOut() {
		return
	}
	if slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return r.Outdated && (r.Unready || r.Node == "") }) {
		b.notes.Add(note.VersionAssumed.New("%s, so berth assumes that its unavailable pods are replaced first; before %s a StatefulSet "+
			"starts with its highest ordinal, and fewer pods stay available", versionNotTold, release.Since(release.UnavailableUpdatedFirst).MinorOnly(),
		).Of(w.Subject()))
	}
}

const versionNotTold = "the inputs do not tell the cluster's version (a NodePool may state one)"
