package swarm

import (
	"cmp"
	"strings"
	"time"

	compose "github.com/docker/cli/cli/compose/types"
	"github.com/docker/cli/opts"
	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// stackServices returns the stack's services as merged, by their names in the swarm.
func (in *Inputs) stackServices() (map[string]*compose.ServiceConfig, error) {
	services := map[string]*compose.ServiceConfig{}
	for _, one := range in.stacks() {
		stack, err := one.load(one.stackFiles)
		if err != nil {
			return nil, err
		}
		for i := range stack.Services {
			services[one.scoped(stack.Services[i].Name)] = &stack.Services[i]
		}
	}
	return services, nil
}

// readSettings fills in what a service's definition says of its needs. Given is nil if it is not in the stack.
func (in *Inputs) readSettings(target *sizing.Target, given *compose.ServiceConfig) error {
	name := target.Workload.Name
	settings := target.SettingsOf(name)
	if given != nil {
		readStackService(settings, given)
		key, err := target.ReadKeys(given.Deploy.Labels, amountOf)
		if err != nil {
			at := (&builder{Inputs: in}).locate(given.Name, string(jsontext.Pointer("/deploy/labels").AppendToken(key)))
			return document.Errorf(at, "%v", err)
		}
		for key := range given.Labels {
			if sizing.IsKey(key) {
				return document.Errorf((&builder{Inputs: in}).locate(given.Name, "/labels"), "%s belongs under deploy.labels", key)
			}
		}
		return nil
	}
	live := in.liveService(name)
	if live == nil {
		settings.Runtime = sizing.UnknownRuntime()
		return nil
	}
	return decodeThen(live.doc, func(whole *api.Service, doc *document.Document) error {
		readContainer(settings, cmp.Or(whole.Spec.TaskTemplate.ContainerSpec, &api.ContainerSpec{}))
		key, err := target.ReadKeys(whole.Spec.Labels, amountOf)
		if err != nil {
			return document.Errorf(doc.At(string(jsontext.Pointer("/Spec/Labels").AppendToken(key))), "%v", err)
		}
		return nil
	})
}

func readStackService(settings *sizing.Settings, given *compose.ServiceConfig) {
	program := sizing.Program{Image: given.Image, Variables: map[string]string{}}
	program.Words = append(append(program.Words, given.Entrypoint...), given.Command...)
	for name, value := range given.Environment {
		// A name with no value takes the one that it has where the stack is deployed.
		program.Variables[name] = *cmp.Or(value, new(sizing.UnknownValue))
	}
	settings.Runtime = program.Runtime()
	for _, volume := range given.Volumes {
		if volume.Tmpfs != nil {
			addTmpfs(settings, volume.Tmpfs.Size)
		}
	}
	if check := given.HealthCheck; check != nil && !check.Disable {
		settings.Probe = probeOf(check.Test, time.Duration(*cmp.Or(check.StartPeriod, new(compose.Duration))))
	}
}

func readContainer(settings *sizing.Settings, container *api.ContainerSpec) {
	program := sizing.Program{Image: container.Image, Variables: map[string]string{}}
	program.Words = append(append(program.Words, container.Command...), container.Args...)
	for _, variable := range container.Env {
		name, value, _ := strings.Cut(variable, "=")
		program.Variables[name] = value
	}
	settings.Runtime = program.Runtime()
	for _, mount := range container.Mounts {
		if mount.TmpfsOptions != nil {
			addTmpfs(settings, mount.TmpfsOptions.SizeBytes)
		}
	}
	if snapshot.IsSealed(container.Labels[snapshot.FingerprintKey]) && container.Labels[sizing.PlainContainersKey] == "" {
		settings.Runtime = sizing.UnknownRuntime()
	}
	if check := container.Healthcheck; check != nil {
		settings.Probe = probeOf(check.Test, check.StartPeriod)
	}
}

// markIfPlain says in a snapshot's copy of a container that the whole one has no setting that rightsize must respect.
func markIfPlain(kept, whole *api.ContainerSpec) {
	if whole == nil {
		return
	}
	var settings sizing.Settings
	readContainer(&settings, whole)
	if settings.Runtime == (sizing.Runtime{}) {
		kept.Labels[sizing.PlainContainersKey] = "all"
	}
}

func addTmpfs(settings *sizing.Settings, size int64) {
	settings.Tmpfs += min(max(size, 0), model.MaxAmount-settings.Tmpfs)
}

func probeOf(test []string, startPeriod time.Duration) sizing.Probe {
	switch {
	case len(test) > 0 && test[0] == "NONE":
		return sizing.NoProbe
	case startPeriod.Seconds() >= sizing.SlowStartSeconds:
		return sizing.ProbedSlowStart
	}
	return sizing.Probed
}

// amountOf reads memory as Docker does, where M is 2^20, and CPU in cores or millicores.
func amountOf(resource model.Resource, text string) int64 {
	var size opts.MemBytes
	if resource == model.Memory && size.Set(text) == nil {
		return min(size.Value(), model.MaxAmount)
	}
	return resource.Parse(text)
}
