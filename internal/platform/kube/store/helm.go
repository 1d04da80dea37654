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

// Deploy is what deploying a chart is to Helm.
type Deploy uint8

// The kinds of deploy. Argo CD leaves no mark of Helm's, and runs the hooks of both.
const (
	InstallOrUpgrade Deploy = iota
	Install
	Upgrade
)

// DeployOf says which kind of deploy a file's hook is part of.
func (s *Store) DeployOf(hook Manifest) Deploy {
	isOwn := func(r object.HelmRelease) bool { return r.Namespace == hook.Namespace && r.Name == hook.Helm.Release }
	if slices.ContainsFunc(s.HelmReleases(), isOwn) {
		return Upgrade
	}
	// A dump of pods alone does not show whether their owners are the files' own.
	if !s.ListedKinds[object.Deployment] && s.ListedKinds[object.Pod] {
		return InstallOrUpgrade
	}
	deploy := InstallOrUpgrade
	for _, c := range s.Controllers.Values {
		if !c.FromFile || c.Namespace != hook.Namespace {
			continue
		}
		switch obj, _ := s.Manifests.Get(c.ID); {
		case obj.Helm.Events != nil:
		case c.Live != nil:
			return InstallOrUpgrade
		default:
			deploy = Install
		}
	}
	return deploy
}

// PhasesOf says when this deploy runs a file's hook.
func (s *Store) PhasesOf(hook Manifest) model.Hook {
	before, after := []string{object.PreInstall, object.PreUpgrade}, []string{object.PostInstall, object.PostUpgrade}
	switch deploy := s.DeployOf(hook); {
	case deploy == Upgrade:
		before, after = before[1:], after[1:]
	case deploy == Install && s.ListedKinds[object.Deployment]:
		// A cluster that is only described stands for every deploy, not only the first.
		before, after = before[:1], after[:1]
	}
	return model.Hook{Before: hook.Helm.RunsAt(before...), After: hook.Helm.RunsAt(after...)}
}
