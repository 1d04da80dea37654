package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/client-go/transport"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/connect"
)

// prometheusFlags say how to reach the server. No secret is a flag's value, where ps would show it.
type prometheusFlags struct {
	url, selector                 string
	tokenFile, user, passwordFile string
	headers                       []string
	tls                           transport.TLSConfig
	timeout                       time.Duration
}

const (
	tokenVariable    = "BERTH_PROMETHEUS_TOKEN"
	passwordVariable = "BERTH_PROMETHEUS_PASSWORD"
)

func (f *prometheusFlags) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVar(&f.url, "prometheus", "", "the server's `URL`, with any path that precedes /api/v1")
	set.StringVar(&f.selector, "prometheus-selector", "", "add these label `MATCHERS` to every query, as in cluster=prod")
	set.StringVar(&f.tokenFile, "prometheus-token-file", "", "send the bearer token in this `FILE` (default $"+tokenVariable+")")
	set.StringVar(&f.user, "prometheus-user", "", "use basic authentication as `NAME`")
	set.StringVar(&f.passwordFile, "prometheus-password-file", "", "the `FILE` with that user's password (default $"+passwordVariable+")")
	set.StringArrayVar(&f.headers, "prometheus-header", nil, "send this header, as in 'X-Scope-OrgID: shop' (`HEADER`, repeatable)")
	set.StringVar(&f.tls.CAFile, "prometheus-ca", "", "trust the certificate authorities in this PEM `FILE`")
	set.StringVar(&f.tls.CertFile, "prometheus-cert", "", "present the client certificate in this PEM `FILE`")
	set.StringVar(&f.tls.KeyFile, "prometheus-key", "", "the PEM `FILE` with that certificate's key")
	set.BoolVar(&f.tls.Insecure, "prometheus-insecure", false, "do not verify the server's certificate")
	set.DurationVar(&f.timeout, "prometheus-timeout", connect.DefaultPrometheusTimeout, "give up on a query after this `DURATION`")
}

func (f *prometheusFlags) connect(progress *progress) (berth.History, error) {
	switch {
	case f.url == "":
		return nil, errors.New("say where the measurements are, as in --prometheus http://localhost:9090")
	case f.timeout <= 0:
		return nil, errors.New("--prometheus-timeout must be more than 0")
	case (f.tls.CertFile == "") != (f.tls.KeyFile == ""):
		return nil, errors.New("--prometheus-cert and --prometheus-key go together")
	}
	header, err := f.header()
	if err != nil {
		return nil, err
	}
	connection := http.DefaultTransport.(*http.Transport).Clone()
	connection.TLSClientConfig, err = transport.TLSConfigFor(&transport.Config{TLS: f.tls})
	if err != nil {
		return nil, fmt.Errorf("the TLS settings for Prometheus: %w", err)
	}
	return connect.Prometheus(connect.PrometheusOptions{
		URL: f.url, Transport: connection, Header: header, Selector: f.selector, Timeout: f.timeout,
		OnProgress: func(message string) {
			// Any query may be the slow one, so none goes unannounced.
			if progress.terminal != nil {
				progress.show(message)
			}
		},
	})
}

func (f *prometheusFlags) header() (http.Header, error) {
	header := http.Header{}
	for _, line := range f.headers {
		// Whichever of the two separators comes first is the one.
		cut := strings.IndexAny(line, ":=")
		if cut < 0 || !httpguts.ValidHeaderFieldName(line[:cut]) || !httpguts.ValidHeaderFieldValue(line[cut+1:]) {
			return nil, errors.New("--prometheus-header takes 'Name: value', on one line")
		}
		header.Add(line[:cut], strings.TrimSpace(line[cut+1:]))
	}
	switch {
	case f.user != "" && f.tokenFile != "":
		return nil, errors.New("give --prometheus-token-file or --prometheus-user, not both")
	case f.user == "" && f.passwordFile != "":
		return nil, errors.New("--prometheus-password-file needs --prometheus-user")
	case f.user != "":
		password, err := readSecret(f.passwordFile, passwordVariable)
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(f.user+":"+password)))
		return header, err
	}
	token, err := readSecret(f.tokenFile, tokenVariable)
	if token != "" && (f.tokenFile != "" || header.Get("Authorization") == "") {
		header.Set("Authorization", "Bearer "+token)
	}
	return header, err
}

func readSecret(file, variable string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	secret := strings.TrimSpace(text)
	if err != nil || secret == "" || !httpguts.ValidHeaderFieldValue(secret) {
		return "", fmt.Errorf("%s must hold one line of text", file)
	}
	return secret, nil
}
