package berth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/check"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// FailNever is the [CheckOptions.FailOn] with which no finding makes the verdict bad.
const FailNever api.Severity = "never"

// CheckOptions say which findings of [Cluster.Check] count.
type CheckOptions struct {
	Options
	// FailOn is the mildest severity that makes the verdict bad. The default is error.
	FailOn api.Severity
	// Ignore silences findings, each as ID, ID:NAME or ID:NAMESPACE/NAME. [FindingKinds] lists the ids.
	Ignore []string
	// SchedulerName is the name under which berth schedules, and so needs nothing compiled.
	SchedulerName string
}

// FindingKinds describes everything that [Cluster.Check] looks for.
func FindingKinds() []api.FindingKind { return check.Kinds() }

// Validate reports a mistake that needs no cluster to be found.
func (o CheckOptions) Validate() error {
	_, err := o.resolve()
	return cmp.Or(err, o.Options.Validate())
}

func (o CheckOptions) resolve() (check.Options, error) {
	failOn := check.Severity(cmp.Or(o.FailOn, api.SeverityError))
	options := check.Options{Scheduler: cmp.Or(o.SchedulerName, DefaultSchedulerName), FailOn: failOn}
	if o.FailOn != FailNever && !slices.Contains(check.Severities, failOn) {
		return options, fmt.Errorf("--fail-on %s is not a severity; use error, warning, note or never", o.FailOn)
	}
	for _, given := range o.Ignore {
		id, workload, _ := strings.Cut(given, ":")
		if !slices.Contains(check.IDs(), id) {
			hint := cmp.Or(lookup.OneAtATime(id), spelling.Hint(id, check.IDs()))
			return options, fmt.Errorf("--ignore %s: there is no such finding%s", id, hint)
		}
		options.Ignore = append(options.Ignore, check.Ignore{ID: id, Workload: workload})
	}
	return options, nil
}

// Check finds the requests, limits and placement rules that are traps or break policy. It looks at the desired
// workloads or, with none, at the whole cluster. With no nodes it skips what needs them, and says so.
func (c *Cluster) Check(ctx context.Context, o CheckOptions) (*api.Check, error) {
	options, err := o.resolve()
	if err != nil {
		return nil, err
	}
	q, err := c.simulateWithAutoscalers(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	options.Authored = c.loaded.Platform.Authored
	options.Wording = q.wording
	options.Accepted = q.accepted
	options.BeforeFiles = c.loaded.Before
	result, err := check.Run(ctx, q.result, options)
	if err != nil {
		return nil, err
	}
	document := result.Document()
	document.Answer = q.answer("Check", result.Facts)
	return document, nil
}
