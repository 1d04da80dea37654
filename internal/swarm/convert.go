package swarm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	compose "github.com/docker/cli/cli/compose/types"
	"github.com/docker/cli/opts"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

// conversion turns one of a stack's services into what `docker stack deploy` would
// send. Docker's own converter is not used, since it brings in the whole client.
type conversion struct {
	*builder
	stack *compose.Config
	given *compose.ServiceConfig
	err   error
}

func (b *builder) convert(stack *compose.Config, given *compose.ServiceConfig) (*service, error) {
	c := &conversion{builder: b, stack: stack, given: given}
	deploy := &given.Deploy
	spec := api.ServiceSpec{
		Annotations: api.Annotations{Name: b.scoped(given.Name)},
		Mode:        c.mode(),
		TaskTemplate: api.TaskSpec{
			ContainerSpec: c.container(), Resources: c.resources(), RestartPolicy: c.restartPolicy(),
			Placement: &api.Placement{Constraints: deploy.Placement.Constraints, MaxReplicas: deploy.Placement.MaxReplicas},
			Networks:  make([]api.NetworkAttachmentConfig, max(1, len(given.Networks))),
		},
		EndpointSpec: &api.EndpointSpec{Mode: api.ResolutionMode(strings.ToLower(deploy.EndpointMode))},
	}
	for _, preference := range deploy.Placement.Preferences {
		spec.TaskTemplate.Placement.Preferences = append(spec.TaskTemplate.Placement.Preferences, spreadOver(preference.Spread))
	}
	for _, port := range given.Ports {
		spec.EndpointSpec.Ports = append(spec.EndpointSpec.Ports, api.PortConfig{
			Protocol: network.IPProtocol(port.Protocol), TargetPort: port.Target,
			PublishedPort: port.Published, PublishMode: api.PortConfigPublishMode(port.Mode),
		})
	}
	spec.UpdateConfig, spec.RollbackConfig = updateConfig(deploy.UpdateConfig), updateConfig(deploy.RollbackConfig)
	if log := given.Logging; log != nil {
		spec.TaskTemplate.LogDriver = &api.Driver{Name: log.Driver, Options: log.Options}
	}
	s := serviceOf(&spec)
	s.stack, s.block, s.networkDrivers = b.stack, c.readBlock(), c.networkDrivers()
	s.ignores = c.readIgnores()
	s.at = func(field string) model.Source {
		at := b.locate(given.Name, field)
		at.Field = field
		return at
	}
	return s, c.err
}

func (in *Inputs) scoped(name string) string {
	if in.stack == "" {
		return name
	}
	return in.stack + "_" + name
}

// check keeps the first reason for which docker would refuse the service.
func (c *conversion) check(field string, err error) {
	if err != nil && c.err == nil {
		c.err = source.Errorf(c.locate(c.given.Name, field), "service %s: %v", c.given.Name, err)
	}
}

func (c *conversion) mode() api.ServiceMode {
	mode, replicas := c.given.Deploy.Mode, c.given.Deploy.Replicas
	switch {
	case mode == "" || mode == "replicated":
		return api.ServiceMode{Replicated: &api.ReplicatedService{Replicas: replicas}}
	case mode == "replicated-job":
		return api.ServiceMode{ReplicatedJob: &api.ReplicatedJob{MaxConcurrent: replicas, TotalCompletions: replicas}}
	case mode != "global" && mode != "global-job":
		c.check(modeField, fmt.Errorf("unknown mode: %s", mode))
	case replicas != nil:
		c.check(replicasField, errors.New("replicas can only be used with replicated or replicated-job mode"))
	case mode == "global-job":
		return api.ServiceMode{GlobalJob: &api.GlobalJob{}}
	}
	return api.ServiceMode{Global: &api.GlobalService{}}
}

func (c *conversion) resources() *api.ResourceRequirements {
	cpus := func(field, text string) int64 {
		nanos, err := opts.ParseCPUs(cmp.Or(text, "0"))
		c.check(field+"/cpus", err)
		return nanos
	}
	resources, given := &api.ResourceRequirements{}, c.given.Deploy.Resources
	if limits := given.Limits; limits != nil {
		resources.Limits = &api.Limit{
			NanoCPUs: cpus(limitsField, limits.NanoCPUs), MemoryBytes: int64(limits.MemoryBytes), Pids: limits.Pids,
		}
	}
	if reserved := given.Reservations; reserved != nil {
		resources.Reservations = &api.Resources{NanoCPUs: cpus(reservationsField, reserved.NanoCPUs), MemoryBytes: int64(reserved.MemoryBytes)}
		for _, generic := range reserved.GenericResources {
			if spec := generic.DiscreteResourceSpec; spec != nil {
				resources.Reservations.GenericResources = append(resources.Reservations.GenericResources,
					api.GenericResource{DiscreteResourceSpec: &api.DiscreteGenericResource{Kind: spec.Kind, Value: spec.Value}})
			}
		}
	}
	return resources
}

func updateConfig(given *compose.UpdateConfig) *api.UpdateConfig {
	if given == nil {
		return nil
	}
	return &api.UpdateConfig{
		Parallelism: *cmp.Or(given.Parallelism, new(uint64(1))), Order: api.UpdateOrder(given.Order),
		Delay: time.Duration(given.Delay), Monitor: time.Duration(given.Monitor),
		FailureAction: api.FailureAction(given.FailureAction), MaxFailureRatio: given.MaxFailureRatio,
	}
}

