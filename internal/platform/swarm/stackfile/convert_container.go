package stackfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	compose "github.com/docker/cli/cli/compose/types"
	"github.com/docker/cli/opts"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"
)

func (c *conversion) container() *api.ContainerSpec {
	given := c.given
	if given.Image == "" {
		c.check("", errors.New("invalid image reference: no image specified"))
	} else if _, err := reference.ParseAnyReference(given.Image); err != nil {
		c.check("/image", fmt.Errorf("invalid image reference: %w", err))
	}
	spec := &api.ContainerSpec{
		Image: given.Image, Command: given.Entrypoint, Args: given.Command, Labels: c.withStackLabel(given.Labels),
		Hostname: given.Hostname, Dir: given.WorkingDir, User: given.User, Init: given.Init, Sysctls: given.Sysctls,
		StopSignal: given.StopSignal, StopGracePeriod: compose.ConvertDurationPtr(given.StopGracePeriod),
		TTY: given.Tty, OpenStdin: given.StdinOpen, ReadOnly: given.ReadOnly, OomScoreAdj: given.OomScoreAdj,
		Isolation: container.Isolation(given.Isolation), Healthcheck: c.healthcheck(), DNSConfig: c.dns(),
		Secrets: c.secrets(), Configs: c.configs(), Privileges: &api.Privileges{CredentialSpec: c.credentialSpec()},
	}
	spec.CapabilityAdd, spec.CapabilityDrop = opts.EffectiveCapAddCapDrop(given.CapAdd, given.CapDrop)
	for _, volume := range given.Volumes {
		spec.Mounts = append(spec.Mounts, c.mount(volume))
	}
	for name, value := range given.Environment {
		if value != nil {
			name += "=" + *value
		}
		spec.Env = append(spec.Env, name)
	}
	slices.Sort(spec.Env)
	for _, entry := range given.ExtraHosts {
		if host, address, found := strings.Cut(entry, ":"); found {
			spec.Hosts = append(spec.Hosts, address+" "+host)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given.Ulimits)) {
		limit := given.Ulimits[name]
		spec.Ulimits = append(spec.Ulimits,
			&container.Ulimit{Name: name, Soft: int64(cmp.Or(limit.Single, limit.Soft)), Hard: int64(cmp.Or(limit.Single, limit.Hard))})
	}
	return spec
}

func (c *conversion) dns() *api.DNSConfig {
	if len(c.given.DNS)+len(c.given.DNSSearch) == 0 {
		return nil
	}
	config := &api.DNSConfig{Search: c.given.DNSSearch}
	for _, server := range c.given.DNS {
		if address, err := netip.ParseAddr(server); err == nil {
			config.Nameservers = append(config.Nameservers, address)
		}
	}
	return config
}

func fileTarget(given compose.FileReferenceConfig) api.SecretReferenceFileTarget {
	return api.SecretReferenceFileTarget{
		Name: cmp.Or(given.Target, given.Source), UID: cmp.Or(given.UID, "0"), GID: cmp.Or(given.GID, "0"),
		Mode: os.FileMode(*cmp.Or(given.Mode, new(uint32(0o444)))),
	}
}

func (c *conversion) secrets() (secrets []*api.SecretReference) {
	for _, secret := range c.given.Secrets {
		declared, found := c.config.Secrets[secret.Source]
		secrets = append(secrets, &api.SecretReference{
			SecretName: c.objectName("secret", secret.Source, declared.Name, found),
			File:       new(fileTarget(compose.FileReferenceConfig(secret))),
		})
	}
	slices.SortStableFunc(secrets, func(a, b *api.SecretReference) int { return cmp.Compare(a.SecretName, b.SecretName) })
	return secrets
}

func (c *conversion) configName(key string) string {
	declared, found := c.config.Configs[key]
	return c.objectName("config", key, declared.Name, found)
}

func (c *conversion) configs() (configs []*api.ConfigReference) {
	for _, config := range c.given.Configs {
		target := api.ConfigReferenceFileTarget(fileTarget(compose.FileReferenceConfig(config)))
		configs = append(configs, &api.ConfigReference{ConfigName: c.configName(config.Source), File: &target})
	}
	if key := c.given.CredentialSpec.Config; key != "" {
		configs = append(configs, &api.ConfigReference{ConfigName: c.configName(key), Runtime: &api.ConfigReferenceRuntimeTarget{}})
	}
	slices.SortStableFunc(configs, func(a, b *api.ConfigReference) int { return cmp.Compare(a.ConfigName, b.ConfigName) })
	return configs
}

