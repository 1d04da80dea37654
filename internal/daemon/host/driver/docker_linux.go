package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/launch"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	swarmclient "github.com/berth-scheduler/berth/internal/platform/swarm/client"
)

// PauseImage holds the network of a pod whose containers run side by side.
const PauseImage = "registry.k8s.io/pause:3.10"

const (
	runLabel     = "berth.up"
	replicaLabel = "berth.replica"
)

// Docker runs images through the Docker Engine of this machine.
type Docker struct {
	client *client.Client
	info   system.Info
	warn   func(string)
	say    func(string)
	// scoreRefused is set once the Engine has shown that it cannot lower an OOM score.
	scoreRefused atomic.Bool
	// pulling makes replicas of one image wait for one pull. preparing does the same for a volume, and sandboxing for a pod's network.
	pulling    sync.Map
	preparing  sync.Map
	sandboxing sync.Mutex
}

// NewDocker connects to the Engine, and checks that it can enforce limits.
func NewDocker(ctx context.Context, say, warn func(string)) (*Docker, error) {
	engine, err := swarmclient.LocalEngine()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	answer, err := engine.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Docker Engine: %s. To run the containers' commands without it, add --runtime process",
			strings.TrimRight(err.Error(), ". "))
	}
	info := answer.Info
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	switch {
	case info.KernelVersion != strings.TrimSpace(string(kernel)) || info.OperatingSystem == "Docker Desktop":
		return nil, errors.New("the Docker Engine runs in a virtual machine, whose cgroups berth cannot reach; " +
			"run berth in there, or use a native Engine")
	case info.CgroupDriver == "none" || !info.MemoryLimit || !info.CPUCfsQuota || !info.CPUShares:
		return nil, errors.New("the Docker Engine cannot enforce CPU and memory limits; `docker info` says why")
	}
	return &Docker{client: engine, info: info, warn: warn, say: say}, nil
}

// OpenTree implements Driver.
func (d *Docker) OpenTree(name, parent string) (*cgroup.Tree, error) {
	switch {
	case d.info.CgroupDriver != "systemd":
		return cgroup.Open(name, cgroup.Place{Parent: parent, ForDocker: true}, cgroup.Limits{})
	case parent != "":
		return nil, errors.New("--cgroup-parent cannot be used, since the Docker Engine leaves its cgroups to systemd")
	}
	return cgroup.OpenSlice(name, slices.Contains(d.info.SecurityOptions, "name=rootless"))
}

// Lacks implements Driver.
func (*Docker) Lacks(*spec.Pod, func(string)) {}

// Storage implements Driver.
func (d *Docker) Storage() string { return d.info.DockerRootDir }

func containerName(replica *Replica, container string) string {
	return "berth_" + spec.SafeName(strings.ReplaceAll(replica.Name, ".", "-")) + "_" + spec.SafeName(container) + "_" + replica.ID
}

// Find implements Driver.
func (d *Docker) Find(ctx context.Context, task *Task) (Container, error) {
	c, err := d.inspect(ctx, task, containerName(task.Replica, task.Container.Name))
	switch {
	case errdefs.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case c.started.IsZero():
		return nil, c.Remove(ctx)
	}
	c.logsSince = time.Now()
	return c, nil
}

// Start implements Driver.
func (d *Docker) Start(ctx context.Context, task *Task) (Container, error) {
	if err := d.pull(ctx, task.Container); err != nil {
		return nil, err
	}
	network := ""
	if sharesNetwork(task.Pod) {
		sandbox, err := d.sandbox(ctx, task)
		if err != nil {
			return nil, fmt.Errorf("its pod's containers share the network of a pause container: %w", err)
		}
		network = sandbox.id
	}
	return d.run(ctx, task, containerName(task.Replica, task.Container.Name), network)
}

func sharesNetwork(pod *spec.Pod) bool {
	together := slices.DeleteFunc(slices.Clone(pod.Containers), func(c spec.Container) bool { return c.Role == spec.Init })
	return len(together) > 1 && !pod.HostNetwork
}

