package contact

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const staleAfter = 20 * time.Second

// server runs on the clock of a synctest bubble.
type server struct {
	*Tracker
	answer  atomic.Pointer[func(context.Context) error]
	changes chan Status
}

func startServer(t *testing.T) *server {
	s := &server{Tracker: NewTracker("the server", staleAfter), changes: make(chan Status, 100)}
	s.answers(healthy)
	go s.Run(t.Context(), func(ctx context.Context) error { return (*s.answer.Load())(ctx) }, func(status Status) { s.changes <- status })
	return s
}

func (s *server) answers(with func(context.Context) error) { s.answer.Store(&with) }

func healthy(context.Context) error { return nil }

// expect waits, and then checks the cause of a loss ("" for none) and how many changes have been told.
func (s *server) expect(t *testing.T, wait time.Duration, cause string, changes int) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	lost := s.Status().Lost
	if (lost == nil) != (cause == "") || lost != nil && !strings.Contains(lost.Error(), cause) || len(s.changes) != changes {
		t.Fatalf("got %v after %d changes, want %q after %d", lost, len(s.changes), cause, changes)
	}
}

func TestAServerThatFailsOrHangsIsLostOnceAndRegained(t *testing.T) {
	for cause, answer := range map[string]func(context.Context) error{
		"refused": func(context.Context) error { return errors.New("refused") },
		"it does not answer": func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := startServer(t)
			s.expect(t, time.Hour, "", 0)
			last := time.Now()
			s.answers(answer)
			s.expect(t, staleAfter, "", 0)
			s.expect(t, time.Second, cause, 1)
			s.expect(t, time.Hour, cause, 1)
			if got := s.Status().Last; !got.Equal(last) {
				t.Errorf("the last contact is given as %v, and was at %v", got, last)
			}
			s.answers(healthy)
			s.expect(t, staleAfter, "", 2)
		})
	}
}

func TestAStreamThatKeepsFailingIsLostThoughPingsAreAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startServer(t)
		for range 10 {
			s.Interrupted("pods", time.Now(), errors.New("it ended"))
			s.expect(t, staleAfter/2, "", 0)
			s.Resumed("pods")
		}
		first := time.Now()
		for range staleAfter / time.Second {
			s.Interrupted("pods", time.Now(), errors.New("forbidden"))
			s.expect(t, time.Second, "", 0)
		}
		s.expect(t, time.Second, "the watch of pods is down: forbidden", 1)
		if got := s.Status().Last; !got.Equal(first) {
			t.Errorf("the last contact is given as %v, and was at %v", got, first)
		}
		s.Resumed("pods")
		s.expect(t, time.Second, "", 2)
	})
}
