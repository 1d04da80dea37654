package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// simulation runs a state against an API server in memory, on a clock of its own. A seed
// decides the order of requests, answers and watch events, and which requests fail.
type simulation struct {
	*testing.T
	random *rand.Rand
	state  *state
	clock  time.Time
	// faults is the share of requests that fail: at once, after taking effect, or before they do.
	faults float64

	version int
	pods    map[string]*corev1.Pod
	nodes   map[string]*corev1.Node
	claims  map[string]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	events  []*eventsv1.Event
	deviceServer
	// onBind sees each pod just after it gets its node.
	onBind func(*corev1.Pod)

	inFlight []func()
	// watches hold the events that are on their way, in order, by kind.
	watches [6][]func()
	timers  []timer
}

type timer struct {
	at   time.Time
	then func()
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	sim := &simulation{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), clock: time.Unix(1_800_000_000, 0), onBind: func(*corev1.Pod) {},
		pods: map[string]*corev1.Pod{}, nodes: map[string]*corev1.Node{},
		claims: map[string]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{},
	}
	sim.deviceClaims, sim.slices = map[string]*resourcev1.ResourceClaim{}, map[string]*resourcev1.ResourceSlice{}
	sim.state = sim.freshState(false)
	return sim
}

// freshState has listed all that the server holds.
func (sim *simulation) freshState(observing bool) *state {
	config := &Config{
		Name: "berth", Settings: store.New("", &config.Set{}), GangTimeout: 20 * time.Second, Log: slog.New(slog.DiscardHandler),
	}
	s := newState(config, sim, newMetrics(), observing, rand.New(rand.NewPCG(1, 1)))
	s.setStorageClass(name{Name: *localClass}, lateBinding)
	for _, key := range slices.Sorted(maps.Keys(sim.nodes)) {
		s.setNode(name{Name: key}, watch.ConvertNode(sim.nodes[key].DeepCopy()))
	}
	for key, claim := range sim.claims {
		s.setClaim(inSpace(key), claim.DeepCopy())
	}
	for key, volume := range sim.volumes {
		s.setVolume(name{Name: key}, volume.DeepCopy())
	}
	sim.listDevices(s)
	for _, key := range slices.Sorted(maps.Keys(sim.pods)) {
		s.setPod(inSpace(key), watch.DigestPod(sim.pods[key].DeepCopy(), "berth"))
	}
	return s
}

func inSpace(key string) name { return name{Namespace: "test", Name: key} }

func (sim *simulation) now() time.Time { return sim.clock }

func (sim *simulation) after(delay time.Duration, then func()) {
	sim.timers = append(sim.timers, timer{sim.clock.Add(delay), then})
}

func (sim *simulation) write(kind operation, request func(context.Context, writer) error, done func(error)) func() {
	later := func(work func()) { sim.inFlight = append(sim.inFlight, work) }
	later(func() {
		err := errors.New("connection reset")
		switch fault := sim.random.IntN(3); {
		case sim.random.Float64() >= sim.faults:
			err = request(sim.Context(), sim)
		case fault == 0:
			_ = request(sim.Context(), sim)
		case fault == 1 && (kind == opBind || kind == opDevice):
			sim.after(time.Duration(sim.random.IntN(3000))*time.Millisecond, func() { _ = request(sim.Context(), sim) })
		}
		later(func() { done(err) })
	})
	return func() {}
}

// step does one thing that is due, and reports whether there was any.
func (sim *simulation) step() bool {
	var due []func()
	if len(sim.inFlight) > 0 {
		i := sim.random.IntN(len(sim.inFlight))
		due = append(due, func() {
			work := sim.inFlight[i]
			sim.inFlight = slices.Delete(sim.inFlight, i, i+1)
			work()
		})
	}
	for kind, events := range sim.watches {
		if len(events) > 0 {
			due = append(due, func() {
				sim.watches[kind] = events[1:]
				events[0]()
			})
		}
	}
	if i := sim.dueTimer(); i >= 0 {
		due = append(due, func() {
			then := sim.timers[i].then
			sim.timers = slices.Delete(sim.timers, i, i+1)
			then()
		})
	}
	if len(due) > 0 {
		due[sim.random.IntN(len(due))]()
	}
	if sim.random.IntN(3) == 0 && len(due) > 0 {
		return true // the loop takes several messages at once
	}
	for passes := 0; sim.state.pass(); passes++ {
		if passes > 1000 {
			sim.Fatal("the loop spins")
		}
	}
	return len(due) > 0 || len(sim.inFlight) > 0 || sim.dueTimer() >= 0
}

func (sim *simulation) dueTimer() int {
	return slices.IndexFunc(sim.timers, func(t timer) bool { return !t.at.After(sim.clock) })
}

// quiesce does all that is due with the clock standing still, so that no timer helps.
func (sim *simulation) quiesce() {
	for steps := 0; sim.step(); steps++ {
		if steps > 200_000 {
			sim.Fatal("the scheduler never comes to rest")
		}
	}
}

func (sim *simulation) wait(total time.Duration) {
	for end := sim.clock.Add(total); sim.clock.Before(end); sim.clock = sim.clock.Add(time.Second) {
		sim.quiesce()
	}
	sim.quiesce()
}

// publish stores an object's new version, or its absence, and puts that on its watch.
func publish[T any, P interface {
	*T
	metav1.Object
	DeepCopy() *T
}](sim *simulation, watch int, store map[string]*T, key string, object P, deliver func(*T)) {
	delete(store, key)
	if object != nil {
		sim.version++
		object.SetResourceVersion(strconv.Itoa(sim.version))
		store[key] = object
	}
	seen := object.DeepCopy()
	sim.watches[watch] = append(sim.watches[watch], func() { deliver(seen) })
}

func (sim *simulation) putPod(key string, pod *corev1.Pod) {
	publish(sim, 0, sim.pods, key, pod, func(seen *corev1.Pod) {
		if seen == nil {
			sim.state.setPod(inSpace(key), nil)
		} else {
			sim.state.setPod(inSpace(key), watch.DigestPod(seen, "berth"))
		}
	})
}

func (sim *simulation) putNode(key string, node *corev1.Node) {
	publish(sim, 1, sim.nodes, key, node, func(seen *corev1.Node) {
		if seen == nil {
			sim.state.setNode(name{Name: key}, nil)
		} else {
			sim.state.setNode(name{Name: key}, watch.ConvertNode(seen))
		}
	})
}

func (sim *simulation) putClaim(key string, claim *corev1.PersistentVolumeClaim) {
	publish(sim, 2, sim.claims, key, claim, func(seen *corev1.PersistentVolumeClaim) { sim.state.setClaim(inSpace(key), seen) })
}

func (sim *simulation) putVolume(key string, volume *corev1.PersistentVolume) {
	publish(sim, 3, sim.volumes, key, volume, func(seen *corev1.PersistentVolume) { sim.state.setVolume(name{Name: key}, seen) })
}
