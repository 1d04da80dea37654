package swarm

import (
	"errors"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/mount"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// Authored returns a service of the last Scenario as it was written.
func (in *Inputs) Authored(w *model.Workload, policy *model.Policy) (a model.Authored) {
	s := in.planned[w]
	if s == nil {
		return a
	}
	locate := func(side model.ResourceSide, resource model.Resource) model.Source {
		name := strings.Replace(string(resource), "cpu", "cpus", 1)
		switch {
		case resource == "":
			return s.at("/deploy/resources")
		case side == model.InLimits:
			return s.at(stackfile.LimitsField + "/" + name)
		}
		return s.at(stackfile.ReservationsField + "/" + name)
	}
	a.Containers = []model.AuthoredContainer{{
		Name: s.name, Requests: quantities(s.task.reservations), Limits: quantities(s.task.limits), Locate: locate,
	}}
	if s.block != nil {
		a.PlacementBlock = s.at(stackfile.BlockField)
	}
	rules := placement.Resolve(s.forPlacement(), placement.NewTenancy(policy, nil))
	for _, err := range rules.Inexpressible(placement.NativeRules(s.task.placement.Constraints)) {
		if bad, located := errors.AsType[*document.Error](err); located {
			a.Inexpressible = append(a.Inexpressible, model.Named{Name: bad.Cause, Source: bad.Source})
		}
	}
	a.BindMounts = s.bindMounts()
	for _, id := range s.ignores {
		if slices.ContainsFunc(s.task.mounts, func(m mount.Mount) bool { return m.Source == id }) {
			continue
		}
		a.Ignores = append(a.Ignores, model.Named{Name: id, Source: s.at("/" + stackfile.IgnoreKey)})
	}
	return a
}
