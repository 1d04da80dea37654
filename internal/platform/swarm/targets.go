package swarm

import (
	"cmp"

	"github.com/docker/cli/opts"
	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// Targets describes some of the scenario's workloads for resizing.
func (in *Inputs) Targets(workloads []*model.Workload) []sizing.Target {
	targets := make([]sizing.Target, len(workloads))
	for i, w := range workloads {
		targets[i].Workload = w
		if w.Template != nil {
			targets[i].Containers = w.Template.Containers
		} else {
			targets[i].Containers = w.Replicas[0].Template.Containers
			targets[i].WhyNotPlannable = "the inputs hold its tasks but not the service"
		}
		targets[i].Err = in.readSettings(&targets[i])
	}
	return targets
}

// readSettings fills in what a service's definition says of its needs.
func (in *Inputs) readSettings(target *sizing.Target) error {
	name := target.Workload.Name
	settings := target.SettingsOf(name)
	if s := in.planned[target.Workload]; s != nil && s.written != nil {
		given, stack := s.written.Given, in.stackFiles.Named(s.stack)
		// A name with no value takes the one that it has where the stack is deployed.
		taskspec.ReadSettings(settings, s.written.Spec.TaskTemplate.ContainerSpec, sizing.UnknownValue)
		key, err := target.ReadKeys(given.Deploy.Labels, amountOf)
		if err != nil {
			at := stack.Locate(given.Name, string(jsontext.Pointer("/deploy/labels").AppendToken(key)))
			return document.Errorf(at, "%v", err)
		}
		for key := range given.Labels {
			if sizing.IsKey(key) {
				return document.Errorf(stack.Locate(given.Name, "/labels"), "%s belongs under deploy.labels", key)
			}
		}
		return nil
	}
	live := in.liveService(name)
	if live == nil {
		settings.Runtime = sizing.UnknownRuntime()
		return nil
	}
	return inspect.DecodeThen(live.doc, func(whole *api.Service, doc *document.Document) error {
		taskspec.ReadSettings(settings, cmp.Or(whole.Spec.TaskTemplate.ContainerSpec, &api.ContainerSpec{}), "")
		key, err := target.ReadKeys(whole.Spec.Labels, amountOf)
		if err != nil {
			return document.Errorf(doc.At(string(jsontext.Pointer("/Spec/Labels").AppendToken(key))), "%v", err)
		}
		return nil
	})
}

// amountOf reads memory as Docker does, where M is 2^20, and CPU in cores or millicores.
func amountOf(resource model.Resource, text string) int64 {
	var size opts.MemBytes
	if resource == model.Memory && size.Set(text) == nil {
		return min(size.Value(), model.MaxAmount)
	}
	return resource.Parse(text)
}
