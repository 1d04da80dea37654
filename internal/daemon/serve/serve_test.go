package serve

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/api"
)

func TestRoutes(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "things_total"}))
	var starting atomic.Bool
	server, err := Listen("0", Site{
		Plan: func() (*api.LivePlan, error) {
			if starting.Load() {
				return nil, errors.New("no plan yet")
			}
			return &api.LivePlan{Plan: &api.Plan{Answer: api.Answer{APIVersion: api.Version}}}, nil
		},
		Metrics: registry,
		Ready:   func() error { return errors.New("still reading") },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if _, err := Listen(server.Address(), Site{}); err == nil || !strings.HasSuffix(err.Error(), "choose another address with --listen") {
		t.Errorf("on an address that is taken, got %v", err)
	}
	for _, c := range []struct {
		method, path, host string
		status             int
		body               string
	}{
		{"GET", "/", "", 200, "<!doctype html>"},
		{"GET", "/", "localhost:9000", 200, "<!doctype html>"},
		{"GET", "/", "[::1]", 200, "<!doctype html>"},
		{"HEAD", "/", "", 200, ""},
		{"GET", "/", "rebound.example:9000", 403, "berth is listening on loopback"},
		{"POST", "/", "", 405, "Method Not Allowed"},
		{"GET", "/other", "", 404, "404"},
		{"GET", "/plan.json", "", 200, "{\n  \"apiVersion\": \"berth/v1\""},
		{"GET", "/plan.json", "", 503, "no plan yet"},
		{"GET", "/metrics", "", 200, "# HELP things_total"},
		{"GET", "/healthz", "", 200, "ok"},
		{"GET", "/readyz", "", 503, "still reading"},
	} {
		starting.Store(c.status == http.StatusServiceUnavailable)
		request, err := http.NewRequestWithContext(t.Context(), c.method, "http://"+server.Address()+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != c.status || !strings.HasPrefix(string(body), c.body) {
			t.Errorf("%s %s for %q: %d %q, want %d %q", c.method, c.path, c.host, response.StatusCode, body, c.status, c.body)
		}
	}
	if second, err := Listen(server.Address(), Site{}); err == nil {
		second.Close()
		t.Error("a port in use was accepted")
	}
}

func TestAnAddressWithNoHostIsLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "0.0.0.0:80": "0.0.0.0:80", "[::]:80": "[::]:80",
	} {
		if got := withHost(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
