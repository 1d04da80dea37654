//go:build integration

package host

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

func (b *box) stored() (stored state.State) {
	b.Helper()
	must(b.T, json.Unmarshal([]byte(b.read(".berth/state.json")), &stored))
	return stored
}

func (b *box) docker(words ...string) string {
	b.Helper()
	printed, err := b.output(append([]string{"docker"}, words...)...)
	must(b.T, err)
	return strings.TrimSpace(printed)
}

// inVolume runs a script in a Docker volume, which is made with no label if it is missing.
func (b *box) inVolume(volume, script string) string {
	b.Helper()
	return b.docker("run", "--rm", "--network=none", "--volume", volume+":/data", "--workdir", "/data", image, "sh", "-c", script)
}

// diarist is a service that adds its node's name to a file in each volume, and prints what the file then holds.
func diarist(name, deploy string, volumes ...string) string {
	script, mounts := "", []string(nil)
	for _, volume := range volumes {
		file := fmt.Sprintf("$${BERTH_VOLUME_%s:-/%s}/diary", strings.ToUpper(volume), volume)
		script += fmt.Sprintf("echo $$NODE >>%s; echo %s: $$(cat %[1]s).; ", file, volume)
		mounts = append(mounts, volume+":/"+volume)
	}
	return fmt.Sprintf("  %s: {image: %q, command: [sh, -c, %q], environment: {NODE: '{{.Node.Hostname}}'}, volumes: [%s], deploy: {%s}}\n",
		name, image, script+idle, strings.Join(mounts, ", "), deploy)
}

func TestEachNodeHasItsOwnVolumes(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		if b.runtime == "docker" {
			b.docker("volume", "create", "--label", "com.docker.stack.namespace=real", "real_data")
			b.inVolume("real_data", "echo production >diary")
		}
		b.write("files/nodes.yaml", pool(2, "cpu: 1, memory: 512Mi"))
		b.write("files/stack.yaml", "volumes: {data: {}, common: {driver_opts: {type: nfs, device: ':/x'}}}\nservices:\n"+
			diarist("db", "placement: {constraints: [node.hostname == node-1]}", "data", "common"))
		first := b.up("--stack", "real")
		first.awaitLog("data: node-1.", "common: node-1.")
		b.edit("files/stack.yaml", "== node-1", "== node-2")
		first.awaitLog("data: node-2.", "common: node-1 node-2.")
		first.awaitReady("real_db", "node-2")
		first.stop()

		// Either node would do now, and it goes back to the one that it was on.
		b.edit("files/stack.yaml", "node.hostname == node-2", "")
		b.up("--stack", "real").awaitLog("data: node-2 node-2.")
		if b.runtime == "docker" {
			b.contains(first.log(), "the Docker volume real_data may be a real stack's", "gets a new, empty volume")
			if diary := b.inVolume("real_data", "cat diary"); diary != "production" {
				b.Fatalf("the real stack's volume holds %q", diary)
			}
		}
	})
}

func TestDataOfEarlierReleasesIsCopied(t *testing.T) {
	b := dockerBox(t)
	// Those releases left a lock in the state folder, and volumes with no label.
	b.write(".berth/lock", "")
	b.inVolume("old_ours", "echo earlier >diary; ln -s diary link; chown -R 70:71 .; chmod 750 .")
	b.docker("volume", "create", "--label", "com.docker.stack.namespace=old", "old_labelled")
	b.inVolume("old_labelled", "echo production >diary")
	user := b.docker("run", "--detach", "--network=none", "--volume", "old_mounted:/data", image, "sh", "-c", "echo production >/data/diary")
	b.Cleanup(func() { b.docker("rm", "--force", user) })
	b.write("files/stack.yaml", "volumes: {ours: {}, labelled: {}, mounted: {}}\nservices:\n"+diarist("db", "", "ours", "labelled", "mounted"))
	b.write("files/nodes.yaml", pool(1, "cpu: 1, memory: 512Mi"))
	first := b.up("--stack", "old")
	first.awaitLog("ours: earlier node-1.", "labelled: node-1.", "mounted: node-1.")
	first.stop()
	own := "berth-" + first.id + ".node-1_old_ours"
	got := b.inVolume(own, "stat -c '%u:%g %a' . diary; readlink link") + "\n" + b.inVolume("old_ours", "cat diary")
	if want := "70:71 750\n70:71 644\ndiary\nearlier"; got != want {
		t.Fatalf("the copy and the original hold %q, want %q", got, want)
	}

	// A kill in the middle of a copy leaves this container. The copy is then made again.
	b.docker("create", "--name", own+"_copy-to", "--volume", own+":/data", image)
	b.up("--stack", "old").awaitLog("ours: earlier node-1.", "labelled: node-1 node-1.")
}

