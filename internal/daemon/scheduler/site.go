package scheduler

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/daemon/serve"
)

// Site returns what the scheduler shows over HTTP.
func (s *Scheduler) Site() serve.Site {
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(clusterCollector(serve.Throttle(func() ([]prometheus.Metric, error) {
		pic, err := s.picture()
		if err != nil {
			return nil, err
		}
		return pic.gauges()
	})))
	return serve.Site{Plan: s.plan, Costly: true, Metrics: prometheus.Gatherers{s.metrics.registry, gauges}, Ready: s.ready}
}

func (s *Scheduler) plan() (*api.LivePlan, error) {
	pic, err := s.picture()
	if err != nil {
		return nil, err
	}
	return pic.plan(s.accepted)
}

var errNotReady = errors.New("berth is still reading the cluster")

func (s *Scheduler) ready() error {
	if _, hasRead := s.syncedLoop(); !hasRead && s.earlier.Load() == nil {
		return errNotReady
	}
	if status := s.status(); status.Lost != nil {
		return errors.New(status.Describe())
	}
	return nil
}

// syncedLoop returns the running loop, if it holds the whole cluster.
func (s *Scheduler) syncedLoop() (*loop, bool) {
	l := s.current.Load()
	return l, l != nil && l.synced.Load() && l.term.Err() == nil
}

func (s *Scheduler) picture() (*picture, error) {
	if l, synced := s.syncedLoop(); synced {
		taken := make(chan *picture, 1)
		l.post(func() { taken <- l.picture() })
		select {
		case pic := <-taken:
			return pic.sorted(), nil
		case <-l.term.Done():
		}
	}
	earlier := s.earlier.Load()
	if earlier == nil {
		return nil, errNotReady
	}
	pic := *earlier
	pic.contact = s.statusOfEarlier(earlier)
	return &pic, nil
}
