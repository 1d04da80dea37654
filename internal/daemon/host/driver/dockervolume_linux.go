package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// The labels of up's own volumes: the name that a real stack's would have, and the simulated node.
const (
	volumeLabel = "berth.volume"
	nodeLabel   = "berth.node"
)

// ownVolume is the Docker volume that stands for one of a stack's, on one node.
type ownVolume struct {
	run, stackName string
	// node is empty if all nodes share it.
	node string
}

func (v ownVolume) name() string {
	if v.node == "" {
		return "berth-" + v.run + "_" + v.stackName
	}
	// A safe name has no underscore, so no two pairs of a node and a volume get the same name.
	return "berth-" + v.run + "." + spec.SafeName(v.node) + "_" + v.stackName
}

func (v ownVolume) labels() map[string]string {
	return map[string]string{runLabel: v.run, volumeLabel: v.stackName, nodeLabel: v.node}
}

// mount makes the volume, with its labels, if it is missing.
func (v ownVolume) mount() mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: v.name(), VolumeOptions: &mount.VolumeOptions{Labels: v.labels()}}
}

// namedVolumes returns how to mount each of a task's named volumes, by its name in the pod.
func (d *Docker) namedVolumes(ctx context.Context, task *Task) (map[string]mount.Mount, error) {
	mounts := map[string]mount.Mount{}
	for _, m := range task.Container.Mounts {
		volume := task.Volumes[m.Volume]
		if volume.Kind != spec.Named || volume.Source == "" {
			continue
		}
		own := ownVolume{run: task.Run, stackName: volume.Source}
		if volume.OnNode() {
			own.node = task.Node
		}
		prepared, err := d.prepareVolume(ctx, task, own)
		if err != nil {
			return nil, fmt.Errorf("volume %s: %w", volume.Source, err)
		}
		mounts[m.Volume] = prepared
	}
	return mounts, nil
}

func (d *Docker) prepareVolume(ctx context.Context, task *Task, own ownVolume) (mount.Mount, error) {
	turn, _ := d.preparing.LoadOrStore(own.stackName, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	if err := d.discardUnfinishedCopy(ctx, own); err != nil {
		return mount.Mount{}, err
	}
	_, err := d.client.VolumeInspect(ctx, own.name(), client.VolumeInspectOptions{})
	if !errdefs.IsNotFound(err) {
		return own.mount(), err
	}
	existing, err := d.inspectStackVolume(ctx, own)
	if err != nil {
		return mount.Mount{}, err
	}
	switch inherited := existing.exists && !existing.foreign && task.EarlierVolumes; {
	case inherited && existing.inUse:
		// A copy would miss what those replicas have yet to write.
		return mount.Mount{Type: mount.TypeVolume, Source: own.stackName}, nil
	case inherited:
		d.say(fmt.Sprintf("copying the Docker volume %s, which an earlier release of berth used, to %s; the original is left as it is",
			own.stackName, own.name()))
		return own.mount(), d.copyVolume(ctx, own, task.Container.Image)
	case existing.exists:
		d.warn(fmt.Sprintf("the Docker volume %s may be a real stack's, so up leaves it alone and uses %s, which starts empty",
			own.stackName, own.name()))
	}
	if _, err := d.client.VolumeCreate(ctx, client.VolumeCreateOptions{Name: own.name(), Labels: own.labels()}); err != nil {
		return mount.Mount{}, err
	}
	return own.mount(), d.mentionOtherNodes(ctx, task, own)
}

// mentionOtherNodes explains a new volume to someone who expects the data of an older one.
func (d *Docker) mentionOtherNodes(ctx context.Context, task *Task, own ownVolume) error {
	filters := client.Filters{}.Add("label", runLabel+"="+own.run, volumeLabel+"="+own.stackName)
	all, err := d.client.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	if len(all.Items) > 1 {
		d.say(fmt.Sprintf("%s gets a new, empty volume %s, since each node has its own %s", task.Name, own.name(), own.stackName))
	}
	return err
}

// stackVolume is what is known of the Docker volume with the name that a real stack would use. Earlier releases mounted that one.
type stackVolume struct {
	exists bool
	// foreign is set if something other than berth made it or mounts it.
	foreign bool
	// inUse is set while replicas that this up has adopted run on it.
	inUse bool
}

func (d *Docker) inspectStackVolume(ctx context.Context, own ownVolume) (stackVolume, error) {
	found, err := d.client.VolumeInspect(ctx, own.stackName, client.VolumeInspectOptions{})
	if errdefs.IsNotFound(err) {
		return stackVolume{}, nil
	} else if err != nil {
		return stackVolume{}, err
	}
	// Swarm and Compose label the volumes that they make. berth gave its own no label, driver or option.
	volume := found.Volume
	n := stackVolume{exists: true, foreign: len(volume.Labels) > 0 || len(volume.Options) > 0 || volume.Driver != "local"}
	users, err := d.client.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("volume", own.stackName),
	})
	for _, c := range users.Items {
		running := !slices.Contains([]container.ContainerState{container.StateCreated, container.StateExited, container.StateDead}, c.State)
		switch run := c.Labels[runLabel]; {
		case run == own.run:
			n.inUse = n.inUse || running
		case run == "" || running:
			n.foreign = true
		}
	}
	return n, err
}

