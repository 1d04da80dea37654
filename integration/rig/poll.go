//go:build integration

package rig

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

const (
	// patience only keeps a broken run from hanging, so it is generous.
	patience     = 2 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// errHopeless ends a wait early.
var errHopeless = errors.New("gave up")

// poll tries until attempt succeeds.
func poll(goal string, attempt func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if errors.Is(err, errHopeless) || time.Now().After(deadline) {
			return fmt.Errorf("waiting for %s: %w", goal, err)
		}
		time.Sleep(pollInterval)
	}
}

// Eventually fails the test unless attempt succeeds in the end. It is for outcomes that can
// follow a pause longer than Settle waits, such as a controller's back-off.
func Eventually(t testing.TB, goal string, attempt func() error) {
	t.Helper()
	check(t, poll(goal, attempt))
}

// pollUntilStill waits until observe has succeeded, with the same fingerprint, throughout
// quiet. No orchestrator says when it is done, and between two steps it can look so.
func pollUntilStill(goal string, quiet time.Duration, observe func() (fingerprint string, err error)) error {
	var last string
	var since time.Time
	return poll(goal, func() error {
		began := time.Now()
		fingerprint, err := observe()
		if err != nil {
			since = time.Time{}
			return err
		}
		if since.IsZero() || fingerprint != last {
			last, since = fingerprint, time.Now()
		}
		if began.Sub(since) < quiet {
			return errors.New("it keeps changing")
		}
		return nil
	})
}
