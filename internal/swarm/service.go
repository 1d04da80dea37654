package swarm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

// taskSpec is what is kept of a task's specification.
type taskSpec struct {
	image        string
	placement    api.Placement
	reservations model.Resources
	limits       model.Resources
	plugins      []plugin
	// clusterVolumes is set if it mounts a CSI volume.
	clusterVolumes bool
	neverRestarts  bool
	// fingerprint stands for all that replaces a task when it changes, but for
	// placement, published ports and forced updates.
	fingerprint string
	forced      uint64
}

type plugin struct{ kind, name string }

func taskSpecOf(given *api.TaskSpec) *taskSpec {
	spec := &taskSpec{
		placement: *cmp.Or(given.Placement, &api.Placement{}), forced: given.ForceUpdate, fingerprint: fingerprint(given),
	}
	spec.neverRestarts = given.RestartPolicy != nil && given.RestartPolicy.Condition == api.RestartPolicyConditionNone
	if resources := given.Resources; resources != nil {
		spec.reservations = resourcesOf(resources.Reservations)
		if limits := resources.Limits; limits != nil {
			spec.limits = resourcesOf(&api.Resources{NanoCPUs: limits.NanoCPUs, MemoryBytes: limits.MemoryBytes})
		}
	}
	if container := given.ContainerSpec; container != nil {
		spec.image = container.Image
		for _, m := range container.Mounts {
			spec.clusterVolumes = spec.clusterVolumes || m.Type == mount.TypeCluster
			if driver := volumeDriver(m); driver != "" && driver != "local" {
				spec.plugins = append(spec.plugins, plugin{"Volume", driver})
			}
		}
	}
	if log := given.LogDriver; log != nil && log.Name != "" && log.Name != "none" {
		spec.plugins = append(spec.plugins, plugin{"Log", log.Name})
	}
	return spec
}

func volumeDriver(m mount.Mount) string {
	if m.Type != mount.TypeVolume || m.VolumeOptions == nil || m.VolumeOptions.DriverConfig == nil {
		return ""
	}
	return m.VolumeOptions.DriverConfig.Name
}

// service is what is kept of a service, from a cluster or from a stack.
type service struct {
	id, name string
	// stack is the one that it belongs to, and block its placement block, if any.
	stack   string
	block   jsontext.Value
	ignores []string
	task    *taskSpec
	ports   []api.PortConfig
	mode    api.ServiceMode
	update  api.UpdateConfig
	dnsOnly bool
	// previous is the revision before this one, if the cluster recorded it.
	previous *service
	paused   bool
	// unknown is set if the inputs hold only its tasks, which do not tell its stack or mode.
	unknown bool
	// iteration numbers a job's runs.
	iteration uint64

	networkDrivers []string
	// doc is nil for a stack's service.
	doc *source.Document
	// at finds a field by the name that a stack file gives it.
	at func(pointer string) model.Source
}

func serviceOf(spec *api.ServiceSpec) *service {
	s := &service{
		name: spec.Name, stack: spec.Labels[stackLabel], task: taskSpecOf(&spec.TaskTemplate), mode: spec.Mode,
		update: *cmp.Or(spec.UpdateConfig, &api.UpdateConfig{Parallelism: 1}),
	}
	if endpoint := spec.EndpointSpec; endpoint != nil {
		s.dnsOnly = endpoint.Mode == api.ResolutionModeDNSRR
		for _, port := range endpoint.Ports {
			port.Protocol, port.PublishMode = cmp.Or(port.Protocol, "tcp"), cmp.Or(port.PublishMode, api.PortConfigPublishModeIngress)
			s.ports = append(s.ports, port)
		}
		slices.SortFunc(s.ports, api.PortConfig.Compare)
	}
	return s
}

// Pointers into a stack file's service. Those that end in a slash take an index.
const (
	constraintsField  = "/deploy/placement/constraints/"
	preferencesField  = "/deploy/placement/preferences/"
	capField          = "/deploy/placement/max_replicas_per_node"
	reservationsField = "/deploy/resources/reservations"
	updateField       = "/deploy/update_config"
	modeField         = "/deploy/mode"
	replicasField     = "/deploy/replicas"
	portsField        = "/ports"
)

func (in *Inputs) addService(given *api.Service, doc *source.Document) error {
	s := serviceOf(&given.Spec)
	if s.id = given.ID; s.name == "" {
		return source.Errorf(doc.Start, "this service has no Spec.Name")
	}
	if given.PreviousSpec != nil {
		s.previous = serviceOf(given.PreviousSpec)
	}
	if status := given.UpdateStatus; status != nil {
		s.paused = status.State == api.UpdateStatePaused || status.State == api.UpdateStateRollbackPaused
		if status.State == api.UpdateStateRollbackStarted && given.Spec.RollbackConfig != nil {
			s.update = *given.Spec.RollbackConfig
		}
	}
	if given.JobStatus != nil {
		s.iteration = given.JobStatus.JobIteration.Index
	}
	places := map[string]model.Source{
		"": doc.Start, capField: doc.At("/Spec/TaskTemplate/Placement/MaxReplicas"), portsField: doc.At("/Spec/EndpointSpec/Ports"),
		reservationsField: doc.At("/Spec/TaskTemplate/Resources/Reservations"), updateField: doc.At("/Spec/UpdateConfig"),
	}
	for i := range s.task.placement.Constraints {
		places[fmt.Sprint(constraintsField, i)] = doc.At(fmt.Sprint("/Spec/TaskTemplate/Placement/Constraints/", i))
	}
	s.at = func(pointer string) model.Source {
		at := cmp.Or(places[pointer], places[""])
		at.Field = pointer
		return at
	}
	s.doc = doc.Clone()
	in.services = replace(in.services, s, func(other *service) bool { return other.name == s.name })
	return nil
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
	created               int64
	failure               *model.Failure
	at                    model.Source
}

func (in *Inputs) addTask(given *api.Task, doc *source.Document) error {
	t := &task{
		id: cmp.Or(given.ID, doc.Start.String()), serviceID: given.ServiceID, nodeID: given.NodeID, slot: given.Slot,
		spec: taskSpecOf(&given.Spec), state: given.Status.State, desired: given.DesiredState,
		ports: given.Status.PortStatus.Ports, created: given.CreatedAt.Unix(), at: doc.Start,
	}
	t.failure = failureOf(&given.Status, t.spec.limits)
	if given.JobIteration != nil {
		t.iteration = given.JobIteration.Index
	}
	for _, attachment := range given.NetworksAttachments {
		t.networkDrivers = append(t.networkDrivers, attachment.Network.DriverState.Name)
	}
	in.tasks[t.id] = t
	return nil
}

func ended(state api.TaskState) bool {
	return slices.Contains([]api.TaskState{
		api.TaskStateComplete, api.TaskStateShutdown, api.TaskStateFailed, api.TaskStateRejected, api.TaskStateRemove, api.TaskStateOrphaned,
	}, state)
}

// stopping tasks hold their reservations and ports, but no longer count as replicas.
func (t *task) stopping() bool { return ended(t.desired) && t.desired != api.TaskStateComplete }

// assigned is false for a global task that names its node but has not passed the filters.
func (t *task) assigned() bool {
	return t.nodeID != "" && t.state != api.TaskStatePending && t.state != api.TaskStateNew && t.state != api.TaskStateAllocated
}
