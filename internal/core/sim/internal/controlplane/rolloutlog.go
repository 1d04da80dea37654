package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// rolloutLog follows a workload's counts while its old replicas are replaced.
type rolloutLog struct {
	// UnderWay is set if there was anything to replace; ended, once nodes are lost.
	UnderWay, ended bool
	// removals counts the times that a replica stopped being ready or alive.
	removals              int
	alive                 int
	FewestReady, MostLive int
	QuotaPeaks            []QuotaPeak
}

func (l *rolloutLog) begin(ws *WorkloadState) {
	w := ws.Workload
	l.UnderWay = slices.ContainsFunc(ws.Replicas, func(rep *Replica) bool { return rep.Outdated }) ||
		w.WantsOldRevision() ||
		slices.ContainsFunc(w.Vacated, func(v model.VacatedSlot) bool { return v.Outdated })
	l.alive, l.FewestReady, l.MostLive = ws.Total.Alive, ws.Total.ready, ws.Total.Alive
	for i := range w.Replicas {
		if w.Replicas[i].Starting {
			l.FewestReady--
		}
	}
}

func (l *rolloutLog) observe(ws *WorkloadState) {
	if ws.Total.Alive < l.alive {
		l.removals++
	}
	l.alive = ws.Total.Alive
	if !l.UnderWay || l.ended {
		return
	}
	l.FewestReady, l.MostLive = min(l.FewestReady, ws.Total.ready), max(l.MostLive, ws.Total.Alive)
	i := 0
	for _, charge := range ws.Workload.Template.Charges {
		quota := ws.Trial.Quotas[charge.Quota]
		for _, limit := range quota.Limits {
			if i == len(l.QuotaPeaks) {
				l.QuotaPeaks = append(l.QuotaPeaks, QuotaPeak{quota.Name, limit})
			}
			l.QuotaPeaks[i].Used = max(l.QuotaPeaks[i].Used, limit.Used)
			i++
		}
	}
}

// QuotaPeak is one limit of a quota at its highest during a rollout.
type QuotaPeak struct {
	Quota string
	model.QuotaLimit
}
