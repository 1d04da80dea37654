package rightsize

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestStepsCoverTheWholeWindowAndLittleElse(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		step := time.Duration(1+random.IntN(600)) * time.Second
		until := time.UnixMilli(1.8e12 + random.Int64N(1e9))
		length := step + time.Duration(random.IntN(100_000))*time.Second
		w, err := NewWindow(until, length, step)
		early, late := until.Add(-length).Sub(w.Start), w.End(w.Steps-1).Sub(until)
		if err != nil || early < 0 || early > step || late < 0 || late > step || w.StepEndingAt(w.End(7)) != 7 {
			t.Fatalf("%+v (%v) starts %s early and ends %s late", w, err, early, late)
		}
	}
}
