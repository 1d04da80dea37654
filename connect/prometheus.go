package connect

import (
	"cmp"
	"net/http"
	"time"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/internal/input/prometheus"
)

// PrometheusOptions say how to reach Prometheus, or any server with its API. Only URL is required.
type PrometheusOptions struct {
	// URL has any path that precedes /api/v1.
	URL string
	// Transport is http.DefaultTransport if it is nil. Header is sent with every query, and may hold credentials.
	Transport http.RoundTripper
	Header    http.Header
	// Selector is label matchers that are added to every query, as in cluster=prod.
	Selector string
	// Timeout bounds each query. It is DefaultPrometheusTimeout if it is 0.
	Timeout time.Duration
	// OnProgress, if set, is told of each query before it is sent.
	OnProgress func(message string)
}

// DefaultPrometheusTimeout is long, since one query can cover a week of a whole namespace.
const DefaultPrometheusTimeout = 3 * time.Minute

// Prometheus returns a source of measured use, for [berth.Cluster.Rightsize]. It sends nothing until it is read.
func Prometheus(o PrometheusOptions) (berth.History, error) {
	options := prometheus.Options{
		URL: o.URL, Transport: cmp.Or(o.Transport, http.DefaultTransport), Header: o.Header, Selector: o.Selector,
		Timeout: cmp.Or(o.Timeout, DefaultPrometheusTimeout), Progress: o.OnProgress,
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	client, err := prometheus.NewClient(options)
	if err != nil {
		return nil, err
	}
	return client, nil
}
