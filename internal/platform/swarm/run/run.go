// Package run describes a stack's services as containers that up can start on one machine.
package run

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	compose "github.com/docker/cli/cli/compose/types"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// Pods returns how to run a stack's services, which are among some workloads.
func Pods(stack *stackfile.Stack, workloads []*model.Workload) (*spec.Set, error) {
	services, err := stack.Services()
	if err != nil {
		return nil, err
	}
	set := &spec.Set{Pods: map[*model.Workload]*spec.Pod{}}
	var gaps spec.Gaps
	for _, w := range workloads {
		if at := slices.IndexFunc(services, func(s *stackfile.Service) bool { return s.Spec.Name == w.Name }); at >= 0 {
			set.Pods[w] = (&runnable{services[at], &gaps}).pod(w)
		}
	}
	set.NotProvided = gaps.List()
	return set, nil
}

// runnable converts one service, and notes what it asks for that one machine does not give.
type runnable struct {
	*stackfile.Service
	gaps *spec.Gaps
}

func (r *runnable) lacks(what string) { r.gaps.Add(what, r.Given.Name) }

func (r *runnable) pod(w *model.Workload) *spec.Pod {
	// The fingerprint that up stores covers only these parts.
	whole := &r.Spec.TaskTemplate
	task := &api.TaskSpec{ContainerSpec: whole.ContainerSpec, Resources: whole.Resources, RestartPolicy: whole.RestartPolicy}
	given := task.ContainerSpec
	reserved := cmp.Or(task.Resources.Reservations, &api.Resources{})
	limits := cmp.Or(task.Resources.Limits, &api.Limit{})
	millicores := func(nanos int64) int64 { return (nanos + 1e6 - 1) / 1e6 }
	c := spec.Container{
		Name: w.Name, Image: given.Image, Command: given.Command, Args: given.Args, Dir: given.Dir, User: given.User,
		Resources: spec.Resources{
			Requests: spec.Amounts{CPU: millicores(reserved.NanoCPUs), Memory: reserved.MemoryBytes},
			Limits:   spec.Amounts{CPU: millicores(limits.NanoCPUs), Memory: limits.MemoryBytes},
		},
		PIDs: max(limits.Pids, 0), ReadOnly: given.ReadOnly, InitProcess: given.Init != nil && *given.Init,
		CapAdd: given.CapabilityAdd, CapDrop: given.CapabilityDrop, StopSignal: given.StopSignal, Liveness: healthProbe(given.Healthcheck),
	}
	for _, name := range slices.Sorted(maps.Keys(r.Given.Environment)) {
		if value := r.Given.Environment[name]; value != nil {
			c.Env = append(c.Env, r.variable(name, *value))
		}
	}
	for _, limit := range given.Ulimits {
		c.Ulimits = append(c.Ulimits, spec.Ulimit{Name: limit.Name, Soft: limit.Soft, Hard: limit.Hard})
	}
	p := &spec.Pod{
		QoS: c.QoS(), Resources: c.Resources, Grace: *cmp.Or(given.StopGracePeriod, new(10*time.Second)),
		Restart:   r.restart(task.RestartPolicy),
		Placement: spec.Digest(r.Given.Deploy.Placement.Constraints), SwarmJob: strings.HasSuffix(r.Given.Deploy.Mode, "-job"),
	}
	r.addNetwork(p, &c)
	r.addMounts(p, &c, given.Mounts)
	if given.Hostname != "" || given.Hosts != nil || given.Sysctls != nil || r.Given.DNS != nil ||
		r.Given.Logging != nil || given.OomScoreAdj != 0 {
		r.lacks("hostname, extra_hosts, sysctls, dns, logging and oom_score_adj")
	}
	if update := r.Given.Deploy.UpdateConfig; update != nil && (update.Delay != 0 || update.FailureAction != "") {
		r.lacks("an update's delay and failure_action")
	}
	p.Containers = []spec.Container{c}
	p.Fingerprint = taskspec.PartialFingerprint(task) + taskspec.DigestOf(given.Image) + spec.Digest(c.Ports) +
		spec.Digest(p.Volumes) + spec.Digest(c.Mounts) + strconv.FormatBool(p.HostNetwork)
	return p
}

// variable fills in the commonest of Swarm's templates.
func (r *runnable) variable(name, value string) spec.Variable {
	field := map[string]spec.Field{
		"{{.Task.Name}}": spec.ReplicaName, "{{.Task.ID}}": spec.ReplicaID, "{{.Task.Slot}}": spec.Ordinal,
		"{{.Node.Hostname}}": spec.NodeName,
	}[strings.ReplaceAll(value, " ", "")]
	value = strings.ReplaceAll(value, "{{.Service.Name}}", r.Spec.Name)
	if field == "" && strings.Contains(value, "{{") {
		r.lacks("templates within a variable's value")
	}
	return spec.Variable{Name: name, Value: value, Field: field}
}

