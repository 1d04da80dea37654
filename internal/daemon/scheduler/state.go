package scheduler

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/ledger"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

type name = types.NamespacedName

// writer is the part of the API server that a scheduler changes.
type writer interface {
	Bind(context.Context, *corev1.Binding) error
	Patch(context.Context, client.Resource, name, []byte) error
	DeletePod(context.Context, name, types.UID) error
	CreateEvent(context.Context, *eventsv1.Event) error
	ledger.Writer
}

// runner is the state's only way to wait. It calls done and then on the state's own goroutine.
type runner interface {
	// write sends a request. Cancelling does not undo one that has been sent.
	write(kind operation, request func(context.Context, writer) error, done func(error)) (cancel func())
	after(delay time.Duration, then func())
	now() time.Time
}

// state is the cluster as one scheduler knows it, with the room that it has reserved.
// One goroutine owns it, so nothing in it is locked.
type state struct {
	*Config
	runner
	// observing is set if it only explains, and writes nothing.
	observing bool
	log       *slog.Logger
	metrics   *metrics
	random    *rand.Rand

	objects *watch.Objects
	// reported is what the cluster says of pods that it cannot create or start. unwatched says, by resource, why berth misses some of that.
	reported  *watch.Reported
	unwatched map[string]error

	cluster *engine.Cluster
	// images holds the nodes whose images are newer than the engine's.
	images map[string]*model.Node

	pods     map[name]*pod
	variants map[variantKey]*variant
	// podsByNode holds the pods that have room, by the name of a node that need not exist.
	podsByNode    groups[string, *pod]
	priorities    map[int32]int // counts of the pods that have room
	nominatedPods groups[string, *pod]
	victims       sets.Set[*pod]
	gangs         map[gangKey]*gang
	// changedGangs have gained or lost a member since permitGangs last ran.
	changedGangs sets.Set[*gang]
	budgets      map[name]*policyv1.PodDisruptionBudget

	// variantsByClaim holds the variants that mount each claim. outdated holds those whose pods must be counted again.
	variantsByClaim groups[name, *variant]
	outdated        sets.Set[*variant]
	// namingWorkloads are the variants whose blocks name other workloads.
	namingWorkloads sets.Set[*variant]
	provisioning    sets.Set[*pod]

	ledger *ledger.Ledger
	// claimants holds the waiting pods by the device claims that they name. changedClaimants have yet to be looked at.
	claimants        groups[name, *pod]
	changedClaimants sets.Set[*pod]
	// deviceVariants counts those that may need devices.
	deviceVariants int

	queue
	changes changes
	// These count the requests under way.
	binds, claimWrites int
	reportQueue
}

func newState(config *Config, r runner, m *metrics, observing bool, random *rand.Rand) *state {
	s := &state{
		Config: config, runner: r, observing: observing, log: config.Log, metrics: m, random: random,
		objects: watch.NewObjects(config.Settings, config.Name), cluster: engine.New(nil), images: map[string]*model.Node{},
		reported: watch.NewReported(), unwatched: map[string]error{},
		pods: map[name]*pod{}, variants: map[variantKey]*variant{}, priorities: map[int32]int{},
		podsByNode: groups[string, *pod]{}, nominatedPods: groups[string, *pod]{}, victims: sets.Set[*pod]{},
		gangs: map[gangKey]*gang{}, changedGangs: sets.Set[*gang]{}, budgets: map[name]*policyv1.PodDisruptionBudget{},
		variantsByClaim: groups[name, *variant]{}, outdated: sets.Set[*variant]{}, provisioning: sets.Set[*pod]{},
		namingWorkloads: sets.Set[*variant]{},
		queue:           queue{entries: map[entryKey]*queueEntry{}, unschedulable: sets.Set[*queueEntry]{}},
		changes:         changes{nodes: sets.Set[string]{}},
		claimants:       groups[name, *pod]{}, changedClaimants: sets.Set[*pod]{},
	}
	s.ledger = ledger.New(s.cluster, s.objects.Catalog())
	return s
}

const (
	// mostBinds at once keep an API server busy. More would only be decisions made
	// early, which an urgent pod would have to wait behind.
	mostBinds = 64
	// mostPerPass bounds the placements between two looks at what has changed.
	mostPerPass = 256
)

// pass acts on all that has changed, and reports whether there is more to do at once.
func (s *state) pass() (more bool) {
	s.recountOutdated()
	s.settleDevices()
	if s.changes.storage {
		s.checkVolumes()
	}
	s.permitGangs()
	s.settleDevices()
	s.activateOnChanges()
	// Failures are not counted, so entries that fail again and again starve no other. An attempt that
	// frees room ends the pass, since a more urgent entry may be waiting for that room.
	for placed := 0; s.canAttempt() && placed < mostPerPass && !s.changes.freed; {
		placed += s.attempt(s.nextEntry())
	}
	s.settleDevices()
	s.cluster.Commit()
	s.sendReports()
	return s.changes.any() || len(s.changedGangs) > 0 || s.canAttempt()
}

func (s *state) canAttempt() bool { return len(s.active) > 0 && s.binds+s.claimWrites < mostBinds }

func (s *state) eachPodOn(node string, visit func(*model.Shape, engine.NodeID)) {
	if id, exists := s.cluster.Lookup(node); exists {
		for p := range s.podsByNode[node] {
			visit(p.placedAs.Shape, id)
		}
	}
}

// canPreempt reports whether any pod that holds room has a lower priority.
func (s *state) canPreempt(shape *model.Shape) bool {
	lowest := int32(math.MaxInt32)
	for priority := range s.priorities {
		lowest = min(lowest, priority)
	}
	return shape.Preempts && shape.Blocked == nil && lowest < shape.Priority
}

// groups holds no empty set.
type groups[K, T comparable] map[K]sets.Set[T]

func (g groups[K, T]) add(key K, member T) {
	if g[key] == nil {
		g[key] = sets.Set[T]{}
	}
	g[key].Insert(member)
}

func (g groups[K, T]) remove(key K, member T) {
	delete(g[key], member)
	if len(g[key]) == 0 {
		delete(g, key)
	}
}
