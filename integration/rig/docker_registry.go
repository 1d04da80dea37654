//go:build integration

package rig

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// StartRegistry serves busybox, under any name with the tag 1, to the Engine and to one user. It returns its address.
func (d *Docker) StartRegistry(t testing.TB, user, password string) string {
	t.Helper()
	layer, err := os.ReadFile(filepath.Join(d.rig.dir, "image.tar"))
	check(t, err)
	digest := func(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
	config := fmt.Appendf(nil, `{"architecture": %q, "os": "linux", "config": {"Cmd": ["echo", "from the image"]},
		"rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, digest(layer))
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q,
		"config": {"mediaType": "application/vnd.oci.image.config.v1+json", "size": %d, "digest": %q},
		"layers": [{"mediaType": "application/vnd.oci.image.layer.v1.tar", "size": %d, "digest": %q}]}`,
		manifestType, len(config), digest(config), len(layer), digest(layer))
	contents := map[string][]byte{"v2": {}, "1": manifest, digest(manifest): manifest, digest(config): config, digest(layer): layer}
	server := &httptest.Server{Listener: d.listen(t), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := contents[path.Base(r.URL.Path)]
		switch givenUser, givenPassword, _ := r.BasicAuth(); {
		case givenUser != user || givenPassword != password:
			w.Header().Set("WWW-Authenticate", `Basic realm="rig"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", manifestType)
			w.Header().Set("Docker-Content-Digest", digest(content))
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// listen opens a port on the loopback of the Engine's network.
func (d *Docker) listen(t testing.TB) net.Listener {
	t.Helper()
	network, err := os.Open(d.rig.network)
	check(t, err)
	defer network.Close()
	// The thread goes back afterwards. If it ended, so would every daemon that it had started.
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	check(t, err)
	defer home.Close()
	check(t, unix.Setns(int(network.Fd()), unix.CLONE_NEWNET))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
	runtime.UnlockOSThread()
	check(t, err)
	return listener
}