func (r *runnable) restart(given *api.RestartPolicy) spec.Restart {
	given = cmp.Or(given, &api.RestartPolicy{})
	restart := spec.Restart{
		On: map[api.RestartPolicyCondition]spec.Condition{
			api.RestartPolicyConditionOnFailure: spec.OnFailure, api.RestartPolicyConditionNone: spec.Never,
		}[given.Condition],
		Delay: cmp.Or(given.Delay, new(5*time.Second)), Window: *cmp.Or(given.Window, new(time.Duration)),
		Attempts: int(min(*cmp.Or(given.MaxAttempts, new(uint64)), 1<<30)),
	}
	if strings.HasSuffix(r.Given.Deploy.Mode, "-job") && restart.On == spec.Always {
		restart.On = spec.OnFailure
	}
	return restart
}

func (r *runnable) addNetwork(p *spec.Pod, c *spec.Container) {
	for name := range r.Given.Networks {
		declared := r.Config.Networks[name]
		p.HostNetwork = p.HostNetwork || declared.External.External && cmp.Or(declared.Name, declared.External.Name, name) == "host"
	}
	if p.HostNetwork {
		return
	}
	r.lacks("overlay networks, and finding a service by its name")
	for _, port := range r.Given.Ports {
		c.Ports = append(c.Ports, spec.Port{Container: int(port.Target), Host: int(port.Published), Protocol: cmp.Or(port.Protocol, "tcp")})
		if port.Mode != string(api.PortConfigPublishModeHost) {
			r.lacks("the routing mesh, so a published port leads to one replica")
		}
	}
}

func (r *runnable) addMounts(p *spec.Pod, c *spec.Container, mounts []mount.Mount) {
	add := func(v spec.Volume, target string, readOnly bool) {
		v.Name = strings.Trim(target, "/")
		p.Volumes = append(p.Volumes, v)
		c.Mounts = append(c.Mounts, spec.Mount{Volume: v.Name, Target: target, ReadOnly: readOnly})
	}
	for i, m := range mounts {
		kind, known := map[mount.Type]spec.VolumeKind{
			mount.TypeBind: spec.HostPath, mount.TypeVolume: spec.Named, mount.TypeTmpfs: spec.Tmpfs,
		}[m.Type]
		driver := cmp.Or(taskspec.VolumeDriver(m), "local")
		options := r.Config.Volumes[r.Given.Volumes[i].Source].DriverOpts
		if !known || driver != "local" || options != nil {
			r.lacks("cluster volumes, and a volume's driver and its options")
		}
		if known {
			size := cmp.Or(r.Given.Volumes[i].Tmpfs, &compose.ServiceVolumeTmpfs{}).Size
			shared := driver != "local" || slices.Contains([]string{"nfs", "nfs4", "cifs"}, options["type"])
			add(spec.Volume{Kind: kind, Source: m.Source, SizeLimit: size, Shared: shared}, m.Target, m.ReadOnly)
		}
	}
	addFile := func(file, folder, name, target string) {
		target = cmp.Or(target, name)
		if !path.IsAbs(target) {
			target = path.Join(folder, target)
		}
		if file == "" {
			r.lacks("external secrets and configs")
		} else {
			add(spec.Volume{Kind: spec.HostPath, Source: file}, target, true)
		}
	}
	for _, secret := range r.Given.Secrets {
		addFile(r.Config.Secrets[secret.Source].File, "/run/secrets", secret.Source, secret.Target)
	}
	for _, config := range r.Given.Configs {
		addFile(r.Config.Configs[config.Source].File, "/", config.Source, config.Target)
	}
}

func healthProbe(check *container.HealthConfig) *spec.Probe {
	if check == nil || len(check.Test) < 2 {
		return nil
	}
	const dockerDefault = 30 * time.Second
	p := &spec.Probe{
		Exec: check.Test[1:], Period: cmp.Or(max(check.Interval, 0), dockerDefault), Timeout: cmp.Or(check.Timeout, dockerDefault),
		Lenient: check.StartPeriod, Successes: 1, Failures: cmp.Or(check.Retries, 3), Health: true,
	}
	p.Delay = p.Period
	if check.Test[0] == "CMD-SHELL" {
		p.Exec = []string{"/bin/sh", "-c", strings.Join(p.Exec, " ")}
	}
	return p
}