// credentialSpec has a config's name where Docker would send its ID.
func (c *conversion) credentialSpec() *api.CredentialSpec {
	spec := api.CredentialSpec(c.given.CredentialSpec)
	given := slices.DeleteFunc([]string{spec.Config, spec.File, spec.Registry}, func(value string) bool { return value == "" })
	switch {
	case len(given) == 0:
		return nil
	case len(given) > 1:
		c.check("/credential_spec", errors.New("invalid credential spec: give only one of config, file and registry"))
	case spec.Config != "":
		spec.Config = c.configName(spec.Config)
	}
	return &spec
}

func (c *conversion) mount(given compose.ServiceVolumeConfig) mount.Mount {
	m := mount.Mount{
		Type: mount.Type(cmp.Or(given.Type, "volume")), Source: given.Source, Target: given.Target,
		ReadOnly: given.ReadOnly, Consistency: mount.Consistency(given.Consistency),
	}
	c.check(VolumesField, checkMount(m.Type, given))
	declared, found := c.config.Volumes[given.Source]
	switch {
	case given.Bind != nil:
		m.BindOptions = &mount.BindOptions{Propagation: mount.Propagation(given.Bind.Propagation)}
	case given.Tmpfs != nil:
		m.TmpfsOptions = &mount.TmpfsOptions{SizeBytes: given.Tmpfs.Size}
	case given.Image != nil:
		m.ImageOptions = &mount.ImageOptions{Subpath: given.Image.Subpath}
	case m.Type == mount.TypeCluster:
		m.ClusterOptions = &mount.ClusterOptions{}
		if !strings.HasPrefix(m.Source, "group:") {
			m.Source = c.objectName("volume", given.Source, declared.Name, found)
		}
	case m.Type == mount.TypeVolume && m.Source != "":
		m.Source = c.objectName("volume", given.Source, declared.Name, found)
		m.VolumeOptions = c.volumeOptions(cmp.Or(given.Volume, &compose.ServiceVolumeVolume{}), declared)
	}
	return m
}

// checkMount returns why Docker's client would refuse a mount.
func checkMount(kind mount.Type, given compose.ServiceVolumeConfig) error {
	needSource := []mount.Type{mount.TypeBind, mount.TypeImage, mount.TypeNamedPipe, mount.TypeCluster}
	switch {
	case !slices.Contains(needSource, kind) && kind != mount.TypeVolume && kind != mount.TypeTmpfs:
		return errors.New("volume type must be volume, bind, tmpfs, npipe, or cluster")
	case slices.Contains(needSource, kind) && given.Source == "":
		return fmt.Errorf("invalid %s source, source cannot be empty", kind)
	case kind == mount.TypeTmpfs && given.Source != "":
		return errors.New("invalid tmpfs source, source must be empty")
	}
	for _, options := range []struct {
		kind  mount.Type
		given bool
	}{
		{mount.TypeVolume, given.Volume != nil}, {mount.TypeTmpfs, given.Tmpfs != nil}, {mount.TypeImage, given.Image != nil},
		{mount.TypeBind, given.Bind != nil && kind != mount.TypeNamedPipe}, {mount.TypeCluster, given.Cluster != nil},
	} {
		if options.given && options.kind != kind {
			return fmt.Errorf("%s options are incompatible with type %s", options.kind, kind)
		}
	}
	return nil
}

func (c *conversion) volumeOptions(given *compose.ServiceVolumeVolume, declared compose.VolumeConfig) *mount.VolumeOptions {
	options := &mount.VolumeOptions{NoCopy: given.NoCopy, Subpath: given.Subpath}
	if declared.External.External {
		return options
	}
	options.Labels = c.withStackLabel(declared.Labels)
	if declared.Driver != "" || declared.DriverOpts != nil {
		options.DriverConfig = &mount.Driver{Name: declared.Driver, Options: declared.DriverOpts}
	}
	return options
}

func (c *conversion) healthcheck() *container.HealthConfig {
	given := c.given.HealthCheck
	switch {
	case given == nil:
		return nil
	case given.Disable:
		if len(given.Test) > 0 {
			c.check("/healthcheck", errors.New("test and disable can't be set at the same time"))
		}
		return &container.HealthConfig{Test: []string{"NONE"}}
	}
	duration := func(d *compose.Duration) time.Duration { return time.Duration(*cmp.Or(d, new(compose.Duration))) }
	return &container.HealthConfig{
		Test: given.Test, Interval: duration(given.Interval), Timeout: duration(given.Timeout),
		StartPeriod: duration(given.StartPeriod), StartInterval: duration(given.StartInterval),
		Retries: int(*cmp.Or(given.Retries, new(uint64))),
	}
}
