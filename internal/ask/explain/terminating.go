package explain

import (
	"context"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// NoteTerminating leads with the news that a workload needs only to wait for terminating replicas, if planning again proves so.
func (p *Prover) NoteTerminating(ctx context.Context, outcome *sim.Outcome, d *Diagnosis) error {
	if !outcome.HasProblem() || p.result.Terminating == 0 {
		return nil
	}
	if p.hasProblemLater == nil {
		later, err := p.result.OnceTerminated(ctx)
		if err != nil {
			return err
		}
		p.hasProblemLater = map[*model.Workload]bool{}
		for _, o := range later.Outcomes {
			p.hasProblemLater[o.Workload] = o.HasProblem()
		}
	}
	if !p.hasProblemLater[outcome.Whole().Workload] {
		d.Evidence = append([]string{"Until then: " + d.Cause}, d.Evidence...)
		d.Cause = sentence("it needs no fix if %s can end: all of it then fits", english.Count(p.result.Terminating, "terminating replica"))
	}
	return nil
}
