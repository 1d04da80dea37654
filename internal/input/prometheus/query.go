package prometheus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// query is PromQL in which $scope stands for label matchers, $by for the labels that
// tell containers apart, and $range for a duration.
type query struct {
	// what names it in progress and errors.
	what, text string
	// stepwise queries are evaluated at each step from first. Others are evaluated once for each part of the window.
	stepwise bool
	first    int
	scope    []string
	by       string
	// shardBy is a label of the result, by which the series can be split between queries.
	shardBy string
}

// asker runs the queries of one namespace, and remembers how much the server takes at once.
type asker struct {
	*Client
	window Window
	// subject names the namespace.
	subject string
	// mostSteps is by whether a query is stepwise.
	mostSteps map[bool]int
	// warnings are the server's, and mean that it left data out.
	warnings model.Notes
}

// visitor gets each value that is a measurement, in the order of time within a series.
type visitor func(labels prom.Metric, step int, value float64)

const (
	// mostPoints is within Prometheus's limit of 11,000 for one series.
	mostPoints = 10_000
	// With fewer steps than this, it is the number of series that is the trouble.
	fewSteps = 12
)

// shards each divide names in two by their last character, which is random in most.
var shards = []string{"02468acegikmoqsuwy", "014589cdghklopstwx", "012389abghijopqrwx", "01234567ghijklmnwx"}

func (a *asker) ask(ctx context.Context, q query, visit visitor) error {
	if a.mostSteps == nil {
		a.mostSteps = map[bool]int{true: mostPoints, false: a.window.Steps}
	}
	if err := a.askFrom(ctx, q, q.first, 0, visit); err != nil {
		return fmt.Errorf("cannot read %s for %s from %s: %w", q.what, a.subject, a.Client, err)
	}
	return nil
}

// askFrom covers the rest of the window in as few queries as the server allows.
func (a *asker) askFrom(ctx context.Context, q query, from, depth int, visit visitor) error {
	for from < a.window.Steps {
		steps := min(a.mostSteps[q.stepwise], a.window.Steps-from)
		a.progress(fmt.Sprintf("Reading %s for %s: %d%%", q.what, a.subject, 100*max(from, 0)/a.window.Steps))
		switch err := a.send(ctx, q, from, steps, visit); {
		case err == nil:
			from += steps
		case !errors.Is(err, errTooLarge):
			return err
		case depth < 2*len(shards) && (steps <= fewSteps || blamesSeries(err)):
			// After the last character comes the one before it.
			pattern := ".*[" + shards[depth%len(shards)] + "]" + strings.Repeat(".", depth/len(shards))
			for _, operator := range []string{"=~", "!~"} {
				half := q
				half.scope = append(slices.Clip(q.scope), matcher(q.shardBy, operator, pattern))
				if err := a.askFrom(ctx, half, from, depth+1, visit); err != nil {
					return err
				}
			}
			return nil
		case steps > 1:
			a.mostSteps[q.stepwise] = (steps + 1) / 2
		default:
			return fmt.Errorf("however it is split, %w", err)
		}
	}
	return nil
}

func blamesSeries(err error) bool {
	return strings.Contains(err.Error(), "series") && !strings.Contains(err.Error(), "points")
}

func (a *asker) send(ctx context.Context, q query, from, steps int, visit visitor) (err error) {
	w, length := a.window, a.window.Step
	if !q.stepwise {
		length *= time.Duration(steps)
	}
	text := strings.NewReplacer(
		"$scope", strings.Join(slices.Concat(q.scope, a.selector), ","), "$by", q.by, "$range", fmt.Sprintf("%ds", length/time.Second),
	).Replace(q.text)
	var result prom.Value
	var warnings promv1.Warnings
	last := from + steps - 1
	if q.stepwise {
		result, warnings, _, err = a.api.QueryRange(ctx, text, promv1.Range{Start: w.End(from), End: w.End(last), Step: w.Step})
	} else {
		result, warnings, _, err = a.api.Query(ctx, text, w.End(last))
	}
	if failed, ok := errors.AsType[*promv1.Error](err); ok && failed.Type == promv1.ErrBadResponse {
		return errors.New("its answer is not that of a Prometheus API; is the URL that of a login page or a dashboard?")
	}
	if err == nil && a.sender.partial {
		a.warnings.Add("isPartial")
	}
	for _, warning := range warnings {
		// The engine's remarks on a query say nothing of the data.
		if !strings.HasPrefix(warning, "PromQL ") {
			a.warnings.Add(warning)
		}
	}
	take := func(labels prom.Metric, step int, value prom.SampleValue) {
		if step >= from && step <= last && value >= 0 && !math.IsInf(float64(value), 0) {
			visit(labels, step, float64(value))
		}
	}
	switch result := result.(type) {
	case prom.Matrix:
		for _, series := range result {
			for _, point := range series.Values {
				take(series.Metric, w.stepEnding(point.Timestamp.Time()), point.Value)
			}
		}
	case prom.Vector:
		for _, sample := range result {
			take(sample.Metric, last, sample.Value)
		}
	}
	return err
}
