package taskspec

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	api "github.com/moby/moby/api/types/swarm"
)

// PartialFingerprint is the one that the first snapshots hold, and that up keeps in its state. It leaves out
// which networks a task joins, the targets of secrets and configs, the options of mounts and more.
//
// It is stored, so its input must never change: no struct is printed whole.
func PartialFingerprint(spec *api.TaskSpec) string {
	c := cmp.Or(spec.ContainerSpec, &api.ContainerSpec{})
	hash := sha256.New()
	add := func(values ...any) { fmt.Fprintf(hash, "%q\n", fmt.Sprintln(values...)) }
	addSorted := func(list []string) { add(fmt.Sprintf("%q", slices.Sorted(slices.Values(list)))) }

	add(ImageName(c.Image), fmt.Sprintf("%q%q", c.Command, c.Args), c.Hostname, c.Dir, c.User, c.StopSignal, c.TTY, c.OpenStdin, c.ReadOnly)
	add(*cmp.Or(c.Init, new(false)), *cmp.Or(c.StopGracePeriod, new(10*time.Second)), c.Sysctls, c.OomScoreAdj, len(spec.Networks))
	addSorted(c.Env)
	addSorted(c.Hosts)
	var parts []string
	for key, value := range c.Labels {
		if !strings.HasPrefix(key, "com.docker.stack.") {
			parts = append(parts, "label "+key+"="+value)
		}
	}
	for _, m := range c.Mounts {
		parts = append(parts, fmt.Sprintln("mount", m.Type, m.Source, m.Target, m.ReadOnly, VolumeDriver(m)))
	}
	for _, secret := range c.Secrets {
		parts = append(parts, "secret "+cmp.Or(secret, &api.SecretReference{}).SecretName)
	}
	for _, config := range c.Configs {
		parts = append(parts, "config "+cmp.Or(config, &api.ConfigReference{}).ConfigName)
	}
	for _, limit := range c.Ulimits {
		limit = cmp.Or(limit, &container.Ulimit{})
		parts = append(parts, fmt.Sprintln("ulimit", limit.Name, limit.Soft, limit.Hard))
	}
	addSorted(parts)
	addSorted(c.CapabilityAdd)
	addSorted(c.CapabilityDrop)
	add(cmp.Or(c.DNSConfig, &api.DNSConfig{}).Nameservers)
	check := cmp.Or(c.Healthcheck, &container.HealthConfig{})
	add(fmt.Sprintf("%q", check.Test), check.Interval, check.Timeout, check.StartPeriod, check.StartInterval, check.Retries)
	log := cmp.Or(spec.LogDriver, &api.Driver{})
	add(log.Name, log.Options)

	resources := cmp.Or(spec.Resources, &api.ResourceRequirements{})
	reserved := cmp.Or(resources.Reservations, &api.Resources{})
	limits := cmp.Or(resources.Limits, &api.Limit{})
	add(reserved.NanoCPUs, reserved.MemoryBytes, limits.NanoCPUs, limits.MemoryBytes, limits.Pids)
	for _, generic := range ResourcesOf(&api.Resources{GenericResources: reserved.GenericResources}) {
		add(string(generic.Resource), generic.Value)
	}
	restart := cmp.Or(spec.RestartPolicy, &api.RestartPolicy{})
	add(cmp.Or(restart.Condition, api.RestartPolicyConditionAny), *cmp.Or(restart.Delay, new(5*time.Second)),
		*cmp.Or(restart.MaxAttempts, new(uint64)), *cmp.Or(restart.Window, new(time.Duration)))
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
