package store

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// HelmReleases has the release of each of the cluster's workloads that Helm has installed.
func (s *Store) HelmReleases() (releases []object.HelmRelease) {
	for _, c := range s.Controllers.Values {
		if release := c.InCluster().HelmRelease; release != nil {
			releases = append(releases, *release)
		}
	}
	return releases
}

// deploy is what deploying a chart is to Helm.
type deploy uint8

const (
	// anyDeploy is one of which the inputs show too little. It stands for the first, and for every later one.
	anyDeploy deploy = iota
	install
	upgrade
	// unmarked is over workloads that have no mark of Helm's. Argo CD leaves none, and runs the hooks of an install and of an upgrade.
	unmarked
)

// deployOf says which kind of deploy a file's object is part of.
func (s *Store) deployOf(obj Manifest) deploy {
	isOwn := func(r object.HelmRelease) bool { return r.Namespace == obj.Namespace && r.Name == obj.Helm.Release }
	if slices.ContainsFunc(s.HelmReleases(), isOwn) {
		return upgrade
	}
	kind := anyDeploy
	for _, c := range s.Controllers.Values {
		if !c.FromFile || c.Namespace != obj.Namespace {
			continue
		}
		switch other, _ := s.Manifests.Get(c.ID); {
		case other.Helm.Events != nil:
		case c.Live != nil:
			return unmarked
		case s.ListedKinds[object.Deployment]:
			// A cluster that is only described, or a dump of pods alone, does not show that the workload is new.
			kind = install
		}
	}
	return kind
}

func (d deploy) phasesOf(hook object.HelmMarks) model.Hook {
	before, after := []string{object.PreInstall, object.PreUpgrade}, []string{object.PostInstall, object.PostUpgrade}
	switch d {
	case upgrade:
		before, after = before[1:], after[1:]
	case install:
		before, after = before[:1], after[:1]
	case anyDeploy, unmarked:
	}
	return model.Hook{Before: hook.RunsAt(before...), After: hook.RunsAt(after...)}
}

// PhasesOf says when this deploy runs a file's hook.
func (s *Store) PhasesOf(hook Manifest) model.Hook { return s.deployOf(hook).phasesOf(hook.Helm) }

// RunsFirst reports whether an object is a hook that ends before the deploy of a workload creates the objects that are no hooks.
func (s *Store) RunsFirst(obj, workload Manifest) bool {
	if obj.PreSync || obj.Helm.Events == nil {
		return obj.PreSync
	}
	kind := s.deployOf(workload)
	if kind == anyDeploy {
		// Only the first deploy can lack an object, since the later ones find what it has created.
		kind = install
	}
	return kind.phasesOf(obj.Helm).Before
}
