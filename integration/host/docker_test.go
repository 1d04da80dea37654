//go:build integration

package host

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func dockerBox(t *testing.T) *box {
	t.Parallel()
	return newBox(t, "docker")
}

func (b *box) awaitAnswer(address, want string) {
	b.Helper()
	rig.Eventually(b.T, address+" to answer "+want, func() error {
		got, err := b.output("busybox", "wget", "-qO-", address)
		if err == nil && got != want+"\n" {
			err = fmt.Errorf("it answers %q", got)
		}
		return err
	})
}

func TestDockerGetsPortsVolumesAndUlimits(t *testing.T) {
	b := dockerBox(t)
	b.write("files/site/greeting", "hello\n")
	b.write("files/stack.yaml", fmt.Sprintf(`services:
  web:
    image: %s
    init: true
    entrypoint: [sh, -c]
    command: ['echo $$(cat /site/greeting /run/secrets/token) $$VERSION $$(ulimit -n) $$(id -u) >/www/index.html; touch /site/x; exec httpd -f -p 8080 -h /www']
    user: "1234"
    environment: {VERSION: one}
    ports: ["8088:8080"]
    volumes: ["./site:/site:ro", {type: tmpfs, target: /www}]
    secrets: [token]
    ulimits: {nofile: 77}
    deploy: {replicas: 2, update_config: {order: start-first}}
secrets:
  token: {file: site/greeting}
`, image))
	u := b.up("--stack", "shop")
	u.awaitLog("not provided: the routing mesh", "/site/x: Read-only file system")
	u.awaitReady("shop_web", "", "")
	b.awaitAnswer("http://127.0.0.1:8088/", "hello hello one 77 1234")
	b.edit("files/stack.yaml", "VERSION: one", "VERSION: two")
	b.awaitAnswer("http://127.0.0.1:8088/", "hello hello two 77 1234")
	u.awaitReady("shop_web", "", "")
}

func TestDockerPodsShareANetworkAndKeepTheirClaims(t *testing.T) {
	b := dockerBox(t)
	mount := "volumeMounts: [{name: data, mountPath: /data}]"
	server := container("server", "echo x >>/data/starts; wc -l </data/starts >/data/index.html; httpd -p 80 -h /data; "+idle, mount+
		", ports: [{name: http, containerPort: 80, hostPort: 8089}], readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1, timeoutSeconds: 30}"+
		", livenessProbe: {httpGet: {port: 80, path: /index.html}, initialDelaySeconds: 5, periodSeconds: 1, timeoutSeconds: 30}")
	client := container("client", "until [ \"$(wget -qO- 127.0.0.1)\" ]; do sleep 0.2; done 2>/dev/null; echo reached; "+idle, "")
	claim := "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]"
	b.write("files/all.yaml", workload("StatefulSet", "store", claim, server+", "+client, "")+
		pod("absent", "{name: app, image: 'absent:1', imagePullPolicy: Never}", ""))
	u := b.up()
	u.awaitLog("store-0/client | reached", "absent: cannot start: the image absent:1 is not here")
	u.awaitReady("store", "")
	b.awaitAnswer("http://127.0.0.1:8089/", "1")
	b.edit("files/all.yaml", "echo reached", "echo reached again")
	b.awaitAnswer("http://127.0.0.1:8089/", "2")
	u.awaitReady("store", "")
	must(t, os.Remove(b.path(".berth/claims/default/data-store-0/index.html")))
	u.awaitLog("store-0/server: failed its liveness probe 3 times (HTTP status 404)")
	b.awaitAnswer("http://127.0.0.1:8089/", "3")
	u.await("the cause to be on record", func(s *status) bool {
		return slices.ContainsFunc(s.Workloads[0].Health, func(h struct{ Kind string }) bool { return h.Kind == string(model.LivenessFailed) })
	})
}

func TestDockerPullsWithTheUsersCredentials(t *testing.T) {
	b := dockerBox(t)
	registry := docker.StartRegistry(t, "reader", "sesame")
	b.write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"username": "reader", "password": "sesame"}}}`, registry))
	b.write("files/all.yaml", pod("found", "{name: app, image: '"+registry+"/app:1'}", "restartPolicy: Never")+
		pod("missing", "{name: app, image: '"+registry+"/app:2'}", ""))
	b.up().awaitLog("pulling "+registry+"/app:1", "found | from the image", "found has completed", "missing: cannot start: cannot pull "+registry+"/app:2")
}

// On cgroup v1 the Engine itself misses some of the kills that come just after a start.
func TestDockerMissesNoEarlyOOMKill(t *testing.T) {
	b := dockerBox(t)
	b.write("files/stack.yaml", fmt.Sprintf(`services:
  hog:
    image: %s
    command: [dd, if=/dev/zero, of=/dev/null, bs=20M, count=1]
    deploy: {restart_policy: {delay: 1ms, max_attempts: 7}, resources: {limits: {memory: 12M}}}
`, image))
	s := b.up().await("it to give up", func(s *status) bool { return len(s.Replicas) == 1 && s.Replicas[0].Phase == "Failed" })
	if kills := slices.DeleteFunc(slices.Clone(s.Events), func(e api.LiveEvent) bool { return e.Kind != string(model.OOMKilled) }); len(kills) != 8 {
		t.Fatalf("got %+v", s.Events)
	}
}
