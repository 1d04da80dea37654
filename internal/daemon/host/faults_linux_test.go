package host

import (
	"errors"
	"html"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/output"
	pages "github.com/berth-scheduler/berth/internal/output/html"
)

// expectVerdict checks that the page and the JSON agree on it, and that both have some words.
func (r *rehearsal) expectVerdict(verdict string, words ...string) {
	r.t.Helper()
	r.reconcile()
	page, plan := r.render()
	header := map[string]string{"ok": "good", "bad": "bad", "unknown": "undecided"}[verdict]
	if !strings.Contains(plan, `"verdict": "`+verdict+`"`) || !strings.Contains(page, `<header class="`+header+`">`) {
		r.fail("the page and the plan are not both %s:\n%s", verdict, plan)
	}
	for _, part := range words {
		if !strings.Contains(plan, part) || !strings.Contains(html.UnescapeString(page), part) {
			r.fail("the page or the plan lacks %q:\n%s", part, plan)
		}
	}
}

func TestThePageFollowsTheVerdict(t *testing.T) {
	const files = `
apiVersion: berth/v1
kind: NodePool
metadata: {name: node}
spec: {count: 1, allocatable: {cpu: 1, memory: 1Gi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: app, command: [app], resources: {requests: {cpu: 100m}}}]}`
	r := rehearse(t, 0)
	r.apply(files)
	// The second replica waits its turn, which is no failure.
	r.expectVerdict("unknown", "1 replica not ready (db-0)")

	first := r.replicas[0]
	first.waiting["app"] = state.StartError
	r.recordFailure(first, state.Failure{Kind: model.NotStarted, Container: "app", StartError: "cannot pull app: no such image"})
	r.expectVerdict("unknown")
	if r.retryAt.IsZero() {
		r.fail("nothing would look again when the failure has lasted")
	}
	first.Since = first.Since.Add(-3 * time.Minute)
	r.expectVerdict("bad", "1 replica has not been starting for 3 minutes", "cannot pull app: no such image")

	delete(first.waiting, "app")
	r.settle()
	r.expectVerdict("ok")
	first.Containers[0].Streak = 2
	r.expectVerdict("unknown", "crash-looping (db-0)")
	first.Containers[0].Streak = 0
	r.apply(strings.Replace(files, "100m", "2", 1))
	r.settle()
	r.expectVerdict("bad", "its update cannot be placed")
}

// render returns what the site serves.
func (r *rehearsal) render() (page, plan string) {
	r.t.Helper()
	live, err := r.livePlan()
	if err != nil {
		r.t.Fatal(err)
	}
	var asPage, asJSON strings.Builder
	if err := errors.Join(pages.Live(&asPage, live), output.WriteJSON(&asJSON, live)); err != nil {
		r.t.Fatal(err)
	}
	return asPage.String(), asJSON.String()
}
