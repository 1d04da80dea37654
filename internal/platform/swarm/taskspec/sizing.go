package taskspec

import (
	"strings"
	"time"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// ReadSettings fills in what a container says of its needs. bareValue stands for the value of a variable that has only a name.
func ReadSettings(settings *sizing.Settings, container *api.ContainerSpec, bareValue string) {
	program := sizing.Program{Image: container.Image, Variables: map[string]string{}}
	program.Words = append(append(program.Words, container.Command...), container.Args...)
	for _, variable := range container.Env {
		name, value, hasValue := strings.Cut(variable, "=")
		if !hasValue {
			value = bareValue
		}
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

// MarkIfPlain says in a snapshot's copy of a container that the whole one has no setting that rightsize must respect.
func MarkIfPlain(kept, whole *api.ContainerSpec) {
	if whole == nil {
		return
	}
	var settings sizing.Settings
	ReadSettings(&settings, whole, "")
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
