package taskspec

import (
	"cmp"
	"slices"

	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/input/secret"
)

// MaskedFingerprint is a specification's fingerprint with the values that look like secrets masked. It is empty if there are none.
func MaskedFingerprint(given *api.TaskSpec) string {
	var mask secret.Mask
	spec := *given
	spec.ContainerSpec = maskedContainer(&mask, *cmp.Or(given.ContainerSpec, &api.ContainerSpec{}))
	if log := given.LogDriver; log != nil {
		spec.LogDriver = &api.Driver{Name: log.Name, Options: mask.Map(log.Options)}
	}
	spec.Networks = slices.Clone(given.Networks)
	for i, attachment := range spec.Networks {
		spec.Networks[i].DriverOpts = mask.Map(attachment.DriverOpts)
	}
	if !mask.Found {
		return ""
	}
	return Fingerprint(&spec)
}

func maskedContainer(mask *secret.Mask, c api.ContainerSpec) *api.ContainerSpec {
	c.Command, c.Args = mask.Command(c.Command, c.Args)
	c.Env, c.Labels = mask.Variables(c.Env), mask.Map(withoutStackLabels(c.Labels))
	if c.Healthcheck != nil && len(c.Healthcheck.Test) > 0 {
		check := *c.Healthcheck
		// The first word says whether a shell runs the rest.
		command, _ := mask.Command(check.Test[1:], nil)
		check.Test = slices.Concat(check.Test[:1], command)
		c.Healthcheck = &check
	}
	c.Secrets = withoutNil(c.Secrets)
	for i, reference := range c.Secrets {
		c.Secrets[i] = &api.SecretReference{SecretName: mask.ObjectName(reference.SecretName), File: reference.File}
	}
	c.Mounts = slices.Clone(c.Mounts)
	for i, m := range c.Mounts {
		if m.VolumeOptions == nil {
			continue
		}
		options := *m.VolumeOptions
		options.Labels = mask.Map(withoutStackLabels(options.Labels))
		if driver := options.DriverConfig; driver != nil {
			options.DriverConfig = &mount.Driver{Name: driver.Name, Options: mask.Map(driver.Options)}
		}
		c.Mounts[i].VolumeOptions = &options
	}
	return &c
}