// The containers through which a volume is copied. They are never started.
func (v ownVolume) copySource() string { return v.name() + "_copy-from" }
func (v ownVolume) copyTarget() string { return v.name() + "_copy-to" }

// copyVolume fills a volume from the one with the stack's own name.
// The target container makes the volume, and is removed only once the copy is whole.
func (d *Docker) copyVolume(ctx context.Context, own ownVolume, image string) error {
	const path = "/berth-volume"
	create := func(name string, m mount.Mount) error {
		// Without NoCopy, Docker would write the image's files into an empty volume.
		m.Target, m.VolumeOptions.NoCopy = path, true
		// A request that is cut short may still create the container, after berth has looked for it.
		_, err := d.client.ContainerCreate(context.WithoutCancel(ctx), client.ContainerCreateOptions{
			Name:       name,
			Config:     &container.Config{Image: image, Entrypoint: []string{"true"}, Labels: map[string]string{runLabel: own.run}},
			HostConfig: &container.HostConfig{Mounts: []mount.Mount{m}},
		})
		return err
	}
	transfer := func() error {
		original := mount.Mount{Type: mount.TypeVolume, Source: own.stackName, ReadOnly: true, VolumeOptions: &mount.VolumeOptions{}}
		if err := errors.Join(create(own.copyTarget(), own.mount()), create(own.copySource(), original)); err != nil {
			return err
		}
		archive, err := d.client.CopyFromContainer(ctx, own.copySource(), client.CopyFromContainerOptions{SourcePath: path})
		if err != nil {
			return err
		}
		defer archive.Content.Close() //nolint:errcheck // it is only read
		_, err = d.client.CopyToContainer(ctx, own.copyTarget(),
			client.CopyToContainerOptions{DestinationPath: "/", Content: archive.Content})
		return err
	}
	err := transfer()
	tidying := context.WithoutCancel(ctx)
	err = errors.Join(err, d.remove(tidying, own.copySource()))
	if err != nil {
		return errors.Join(fmt.Errorf("cannot copy it: %w", err), d.discardUnfinishedCopy(tidying, own))
	}
	return d.remove(tidying, own.copyTarget())
}

// discardUnfinishedCopy removes a volume whose copy failed or was killed, so that no replica starts on a part of its data.
func (d *Docker) discardUnfinishedCopy(ctx context.Context, own ownVolume) error {
	_, err := d.client.ContainerInspect(ctx, own.copyTarget(), client.ContainerInspectOptions{})
	if errdefs.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := errors.Join(d.remove(ctx, own.copySource()), d.remove(ctx, own.copyTarget())); err != nil {
		return err
	}
	_, err = d.client.VolumeRemove(ctx, own.name(), client.VolumeRemoveOptions{Force: true})
	return err
}
