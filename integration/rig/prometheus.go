//go:build integration

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Prometheus is a server on loopback.
type Prometheus struct {
	// URL includes the path prefix.
	URL     string
	dir     string
	daemons daemons
}

// PrometheusOptions may all be left out.
type PrometheusOptions struct {
	// Blocks is a folder from Backfill. The server gets a copy.
	Blocks string
	// Scrape is an address whose /metrics is read every second.
	Scrape string
	Prefix string
	Flags  []string
}

// Backfill turns a file in the OpenMetrics format into a folder of blocks.
func Backfill(openMetrics, blocks string) error {
	if err := requirePrograms("promtool"); err != nil {
		return err
	}
	// With the default of two hours, a week takes twenty times as long.
	_, err := output(Environment(filepath.Dir(blocks)), "promtool", "tsdb", "create-blocks-from", "--max-block-duration=168h", "openmetrics", openMetrics, blocks)
	return err
}

// StartPrometheus returns once the server answers queries.
func StartPrometheus(options PrometheusOptions) (_ *Prometheus, err error) {
	if err := requirePrograms("prometheus"); err != nil {
		return nil, err
	}
	p := &Prometheus{}
	p.dir, err = os.MkdirTemp("", "berth-prometheus-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = p.Stop() // The first error says more.
		}
	}()
	config := "{}"
	if options.Scrape != "" {
		config = fmt.Sprintf("scrape_configs: [{job_name: berth, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", options.Scrape)
	}
	if err := os.WriteFile(filepath.Join(p.dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	if options.Blocks != "" {
		if err := os.CopyFS(filepath.Join(p.dir, "data"), os.DirFS(options.Blocks)); err != nil {
			return nil, err
		}
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	address := localURL("http", ports[0])
	p.URL = address + options.Prefix
	flags := append([]string{"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.external-url=" + p.URL,
		"--web.listen-address=" + strings.TrimPrefix(address, "http://")}, options.Flags...)
	if _, err := p.daemons.start("prometheus", p.dir, exec.Command("prometheus", flags...)); err != nil {
		return nil, err
	}
	return p, p.daemons.await("Prometheus", p.ready)
}

func (p *Prometheus) ready() error {
	_, err := Get(p.URL + "/-/ready")
	return err
}

// Stop ends the server and removes its data.
func (p *Prometheus) Stop() error {
	p.daemons.stop()
	return os.RemoveAll(p.dir)
}
