//go:build integration

package rightsize

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/integration/rig"
)

func TestQueriesAreSplitToFitTheSampleLimit(t *testing.T) {
	limited, err := rig.StartPrometheus(rig.PrometheusOptions{Blocks: blocks, Prefix: "/behind/a/path", Flags: []string{"--query.max-samples=2000"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = limited.Stop() })
	var refusals atomic.Int32
	front := gateway(t, limited.URL, func(w http.ResponseWriter, r *http.Request, real *httptest.ResponseRecorder) bool {
		if real.Code == http.StatusUnprocessableEntity {
			refusals.Add(1)
		}
		return false
	})
	front.Start()
	inputs := []string{"-f", shop(t), "-f", manifests(t, troubled("pinned", "{}"), troubled("counted", "{}")), "--until", weekEnds.Format(time.RFC3339)}
	split := ask(t, 0, append(inputs, "--prometheus", front.URL)...)
	whole := ask(t, 0, inputs...)
	expectShop(t, split)
	for i, want := range whole.Recommendations {
		got := split.Recommendations[i]
		near(t, "the throttled ratio", got.Usage.ThrottledRatio, want.Usage.ThrottledRatio)
		got.Usage.ThrottledRatio = want.Usage.ThrottledRatio
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if refusals.Load() == 0 {
		t.Error("the server refused no query")
	}
	expectShop(t, ask(t, 0, "-f", shop(t), "--prometheus", limited.URL+"/"))
}

// gateway stands in front of a real server. Unless intercept answers, the server's answer is passed on.
func gateway(t *testing.T, target string, intercept func(http.ResponseWriter, *http.Request, *httptest.ResponseRecorder) bool) *httptest.Server {
	address, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(address)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		real := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		proxy.ServeHTTP(real, r)
		if !intercept(w, r, real) {
			w.WriteHeader(real.Code)
			_, _ = io.Copy(w, real.Body) // berth reports an answer that is cut short
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// through runs a gateway in front of the week, and returns the flag that names it.
func through(t *testing.T, intercept func(http.ResponseWriter, *http.Request, *httptest.ResponseRecorder) bool) string {
	server := gateway(t, prometheus.URL, intercept)
	server.Start()
	return "--prometheus=" + server.URL
}

func refuse(w http.ResponseWriter, status int, message string) bool {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"status": "error", "errorType": "execution", "error": %q}`, message)
	return true
}

func TestQueriesAreSplitToFitALimitOnSeries(t *testing.T) {
	front := through(t, func(w http.ResponseWriter, _ *http.Request, real *httptest.ResponseRecorder) bool {
		return bytes.Count(real.Body.Bytes(), []byte(`"metric"`)) > 20 && refuse(w, 422, "the query exceeded the maximum number of series")
	})
	if r := ask(t, 0, front, "-f", manifests(t, deployment("many", "web", generous))).expect(t, "web", "app", "100m/ 160Mi/160Mi"); r.Data.Replicas != 120 {
		t.Errorf("it found %d replicas, want 120", r.Data.Replicas)
	}
	hopeless := through(t, func(w http.ResponseWriter, _ *http.Request, _ *httptest.ResponseRecorder) bool {
		return refuse(w, 422, "too many samples")
	})
	_, stderr := berth(t, "", 2, hopeless, "-f", shop(t))
	rig.ExpectMentions(t, stderr, "however it is split", "too many samples")
}

func TestQueriesGrowWithNamespacesAndNotWithPods(t *testing.T) {
	var count atomic.Int32
	front := through(t, func(http.ResponseWriter, *http.Request, *httptest.ResponseRecorder) bool { return count.Add(1) < 0 })
	queries := func(documents ...string) int32 {
		ask(t, 0, front, "-f", manifests(t, documents...))
		return count.Swap(0)
	}
	few, many := deployment("few", "web", generous), deployment("many", "web", generous)
	if one, hundreds, both := queries(few), queries(many, deployment("many", "other", generous)), queries(few, many); one != hundreds || both != 2*one {
		t.Errorf("%d queries for 1 pod, %d for 120, and %d for both namespaces", one, hundreds, both)
	}
}

func TestABusyServerIsWaitedFor(t *testing.T) {
	var count atomic.Int32
	var firstAt, waited atomic.Int64
	front := through(t, func(w http.ResponseWriter, _ *http.Request, _ *httptest.ResponseRecorder) bool {
		switch count.Add(1) {
		case 1:
			firstAt.Store(time.Now().UnixNano())
			w.Header().Set("Retry-After", "1")
			return refuse(w, http.StatusTooManyRequests, "rate limit exceeded")
		case 2:
			waited.Store(time.Now().UnixNano() - firstAt.Load())
		case 4, 5:
			return refuse(w, http.StatusServiceUnavailable, "starting")
		case 7, 8:
			return refuse(w, http.StatusGatewayTimeout, "")
		}
		return false
	})
	expectShop(t, ask(t, 0, front, "-f", shop(t)))
	if pause := time.Duration(waited.Load()); pause < time.Second {
		t.Errorf("it was told to wait 1s, and waited %s", pause)
	}
}

func TestAPartialAnswerGivesNoRecommendation(t *testing.T) {
	adding := func(field string) string {
		return through(t, func(_ http.ResponseWriter, _ *http.Request, real *httptest.ResponseRecorder) bool {
			real.Body = bytes.NewBufferString("{" + field + "," + real.Body.String()[1:])
			return false
		})
	}
	ask(t, 2, adding(`"warnings": ["a store is down"]`), "-f", shop(t)).expect(t, "web", "app", "none", "partial", "a store is down")
	ask(t, 2, adding(`"isPartial":true`), "-f", shop(t)).expect(t, "web", "app", "none", "partial", "isPartial")
	expectShop(t, ask(t, 0, adding(`"isPartial":false`), "-f", shop(t)))
}

// Prometheus 2 has no quoted names, so a gateway turns this one into that of the week's label.
func TestALabelsNameMayBeAnyText(t *testing.T) {
	address, err := url.Parse(prometheus.URL)
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := strings.ReplaceAll(r.FormValue("query"), `"k8s.cluster.né"=`, "cluster=")
		r.Form.Set("query", query)
		forwarded := httptest.NewRequestWithContext(r.Context(), http.MethodGet, r.URL.Path+"?"+r.Form.Encode(), nil)
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, forwarded)
	}))
	t.Cleanup(front.Close)
	a := ask(t, 0, "--prometheus", front.URL, "-f", manifests(t, deployment("fleet", "web", generous)), "--prometheus-selector", `{"k8s.cluster.né"="staging"}`)
	a.expect(t, "web", "app", "100m/ 160Mi/160Mi")
}

func TestCredentialsReachTheServerAndNoReport(t *testing.T) {
	const secret = "hunter2-hunter2"
	server := gateway(t, prometheus.URL, func(w http.ResponseWriter, r *http.Request, _ *httptest.ResponseRecorder) bool {
		user, password, _ := r.BasicAuth()
		known := user == "ann" && password == secret || r.Header.Get("Authorization") == "Bearer "+secret || len(r.TLS.PeerCertificates) > 0
		if r.Header.Get("X-Scope-OrgID") == "echo" {
			return refuse(w, http.StatusBadRequest, "no good: "+r.Header.Get("Authorization")+" "+password)
		}
		return (!known || r.Header.Get("X-Scope-OrgID") != "shop") && refuse(w, http.StatusUnauthorized, "")
	})
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	save := func(kind string, der []byte) string {
		return rig.WriteFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	certificate := save("CERTIFICATE", server.Certificate().Raw)
	secretFile := rig.WriteFile(t, "secret", secret+"\n")
	common := []string{"-f", manifests(t, deployment("few", "web", generous)), "--prometheus", server.URL}
	for _, credentials := range [][]string{
		{"--prometheus-token-file", secretFile},
		{"--prometheus-user", "ann", "--prometheus-password-file", secretFile},
		{"--prometheus", strings.Replace(server.URL, "//", "//ann:"+secret+"@", 1)},
		{"--prometheus-cert", certificate, "--prometheus-key", save("PRIVATE KEY", key)},
	} {
		args := slices.Concat(common, credentials, []string{"--prometheus-ca", certificate})
		report, stderr := berth(t, "", 0, append(args, "--prometheus-header", "X-Scope-OrgID: shop")...)
		_, complaint := berth(t, "", 2, append(args, "--prometheus-header", "X-Scope-OrgID: echo")...)
		rig.ExpectMentions(t, report, "1 → 100m")
		if all := report + stderr + complaint; strings.Contains(all, secret) || strings.Contains(all, "YW5uOmh1bnRlcj") {
			t.Errorf("%v: the secret is in\n%s", credentials, all)
		}
	}
	_, stderr := berth(t, "", 2, common...)
	rig.ExpectMentions(t, stderr, "certificate")
	_, stderr = berth(t, "", 2, append(common, "--prometheus-insecure")...)
	rig.ExpectMentions(t, stderr, "401", "--prometheus-token-file")
}