func (c *conversion) restartPolicy() *api.RestartPolicy {
	if policy := c.given.Deploy.RestartPolicy; policy != nil {
		return &api.RestartPolicy{
			Condition: api.RestartPolicyCondition(policy.Condition), MaxAttempts: policy.MaxAttempts,
			Delay: compose.ConvertDurationPtr(policy.Delay), Window: compose.ConvertDurationPtr(policy.Window),
		}
	}
	policy, err := opts.ParseRestartPolicy(c.given.Restart)
	c.check("/restart", err)
	if policy.Name != container.RestartPolicyOnFailure {
		return nil
	}
	return &api.RestartPolicy{Condition: api.RestartPolicyConditionOnFailure, MaxAttempts: new(uint64(policy.MaximumRetryCount))}
}

// networkDrivers returns the drivers of the networks that the stack itself creates.
func (c *conversion) networkDrivers() (drivers []string) {
	names := slices.Sorted(maps.Keys(c.given.Networks))
	if len(names) == 0 {
		names = []string{"default"}
	}
	for _, name := range names {
		declared, found := c.stack.Networks[name]
		if !found && name != "default" {
			c.check("/networks", fmt.Errorf("undefined network %q", name))
		}
		if !declared.External.External {
			drivers = append(drivers, cmp.Or(declared.Driver, "overlay"))
		}
	}
	return drivers
}

func (c *conversion) container() *api.ContainerSpec {
	given := c.given
	if given.Image == "" {
		c.check("", errors.New("invalid image reference: no image specified"))
	} else if _, err := reference.ParseAnyReference(given.Image); err != nil {
		c.check("/image", fmt.Errorf("invalid image reference: %w", err))
	}
	spec := &api.ContainerSpec{
		Image: given.Image, Command: given.Entrypoint, Args: given.Command, Labels: given.Labels,
		Hostname: given.Hostname, Dir: given.WorkingDir, User: given.User, Init: given.Init, Sysctls: given.Sysctls,
		StopSignal: given.StopSignal, StopGracePeriod: compose.ConvertDurationPtr(given.StopGracePeriod),
		TTY: given.Tty, OpenStdin: given.StdinOpen, ReadOnly: given.ReadOnly, OomScoreAdj: given.OomScoreAdj,
		Mounts: c.mounts(), Healthcheck: healthcheck(given.HealthCheck), DNSConfig: &api.DNSConfig{},
	}
	spec.CapabilityAdd, spec.CapabilityDrop = opts.EffectiveCapAddCapDrop(given.CapAdd, given.CapDrop)
	for name, value := range given.Environment {
		if value != nil {
			name += "=" + *value
		}
		spec.Env = append(spec.Env, name)
	}
	for _, entry := range given.ExtraHosts {
		if host, address, found := strings.Cut(strings.Replace(entry, "=", ":", 1), ":"); found {
			spec.Hosts = append(spec.Hosts, address+" "+host)
		}
	}
	for _, server := range given.DNS {
		address, _ := netip.ParseAddr(server)
		spec.DNSConfig.Nameservers = append(spec.DNSConfig.Nameservers, address)
	}
	for name, limit := range given.Ulimits {
		spec.Ulimits = append(spec.Ulimits,
			&container.Ulimit{Name: name, Soft: int64(cmp.Or(limit.Single, limit.Soft)), Hard: int64(cmp.Or(limit.Single, limit.Hard))})
	}
	for _, secret := range given.Secrets {
		declared, found := c.stack.Secrets[secret.Source]
		spec.Secrets = append(spec.Secrets, &api.SecretReference{SecretName: c.objectName("secret", secret.Source, declared.Name, found)})
	}
	for _, config := range given.Configs {
		declared, found := c.stack.Configs[config.Source]
		spec.Configs = append(spec.Configs, &api.ConfigReference{ConfigName: c.objectName("config", config.Source, declared.Name, found)})
	}
	return spec
}

// objectName returns the cluster's name for a secret, config or volume of the stack.
func (c *conversion) objectName(kind, key, declaredName string, declared bool) string {
	if !declared {
		c.check("/"+kind+"s", fmt.Errorf("undefined %s %q", kind, key))
	}
	return cmp.Or(declaredName, c.scoped(key))
}

func (c *conversion) mounts() (mounts []mount.Mount) {
	for _, volume := range c.given.Volumes {
		m := mount.Mount{Type: mount.Type(cmp.Or(volume.Type, "volume")), Source: volume.Source, Target: volume.Target, ReadOnly: volume.ReadOnly}
		if m.Type == mount.TypeVolume && m.Source != "" {
			declared, found := c.stack.Volumes[volume.Source]
			m.Source = c.objectName("volume", volume.Source, declared.Name, found)
			m.VolumeOptions = &mount.VolumeOptions{DriverConfig: &mount.Driver{Name: declared.Driver}}
		}
		mounts = append(mounts, m)
	}
	return mounts
}

func healthcheck(given *compose.HealthCheckConfig) *container.HealthConfig {
	switch {
	case given == nil:
		return nil
	case given.Disable:
		return &container.HealthConfig{Test: []string{"NONE"}}
	}
	duration := func(d *compose.Duration) time.Duration { return time.Duration(*cmp.Or(d, new(compose.Duration))) }
	return &container.HealthConfig{
		Test: given.Test, Interval: duration(given.Interval), Timeout: duration(given.Timeout),
		StartPeriod: duration(given.StartPeriod), StartInterval: duration(given.StartInterval), Retries: int(*cmp.Or(given.Retries, new(uint64))),
	}
}
