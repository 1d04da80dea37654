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
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

// service is what is kept of a service, from a cluster or from a stack.
type service struct {
	id, name string
	// stack is the one that it belongs to, and block its placement block, if any.
	stack            string
	block            jsontext.Value
	record           placement.Record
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
	// written is nil for a cluster's service.
	written *stackfile.Service
	// disposable names the volumes whose data may be left behind.
	disposable []string
	// secretsAssumed is set if berth assumes that its task specification equals a snapshot's, which hides its secrets.
	secretsAssumed bool
	// matchedInPart is set if a snapshot holds its task specification under a taskspec.PartialFingerprint.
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
		name: spec.Name, stack: spec.Labels[stackfile.StackLabel], record: placement.RecordOf(spec.Labels),
		task: taskSpecOf(&spec.TaskTemplate), mode: spec.Mode,
		update:   *cmp.Or(spec.UpdateConfig, &api.UpdateConfig{Parallelism: 1}),
		rollback: *cmp.Or(spec.RollbackConfig, &api.UpdateConfig{Parallelism: 1}),
	}
	s.ignores = stackfile.SplitIgnores(spec.Labels[stackfile.IgnoreLabel])
	if endpoint := spec.EndpointSpec; endpoint != nil {
		s.dnsOnly = endpoint.Mode == api.ResolutionModeDNSRR
		for _, port := range endpoint.Ports {
			port.Protocol = cmp.Or(port.Protocol, "tcp")
			port.PublishMode = cmp.Or(port.PublishMode, api.PortConfigPublishModeIngress)
			s.ports = append(s.ports, port)
		}
		slices.SortFunc(s.ports, api.PortConfig.Compare)
	}
	return s
}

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
		"": doc.Start, stackfile.CapField: doc.At("/Spec/TaskTemplate/Placement/MaxReplicas"),
		stackfile.PortsField:        doc.At("/Spec/EndpointSpec/Ports"),
		stackfile.ReservationsField: doc.At("/Spec/TaskTemplate/Resources/Reservations"),
		stackfile.UpdateField:       doc.At("/Spec/UpdateConfig"),
	}
	for i := range s.task.placement.Constraints {
		places[fmt.Sprint(stackfile.ConstraintsField, i)] = doc.At(fmt.Sprint("/Spec/TaskTemplate/Placement/Constraints/", i))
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
		in.positions[s.name] = len(in.services)
		in.services = append(in.services, s)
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

// stackServices converts the services of every stack.
func (b *builder) stackServices() (all []*service, err error) {
	byName := map[string]*service{}
	for _, stack := range b.stackFiles.Stacks() {
		services, err := stack.Services()
		if err != nil {
			return nil, err
		}
		b.notes.Add(stack.UnsetVariables()...)
		for _, written := range services {
			taskspec.DropUnknownFields(written.Spec.TaskTemplate.ContainerSpec, b.engineVersion())
			s := serviceOf(written.Spec)
			s.written = written
			s.block = written.Block
			s.networkDrivers = written.NetworkDrivers
			s.disposable = written.Disposable
			s.ignores = written.Ignores
			s.at = written.At
			if other := byName[s.name]; other != nil {
				return nil, document.Errorf(s.at(""), "the stacks %s and %s both make a service named %s, and a swarm can have only one",
					other.stack, s.stack, s.name)
			}
			byName[s.name] = s
			all = append(all, s)
		}
	}
	return all, nil
}

// forPlacement returns as much of the service as decides its placement rules.
func (s *service) forPlacement() *placement.Service {
	return &placement.Service{
		Stack: s.stack, Global: s.global(), Running: s.doc != nil, Block: s.block, Record: s.record,
		Constraints: s.task.placement.Constraints, Spreads: s.task.spreads(), At: s.at,
	}
}
