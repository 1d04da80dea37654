package driver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
)

type dockerContainer struct {
	docker              *Docker
	id                  string
	group               cgroup.Group
	address, stopSignal string
	running             bool
	started, logsSince  time.Time
	// layer is its writable folder, where the storage driver has one.
	layer string
	oom   *cgroup.OOMWatch
}

func (d *Docker) inspect(ctx context.Context, task *Task, name string) (*dockerContainer, error) {
	answer, err := d.client.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	found := &answer.Container
	c := &dockerContainer{
		docker: d, id: found.ID, group: task.Group.DockerChild(found.ID), running: found.State.Running,
		address: "127.0.0.1", stopSignal: cmp.Or(found.Config.StopSignal, "SIGTERM"),
	}
	c.started, _ = time.Parse(time.RFC3339Nano, found.State.StartedAt)
	if found.GraphDriver != nil {
		c.layer = found.GraphDriver.Data["UpperDir"]
	}
	for _, endpoint := range found.NetworkSettings.Networks {
		if endpoint.IPAddress.IsValid() {
			c.address = endpoint.IPAddress.String()
		}
	}
	if mode := found.HostConfig.NetworkMode; mode.IsContainer() {
		if sandbox, err := d.inspect(ctx, task, mode.ConnectedContainer()); err == nil {
			c.address = sandbox.address
		}
	}
	return c, nil
}

func (c *dockerContainer) Group() cgroup.Group { return c.group }
func (c *dockerContainer) Started() time.Time  { return c.started }
func (c *dockerContainer) Address() string     { return c.address }

// Wait outlasts a restart of the Engine.
func (c *dockerContainer) Wait(ctx context.Context) Exit {
	for ctx.Err() == nil {
		waiting := c.docker.client.ContainerWait(ctx, c.id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
		select {
		case <-waiting.Result:
		case <-waiting.Error:
		}
		answer, err := c.docker.client.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
		if state := answer.Container.State; err == nil && !state.Running {
			return Exit{Code: state.ExitCode, OOM: state.OOMKilled || state.ExitCode == model.ExitSIGKILL && c.oom.Fired()}
		}
		if errdefs.IsNotFound(err) {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return Exit{Code: model.ExitSIGKILL}
}

func (c *dockerContainer) Logs(ctx context.Context, to io.Writer) {
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: true}
	if !c.logsSince.IsZero() {
		options.Since = c.logsSince.Format(time.RFC3339Nano)
	}
	logs, err := c.docker.client.ContainerLogs(ctx, c.id, options)
	if err == nil {
		_, err = stdcopy.StdCopy(to, to, logs)
		_ = logs.Close()
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintf(to, "(its output is no longer shown: %v)\n", err)
	}
}

// A signal fails for a container that has just ended. If the Engine is at fault, Remove says so.
func (c *dockerContainer) signal(ctx context.Context, name string) {
	_, _ = c.docker.client.ContainerKill(ctx, c.id, client.ContainerKillOptions{Signal: name})
}

func (c *dockerContainer) Stop(ctx context.Context) { c.signal(ctx, c.stopSignal) }
func (c *dockerContainer) Kill(ctx context.Context) { c.signal(ctx, "SIGKILL") }

func (c *dockerContainer) Exec(ctx context.Context, command []string) error {
	engine := c.docker.client
	created, err := engine.ExecCreate(ctx, c.id, client.ExecCreateOptions{Cmd: command, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return err
	}
	attached, err := engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	_, _ = io.Copy(io.Discard, attached.Reader) // only its end matters
	for {
		switch result, err := engine.ExecInspect(ctx, created.ID, client.ExecInspectOptions{}); {
		case err != nil:
			return err
		case result.Running:
			time.Sleep(20 * time.Millisecond)
		case result.ExitCode != 0:
			return fmt.Errorf("exit status %d", result.ExitCode)
		default:
			return nil
		}
	}
}

// Disk walks the writable layer if it can, as the Engine counts no inodes.
func (c *dockerContainer) Disk(ctx context.Context) DiskUsage {
	if walked := Measure(c.layer); walked.Inodes > 0 {
		return walked
	}
	answer, _ := c.docker.client.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{Size: true})
	return DiskUsage{Bytes: *cmp.Or(answer.Container.SizeRw, new(int64))}
}

func (c *dockerContainer) Remove(ctx context.Context) error {
	c.oom.Close()
	return c.docker.remove(ctx, c.id)
}
