package scheduler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/input/contact"
)

const apiServer = "the API server"

var errReadingAgain = errors.New("berth is reading the cluster again")

// trackContact logs nothing until the cluster has been read, which for a large one takes longer than contact may lapse.
func (s *Scheduler) trackContact(ctx context.Context) {
	var lostAt time.Time
	s.contact.Run(ctx, s.api.Ping, func(status contact.Status) {
		select {
		case <-s.firstRead:
		default:
			return
		}
		switch {
		case status.Lost != nil:
			lostAt = status.Last
			s.Log.Warn("lost contact with "+apiServer, "lastContact", status.Last.UTC().Format(time.RFC3339), "error", status.Lost)
		case !lostAt.IsZero():
			s.Log.Info("regained contact with "+apiServer, "after", time.Since(lostAt).Round(time.Second).String())
		}
	})
}

// status is that of what the page shows.
func (s *Scheduler) status() contact.Status {
	earlier := s.earlier.Load()
	if _, synced := s.syncedLoop(); synced || earlier == nil {
		return s.contact.Status()
	}
	return s.statusOfEarlier(earlier)
}

// statusOfEarlier is always stale, since nothing keeps that picture up to date.
func (s *Scheduler) statusOfEarlier(earlier *picture) contact.Status {
	status := s.contact.Status()
	status.Last, status.Lost = earlier.contact.Last, cmp.Or(status.Lost, errReadingAgain)
	return status
}

func (s *Scheduler) lastContactGauge() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "berth_last_contact_timestamp_seconds", Help: "When berth last knew its view of the cluster to be current.",
	}, func() float64 { return float64(s.status().Last.Unix()) })
}
