// Package redact reduces a swarm's nodes, services and tasks to what a snapshot may keep.
package redact

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// Document returns what a snapshot keeps of a document, or nil if that is nothing.
// Each kind is built anew from the fields that are known to be harmless.
func Document(doc *document.Document, salt snapshot.Salt) ([]byte, error) {
	switch inspect.TypeOf(doc) {
	case inspect.Node:
		return redacted(doc, redactNode)
	case inspect.Service:
		return redacted(doc, func(s *api.Service) *api.Service { return redactService(s, salt.Within(s.ID)) })
	case inspect.Task:
		return redacted(doc, func(t *api.Task) *api.Task { return redactTask(t, salt.Within(t.ServiceID)) })
	case inspect.Stack:
		return nil, document.Errorf(doc.Start,
			"a stack file is what you intend, not what is there; give it to plan with -f, beside the snapshot")
	}
	return nil, nil
}

func redacted[T api.Node | api.Service | api.Task](doc *document.Document, redact func(*T) *T) (kept []byte, err error) {
	err = inspect.DecodeThen(doc, func(whole *T, _ *document.Document) (err error) {
		kept, err = json.Marshal(redact(whole))
		return err
	})
	return kept, err
}

func redactNode(n *api.Node) *api.Node {
	description := &n.Description
	kept := &api.Node{
		ID: n.ID, Meta: n.Meta, Status: api.NodeStatus{State: n.Status.State, Addr: n.Status.Addr},
		Spec: api.NodeSpec{Annotations: n.Spec.Annotations, Role: n.Spec.Role, Availability: n.Spec.Availability},
		Description: api.NodeDescription{
			Hostname: description.Hostname, Platform: description.Platform, Resources: description.Resources, Engine: description.Engine,
		},
	}
	if manager := n.ManagerStatus; manager != nil {
		kept.ManagerStatus = &api.ManagerStatus{Leader: manager.Leader, Reachability: manager.Reachability}
	}
	return kept
}

func redactService(s *api.Service, salt snapshot.Salt) *api.Service {
	kept := &api.Service{ID: s.ID, Meta: s.Meta, Spec: redactServiceSpec(&s.Spec, salt), JobStatus: s.JobStatus}
	if s.PreviousSpec != nil {
		kept.PreviousSpec = new(redactServiceSpec(s.PreviousSpec, salt))
	}
	if update := s.UpdateStatus; update != nil {
		kept.UpdateStatus = &api.UpdateStatus{State: update.State, StartedAt: update.StartedAt, CompletedAt: update.CompletedAt}
	}
	return kept
}

func redactServiceSpec(spec *api.ServiceSpec, salt snapshot.Salt) api.ServiceSpec {
	kept := api.ServiceSpec{
		Annotations: api.Annotations{Name: spec.Name}, TaskTemplate: redactTaskSpec(&spec.TaskTemplate, salt),
		Mode: spec.Mode, UpdateConfig: spec.UpdateConfig, RollbackConfig: spec.RollbackConfig, EndpointSpec: spec.EndpointSpec,
	}
	// Other labels configure proxies, with their password hashes.
	kept.Labels = maps.Clone(spec.Labels)
	maps.DeleteFunc(kept.Labels, func(key, _ string) bool {
		return key != stackfile.StackLabel && key != stackfile.IgnoreLabel && !placement.IsRecordLabel(key) && !sizing.IsKey(key)
	})
	return kept
}

func redactTask(t *api.Task, salt snapshot.Salt) *api.Task {
	kept := &api.Task{
		ID: t.ID, Meta: t.Meta, ServiceID: t.ServiceID, Slot: t.Slot, NodeID: t.NodeID, DesiredState: t.DesiredState,
		Spec: redactTaskSpec(&t.Spec, salt), JobIteration: t.JobIteration, GenericResources: t.GenericResources,
		Status: api.TaskStatus{
			Timestamp: t.Status.Timestamp, State: t.Status.State, Err: taskspec.HarmlessError.FindString(t.Status.Err),
			PortStatus: t.Status.PortStatus,
		},
	}
	if status := t.Status.ContainerStatus; status != nil {
		kept.Status.ContainerStatus = &api.ContainerStatus{ExitCode: status.ExitCode}
	}
	for _, attachment := range t.NetworksAttachments {
		network := api.Network{ID: attachment.Network.ID, DriverState: api.Driver{Name: attachment.Network.DriverState.Name}}
		network.Spec.Name = attachment.Network.Spec.Name
		kept.NetworksAttachments = append(kept.NetworksAttachments, api.NetworkAttachment{Network: network})
	}
	return kept
}

// redactTaskSpec adds the specification's fingerprint, by which a stack is
// later found to change it or not.
func redactTaskSpec(spec *api.TaskSpec, salt snapshot.Salt) api.TaskSpec {
	sealed := taskspec.Fingerprint(spec)
	if !snapshot.IsSealed(sealed) {
		sealed = salt.Seal(sealed, cmp.Or(taskspec.MaskedFingerprint(spec), sealed))
	}
	whole := cmp.Or(spec.ContainerSpec, &api.ContainerSpec{})
	kept := api.TaskSpec{
		Resources: spec.Resources, Placement: spec.Placement, RestartPolicy: spec.RestartPolicy,
		ForceUpdate: spec.ForceUpdate, Runtime: spec.Runtime,
		ContainerSpec: &api.ContainerSpec{
			Image: whole.Image, StopGracePeriod: whole.StopGracePeriod, Labels: map[string]string{snapshot.FingerprintKey: sealed},
		},
	}
	taskspec.MarkIfPlain(kept.ContainerSpec, spec.ContainerSpec)
	if whole.Privileges != nil {
		kept.ContainerSpec.Privileges = &api.Privileges{}
	}
	for _, attachment := range spec.Networks {
		kept.Networks = append(kept.Networks, api.NetworkAttachmentConfig{Target: attachment.Target, Aliases: attachment.Aliases})
	}
	if spec.LogDriver != nil {
		kept.LogDriver = &api.Driver{Name: spec.LogDriver.Name}
	}
	if check := whole.Healthcheck; check != nil {
		kept.ContainerSpec.Healthcheck = &container.HealthConfig{
			Interval: check.Interval, Timeout: check.Timeout, StartPeriod: check.StartPeriod,
			StartInterval: check.StartInterval, Retries: check.Retries,
		}
	}
	for _, m := range whole.Mounts {
		kept.ContainerSpec.Mounts = append(kept.ContainerSpec.Mounts, redactMount(m))
	}
	return kept
}

func redactMount(m mount.Mount) mount.Mount {
	kept := mount.Mount{Type: m.Type, ReadOnly: m.ReadOnly}
	if m.Type == mount.TypeVolume || m.Type == mount.TypeCluster || m.Type == mount.TypeBind && taskspec.IsSystemPath(m.Source) {
		kept.Source = m.Source
	}
	driver := &mount.Driver{Name: taskspec.VolumeDriver(m)}
	if fileSystem := taskspec.FileSystemOf(m); fileSystem != "" {
		driver.Options = map[string]string{"type": fileSystem}
	}
	if driver.Name != "" || driver.Options != nil {
		kept.VolumeOptions = &mount.VolumeOptions{DriverConfig: driver}
	}
	return kept
}
