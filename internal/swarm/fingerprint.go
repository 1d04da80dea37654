package swarm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"
	api "github.com/moby/moby/api/types/swarm"
)

// fingerprint is equal for two task specifications when going from one to the
// other would replace no task, placement aside. A cluster's copy has defaults, IDs
// and an image digest that a stack file lacks, so it covers only what both can show.
func fingerprint(spec *api.TaskSpec) string {
	hash := sha256.New()
	add := func(values ...any) { fmt.Fprintf(hash, "%q\n", fmt.Sprintln(values...)) }
	addSorted := func(list []string) { add(fmt.Sprintf("%q", slices.Sorted(slices.Values(list)))) }

	c := cmp.Or(spec.ContainerSpec, &api.ContainerSpec{})
	add(imageName(c.Image), fmt.Sprintf("%q%q", c.Command, c.Args), c.Hostname, c.Dir, c.User, c.StopSignal, c.TTY, c.OpenStdin, c.ReadOnly)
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
		parts = append(parts, fmt.Sprintln("mount", m.Type, m.Source, m.Target, m.ReadOnly, volumeDriver(m)))
	}
	for _, secret := range c.Secrets {
		parts = append(parts, "secret "+cmp.Or(secret, &api.SecretReference{}).SecretName)
	}
	for _, config := range c.Configs {
		parts = append(parts, "config "+cmp.Or(config, &api.ConfigReference{}).ConfigName)
	}
	for _, limit := range c.Ulimits {
		parts = append(parts, fmt.Sprint("ulimit ", limit))
	}
	addSorted(parts)
	addSorted(c.CapabilityAdd)
	addSorted(c.CapabilityDrop)
	add(cmp.Or(c.DNSConfig, &api.DNSConfig{}).Nameservers, *cmp.Or(c.Healthcheck, &container.HealthConfig{}))
	add(*cmp.Or(spec.LogDriver, &api.Driver{}))

	resources := cmp.Or(spec.Resources, &api.ResourceRequirements{})
	add(resourcesOf(resources.Reservations), *cmp.Or(resources.Limits, &api.Limit{}))
	restart := cmp.Or(spec.RestartPolicy, &api.RestartPolicy{})
	add(cmp.Or(restart.Condition, api.RestartPolicyConditionAny), *cmp.Or(restart.Delay, new(5*time.Second)),
		*cmp.Or(restart.MaxAttempts, new(uint64)), *cmp.Or(restart.Window, new(time.Duration)))
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// imageName writes an image reference in full, less the digest that a deploy adds to a tag.
func imageName(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	if tagged, hasTag := reference.TagNameOnly(named).(reference.Tagged); hasTag {
		return named.Name() + ":" + tagged.Tag()
	}
	return named.String()
}

// digestOf returns the digest that an image reference is pinned to, if any.
func digestOf(image string) string {
	_, digest, _ := strings.Cut(image, "@")
	return digest
}
