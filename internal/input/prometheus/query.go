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

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/distinct"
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

// querier runs the queries of one namespace, and remembers how large a query the server accepts.
type querier struct {
	*Client
	sender *sender
	server promv1.API
	window api.Window
	// where names the namespace or the swarm, in progress messages and errors.
	where string
	// mostSteps is how many steps to ask for at once: under true for stepwise queries, and under false for the others.
	mostSteps map[bool]int
	// warnings are the server's, and mean that it left data out.
	warnings distinct.Messages
}

func (c *Client) newQuerier(window api.Window) *querier {
	s := &sender{Client: c.transport, header: c.header, progress: c.progress}
	return &querier{
		Client: c, sender: s, server: promv1.NewAPI(s), window: window,
		mostSteps: map[bool]int{true: mostPoints, false: window.Steps},
	}
}

// visitor gets each value that is a measurement, in the order of time within a series.
type visitor func(labels prom.Metric, step int, value float64)

const (
	// mostPoints is within Prometheus's limit of 11,000 for one series.
	mostPoints = 10_000
	// A query of this few steps that is still too large has too many series, so it is split by series and not by time.
	fewSteps = 12
)

// shards are sets of characters. Each divides names in two by their last character, which is random in most names.
var shards = []string{"02468acegikmoqsuwy", "014589cdghklopstwx", "012389abghijopqrwx", "01234567ghijklmnwx"}

// run covers the whole window.
func (r *querier) run(ctx context.Context, q query, visit visitor) error {
	if err := r.runFrom(ctx, q, q.first, 0, visit); err != nil {
		return fmt.Errorf("cannot read %s for %s from %s: %w", q.what, r.where, r.Client, err)
	}
	return nil
}

// runFrom covers the window from a step on, in as few queries as the server allows. depth counts the splits by series so far.
func (r *querier) runFrom(ctx context.Context, q query, from, depth int, visit visitor) error {
	for from < r.window.Steps {
		steps := min(r.mostSteps[q.stepwise], r.window.Steps-from)
		r.progress(fmt.Sprintf("Reading %s for %s: %d%%", q.what, r.where, 100*max(from, 0)/r.window.Steps))
		err := r.send(ctx, q, from, steps, visit)
		tooLarge, isTooLarge := errors.AsType[*tooLargeError](err)
		switch {
		case err == nil:
			from += steps
		case !isTooLarge:
			return err
		case depth < 2*len(shards) && (steps <= fewSteps || tooLarge.tooManySeries):
			// Once every set has been used on the last character, they are used on the one before it.
			pattern := ".*[" + shards[depth%len(shards)] + "]" + strings.Repeat(".", depth/len(shards))
			for _, operator := range []string{"=~", "!~"} {
				half := q
				half.scope = append(slices.Clip(q.scope), matcher(q.shardBy, operator, pattern))
				if err := r.runFrom(ctx, half, from, depth+1, visit); err != nil {
					return err
				}
			}
			return nil
		case steps > 1:
			r.mostSteps[q.stepwise] = (steps + 1) / 2
		default:
			return fmt.Errorf("however it is split, %w", err)
		}
	}
	return nil
}

func (r *querier) send(ctx context.Context, q query, from, steps int, visit visitor) (err error) {
	w, length := r.window, r.window.Step
	if !q.stepwise {
		length *= time.Duration(steps)
	}
	text := strings.NewReplacer(
		"$scope", strings.Join(slices.Concat(q.scope, r.selector), ","), "$by", q.by, "$range", fmt.Sprintf("%ds", length/time.Second),
	).Replace(q.text)
	var result prom.Value
	var warnings promv1.Warnings
	last := from + steps - 1
	if q.stepwise {
		result, warnings, _, err = r.server.QueryRange(ctx, text, promv1.Range{Start: w.End(from), End: w.End(last), Step: w.Step})
	} else {
		result, warnings, _, err = r.server.Query(ctx, text, w.End(last))
	}
	if failed, ok := errors.AsType[*promv1.Error](err); ok && failed.Type == promv1.ErrBadResponse {
		return errors.New("its answer is not that of a Prometheus API; is the URL that of a login page or a dashboard?")
	}
	if err == nil && r.sender.partial {
		r.warnings.Add("isPartial")
	}
	for _, warning := range warnings {
		// These warnings are about how a query is written, and do not mean that data is missing.
		if !strings.HasPrefix(warning, "PromQL ") {
			r.warnings.Add(warning)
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
				take(series.Metric, w.StepEndingAt(point.Timestamp.Time()), point.Value)
			}
		}
	case prom.Vector:
		for _, sample := range result {
			take(sample.Metric, last, sample.Value)
		}
	}
	return err
}
