package host

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAProbeFollowsRedirectsWithinItsHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		renamed := "http://" + strings.Replace(r.Host, "127.0.0.1", "localhost", 1)
		if to := map[string]string{"/near": "/broken", "/far": renamed + "/broken", "/loop": "/loop"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{"/near": "HTTP status 500", "/far": "<nil>", "/loop": "stopped after 10 redirects"} {
		if got := fmt.Sprint(get(t.Context(), server.URL+path, nil)); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestSecretsGoOnlyInAPrivateFolder(t *testing.T) {
	dir := t.TempDir()
	own := filepath.Join(dir, "own")
	open := filepath.Join(dir, "open")
	link := filepath.Join(dir, "link")
	if err := cmp.Or(makePrivate(own), makePrivate(own), os.Mkdir(open, 0o700), os.Chmod(open, 0o777), os.Symlink(own, link)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{open, link} {
		if makePrivate(path) == nil {
			t.Errorf("%s was taken", path)
		}
	}
}

func TestBackOff(t *testing.T) {
	var got []time.Duration
	for _, streak := range []int{0, 1, 2, 3, 4, 5, 6, 1000} {
		got = append(got, backOff(streak)/time.Second)
	}
	if want := []time.Duration{0, 10, 20, 40, 80, 160, 300, 300}; !slices.Equal(got, want) {
		t.Fatalf("got %d, want %d", got, want)
	}
}

func TestVariablesExpandAsInKubernetes(t *testing.T) {
	for text, want := range map[string]string{"$(A)-$(B)": "1-$(A)", "$$(A)": "$(A)", "$$$(A)": "$1", "$(C) $A $( $": "$(C) $A $( $"} {
		if got := expand(text, map[string]string{"A": "1", "B": "$(A)"}); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
