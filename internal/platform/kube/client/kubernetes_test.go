package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
)

// These tests stage what a real server does only after minutes, or when it is broken.

type reply struct {
	status int
	body   string
}

// These stand for a status where the connection is cut.
const (
	cutAtOnce = iota
	cutMidway
)

func page(name, next string) reply {
	return reply{http.StatusOK, fmt.Sprintf(`{"metadata":{"continue":%q},"items":[{"metadata":{"name":%q}}]}`, next, name)}
}

func failure(status int, reason, next string) reply {
	return reply{status, fmt.Sprintf(
		`{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"metadata":{"continue":%q}}`, status, reason, next)}
}

func clusterAt(t *testing.T, server string) live.Cluster {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf("clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: test, context: {cluster: c}}]", server)
	if err := os.WriteFile(kubeconfig, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cluster, err := client.Find(kubeconfig, "test")
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

// exchange is the reply to the next request for some page of the Services. Other lists are empty.
type exchange struct {
	token string
	reply
}

func readServices(t *testing.T, script []exchange) (names []string, coverage snapshot.Coverage, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := reply{http.StatusOK, `{"items":[]}`}
		if path.Base(r.URL.Path) == "services" {
			if token := r.URL.Query().Get("continue"); len(script) == 0 || token != script[0].token {
				t.Errorf("a page is asked for with the token %q, where %+v is left", token, script)
				return
			}
			answer, script = script[0].reply, script[1:]
		}
		w.Header().Set("Content-Type", "application/json")
		switch answer.status {
		case cutMidway:
			fmt.Fprint(w, answer.body)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		case cutAtOnce:
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(answer.status)
		fmt.Fprint(w, answer.body)
	}))
	defer server.Close()
	err = clusterAt(t, server.URL).Read(t.Context(), func(doc *document.Document) (err error) {
		if snapshot.IsCoverage(doc) {
			coverage, err = snapshot.ReadCoverage(doc)
			return err
		}
		var object struct{ Metadata struct{ Name string } }
		err = json.Unmarshal(doc.JSON, &object)
		names = append(names, object.Metadata.Name)
		return err
	})
	return names, coverage, err
}

func TestListsThatGoWrong(t *testing.T) {
	expired := func(next string) reply { return failure(http.StatusGone, "Expired", next) }
	forbidden := failure(http.StatusForbidden, "Forbidden", "")
	fault := failure(http.StatusServiceUnavailable, "ServiceUnavailable", "")
	for name, c := range map[string]struct {
		script     []exchange
		names      []string
		gap, fails bool
	}{
		"an expired token is replaced": {
			script: []exchange{{"", page("a", "old")}, {"old", expired("new")}, {"new", page("b", "")}}, names: []string{"a", "b"},
		},
		"with no replacement the list starts again": {
			script: []exchange{{"", page("a", "old")}, {"old", expired("")}, {"", page("a", "new")}, {"new", page("b", "")}},
			names:  []string{"a", "b"},
		},
		"endless expiry ends": {
			script: append([]exchange{{"", page("a", "old")}}, slices.Repeat([]exchange{{"old", expired("old")}}, 6)...), gap: true,
		},
		"a forbidden kind is a gap": {script: []exchange{{"", forbidden}}, gap: true},
		"an unserved kind is a gap": {script: []exchange{{"", failure(http.StatusNotFound, "NotFound", "")}}, gap: true},
		"half a list is not used":   {script: []exchange{{"", page("a", "next")}, {"next", forbidden}}, gap: true},
		"a lasting fault is a gap":  {script: slices.Repeat([]exchange{{"", fault}}, 4), gap: true},
		"a passing fault is retried": {
			script: []exchange{{"", page("a", "next")}, {"next", fault}, {"next", page("b", "")}}, names: []string{"a", "b"},
		},
		"throttling is retried": {
			script: []exchange{{"", failure(http.StatusTooManyRequests, "TooManyRequests", "")}, {"", page("a", "")}}, names: []string{"a"},
		},
		"half an answer is retried":  {script: []exchange{{"", reply{cutMidway, `{"items":[`}}, {"", page("a", "")}}, names: []string{"a"}},
		"no answer is retried":       {script: []exchange{{"", reply{status: cutAtOnce}}, {"", page("a", "")}}, names: []string{"a"}},
		"a lost login ends the read": {script: []exchange{{"", failure(http.StatusUnauthorized, "Unauthorized", "")}}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			names, coverage, err := readServices(t, c.script)
			if !slices.Equal(names, c.names) || (err != nil) != c.fails {
				t.Errorf("read %q with the error %v", names, err)
			}
			if listed := slices.Contains(coverage.Listed, "Service"); (len(coverage.Gaps) == 1) != c.gap || listed != (!c.gap && !c.fails) {
				t.Errorf("the coverage is %+v", coverage)
			}
		})
	}
}

func TestAnUntrustedServerIsNamedWithoutCredentials(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	cluster := clusterAt(t, strings.Replace(server.URL, "//", "//alice:hunter2@", 1))
	err := cluster.Read(t.Context(), nil)
	if !errors.Is(err, live.ErrUnavailable) {
		t.Fatalf("the error is %v", err)
	}
	for _, text := range []string{cluster.String(), err.Error()} {
		if !strings.Contains(text, server.URL) || strings.Contains(text, "alice") || strings.Contains(text, "hunter2") {
			t.Errorf("the cluster is named as %q", text)
		}
	}
}

func TestOnlyTheAutoscalersStatusIsReadInFull(t *testing.T) {
	const status = `{"metadata":{"namespace":"kube-system","name":"cluster-autoscaler-status"}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case path.Base(r.URL.Path) != "configmaps":
			fmt.Fprint(w, `{"items":[]}`)
		case strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList"):
			fmt.Fprint(w, `{"items":[{"metadata":{"namespace":"shop","name":"settings"}},`+status+`}]}`)
		case !strings.Contains(r.URL.Path, "/kube-system/") || r.URL.Query().Get("fieldSelector") != "metadata.name=cluster-autoscaler-status":
			t.Errorf("it asked for the content of %s", r.URL)
		default:
			fmt.Fprint(w, `{"items":[`+status+`,"data":{"other":"private","status":"nodeGroups: [{name: small, health: {maxSize: 7}}]"}}]}`)
		}
	}))
	defer server.Close()
	var read string
	err := clusterAt(t, server.URL).Read(t.Context(), func(doc *document.Document) error {
		read += string(doc.JSON)
		return nil
	})
	if err != nil || !strings.Contains(read, "maxSize: 7") || !strings.Contains(read, "settings") || strings.Contains(read, "private") {
		t.Errorf("it read %s, with the error %v", read, err)
	}
}
