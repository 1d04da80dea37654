// Package prometheus reads what containers used from a Prometheus-compatible API.
package prometheus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	promapi "github.com/prometheus/client_golang/api"
)

// Options say how to reach a server, and which of its series count.
type Options struct {
	// URL may have a path prefix, and a user and password.
	URL       string
	Transport http.RoundTripper
	// Header is sent with every request. Its values are treated as secrets.
	Header http.Header
	// Selector is label matchers, as in cluster="prod".
	Selector string
	// Timeout bounds one request.
	Timeout time.Duration
	// Progress, if set, is told what is being waited for.
	Progress func(string)
}

// Client reads from one server. It is safe for concurrent use.
type Client struct {
	transport promapi.Client
	header    http.Header
	// name is the server's URL without its credentials.
	name     string
	selector []string
	progress func(string)
}

// NewClient sends nothing yet.
func NewClient(options Options) (*Client, error) {
	address, err := url.Parse(options.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		// The text is left out: it may hold a password.
		return nil, errors.New("--prometheus takes a URL such as http://localhost:9090 or https://mimir.example.com/prometheus")
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/api/v1")
	c := &Client{name: address.Scheme + "://" + address.Host + address.Path, header: options.Header.Clone(), progress: options.Progress}
	if c.progress == nil {
		c.progress = func(string) {}
	}
	c.selector, err = parseSelector(options.Selector)
	if err != nil {
		return nil, err
	}
	c.transport, err = promapi.NewClient(promapi.Config{Address: address.String(), Client: &http.Client{
		Transport: options.Transport, Timeout: options.Timeout,
		// Following a redirect would drop the query, and could hand the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	return c, err
}

// String names the server, without its credentials.
func (c *Client) String() string { return c.name }

// sender adds the headers, waits out a busy server, and turns refusals into errors that say what to do.
type sender struct {
	promapi.Client
	header   http.Header
	progress func(string)
	// partial is set if the last answer had VictoriaMetrics' isPartial, which the library drops.
	partial bool
}

const (
	mostAttempts = 6
	firstPause   = 250 * time.Millisecond
	longestPause = time.Minute
)

// tooLargeError is a refusal that a smaller query might avoid.
type tooLargeError struct {
	// answer describes what the server said.
	answer string
	// tooManySeries is set if the server blames the number of series, which a shorter time range would not lower.
	tooManySeries bool
}

func (e *tooLargeError) Error() string { return "the query is too large for the server: " + e.answer }

var (
	// Prometheus, Thanos, Mimir and VictoriaMetrics each word their limits in their own way.
	limitWords = regexp.MustCompile(`(?i)too many|too large|too long|exceed|limit|more than`)
	// These come with a 5xx, but sending the same again would not help.
	overrunWords = regexp.MustCompile(`"errorType": ?"timeout"|ResourceExhausted`)
	// A label named isPartial cannot match this, since a label's value is in quotes.
	partialField = regexp.MustCompile(`"isPartial"\s*:\s*true`)
)

func (s *sender) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	for name, values := range s.header {
		request.Header[name] = values
	}
	if host := s.header.Get("Host"); host != "" {
		request.Host = host
	}
	for attempt := 1; ; attempt++ {
		response, body, err := s.Client.Do(ctx, request)
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // its text has the URL, with the user's name and the query
		}
		if err != nil {
			return nil, nil, err
		}
		status := response.StatusCode
		busy := status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
		switch {
		case status/100 == 2:
			s.partial = partialField.Match(body)
			return response, body, nil
		case status == http.StatusRequestEntityTooLarge, status >= 500 && overrunWords.Match(body),
			(status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && limitWords.Match(body),
			status == http.StatusGatewayTimeout && attempt > 1:
			tooManySeries := bytes.Contains(body, []byte("series")) && !bytes.Contains(body, []byte("points"))
			return response, body, &tooLargeError{s.describe(response, body), tooManySeries}
		case !busy:
			// The library tries GET after some of these, and for that needs the response.
			return response, body, errors.New(s.describe(response, body))
		case attempt == mostAttempts:
			return response, body, fmt.Errorf("after %d attempts, %s", attempt, s.describe(response, body))
		}
		pause := max(firstPause<<(attempt-1), min(retryAfter(response), longestPause))
		s.progress(fmt.Sprintf("The server answered %d; trying again in %s", status, pause))
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(pause):
		}
		request = request.Clone(ctx)
		if request.GetBody != nil {
			request.Body, err = request.GetBody()
			if err != nil {
				return nil, nil, err
			}
		}
	}
}

func retryAfter(response *http.Response) time.Duration {
	value := response.Header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseInt(value, 10, 16)
	return time.Duration(seconds) * time.Second
}

func (s *sender) describe(response *http.Response, body []byte) string {
	said := fmt.Sprintf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	to, err := response.Location()
	switch {
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return said + "; check --prometheus-token-file or --prometheus-user, and for a tenant --prometheus-header 'X-Scope-OrgID: NAME'"
	case response.StatusCode == http.StatusNotFound:
		return said + "; the URL must include any path that precedes /api/v1, such as /prometheus"
	case err == nil:
		return said + ", which points to " + to.Scheme + "://" + to.Host + to.Path +
			"; berth follows no redirect, so give the final URL and its credentials"
	}
	var answer struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(body, &answer) != nil {
		answer.Error = string(body)
	}
	for _, secret := range s.secrets(response.Request) {
		if len(secret) > 3 {
			answer.Error = strings.ReplaceAll(answer.Error, secret, "…")
		}
	}
	if text := strings.TrimSpace(answer.Error); text != "" && text[0] != '<' {
		said += fmt.Sprintf(": %.300s", text)
	}
	return said
}

// secrets lists the credentials that an error message would give away if the server quoted the request.
func (s *sender) secrets(sent *http.Request) []string {
	_, password, _ := sent.BasicAuth()
	all := []string{sent.Header.Get("Authorization"), password}
	for _, values := range s.header {
		all = append(all, values...)
	}
	for _, value := range all {
		// A token may be quoted without its scheme.
		all = append(all, value[strings.LastIndexByte(value, ' ')+1:])
	}
	return all
}