func TestFinishedJobsAreNotRunAgain(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		mount, volume := shared(b)
		task := func(name, then string) string { return container("app", "echo "+name+" >>$SHARED/runs; "+then, mount) }
		once := "restartPolicy: Never, " + volume
		b.write("files/all.yaml", job("done", "completions: 1", task("done", "true"), once)+job("failed", "backoffLimit: 0", task("failed", "false"), once)+
			job("slow", "backoffLimit: 0", task("slow", "echo begun; "+idle), once))
		run := func(want string, flags ...string) {
			b.Helper()
			b.write("runs", "")
			u := b.up(flags...)
			u.awaitLog("Job default/done is complete", "Job default/failed has failed", "| begun")
			u.stop()
			if got := strings.Join(slices.Sorted(strings.FieldsSeq(b.read("runs"))), " "); got != want {
				b.Fatalf("these ran: %s; want %s", got, want)
			}
		}
		run("done failed slow")
		run("slow")
		run("done failed slow", "--rerun-jobs")
	})
}

func TestAStacksFinishedTasksAreNotRunAgain(t *testing.T) {
	b := processBox(t)
	b.write("files/stack.yaml", `services:
  job: {image: none, command: ["true"], deploy: {mode: replicated-job, replicas: 2}}
  once: {image: none, command: ["true"], deploy: {restart_policy: {condition: none}}}
  crashed: {image: none, command: ["false"], deploy: {restart_policy: {condition: none}}}
`)
	for _, starts := range []int{4, 1} {
		u := b.up()
		u.await("all to have ended", func(s *status) bool {
			return len(s.Replicas) == 4 && !slices.ContainsFunc(s.Replicas, func(r api.LiveReplica) bool { return r.Phase != "Succeeded" && r.Phase != "Failed" })
		})
		u.stop()
		if got := strings.Count(u.log(), "berth: starting "); got != starts {
			t.Fatalf("%d tasks started, want %d", got, starts)
		}
	}
}

func TestAFullDiskWithGigabytesFreeEvictsNothing(t *testing.T) {
	b := processBox(t)
	// The file system is in a sparse file, and space that is only reserved in it takes none on the machine.
	b.write("disk", "")
	must(t, os.Truncate(b.path("disk"), 64<<30))
	must(t, os.Mkdir(b.path(".berth"), 0o700))
	must(t, exec.Command("mkfs.ext4", "-q", "-m0", "-N1000", "-O", "^has_journal,^resize_inode", b.path("disk")).Run())
	must(t, exec.Command("mount", "-o", "loop", b.path("disk"), b.path(".berth")).Run())
	t.Cleanup(func() { must(t, syscall.Unmount(b.path(".berth"), syscall.MNT_DETACH)) })
	leave := func(free int64) {
		var disk syscall.Statfs_t
		must(t, syscall.Statfs(b.path(".berth"), &disk))
		filler, err := os.CreateTemp(b.path(".berth"), "filler")
		must(t, err)
		defer filler.Close()
		must(t, syscall.Fallocate(int(filler.Fd()), 0, 0, int64(disk.Bavail)*disk.Bsize-free))
	}
	leave(3 << 30)
	b.write("files/all.yaml", pod("web", container("app", idle, ""), ""))
	u := b.start(b.command(b.scope(), berth, "up", "-f", "files", "--runtime", "process"))
	if s := u.awaitReady("web", ""); len(s.Pressure)+len(s.Events) > 0 {
		t.Fatalf("with 3Gi free: %+v", s.Machine)
	}
	leave(512 << 20)
	u.awaitLog("below 1Gi", "web: Evicted: this machine was low on ephemeral-storage")
}
