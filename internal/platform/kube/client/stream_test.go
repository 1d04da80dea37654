package client

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/berth-scheduler/berth/internal/input/contact"
)

// serving is what a server does with one stream, which it is asked to end after the timeout.
type serving func(stream *watch.RaceFreeFakeWatcher, timeout time.Duration)

func servesQuietly(stream *watch.RaceFreeFakeWatcher, timeout time.Duration) {
	time.AfterFunc(timeout, stream.Stop)
}

// watchFor opens one stream after another, as the reflector does, and returns the loss of contact that it was last in.
func watchFor(t *testing.T, s *supervisor, duration time.Duration, serve serving) error {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(time.Second) {
		stream, err := s.open(t.Context(), metav1.ListOptions{},
			func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
				fake := watch.NewRaceFreeFake()
				serve(fake, time.Duration(*options.TimeoutSeconds)*time.Second)
				return fake, nil
			})
		if err != nil {
			t.Fatal(err)
		}
		for event := range stream.ResultChan() {
			if event.Type == watch.Error {
				stream.Stop()
			}
		}
	}
	return s.tracker.Status().Lost
}

func TestOnlyAWatchThatDeliversKeepsContact(t *testing.T) {
	for name, c := range map[string]struct {
		serve serving
		lost  string
	}{
		"quiet": {servesQuietly, ""},
		"cut by a proxy every few seconds": {func(stream *watch.RaceFreeFakeWatcher, _ time.Duration) {
			stream.Add(&corev1.Pod{})
			time.AfterFunc(5*time.Second, stream.Stop)
		}, ""},
		"ended at once": {func(stream *watch.RaceFreeFakeWatcher, _ time.Duration) { stream.Stop() }, "it keeps ending"},
		"opened and refused": {func(stream *watch.RaceFreeFakeWatcher, _ time.Duration) {
			stream.Error(&metav1.Status{Message: "too old"})
		}, "too old"},
		"silent for ever": {func(*watch.RaceFreeFakeWatcher, time.Duration) {}, "the server sends nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tracker := contact.NewTracker("the server", 20*time.Second)
				changes := make(chan contact.Status, 1000)
				go tracker.Run(t.Context(), func(context.Context) error { return nil }, func(status contact.Status) { changes <- status })
				s := &supervisor{tracker: tracker, name: "pods", lifetime: 40 * time.Second}
				s.begin()
				lost := watchFor(t, s, 10*time.Minute, c.serve)
				if (lost == nil) != (c.lost == "") || lost != nil && !strings.Contains(lost.Error(), c.lost) {
					t.Fatalf("got %v, want %q", lost, c.lost)
				}
				if lost := watchFor(t, s, 10*time.Minute, servesQuietly); lost != nil {
					t.Fatalf("with the server mended: %v", lost)
				}
				if want := 2 * min(len(c.lost), 1); len(changes) != want {
					t.Errorf("contact was lost or regained %d times, want %d", len(changes), want)
				}
			})
		})
	}
}
