package driver

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/shim"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// createOptions describes a task to Docker. sandbox, if set, is the container whose network it joins.
func createOptions(task *Task, name, sandbox string, named map[string]mount.Mount) (client.ContainerCreateOptions, error) {
	c := task.Container
	config := &container.Config{
		Image: c.Image, Entrypoint: task.Command, Cmd: task.Args, Env: task.Env, WorkingDir: c.Dir, User: c.User, StopSignal: c.StopSignal,
		Labels: map[string]string{runLabel: task.Run, replicaLabel: task.ID, "berth.name": task.Name, "berth.container": c.Name},
		// Probes are berth's to run.
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	host := &container.HostConfig{
		OomScoreAdj: task.OOMScoreAdj, ReadonlyRootfs: c.ReadOnly, Init: &c.InitProcess, CapAdd: c.CapAdd, CapDrop: c.CapDrop,
		LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": strconv.Itoa(shim.KeptLog)}},
		Resources: container.Resources{
			CgroupParent: task.Group.DockerParent(), CPUShares: int64(cgroup.Shares(c.Requests.CPU)),
			Memory: c.Limits.Memory, MemorySwap: c.Limits.Memory,
		},
	}
	if c.Limits.CPU > 0 {
		host.CPUPeriod = cgroup.Period
		host.CPUQuota = task.Group.DockerChild(name).Quota(c.Limits.CPU)
	}
	if c.PIDs > 0 {
		host.PidsLimit = &c.PIDs
	}
	if c.NoNewPrivileges {
		host.SecurityOpt = []string{"no-new-privileges"}
	}
	for _, limit := range c.Ulimits {
		host.Ulimits = append(host.Ulimits, &container.Ulimit{Name: limit.Name, Soft: limit.Soft, Hard: limit.Hard})
	}
	for _, m := range c.Mounts {
		host.Mounts = append(host.Mounts, mountOf(m, task.Volumes[m.Volume], named[m.Volume]))
	}
	var err error
	switch {
	case task.Pod.HostNetwork:
		host.NetworkMode = "host"
	case sandbox != "":
		host.NetworkMode = container.NetworkMode("container:" + sandbox)
	default:
		config.Hostname = strings.TrimRight(task.Name[:min(len(task.Name), 63)], "-.")
		if c.Role != spec.Init {
			err = publish(config, host, task.Ports)
		}
	}
	return client.ContainerCreateOptions{Name: name, Config: config, HostConfig: host}, err
}

// mountOf takes the source of a named volume from named, which is empty for an anonymous one.
func mountOf(m spec.Mount, volume spec.Volume, named mount.Mount) mount.Mount {
	switch volume.Kind {
	case spec.Named:
		return mount.Mount{
			Type: mount.TypeVolume, Source: named.Source, VolumeOptions: named.VolumeOptions, Target: m.Target, ReadOnly: m.ReadOnly,
		}
	case spec.Tmpfs:
		return mount.Mount{
			Type: mount.TypeTmpfs, Target: m.Target, ReadOnly: m.ReadOnly, TmpfsOptions: &mount.TmpfsOptions{SizeBytes: volume.SizeLimit},
		}
	}
	return mount.Mount{Type: mount.TypeBind, Source: filepath.Join(volume.Source, m.SubPath), Target: m.Target, ReadOnly: m.ReadOnly}
}

func publish(config *container.Config, host *container.HostConfig, ports []spec.Port) error {
	config.ExposedPorts, host.PortBindings = network.PortSet{}, network.PortMap{}
	for _, given := range ports {
		port, err := network.ParsePort(fmt.Sprintf("%d/%s", given.Container, given.Protocol))
		var binding network.PortBinding
		if given.Host != 0 {
			binding.HostPort = strconv.Itoa(given.Host)
		}
		var badAddress error
		if given.HostIP != "" {
			binding.HostIP, badAddress = netip.ParseAddr(given.HostIP)
		}
		if err := cmp.Or(err, badAddress); err != nil {
			return err
		}
		config.ExposedPorts[port] = struct{}{}
		host.PortBindings[port] = append(host.PortBindings[port], binding)
	}
	return nil
}
