package rightsize

import (
	"errors"
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Options say what history to look at, and how to turn it into requests and limits.
type Options struct {
	// Behaviour is that of the scenario that the workloads are from.
	Behaviour model.Behaviour
	Rule      sizing.Rule
	Window    api.Window
	// MinData is how much of the window must have data before anything is recommended.
	MinData time.Duration
	// KeepGuaranteed gives the containers of a Guaranteed pod CPU limits, so that the pod keeps that class.
	KeepGuaranteed bool
	// Scope can limit the changes to CPU or to memory.
	Scope sizing.Scope
}

// mostSteps bounds the memory that one container's history takes. It allows a year of 5-minute steps.
const mostSteps = 110_000

// NewWindow returns the window of a length that ends at a time.
func NewWindow(until time.Time, length, step time.Duration) (api.Window, error) {
	switch {
	case step < time.Second || step%time.Second != 0:
		return api.Window{}, errors.New("--rate-interval must be whole seconds, and at least 1s")
	case length < step:
		return api.Window{}, fmt.Errorf("--window must be at least --rate-interval, which is %s", english.Duration(step))
	case length/step > mostSteps:
		return api.Window{}, fmt.Errorf("--window may be at most %d times --rate-interval; raise that, or shorten the window", mostSteps)
	}
	seconds := int64(step / time.Second)
	first, last := until.Add(-length).Unix()/seconds, (until.Unix()+seconds)/seconds
	return api.Window{Length: length, Step: step, Until: until, Start: time.Unix(first*seconds, 0).UTC(), Steps: int(last - first)}, nil
}

func (o Options) stepsIn(length time.Duration) int { return int(length / o.Window.Step) }
