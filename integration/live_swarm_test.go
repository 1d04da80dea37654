//go:build integration

package integration

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/berth-scheduler/berth/integration/rig"
)

const liveStack = "testdata/live/stack.yaml"

func TestSwarmIsReadLive(t *testing.T) {
	swarm := rig.StartSwarm(t, rig.SwarmNode{Name: "boss", CPUs: 1, MemoryMiB: 1024}, rig.SwarmNode{Name: "hand", CPUs: 1, MemoryMiB: 1024})
	swarm.Docker(t, "secret", "create", "password", rig.WriteFile(t, "password", "CANARY-secret"))
	// Deploying twice leaves a PreviousSpec.
	swarm.Deploy(t, "shop", edited(t, liveStack, "replicas: 2", "replicas: 1"))
	swarm.Deploy(t, "shop", liveStack)
	live, dumps := []string{"-H", swarm.Host()}, swarm.Dump(t)
	asItIs := wholePlan(t, invocation{}, live...)

	t.Run("dumps and snapshots plan as the cluster does", func(t *testing.T) {
		expectOneAnswer(t, live, each("-c", dumps...), liveStack, "--stack", "shop")
		p := berthPlan(t, "-c", saveSnapshot(t, live...), "-f", liveStack, "--stack", "shop")
		if web := p.workload(t, "shop_web"); web.counts != (counts{Placed: 2}) {
			t.Errorf("the unchanged stack gives %+v", web)
		}
	})

	t.Run("a snapshot holds no secret", func(t *testing.T) {
		for _, from := range [][]string{live, each("-c", dumps...)} {
			saved := saveSnapshot(t, from...)
			expectNoCanary(t, saved, liveStack, dumps...)
			rig.ExpectMentions(t, readFile(t, saved), `"PreviousSpec"`, "no suitable node")
			if strings.Contains(readFile(t, saved), "CERTIFICATE") {
				t.Error("the snapshot holds a certificate")
			}
		}
	})

	t.Run("a stack with no nodes", func(t *testing.T) {
		piped := invocation{env: []string{"DOCKER_HOST=" + swarm.Host()}, stdin: readFile(t, liveStack)}
		expectSamePlan(t, "standard input", wholePlan(t, piped, "-f", "-", "--stack", "shop"), wholePlan(t, invocation{}, append(live, "-f", liveStack, "--stack", "shop")...))
	})

	t.Run("a worker is refused", func(t *testing.T) {
		invocation{}.run(t, "plan", "-H", swarm.HostOf("hand")).expect(t, 2, "must be a manager")
	})

	t.Run("a context", func(t *testing.T) {
		settings := t.TempDir()
		dockerWith(t, settings, "context", "create", "lab", "--docker", "host="+swarm.Host())
		dockerWith(t, settings, "context", "create", "gone", "--docker", "host=unix://"+settings+"/absent")
		dockerWith(t, settings, "context", "use", "gone")
		withEnv("DOCKER_CONFIG="+settings, "DOCKER_HOST=").run(t, "plan", "--swarm").expect(t, 2, "context gone")
		expectSamePlan(t, "DOCKER_CONTEXT", wholePlan(t, withEnv("DOCKER_CONFIG="+settings, "DOCKER_HOST=", "DOCKER_CONTEXT=lab"), "--swarm"), asItIs)
		expectSamePlan(t, "DOCKER_HOST", wholePlan(t, withEnv("DOCKER_CONFIG="+settings, "DOCKER_HOST="+swarm.Host()), "--swarm"), asItIs)
	})

	t.Run("only reads pass over TLS", func(t *testing.T) {
		tap := tapOf(swarm)
		host, keys := serveTLS(t, tap)
		expectSamePlan(t, "TLS", wholePlan(t, withEnv("DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+keys), "-H", host), asItIs)
		settings := t.TempDir()
		dockerWith(t, settings, "context", "create", "secure", "--docker", fmt.Sprintf("host=%s,ca=%[2]s/ca.pem,cert=%[2]s/cert.pem,key=%[2]s/key.pem", host, keys))
		expectSamePlan(t, "a context with TLS", wholePlan(t, withEnv("DOCKER_CONFIG="+settings, "DOCKER_HOST=", "DOCKER_CONTEXT=secure"), "--swarm"), asItIs)
		tap.expectOnlyReads(t)

		writeKey(t, keys, "ca.pem", []byte(readFile(t, filepath.Join(keys, "cert.pem"))))
		withEnv("DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+keys).run(t, "plan", "-H", host).expect(t, 2, "certificate")
	})

	t.Run("a proxy that hides tasks", func(t *testing.T) {
		routes := http.NewServeMux()
		routes.Handle("/", tapOf(swarm))
		routes.HandleFunc("/{version}/tasks", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "not allowed", http.StatusForbidden) })
		front := httptest.NewServer(routes)
		defer front.Close()
		invocation{}.run(t, "plan", "-H", "tcp://"+front.Listener.Addr().String()).expect(t, 2, "permission to GET /tasks")
	})

	t.Run("ssh", func(t *testing.T) {
		// The stand-in runs the remote command, which is its last argument, here.
		ssh := rig.WriteFile(t, "ssh", fmt.Sprintf("#!/bin/sh\necho \"$@\" >\"$0.args\"\nfor last; do :; done\nDOCKER_HOST=%s exec sh -c \"$last\"\n", swarm.Host()))
		if err := os.Chmod(ssh, 0o700); err != nil {
			t.Fatal(err)
		}
		expectSamePlan(t, "ssh", wholePlan(t, withEnv("PATH="+filepath.Dir(ssh)+":"+os.Getenv("PATH")), "-H", "ssh://deploy@manager.invalid:2222"), asItIs)
		rig.ExpectMentions(t, readFile(t, ssh+".args"), "-l deploy", "-p 2222", "manager.invalid")
	})
}

// dockerWith changes the client's settings in a folder. It contacts no engine.
func dockerWith(t *testing.T, settings string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "docker", args...)
	command.Env = rig.Environment(settings, "DOCKER_CONFIG="+settings)
	if printed, err := command.CombinedOutput(); err != nil {
		t.Fatalf("docker %v: %v\n%s", args, err, printed)
	}
}

func tapOf(swarm *rig.Swarm) *wiretap {
	tap := &wiretap{proxy: *httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "docker"})}
	tap.proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(swarm.Host(), "unix://"))
	}}
	return tap
}

// serveTLS demands a client certificate, and returns its address and a folder for DOCKER_CERT_PATH.
func serveTLS(t *testing.T, handler http.Handler) (host, keys string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("client", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	keys = t.TempDir()
	writeKey(t, keys, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	writeKey(t, keys, "cert.pem", certificate)
	writeKey(t, keys, "key.pem", key)
	return "tcp://" + server.Listener.Addr().String(), keys
}

func writeKey(t *testing.T, folder, name string, content []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
		t.Fatal(err)
	}
}
