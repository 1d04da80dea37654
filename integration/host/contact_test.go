//go:build integration

package host

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// relay passes a socket on to the Engine, which other tests share, and holds all bytes while it is frozen.
type relay struct {
	host   string
	frozen sync.RWMutex
}

func newRelay(t *testing.T) *relay {
	dir, err := os.MkdirTemp("", "relay") //nolint:usetesting // a test's own folder is too long a name for a socket
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "d.sock"))
	must(t, err)
	t.Cleanup(func() {
		must(t, listener.Close())
		must(t, os.RemoveAll(dir))
	})
	r := &relay{host: "unix://" + listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			engine, err := net.Dial("unix", strings.TrimPrefix(docker.Host(), "unix://"))
			if err != nil {
				t.Error(err)
				return
			}
			go r.pass(client, engine)
			go r.pass(engine, client)
		}
	}()
	return r
}

func (r *relay) pass(to io.WriteCloser, from io.Reader) {
	defer func() { _ = to.Close() }() // the other direction may have closed it
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		r.frozen.RLock()
		_, writeErr := to.Write(buffer[:n])
		r.frozen.RUnlock()
		if readErr != nil || writeErr != nil {
			return
		}
	}
}

func TestUpSaysWhenDockerStopsAnswering(t *testing.T) {
	b := dockerBox(t)
	r := newRelay(t)
	b.env = append(b.env, "DOCKER_HOST="+r.host)
	b.write("files/all.yaml", pod("web", container("app", idle, ""), ""))
	u := b.up()
	expect := func(path string, parts ...string) {
		t.Helper()
		text, err := u.get(path)
		must(t, err)
		b.contains(text, parts...)
	}
	u.awaitReady("web", "")
	expect("plan.json", `"verdict": "ok"`, `"stale": false`, `"lastContact": "`)

	r.frozen.Lock()
	thaw := sync.OnceFunc(r.frozen.Unlock)
	defer thaw()
	u.awaitLog("lost contact with the Docker Engine: it does not answer")
	expect("plan.json", `"verdict": "unknown"`, `"stale": true`, `"id": "stale"`)
	expect("", "This page is stale", "Last contact with the Docker Engine: ")
	if _, err := u.get("readyz"); err == nil {
		t.Error("/readyz still answers 200")
	}

	thaw()
	u.awaitLog("regained contact with the Docker Engine")
	expect("plan.json", `"verdict": "ok"`, `"stale": false`)
	expect("readyz", "ok")
}
