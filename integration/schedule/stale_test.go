//go:build integration

package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/integration/rig"
)

// staleAfter leaves a busy machine time to answer.
const staleAfter = "--stale-after=4s"

// outage stands between one berth and the API server, and spoils some requests between its begin and its end.
type outage struct {
	spoils func(*http.Request) bool
	answer func(http.ResponseWriter, *http.Request)

	mutex sync.Mutex
	// phase ends, and with it every request that it spoils or would spoil, when the outage begins or ends.
	phase    context.Context
	endPhase context.CancelFunc
	active   bool
}

func (o *outage) set(active bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.endPhase != nil {
		o.endPhase()
	}
	o.active = active
	o.phase, o.endPhase = context.WithCancel(context.Background())
}

func (o *outage) intercept(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if !o.spoils(r) {
		server.ServeHTTP(w, r)
		return
	}
	o.mutex.Lock()
	phase, active := o.phase, o.active
	o.mutex.Unlock()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(phase, cancel)()
	if active {
		o.answer(w, r.WithContext(ctx))
	} else {
		server.ServeHTTP(w, r.WithContext(ctx))
	}
}

func isPodWatch(r *http.Request) bool {
	return r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/pods")
}

func hang(_ http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

func openStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.(http.Flusher).Flush()
}

// livePlan is the part of /plan.json that says how far to trust it.
type livePlan struct {
	Verdict     string
	Stale       bool
	LastContact time.Time
	Notes       []struct{ ID, Effect, Message string }
}

func (b *berth) awaitPlan(verdict string, stale bool) (plan livePlan) {
	b.t.Helper()
	rig.Eventually(b.t, "the verdict "+verdict, func() error {
		text, err := b.get("/plan.json")
		plan = livePlan{}
		if err := errors.Join(err, json.Unmarshal([]byte(text), &plan)); err != nil {
			return errors.Join(b.Alive(), err)
		}
		if plan.Verdict != verdict || plan.Stale != stale {
			return fmt.Errorf("it serves %s", text)
		}
		return nil
	})
	return plan
}

// awaitStale checks that every route says so, and returns the time of the last contact.
func (b *berth) awaitStale(cause string) time.Time {
	b.t.Helper()
	b.awaitLogged("lost contact with the API server")
	b.awaitServed("/plan.json", cause)
	plan := b.awaitPlan("unknown", true)
	if len(plan.Notes) == 0 || plan.Notes[0].ID != "stale" || plan.Notes[0].Effect != "gap" {
		b.t.Errorf("the notes are %+v", plan.Notes)
	}
	b.awaitServed("/", "This page is stale", "Last contact with the API server: "+plan.LastContact.Format("2006-01-02 15:04:05 UTC"))
	b.awaitServed("/metrics", fmt.Sprint("berth_last_contact_timestamp_seconds ", float64(plan.LastContact.Unix())))
	if _, err := b.get("/readyz"); err == nil || rig.Mentions(err.Error(), "503", "has not been in full contact") != nil {
		b.t.Errorf("/readyz gives the error %v", err)
	}
	b.awaitServed("/healthz", "ok")
	return plan.LastContact
}

func TestLostContactIsToldAndQuietIsNot(t *testing.T) {
	c := newCluster(t)
	c.addNode("n1", "4")
	c.addPod("web", "1", on("n1"))
	outages := map[string]*outage{
		"it does not answer": {spoils: func(*http.Request) bool { return true }, answer: hang},
		"the watch of pods is down: no longer allowed": {spoils: isPodWatch, answer: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no longer allowed", http.StatusForbidden)
		}},
		"the watch of pods is down: the cache is broken": {spoils: isPodWatch, answer: func(w http.ResponseWriter, _ *http.Request) {
			openStream(w)
			fmt.Fprint(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","code":500,"message":"the cache is broken"}}`)
		}},
		"the watch of pods is down: the server sends nothing on it": {spoils: isPodWatch, answer: func(w http.ResponseWriter, r *http.Request) {
			openStream(w)
			<-r.Context().Done()
		}},
	}
	dryRun := func(intercept rig.Interceptor) *berth {
		return c.launch("berth-dry-run", intercept, "schedule", "--dry-run", staleAfter)
	}
	quiet, cutOff := dryRun(passThrough), map[string]*berth{}
	for cause, o := range outages {
		o.set(false)
		cutOff[cause] = dryRun(o.intercept)
	}
	// A leader loses its lease too, and must go on showing what it last knew.
	hung := outages["it does not answer"]
	cutOff["has not been in full contact"] = c.start(hung.intercept, staleAfter, "--leader-elect", "--leader-elect-lease-duration=4s")
	for _, b := range cutOff {
		b.awaitReady().awaitPlan("ok", false)
	}
	quiet.awaitReady()
	for _, o := range outages {
		o.set(true)
	}
	began := time.Now()
	for cause, b := range cutOff {
		if last := b.awaitStale(cause); last.After(began.Add(time.Second)) {
			t.Errorf("%s: the last contact is given as %v, and the outage began at %v", cause, last, began)
		}
	}
	c.addPod("big", "8")
	for _, o := range outages {
		o.set(false)
	}
	for _, b := range cutOff {
		b.awaitLogged("regained contact with the API server")
		b.awaitPlan("bad", false)
		b.awaitReady()
	}
	// It has by now gone through the end of each of its watches, with no change to report on most.
	if plan := quiet.awaitPlan("bad", false); !plan.LastContact.After(began) || strings.Contains(quiet.Log(), "lost contact") {
		t.Errorf("with a healthy server, the last contact is at %v and the log says:\n%s", plan.LastContact, quiet.Log())
	}
}
