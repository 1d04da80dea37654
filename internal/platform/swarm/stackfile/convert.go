package stackfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	compose "github.com/docker/cli/cli/compose/types"
	"github.com/docker/cli/opts"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// conversion turns one of a stack's services into what `docker stack deploy` would
// send. Docker's own converter is not used, since it brings in the whole client.
type conversion struct {
	*Stack
	config *compose.Config
	given  *compose.ServiceConfig
	err    error
}

// Service is one of a stack's services, with its files merged and its variables filled in.
type Service struct {
	// Spec is what docker stack deploy would send, with names in place of IDs.
	Spec *api.ServiceSpec
	// Block is its placement block, or nil.
	Block jsontext.Value
	// NetworkDrivers are those of the networks that it joins and the stack creates.
	NetworkDrivers []string
	// Disposable names the volumes whose data may be left behind, and Ignores the findings that it silences.
	Disposable, Ignores []string
	// Given and Config are the service and its whole stack, as Docker's loader returns them.
	Given  *compose.ServiceConfig
	Config *compose.Config

	stack *Stack
}

// At returns where one of the service's fields is written.
func (s *Service) At(field string) model.Source {
	at := s.stack.Locate(s.Given.Name, field)
	at.Field = field
	return at
}

// Services converts the stack's services. Those of the first file come first, in its order.
func (s *Stack) Services() ([]*Service, error) {
	if len(s.files) == 0 {
		return nil, nil
	}
	config, err := s.loadAll()
	if err != nil {
		return nil, err
	}
	written := s.files[0].doc.Members("/services")
	fromEnd := map[string]int{}
	for i, name := range written {
		fromEnd[name] = len(written) - i
	}
	slices.SortFunc(config.Services, func(x, y compose.ServiceConfig) int {
		return cmp.Or(cmp.Compare(fromEnd[y.Name], fromEnd[x.Name]), cmp.Compare(x.Name, y.Name))
	})
	services := make([]*Service, len(config.Services))
	for i := range config.Services {
		services[i], err = s.convert(config, &config.Services[i])
		if err != nil {
			return nil, err
		}
	}
	return services, nil
}

func (s *Stack) convert(config *compose.Config, given *compose.ServiceConfig) (*Service, error) {
	c := &conversion{Stack: s, config: config, given: given}
	deploy := &given.Deploy
	spec := api.ServiceSpec{
		Annotations: api.Annotations{Name: s.Scoped(given.Name), Labels: c.withStackLabel(deploy.Labels)},
		Mode:        c.mode(),
		TaskTemplate: api.TaskSpec{
			ContainerSpec: c.container(), Resources: c.resources(), RestartPolicy: c.restartPolicy(),
			Placement: &api.Placement{Constraints: deploy.Placement.Constraints, MaxReplicas: deploy.Placement.MaxReplicas},
			Networks:  c.networks(),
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
	slices.SortFunc(spec.EndpointSpec.Ports, api.PortConfig.Compare)
	spec.UpdateConfig = updateConfig(deploy.UpdateConfig)
	spec.RollbackConfig = updateConfig(deploy.RollbackConfig)
	if log := given.Logging; log != nil {
		spec.TaskTemplate.LogDriver = &api.Driver{Name: log.Driver, Options: log.Options}
	}
	spec.Labels[imageLabel] = given.Image
	service := &Service{Spec: &spec, Block: c.readBlock(), NetworkDrivers: c.networkDrivers(), Given: given, Config: config, stack: s}
	service.Disposable, service.Ignores = c.readDisposable(slices.Concat(SplitIgnores(spec.Labels[IgnoreLabel]), c.readIgnores()))
	return service, c.err
}

func (c *conversion) withStackLabel(given map[string]string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, given)
	labels[StackLabel] = c.Name
	return labels
}

// check keeps the first reason for which docker would refuse the service.
func (c *conversion) check(field string, err error) {
	if err != nil && c.err == nil {
		c.err = document.Errorf(c.Locate(c.given.Name, field), "service %s: %v", c.given.Name, err)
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
		c.check(ModeField, fmt.Errorf("unknown mode: %s", mode))
	case replicas != nil:
		c.check(ReplicasField, errors.New("replicas can only be used with replicated or replicated-job mode"))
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
			NanoCPUs: cpus(LimitsField, limits.NanoCPUs), MemoryBytes: int64(limits.MemoryBytes), Pids: limits.Pids,
		}
	}
	if reserved := given.Reservations; reserved != nil {
		resources.Reservations = &api.Resources{
			NanoCPUs: cpus(ReservationsField, reserved.NanoCPUs), MemoryBytes: int64(reserved.MemoryBytes),
		}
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
	converted := &api.RestartPolicy{Condition: api.RestartPolicyConditionAny}
	switch policy.Name {
	case "", container.RestartPolicyDisabled:
		converted = nil
	case container.RestartPolicyAlways, container.RestartPolicyUnlessStopped:
	case container.RestartPolicyOnFailure:
		converted.Condition = api.RestartPolicyConditionOnFailure
	default:
		c.check("/restart", fmt.Errorf("invalid restart policy: unknown policy '%s'", policy.Name))
	}
	if policy.MaximumRetryCount < 0 {
		c.check("/restart", errors.New("invalid restart policy: maximum retry count cannot be negative"))
	}
	if converted != nil && policy.MaximumRetryCount > 0 {
		converted.MaxAttempts = new(uint64(policy.MaximumRetryCount))
	}
	return converted
}

// networkKeys returns the networks that the service joins, as the stack calls them.
func (c *conversion) networkKeys() []string {
	if len(c.given.Networks) == 0 {
		return []string{"default"}
	}
	return slices.Sorted(maps.Keys(c.given.Networks))
}

func (c *conversion) networks() (attachments []api.NetworkAttachmentConfig) {
	for _, key := range c.networkKeys() {
		declared, found := c.config.Networks[key]
		options := cmp.Or(c.given.Networks[key], &compose.ServiceNetworkConfig{})
		attachment := api.NetworkAttachmentConfig{
			Target:  c.objectName("network", key, declared.Name, found || key == "default"),
			Aliases: slices.Clone(options.Aliases), DriverOpts: options.DriverOpts,
		}
		if container.NetworkMode(attachment.Target).IsUserDefined() {
			attachment.Aliases = append(attachment.Aliases, c.given.Name)
		}
		attachments = append(attachments, attachment)
	}
	slices.SortStableFunc(attachments, func(a, b api.NetworkAttachmentConfig) int { return cmp.Compare(a.Target, b.Target) })
	return attachments
}

// networkDrivers returns the drivers of the networks that the stack itself creates.
func (c *conversion) networkDrivers() (drivers []string) {
	for _, key := range c.networkKeys() {
		if declared := c.config.Networks[key]; !declared.External.External {
			drivers = append(drivers, cmp.Or(declared.Driver, "overlay"))
		}
	}
	return drivers
}

// objectName returns the cluster's name for a network, secret, config or volume of the stack.
func (c *conversion) objectName(kind, key, declaredName string, declared bool) string {
	if !declared {
		c.check("/"+kind+"s", fmt.Errorf("undefined %s %q", kind, key))
	}
	return cmp.Or(declaredName, c.Scoped(key))
}

// spreadOver returns the preference that spreads tasks over a label.
func spreadOver(descriptor string) api.PlacementPreference {
	return api.PlacementPreference{Spread: &api.SpreadOver{SpreadDescriptor: descriptor}}
}
