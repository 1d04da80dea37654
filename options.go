package berth

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// MaxTrials bounds [Options.Trials].
const MaxTrials = sim.MaxTrials

// Options are common to every question. The zero value gives the command's defaults.
// Each field is one of the command's flags, and messages call it by the flag's name.
type Options struct {
	// Trials is how many orders and tie-breaks to try. The default is 20, or fewer for big inputs.
	Trials int
	// Seed draws the trials. The same inputs and seed give the same answer.
	Seed int64
	// Lose picks nodes that die once everything has settled, each by its name or as label=value.
	Lose []string
	// Assume accepts gaps as assumptions, each as ID or ID:NAMESPACE/NAME. [AssumableIDs] lists the ids.
	Assume []string
	// Explain has [Cluster.Plan] give each workload with a problem its cause and its fixes, as [Cluster.Why] does.
	Explain bool
	// OnProgress, if set, is told of each step of long work, such as "Trial" 3 of 20. The total is 0 if it is not known.
	OnProgress func(step string, number, of int)
}

// Validate reports a mistake that needs no cluster to be found. Every question calls it.
func (o Options) Validate() error {
	_, err := o.acceptances()
	return err
}

func (o Options) acceptances() (verdict.Acceptances, error) {
	if o.Trials < 0 || o.Trials > MaxTrials {
		return nil, fmt.Errorf("--trials must be from 1 to %d", MaxTrials)
	}
	return verdict.ParseAcceptances(o.Assume)
}

// progress returns a function that reports one kind of step, or nil.
func (o Options) progress(step string) func(number, of int) {
	if o.OnProgress == nil {
		return nil
	}
	return func(number, of int) { o.OnProgress(step, number, of) }
}

// AssumableIDs lists the ids of the notes that [Options.Assume] can accept.
func AssumableIDs() []string { return verdict.AcceptableIDs() }

// question is one run of the simulator, from which an answer is drawn. Each call has its own, so calls share no state.
type question struct {
	result   *sim.Result
	wording  model.Wording
	accepted verdict.Acceptances
}

// simulate plans on the nodes that exist. It is for the questions whose advice must not count on any others.
func (c *Cluster) simulate(ctx context.Context, o Options) (*question, error) {
	return c.run(ctx, c.loaded.Scenario, o, false)
}

// simulateWithAutoscalers also adds the nodes that autoscalers would, unless the user assumes that they add none.
func (c *Cluster) simulateWithAutoscalers(ctx context.Context, o Options) (*question, error) {
	return c.run(ctx, c.loaded.Scenario, o, !slices.Contains(o.Assume, note.NodeAutoscaler.ID))
}

func (c *Cluster) run(ctx context.Context, scenario *model.Scenario, o Options, autoscale bool) (*question, error) {
	accepted, err := o.acceptances()
	if err != nil {
		return nil, err
	}
	lose, err := lookup.NodesToLose(o.Lose, c.loaded.Scenario)
	if err != nil {
		return nil, err
	}
	options := sim.Options{Trials: o.Trials, Seed: uint64(o.Seed), Lose: lose, StandIns: c.onStandIns, Progress: o.progress("Trial")}
	options.Autoscale = autoscale
	result, err := sim.Run(ctx, scenario, options)
	if err != nil {
		return nil, err
	}
	return &question{result, c.loaded.Platform.Wording(), accepted}, nil
}

// simulateDeploy is simulateWithAutoscalers for the questions that need nodes.
func (c *Cluster) simulateDeploy(ctx context.Context, o Options) (*question, error) {
	if err := c.requireNodes(); err != nil {
		return nil, err
	}
	q, err := c.simulateWithAutoscalers(ctx, o)
	if err != nil {
		return nil, err
	}
	q.result.Notes = append(q.result.Notes, plan.SchedulerNotes(q.result, c.scheduledByBerth)...)
	return q, nil
}

func (c *Cluster) scheduledByBerth(w *model.Workload) bool {
	return c.loaded.Platform.Authored(w).Scheduler == DefaultSchedulerName
}

// answer reaches the verdict, for a document of some kind.
func (q *question) answer(kind string, facts verdict.Facts) api.Answer {
	answer := verdict.Judge(facts, q.accepted).Answer(kind)
	answer.Peak = plan.DescribePeak(q.result.Scenario())
	return answer
}
