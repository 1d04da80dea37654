package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
)

func apiOf(t *testing.T, server *httptest.Server) *API {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	const format = "{current-context: x, contexts: [{name: x, context: {cluster: x}}], clusters: [{name: x, cluster: {server: %q}}]}"
	if err := os.WriteFile(kubeconfig, fmt.Appendf([]byte("---\n"), format, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	api, err := Connect(kubeconfig, "")
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestAGuardStopsTheClientsOwnRetry(t *testing.T) {
	var received atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		received.Add(1)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	api := apiOf(t, server)
	guarded, err := api.Guarded(func() error {
		if received.Load() == 2 {
			return errors.New("deposed")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	err = guarded.Bind(t.Context(), &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}})
	if err == nil || received.Load() != 2 {
		t.Errorf("after %d requests: %v", received.Load(), err)
	}
}

// A peer that reads nothing stands for a broken network: the bytes wait in the sender's kernel.
func TestAGuardDiscardsWhatIsStillUnsent(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	defer server.Close()
	server.URL = "http://" + server.Listener.Addr().String()
	var refusal error
	guarded, err := apiOf(t, server).Guarded(func() error { return refusal })
	if err != nil {
		t.Fatal(err)
	}
	conn, dialErr := guarded.config.Dial(t.Context(), "tcp", server.Listener.Addr().String())
	peer, acceptErr := server.Listener.Accept()
	if err := errors.Join(dialErr, acceptErr); err != nil {
		t.Fatal(err)
	}
	written := 0
	for chunk := make([]byte, 1<<20); err == nil || written == 0; {
		_ = conn.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
		var n int
		n, err = conn.Write(chunk)
		written += n
	}
	refusal = errors.New("deposed")
	if _, err := conn.Write([]byte("x")); !errors.Is(err, refusal) {
		t.Fatalf("a write gave %v", err)
	}
	_ = peer.SetReadDeadline(time.Now().Add(10 * time.Second))
	if received, _ := io.Copy(io.Discard, peer); received >= int64(written) {
		t.Errorf("all %d bytes arrived after the refusal", received)
	}
}

func TestASecondListDeliversJustWhatWasMissed(t *testing.T) {
	pod := func(name, version string) any {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
	}
	var delivered map[string]bool
	r := &relay[corev1.Pod, corev1.Pod]{Subscription: Subscription[corev1.Pod, corev1.Pod]{
		Digest: func(p *corev1.Pod) *corev1.Pod { return p },
		Deliver: func(changes []Change[corev1.Pod]) {
			delivered = map[string]bool{}
			for _, change := range changes {
				delivered[change.Name.Name] = change.Value != nil
			}
		},
	}}
	err := errors.Join(
		r.Replace([]any{pod("same", "1"), pod("changed", "2"), pod("deleted", "3")}, ""), r.Add(pod("brief", "4")),
		r.Delete(pod("deleted", "5")),
		r.Replace([]any{pod("same", "1"), pod("changed", "6"), pod("new", "7")}, ""))
	if want := map[string]bool{"changed": true, "new": true, "brief": false}; err != nil || !maps.Equal(delivered, want) {
		t.Errorf("delivered %v, want %v: %v", delivered, want, err)
	}
}

func TestAWatchStartsFromEveryPageOfTheNewestList(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const page = `{"apiVersion":"v1","kind":"PodList","metadata":{"resourceVersion":"9","continue":%q},` +
			`"items":[{"metadata":{"name":%q,"resourceVersion":"1"}}]}`
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case query.Has("watch") || query.Has("resourceVersion"):
			w.WriteHeader(http.StatusBadRequest)
		case query.Has("continue"):
			fmt.Fprintf(w, page, "", "second")
		default:
			fmt.Fprintf(w, page, "more", "first")
		}
	}))
	defer server.Close()
	ctx, stop := context.WithTimeout(klog.NewContext(t.Context(), klog.Logger{}), time.Minute)
	defer stop()
	var names []string
	Watch(ctx, apiOf(t, server), Subscription[corev1.Pod, string]{
		Resource: Pods, Digest: func(p *corev1.Pod) *string { return &p.Name }, Failed: func(error) {},
		Deliver: func(changes []Change[string]) {
			for _, change := range changes {
				names = append(names, *change.Value)
			}
			stop()
		},
	})
	if !slices.Equal(names, []string{"first", "second"}) {
		t.Errorf("it delivered %v", names)
	}
}
