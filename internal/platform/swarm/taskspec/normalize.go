// Package taskspec answers questions about a Swarm task's specification, in Docker's own type:
// its fingerprint, its image, where its mounts keep their data, and which of its errors are safe to quote.
package taskspec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"
)

// normalized returns a copy of a specification that is the same whether it comes from a stack file, a service or a
// task. It has the defaults that an engine fills in, and names in place of IDs. It leaves out what is compared by
// other rules: placement, forced updates, the image's digest, and the networks' names and aliases.
func normalized(given *api.TaskSpec) *api.TaskSpec {
	spec := *given
	spec.Placement, spec.ForceUpdate = nil, 0
	spec.Runtime = cmp.Or(spec.Runtime, api.RuntimeContainer)
	spec.ContainerSpec = normalizedContainer(*cmp.Or(spec.ContainerSpec, &api.ContainerSpec{}))

	restart := *cmp.Or(spec.RestartPolicy, &api.RestartPolicy{})
	restart.Condition = cmp.Or(restart.Condition, api.RestartPolicyConditionAny)
	restart.Delay = cmp.Or(restart.Delay, new(5*time.Second))
	restart.MaxAttempts = cmp.Or(restart.MaxAttempts, new(uint64))
	restart.Window = cmp.Or(restart.Window, new(time.Duration))
	spec.RestartPolicy = &restart

	spec.Networks = nil
	for _, attachment := range given.Networks {
		spec.Networks = append(spec.Networks, api.NetworkAttachmentConfig{DriverOpts: attachment.DriverOpts})
	}
	return &spec
}

func normalizedContainer(c api.ContainerSpec) *api.ContainerSpec {
	c.Image = ImageName(c.Image)
	c.Labels = withoutStackLabels(c.Labels)
	c.StopGracePeriod = cmp.Or(c.StopGracePeriod, new(10*time.Second))
	c.Isolation = container.Isolation(strings.ToLower(string(cmp.Or(c.Isolation, container.IsolationDefault))))
	// Docker's client sorts these lists. The order of any other counts.
	c.Env = slices.Sorted(slices.Values(c.Env))
	c.CapabilityAdd = slices.Sorted(slices.Values(c.CapabilityAdd))
	c.CapabilityDrop = slices.Sorted(slices.Values(c.CapabilityDrop))
	c.Ulimits = slices.SortedFunc(slices.Values(withoutNil(c.Ulimits)),
		func(a, b *container.Ulimit) int { return cmp.Compare(a.Name, b.Name) })
	c.Privileges = normalizedPrivileges(*cmp.Or(c.Privileges, &api.Privileges{}), withoutNil(c.Configs))
	c.Secrets, c.Configs = normalizedSecrets(c.Secrets), normalizedConfigs(c.Configs)
	c.Mounts = slices.Clone(c.Mounts)
	for i, m := range c.Mounts {
		c.Mounts[i] = normalizedMount(m)
	}
	return &c
}

// withoutStackLabels drops those that follow from the service's name.
func withoutStackLabels(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, "com.docker.stack.") })
	return labels
}

func withoutNil[T any](list []*T) []*T {
	return slices.DeleteFunc(slices.Clone(list), func(item *T) bool { return item == nil })
}

func normalizedMount(m mount.Mount) mount.Mount {
	m.Type = cmp.Or(m.Type, mount.TypeVolume)
	m.Consistency = "" // an engine does not store it
	if m.VolumeOptions != nil {
		options := *m.VolumeOptions
		options.Labels = withoutStackLabels(options.Labels)
		m.VolumeOptions = &options
	}
	return m
}

// normalizedPrivileges names the config that holds a credential spec.
func normalizedPrivileges(privileges api.Privileges, configs []*api.ConfigReference) *api.Privileges {
	for _, config := range configs {
		if credentials := privileges.CredentialSpec; credentials != nil && config.ConfigID != "" && credentials.Config == config.ConfigID {
			privileges.CredentialSpec = &api.CredentialSpec{Config: config.ConfigName}
		}
	}
	return &privileges
}

// normalizedSecrets drops the IDs. A secret cannot be removed while a service uses it, so its name keeps its ID.
func normalizedSecrets(given []*api.SecretReference) (secrets []*api.SecretReference) {
	for _, secret := range withoutNil(given) {
		secrets = append(secrets, &api.SecretReference{
			SecretName: secret.SecretName, File: cmp.Or(secret.File, &api.SecretReferenceFileTarget{}),
		})
	}
	slices.SortFunc(secrets, func(a, b *api.SecretReference) int {
		return cmp.Or(cmp.Compare(a.SecretName, b.SecretName), cmp.Compare(a.File.Name, b.File.Name))
	})
	return secrets
}

func normalizedConfigs(given []*api.ConfigReference) (configs []*api.ConfigReference) {
	for _, config := range withoutNil(given) {
		configs = append(configs, &api.ConfigReference{
			ConfigName: config.ConfigName, File: cmp.Or(config.File, &api.ConfigReferenceFileTarget{}),
		})
	}
	slices.SortFunc(configs, func(a, b *api.ConfigReference) int {
		return cmp.Or(cmp.Compare(a.ConfigName, b.ConfigName), cmp.Compare(a.File.Name, b.File.Name))
	})
	return configs
}

// DropUnknownFields takes from a specification what an engine of this major version ignores. 0 stands for the latest.
func DropUnknownFields(spec *api.ContainerSpec, engine int) {
	if engine == 0 {
		return
	}
	if engine < 25 && spec.Healthcheck != nil {
		spec.Healthcheck.StartInterval = 0
	}
	for _, m := range spec.Mounts {
		if engine < 26 && m.VolumeOptions != nil {
			m.VolumeOptions.Subpath = ""
		}
	}
	if engine < 27 {
		spec.OomScoreAdj = 0
	}
}
