package swarm

import (
	"cmp"
	"slices"
	"time"

	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// taskSpec is what is kept of a task's specification.
type taskSpec struct {
	image        string
	placement    api.Placement
	reservations model.Resources
	limits       model.Resources
	plugins      []plugin
	mounts       []mount.Mount
	// clusterVolumes is set if it mounts a CSI volume.
	clusterVolumes bool
	restart        restartPolicy
	// healthyWithin is how long its health check may take to give a first result.
	healthyWithin time.Duration
	// fingerprint stands for all that replaces a task when it changes, but for
	// placement, published ports, the image's digest and the fields below.
	fingerprint string
	forced      uint64
	networks    []api.NetworkAttachmentConfig
	optional    taskspec.OptionalParts
	// verbatim is set if it has all that docker stack deploy sent, down to the parts that are empty.
	verbatim bool
}

type restartPolicy struct {
	condition   api.RestartPolicyCondition
	maxAttempts uint64
	window      time.Duration
}

type plugin struct{ kind, name string }

func taskSpecOf(given *api.TaskSpec) *taskSpec {
	spec := &taskSpec{
		placement: *cmp.Or(given.Placement, &api.Placement{}), forced: given.ForceUpdate, fingerprint: taskspec.Fingerprint(given),
		networks: given.Networks, optional: taskspec.OptionalPartsOf(given),
	}
	if policy := given.RestartPolicy; policy != nil {
		spec.restart = restartPolicy{policy.Condition, *cmp.Or(policy.MaxAttempts, new(uint64)), *cmp.Or(policy.Window, new(time.Duration))}
	}
	if resources := given.Resources; resources != nil {
		spec.reservations = taskspec.ResourcesOf(resources.Reservations)
		if limits := resources.Limits; limits != nil {
			spec.limits = taskspec.ResourcesOf(&api.Resources{NanoCPUs: limits.NanoCPUs, MemoryBytes: limits.MemoryBytes})
		}
	}
	if container := given.ContainerSpec; container != nil {
		spec.image, spec.verbatim = container.Image, container.Privileges != nil
		spec.mounts = container.Mounts
		if check := container.Healthcheck; check != nil {
			spec.healthyWithin = check.StartPeriod + check.Interval*time.Duration(cmp.Or(check.Retries, 3))
		}
		for _, m := range container.Mounts {
			spec.clusterVolumes = spec.clusterVolumes || m.Type == mount.TypeCluster
			if driver := taskspec.VolumeDriver(m); driver != "" && driver != "local" {
				spec.plugins = append(spec.plugins, plugin{"Volume", driver})
			}
		}
	}
	if log := given.LogDriver; log != nil && log.Name != "" && log.Name != "none" {
		spec.plugins = append(spec.plugins, plugin{"Log", log.Name})
	}
	return spec
}

// spreads returns what each preference spreads over, as it was written.
func (t *taskSpec) spreads() (descriptors []string) {
	for _, preference := range t.placement.Preferences {
		descriptors = append(descriptors, cmp.Or(preference.Spread, &api.SpreadOver{}).SpreadDescriptor)
	}
	return descriptors
}

// task is what is kept of a task.
type task struct {
	id, serviceID, nodeID string
	slot                  int
	spec                  *taskSpec
	state, desired        api.TaskState
	ports                 []api.PortConfig
	networkDrivers        []string
	iteration             uint64
	created               time.Time
	// changed is when it was last written, by a manager's clock if that is known.
	changed time.Time
	// reason is the part of its error that is safe to quote.
	reason string
	// tried is set if the scheduler has given it a node or a reason.
	tried   bool
	failure *model.ReplicaFailure
	at      model.Source
}

func (in *Inputs) addTask(given *api.Task, doc *document.Document) error {
	t := &task{
		id: cmp.Or(given.ID, doc.Start.String()), serviceID: given.ServiceID, nodeID: given.NodeID, slot: given.Slot,
		spec: taskSpecOf(&given.Spec), state: given.Status.State, desired: given.DesiredState,
		ports: given.Status.PortStatus.Ports, created: given.CreatedAt, at: doc.Start,
	}
	t.tried = t.assigned() || given.Status.Err != ""
	t.reason = taskspec.HarmlessError.FindString(given.Status.Err)
	t.changed = cmp.Or(given.UpdatedAt, given.Status.Timestamp, given.CreatedAt)
	in.latest = later(in.latest, t.changed)
	if ended(t.state) {
		in.capacityChanged = later(in.capacityChanged, t.changed)
	}
	t.failure = failureOf(&given.Status, t.spec.limits)
	if given.JobIteration != nil {
		t.iteration = given.JobIteration.Index
	}
	for _, attachment := range given.NetworksAttachments {
		t.networkDrivers = append(t.networkDrivers, attachment.Network.DriverState.Name)
		if network := attachment.Network; network.ID != "" {
			in.networkNames[network.ID] = network.Spec.Name
		}
	}
	in.tasks[t.id] = t
	return nil
}

func ended(state api.TaskState) bool {
	return slices.Contains([]api.TaskState{
		api.TaskStateComplete, api.TaskStateShutdown, api.TaskStateFailed, api.TaskStateRejected,
		api.TaskStateRemove, api.TaskStateOrphaned,
	}, state)
}

// stopping is true of a task that holds its reservations and ports, but no longer counts as a replica.
func (t *task) stopping() bool { return ended(t.desired) && t.desired != api.TaskStateComplete }

// isHistory is true of a task that neither holds room nor wants any.
func (t *task) isHistory() bool { return ended(t.state) || t.stopping() && !t.assigned() }

// active is true of a task that counts as one of the service's replicas.
func (t *task) active() bool { return !ended(t.state) && !t.stopping() }

func (t *task) waits() bool { return t.active() && !t.assigned() }

// assigned is false for a global task that names its node but has not passed the filters.
func (t *task) assigned() bool {
	return t.nodeID != "" && t.state != api.TaskStatePending && t.state != api.TaskStateNew && t.state != api.TaskStateAllocated
}