func (d *Docker) sandbox(ctx context.Context, of *Task) (*dockerContainer, error) {
	// This is the score that the kubelet gives it.
	task := &Task{Replica: of.Replica, Container: &spec.Container{Image: PauseImage}, Ports: of.Ports, OOMScoreAdj: -998}
	if err := d.pull(ctx, task.Container); err != nil {
		return nil, err
	}
	d.sandboxing.Lock()
	defer d.sandboxing.Unlock()
	name := "berth_pause_" + of.ID
	if c, err := d.inspect(ctx, task, name); err == nil && c.running {
		return c, nil
	}
	c, err := d.run(ctx, task, name, "")
	if err == nil {
		c.oom.Close()
	}
	return c, err
}

func (d *Docker) run(ctx context.Context, task *Task, name, network string) (*dockerContainer, error) {
	named, err := d.namedVolumes(ctx, task)
	if err != nil {
		return nil, err
	}
	// A request that is cut short may still create the container, after berth has looked for it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	options, err := createOptions(task, name, network, named)
	if err != nil {
		return nil, err
	}
	score := &options.HostConfig.OomScoreAdj
	if d.scoreRefused.Load() {
		*score = max(*score, 0)
	}
	c, err := d.createAndStart(ctx, task, options)
	// runc does not say that the score is why it failed, so only a second try can tell.
	if err != nil && *score < 0 {
		*score = 0
		c, err = d.createAndStart(ctx, task, options)
		if err == nil && !d.scoreRefused.Swap(true) {
			d.warn(launch.OOMScoreWarning(task.OOMScoreAdj))
		}
	}
	return c, err
}

func (d *Docker) createAndStart(ctx context.Context, task *Task, options client.ContainerCreateOptions) (c *dockerContainer, err error) {
	if err := d.remove(ctx, options.Name); err != nil {
		return nil, err
	}
	created, err := d.client.ContainerCreate(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, warning := range created.Warnings {
		d.warn("Docker: " + warning)
	}
	group := task.Group.DockerChild(created.ID)
	oom := group.WatchOOM()
	if _, err = d.client.ContainerStart(ctx, created.ID, client.ContainerStartOptions{}); err == nil {
		c, err = d.inspect(ctx, task, created.ID)
	}
	if err != nil {
		oom.Close()
		_ = errors.Join(d.remove(ctx, created.ID), group.Remove()) // the replica's end tries again
		return nil, err
	}
	c.oom = oom
	return c, nil
}

func (d *Docker) remove(ctx context.Context, id string) error {
	_, err := d.client.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// Release implements Driver.
func (d *Docker) Release(ctx context.Context, replica *Replica) error {
	left, err := d.client.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", replicaLabel+"="+replica.ID),
	})
	for _, c := range left.Items {
		err = errors.Join(err, d.remove(ctx, c.ID))
	}
	return err
}

// pull fetches an image that the Engine lacks, with the user's own credentials.
func (d *Docker) pull(ctx context.Context, c *spec.Container) error {
	turn, _ := d.pulling.LoadOrStore(c.Image, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	if _, err := d.client.ImageInspect(ctx, c.Image); !errdefs.IsNotFound(err) {
		return err
	}
	named, err := reference.ParseNormalizedNamed(c.Image)
	if err != nil || c.NeverPull {
		return cmp.Or(err, fmt.Errorf("the image %s is not here, and its pull policy is Never", c.Image))
	}
	d.say("pulling " + c.Image)
	var options client.ImagePullOptions
	if saved, err := config.LoadDefaultConfigFile(io.Discard).GetAuthConfig(credentialsKey(named)); err == nil {
		options.RegistryAuth, _ = authconfig.Encode(registry.AuthConfig{
			Username: saved.Username, Password: saved.Password, ServerAddress: saved.ServerAddress,
			IdentityToken: saved.IdentityToken, RegistryToken: saved.RegistryToken,
		})
	}
	progress, err := d.client.ImagePull(ctx, c.Image, options)
	if err == nil {
		err = progress.Wait(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot pull %s: %w", c.Image, err)
	}
	return nil
}

func credentialsKey(image reference.Named) string {
	if domain := reference.Domain(image); domain != "docker.io" {
		return domain
	}
	return "https://index.docker.io/v1/"
}
