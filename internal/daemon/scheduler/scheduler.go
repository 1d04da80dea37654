// Package scheduler is the engine as a Kubernetes cluster's scheduler.
//
// Watches, timers and the answers to requests all post to one loop, which owns the
// state. It reserves a pod's room in the engine before it asks for the binding, and
// gives that room up only when the binding can no longer take effect.
package scheduler

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/election"
	"github.com/berth-scheduler/berth/internal/input/contact"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Config says how to schedule.
type Config struct {
	// Name is the schedulerName of the pods to serve, and Identity that of this process.
	Name, Identity string
	// Settings holds any policy and scheduler configuration.
	Settings *store.Store
	// DryRun explains the waiting pods of every scheduler, and writes nothing.
	DryRun bool
	// BreakBudgets lets a preemption break a disruption budget where there is no other way.
	BreakBudgets bool
	GangTimeout  time.Duration
	QPS          float32
	// accepted are the gaps that the page takes as assumptions.
	accepted verdict.Acceptances
	// StaleAfter is how long the API server may go unheard before the page says so.
	StaleAfter time.Duration
	// LeaseNamespace is empty if there is no election.
	LeaseNamespace string
	LeaseDuration  time.Duration
	Log            *slog.Logger
}

// Scheduler schedules one cluster.
type Scheduler struct {
	Config
	api     *client.API
	metrics *metrics
	current atomic.Pointer[loop]
	contact *contact.Tracker
	// firstRead is closed once the whole cluster has been read.
	firstRead chan struct{}
	markRead  func()
	// earlier is what the last loop to end knew. It is shown until the next has read the cluster.
	earlier atomic.Pointer[picture]
}

// Connect returns a scheduler for the cluster of a kubeconfig and one of its contexts. It does not contact it yet.
func Connect(config Config, kubeconfig, contextName string) (*Scheduler, error) {
	api, err := client.Connect(kubeconfig, contextName)
	if err != nil {
		return nil, err
	}
	return New(config, api), nil
}

// Cluster names the cluster that it schedules.
func (s *Scheduler) Cluster() string { return s.api.String() }

// New returns a scheduler that has not contacted the cluster yet.
func New(config Config, api *client.API) *Scheduler {
	s := &Scheduler{
		Config: config, api: api, metrics: newMetrics(), contact: contact.NewTracker(apiServer, config.StaleAfter),
		firstRead: make(chan struct{}),
	}
	s.markRead = sync.OnceFunc(func() { close(s.firstRead) })
	s.metrics.registry.MustRegister(s.lastContactGauge())
	return s
}

// requestTimeout bounds a write where no lease does.
const requestTimeout = 30 * time.Second

// Run schedules until the context ends. It fails only at the start, if the cluster cannot be used at all.
func (s *Scheduler) Run(ctx context.Context) error {
	tracking, stopTracking := context.WithCancel(ctx)
	defer stopTracking()
	go s.trackContact(tracking)
	err := s.probe(ctx)
	switch {
	case err != nil:
	case s.DryRun:
		s.observe(ctx)
	case s.LeaseNamespace == "":
		term, end := context.WithCancel(context.WithoutCancel(ctx))
		defer end()
		s.lead(ctx, s.newLoop(term, s.api, func() time.Time { return time.Now().Add(requestTimeout) }))
	default:
		err = s.compete(ctx)
	}
	if ctx.Err() != nil {
		return nil // being stopped is no failure
	}
	return err
}

func (s *Scheduler) probe(ctx context.Context) error {
	err := s.api.Probe(ctx, client.Pods)
	for i := 0; err == nil && i < len(requiredFeeds); i++ {
		err = s.api.Probe(ctx, requiredFeeds[i].resource)
	}
	return err
}

// observe explains waiting pods, and writes nothing.
func (s *Scheduler) observe(ctx context.Context) {
	s.follow(ctx, s.newLoop(ctx, nil, nil))
}

// follow reads the cluster into a loop, and runs that until it is told to stop or its term ends.
func (s *Scheduler) follow(stop context.Context, l *loop) {
	s.current.Store(l)
	l.watch(s.api, s.markRead)
	l.run(stop)
	if l.synced.Load() {
		pic := l.picture()
		pic.role = "Reading the cluster again."
		s.earlier.Store(pic.sorted())
	}
}

// lead schedules for one term. It reads the cluster afresh, since a standby's view may lack its predecessor's last bindings.
func (s *Scheduler) lead(stop context.Context, l *loop) (allKnown bool) {
	s.metrics.leader.Set(1)
	defer s.metrics.leader.Set(0)
	s.follow(stop, l)
	if l.term.Err() != nil {
		return false
	}
	s.Log.Info("stopping", "writes", l.writes)
	return l.drain()
}

// compete leads whenever it holds the lease, and observes in between.
func (s *Scheduler) compete(ctx context.Context) error {
	e := &election.Elector{
		API: s.api, Name: name{Namespace: s.LeaseNamespace, Name: s.Name}, Identity: s.Identity, Duration: s.LeaseDuration,
		Log: s.Log, Failed: s.metrics.apiErrors.WithLabelValues(string(opLease)).Inc,
	}
	fenced, err := s.api.Guarded(e.Check)
	if err != nil {
		return err
	}
	acquired, err := e.TryAcquire(ctx)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		return fmt.Errorf("--leader-elect needs to get, create and update the lease %s: %w", e.Name, err)
	}
	e.LogError(ctx, err)
	for acquired || s.standBy(ctx, e) {
		acquired = false
		s.Log.Info("leading", "lease", e.Name.String(), "identity", s.Identity)
		term, end := context.WithCancel(context.WithoutCancel(ctx))
		var holding sync.WaitGroup
		holding.Go(func() {
			defer end()
			e.Hold(term)
		})
		allKnown := s.lead(ctx, s.newLoop(term, fenced, e.Expiry))
		end()
		holding.Wait()
		if ctx.Err() != nil {
			if allKnown {
				e.LogError(context.WithoutCancel(ctx), e.Resign())
			}
			break
		}
		s.Log.Warn("lost the lease", "lease", e.Name.String())
		// Its own last requests may take effect until then, just as a rival's could.
		election.Sleep(ctx, time.Until(e.Expiry()))
	}
	return nil
}

// standBy observes until it has the lease, or the context ends.
func (s *Scheduler) standBy(ctx context.Context, e *election.Elector) (acquired bool) {
	if ctx.Err() != nil {
		return false
	}
	s.Log.Info("standing by", "lease", e.Name.String(), "holder", e.Holder())
	waiting, stop := context.WithCancel(ctx)
	var observer sync.WaitGroup
	observer.Go(func() { s.observe(waiting) })
	defer observer.Wait()
	defer stop()
	return e.Acquire(ctx)
}

// Assume takes the gaps that the page is to treat as assumptions, as --assume gives them.
func (c *Config) Assume(gaps []string) (err error) {
	c.accepted, err = verdict.ParseAcceptances(gaps)
	return err
}
