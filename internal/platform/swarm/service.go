package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// service is what is kept of a service, from a cluster or from a stack.
type service struct {
	id, name string
	// stack is the one that it belongs to, and block its placement block, if any.
	stack            string
	block            jsontext.Value
	record           record
	ignores          []string
	task             *taskSpec
	ports            []api.PortConfig
	mode             api.ServiceMode
	update, rollback api.UpdateConfig
	dnsOnly          bool
	// previous is the revision before this one, if the cluster recorded it.
	previous *service
	// revised is when the spec was last written, if that is known.
	revised                       time.Time
	paused, updating, rollingBack bool
	// unknown is set if the inputs hold only its tasks, which do not tell its stack or mode.
	unknown bool
	// iteration numbers a job's runs.
	iteration uint64

	networkDrivers []string
	// spec is what a deploy sends. It is nil for a cluster's service.
	spec *api.ServiceSpec
	// disposable names the volumes whose data may be left behind.
	disposable []string
	// namesNetworks is set if the stack gives it networks other than by default.
	namesNetworks bool
	// secretsAssumed is set if its task specification is taken for a snapshot's, whose secrets it cannot be compared with.
	secretsAssumed bool
	// matchedInPart is set if a snapshot holds its task specification under a partialFingerprint.
	matchedInPart bool
	// mayChange, if set, is a clause that says why a deploy may replace tasks that seem to be up to date.
	mayChange string
	// doc is nil for a stack's service.
	doc *document.Document
	// at finds a field by the name that a stack file gives it.
	at func(pointer string) model.Source
}

func serviceOf(spec *api.ServiceSpec) *service {
	s := &service{
		name: spec.Name, stack: spec.Labels[stackLabel], record: recordOf(spec.Labels), task: taskSpecOf(&spec.TaskTemplate), mode: spec.Mode,
		update: *cmp.Or(spec.UpdateConfig, &api.UpdateConfig{Parallelism: 1}), rollback: *cmp.Or(spec.RollbackConfig, &api.UpdateConfig{Parallelism: 1}),
	}
	s.ignores = splitIgnores(spec.Labels[ignoreLabel])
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
	limitsField       = "/deploy/resources/limits"
	updateField       = "/deploy/update_config"
	modeField         = "/deploy/mode"
	replicasField     = "/deploy/replicas"
	portsField        = "/ports"
	volumesField      = "/volumes"
)

func (in *Inputs) addService(given *api.Service, doc *document.Document) error {
	s := serviceOf(&given.Spec)
	s.id = given.ID
	if s.name == "" {
		return document.Errorf(doc.Start, "this service has no Spec.Name")
	}
	if given.PreviousSpec != nil {
		s.previous = serviceOf(given.PreviousSpec)
	}
	if status := given.UpdateStatus; status != nil {
		s.paused = status.State == api.UpdateStatePaused || status.State == api.UpdateStateRollbackPaused
		s.updating = status.State == api.UpdateStateUpdating
		s.rollingBack = status.State == api.UpdateStateRollbackStarted
	}
	s.revised = lastRevised(given)
	in.latest = later(in.latest, given.UpdatedAt)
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
	if i, replaces := in.positions[s.name]; replaces {
		in.services[i] = s
	} else {
		in.positions[s.name], in.services = len(in.services), append(in.services, s)
	}
	return nil
}

// liveService returns nil if the swarm has none of this name.
func (in *Inputs) liveService(name string) *service {
	if i, found := in.positions[name]; found {
		return in.services[i]
	}
	return nil
}
