// Package serve is the read-only HTTP side of the commands that keep running.
package serve

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output"
	"github.com/berth-scheduler/berth/internal/output/html"
)

// Site is what a server shows. Its functions are called concurrently.
type Site struct {
	// Plan returns what is served both as a page and as JSON.
	Plan func() (*api.LivePlan, error)
	// Costly is set if that can take long, so that it has to be throttled.
	Costly  bool
	Metrics prometheus.Gatherer
	// Ready returns why the command is not yet doing its job, or nil.
	Ready func() error
}

// Server serves a site until it is closed.
type Server struct {
	http    *http.Server
	address string
}

const closeTimeout = 2 * time.Second

// Listen starts to serve. An address with no host, such as ":8080" or "8080", is on loopback.
func Listen(address string, site Site) (*Server, error) {
	listener, err := net.Listen("tcp", withHost(address))
	if err != nil {
		return nil, fmt.Errorf("cannot serve on %s: %w; choose another address with --listen", address, err)
	}
	handler := site.routes()
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		handler = localOnly(handler)
	}
	server := &Server{address: listener.Addr().String(), http: &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}}
	go server.http.Serve(listener) //nolint:errcheck // it retries what can be retried, and ends when closed
	return server, nil
}

// Address is the host and port being served, with the real port in place of 0.
func (s *Server) Address() string { return s.address }

// Close lets answers under way finish, for a moment, and stops.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}

func withHost(address string) string {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		return "127.0.0.1:" + port
	}
	return address
}

func (s Site) routes() http.Handler {
	mux := http.NewServeMux()
	page, document := s.rendered(html.Live), s.rendered(output.WriteJSON[api.LivePlan])
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { send(w, "text/html; charset=utf-8", page) })
	mux.HandleFunc("GET /plan.json", func(w http.ResponseWriter, _ *http.Request) { send(w, "application/json", document) })
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

// rendered returns a function that gives the plan in one format.
func (s Site) rendered(write func(io.Writer, *api.LivePlan) error) func() ([]byte, error) {
	render := func() ([]byte, error) {
		plan, err := s.Plan()
		if err != nil {
			return nil, err
		}
		var body bytes.Buffer
		err = write(&body, plan)
		return body.Bytes(), err
	}
	if s.Costly {
		return Throttle(render)
	}
	return render
}

// send sends all of a document or none of it.
func send(w http.ResponseWriter, contentType string, render func() ([]byte, error)) {
	w.Header().Set("Cache-Control", "no-store")
	body, err := render()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(body) // a client that has left needs no answer
}

// localOnly refuses a request for a name that someone else could point at loopback.
// Otherwise any web page could read the report through the user's browser.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") {
			http.Error(w, "berth is listening on loopback, and answers only to localhost or an IP address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
