package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// probeFailure is why a probe has a container restarted.
type probeFailure struct {
	kind    model.FailureKind
	message string
}

// probe runs a container's probes until the context ends, or one fails often enough to restart it.
func (s *supervisor) probe(ctx context.Context, container driver.Container, probeFailed chan<- *probeFailure) {
	c := s.task.Container
	setReady := func(ready bool) {
		if ready != s.isReady() {
			s.update(func() { s.status.Ready = ready })
		}
	}
	fail := func(kind model.FailureKind, name string, p *spec.Probe, err error) {
		probeFailed <- &probeFailure{kind, fmt.Sprintf("failed its %s %s (%v)", name, english.Count(p.Failures, "time"), err)}
	}
	if c.Startup != nil {
		for err := range results(ctx, container, c.Startup) {
			if err != nil {
				fail(model.StartupFailed, "startup probe", c.Startup, err)
				return
			}
			break
		}
	}
	if ctx.Err() != nil {
		return
	}
	s.markStarted()
	if s.specUnknown {
		return
	}
	var readiness sync.WaitGroup
	defer readiness.Wait()
	health := c.Liveness != nil && c.Liveness.Health
	if c.Readiness != nil {
		readiness.Go(func() {
			for err := range results(ctx, container, c.Readiness) {
				setReady(err == nil)
			}
		})
	} else if !health && c.Role != spec.Init {
		setReady(true)
	}
	if c.Liveness == nil {
		return
	}
	for err := range results(ctx, container, c.Liveness) {
		switch {
		case err != nil && health:
			fail(model.Unhealthy, "health check", c.Liveness, err)
			return
		case err != nil:
			fail(model.LivenessFailed, "liveness probe", c.Liveness, err)
			return
		case health:
			setReady(true)
		}
	}
}

func (s *supervisor) isReady() (ready bool) {
	s.locked(func() { ready = s.status.Ready })
	return ready
}

// results yields each outcome that has come often enough in a row to count.
func results(ctx context.Context, container driver.Container, p *spec.Probe) iter.Seq[error] {
	return func(yield func(error) bool) {
		successes, failures, everPassed := 0, 0, false
		for next := container.Started().Add(p.Delay); sleep(ctx, time.Until(next)); {
			next = time.Now().Add(p.Period)
			err := check(ctx, container, p)
			switch {
			case ctx.Err() != nil:
				return
			case err == nil:
				successes++
				failures = 0
				everPassed = true
			case everPassed || time.Since(container.Started()) > p.Lenient:
				successes, failures = 0, failures+1
			}
			if (err == nil && successes >= p.Successes || err != nil && failures >= max(p.Failures, 1)) && !yield(err) {
				return
			}
		}
	}
}

// prober is like the kubelet's: it uses no proxy, keeps no connection, checks no certificate,
// and takes a redirect to another host for a success.
var prober = &http.Client{
	Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(next *http.Request, before []*http.Request) error {
		switch {
		case next.URL.Hostname() != before[0].URL.Hostname():
			return http.ErrUseLastResponse
		case len(before) >= 10:
			return errors.New("stopped after 10 redirects")
		}
		return nil
	},
}

// check probes once. Its error holds nothing that the container printed, and no URL, since either may be secret.
func check(ctx context.Context, container driver.Container, p *spec.Probe) (err error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	switch address := net.JoinHostPort(cmp.Or(p.Host, container.Address()), strconv.Itoa(p.Port)); {
	case p.Exec != nil:
		err = container.Exec(ctx, p.Exec)
	case p.Scheme != "":
		err = get(ctx, p.Scheme+"://"+address+"/"+strings.TrimPrefix(p.Path, "/"), p.Headers)
	default:
		var connection net.Conn
		connection, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			_ = connection.Close() // it has answered already
		}
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer within %s", p.Timeout)
	}
	return err
}

func get(ctx context.Context, address string, headers [][2]string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	for _, header := range headers {
		request.Header.Add(header[0], header[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := prober.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	return nil
}
