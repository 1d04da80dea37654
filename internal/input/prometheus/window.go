package prometheus

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// mostSteps bounds what is held for one container. It allows a year of 5-minute steps.
const mostSteps = 110_000

// Window is a stretch of time, cut into steps as long as the rate interval. They fall
// on multiples of that interval, since query front ends would otherwise move them there.
type Window struct {
	Length, Step time.Duration
	Until        time.Time
	// Start is that of the first step, and the last may end after Until.
	Start time.Time
	Steps int
}

// NewWindow returns the window of a length that ends at a time.
func NewWindow(until time.Time, length, step time.Duration) (Window, error) {
	switch {
	case step < time.Second || step%time.Second != 0:
		return Window{}, errors.New("--rate-interval must be whole seconds, and at least 1s")
	case length < step:
		return Window{}, fmt.Errorf("--window must be at least --rate-interval, which is %s", Span(step))
	case length/step > mostSteps:
		return Window{}, fmt.Errorf("--window may be at most %d times --rate-interval; raise that, or shorten the window", mostSteps)
	}
	seconds := int64(step / time.Second)
	first, last := until.Add(-length).Unix()/seconds, (until.Unix()+seconds)/seconds
	return Window{Length: length, Step: step, Until: until, Start: time.Unix(first*seconds, 0).UTC(), Steps: int(last - first)}, nil
}

// End returns when a step ends. They count from 0.
func (w Window) End(step int) time.Time { return w.Start.Add(time.Duration(step+1) * w.Step) }

func (w Window) stepEnding(at time.Time) int {
	return int(math.Round(float64(at.Sub(w.Start))/float64(w.Step))) - 1
}

// Span writes a duration in its two largest units.
func Span(d time.Duration) string {
	units := []struct {
		name   string
		length time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}}
	for i, unit := range units[:len(units)-1] {
		switch whole, part := d/unit.length, d%unit.length/units[i+1].length; {
		case whole > 0 && part > 0:
			return fmt.Sprintf("%d%s%d%s", whole, unit.name, part, units[i+1].name)
		case whole > 0:
			return fmt.Sprintf("%d%s", whole, unit.name)
		}
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

// Series has a value for each step of a window, which is Gap where there is none. It is nil if there are none at all.
type Series []float64

// Gap is less than any measurement.
const Gap = -1

// Covered returns how many steps have a value, and which are the first and the last.
func (s Series) Covered() (count, first, last int) {
	for step, value := range s {
		if value == Gap {
			continue
		}
		count++
		if count == 1 {
			first = step
		}
		last = step
	}
	return count, first, last
}

// Peak returns the highest value, or 0.
func (s Series) Peak() (peak float64) {
	for _, value := range s {
		peak = max(peak, value)
	}
	return peak
}

// Reduced returns at most so many values, each the highest of those that it stands for.
func (s Series) Reduced(points int) Series {
	reduced := gaps(min(points, len(s)))
	for i, value := range s {
		at := i * len(reduced) / len(s)
		reduced[at] = max(reduced[at], value)
	}
	return reduced
}

func gaps(steps int) Series { return slices.Repeat(Series{Gap}, steps) }

func (s *Series) raise(w Window, step int, value float64) {
	if *s == nil {
		*s = gaps(w.Steps)
	}
	(*s)[step] = max((*s)[step], value)
}

// Run is one replica's series, from its first step to its last.
type Run struct {
	First  int
	Values Series
}

// Last returns its last step.
func (r Run) Last() int { return r.First + len(r.Values) - 1 }

// EndedBefore reports whether the replica was gone by a step. That step may have only begun, so one short of it is no end.
func (r Run) EndedBefore(step int) bool { return r.Last() < step-1 }

// Steps returns how many have a value.
func (r Run) Steps() int {
	count, _, _ := r.Values.Covered()
	return count
}

func (r Run) raised(step int, value float64) Run {
	if r.Values == nil {
		r.First = step
	}
	if step < r.First {
		r.Values = append(gaps(r.First-step), r.Values...)
		r.First = step
	}
	for r.Last() < step {
		r.Values = append(r.Values, Gap)
	}
	r.Values[step-r.First] = max(r.Values[step-r.First], value)
	return r
}
