package scheduler

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/daemon/serve"
	"github.com/berth-scheduler/berth/internal/report"
)

// Site returns what the scheduler shows over HTTP.
func (s *Scheduler) Site() serve.Site {
	document := func(write func(*picture, *report.Report, io.Writer) error) func(io.Writer) error {
		latest := recently(s, func(pic *picture) ([]byte, error) {
			var text bytes.Buffer
			r, err := pic.report(s.Accepted)
			if err == nil {
				err = write(pic, r, &text)
			}
			return text.Bytes(), err
		})
		return func(w io.Writer) error {
			text, err := latest()
			if err == nil {
				_, err = w.Write(text)
			}
			return err
		}
	}
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(clusterCollector(recently(s, (*picture).gauges)))
	return serve.Site{
		Page: document(func(pic *picture, r *report.Report, w io.Writer) error {
			return r.WriteSchedulerHTML(w, pic.role, pic.contact)
		}),
		Plan:    document(func(pic *picture, r *report.Report, w io.Writer) error { return r.WriteSchedulerJSON(w, pic.contact) }),
		Metrics: prometheus.Gatherers{s.metrics.registry, gauges}, Ready: s.ready,
	}
}

// recently keeps what it makes of a picture for ten times as long as that took, so
// that no number of readers can have it use more than a tenth of a core.
func recently[T any](s *Scheduler, derive func(*picture) (T, error)) func() (T, error) {
	var mutex sync.Mutex
	var value T
	var until time.Time
	return func() (T, error) {
		mutex.Lock()
		defer mutex.Unlock()
		began := time.Now()
		if began.Before(until) {
			return value, nil
		}
		pic, err := s.picture()
		if err == nil {
			value, err = derive(pic)
		}
		if err == nil {
			until = began.Add(10 * time.Since(began))
		}
		return value, err
	}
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
