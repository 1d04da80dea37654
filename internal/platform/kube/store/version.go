package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// versionEvidence is what the inputs' objects show of the cluster's version.
type versionEvidence struct {
	// lastKubelet is the text that was parsed last. Most nodes have the same.
	lastKubelet                  string
	server                       release.Version
	OldestKubelet, newestKubelet release.Version
	// FeaturesInUse holds the features whose fields the cluster's objects have. Only the cluster's objects write to it.
	FeaturesInUse map[release.Feature]bool
}

// SetServerVersion takes what the API server said of itself in a live read. It is called before any file is added.
func (s *Store) SetServerVersion(text string) {
	s.Versions.server = release.Newer(s.Versions.server, release.ParseVersion(text))
}

// AddKubelet takes the version of one node.
func (e *versionEvidence) AddKubelet(text string) {
	if text == e.lastKubelet {
		return
	}
	e.lastKubelet = text
	kubelet := release.ParseVersion(text)
	e.newestKubelet = release.Newer(e.newestKubelet, kubelet)
	if kubelet.Known() && (!e.OldestKubelet.Known() || kubelet.Before(e.OldestKubelet)) {
		e.OldestKubelet = kubelet
	}
}

// MarkInUse is a release.Visitor for the cluster's objects.
func (e *versionEvidence) MarkInUse(feature release.Feature, _ string) (drop bool) {
	if e.FeaturesInUse == nil {
		e.FeaturesInUse = map[release.Feature]bool{}
	}
	e.FeaturesInUse[feature] = true
	return false
}

// OfCluster leaves out what NodePools state, which may stand after the document being read.
func (e *versionEvidence) OfCluster() release.Version { return cmp.Or(e.server, e.newestKubelet) }

// Version is the control plane's version, with the features that follow from it.
type Version struct {
	release.Release
	// Number is zero if the inputs do not tell it.
	Number release.Version
	source model.VersionSource
}

// Version takes the API server's word. Failing that it takes the newest kubelet or NodePool,
// since no kubelet may be newer than the control plane, and outside an upgrade they match.
func (s *Store) Version() Version {
	var described release.Version
	for _, pool := range s.Config.PoolNames() {
		described = release.Newer(described, release.ParseVersion(s.Config.VersionOf(pool)))
	}
	v := Version{source: model.VersionAssumed}
	switch evidence := &s.Versions; {
	case evidence.server.Known():
		v.Number, v.source = evidence.server, model.VersionOfServer
	case evidence.newestKubelet.Before(described):
		v.Number, v.source = described, model.VersionOfPool
	case evidence.newestKubelet.Known():
		v.Number, v.source = evidence.newestKubelet, model.VersionOfKubelet
	}
	v.Release = release.Of(v.Number)
	for _, feature := range slices.Sorted(maps.Keys(s.Versions.FeaturesInUse)) {
		// A stored field shows that its gate was turned on, unless an earlier release had it on and left the field behind.
		if !release.WasOn(feature, v.Number) {
			v.Release = v.With(feature)
		}
	}
	return v
}

// Model returns the version as results show it.
func (v Version) Model() model.Version {
	number := v.Number
	if !number.Known() {
		number = release.Newest
	}
	return model.Version{Platform: "Kubernetes", Number: number.String(), Source: v.source}
}

// Behaviour returns how this release's controllers act, where releases differ.
func (v Version) Behaviour() model.Behaviour {
	b := model.Behaviour{OrdinalUpdate: model.UpdateUnavailableFirst}
	switch {
	case !v.Has(release.MaxUnavailableStatefulSet):
		b.OrdinalUpdate = model.UpdateOneByOne
	case !v.Has(release.UnavailableUpdatedFirst):
		b.OrdinalUpdate = model.UpdateWithinLimit
	}
	return b
}

// VersionNotTold starts a note on an answer that depends on the cluster's version.
const VersionNotTold = "the inputs do not tell the cluster's version (a NodePool may state one)"
