//go:build integration

package host

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
)

// newGuest returns a guest that holds berth and these tests, and the command that runs some of them there.
func newGuest(t *testing.T, runtime string, tests []string) (guest *rig.Guest, command string) {
	t.Parallel()
	guest = rig.NewGuest(t)
	self, err := os.Executable()
	must(t, err)
	guest.Install(self, "/bin/host.test")
	guest.Install(berth, "/bin/berth")
	// One container's start is all that the emulated CPU can do at a time.
	parallel := map[string]int{"process": 2, "docker": 1}[runtime]
	return guest, fmt.Sprintf("env GUEST_BERTH=/bin/berth host.test -test.v -test.parallel %d -test.run '^(%s)$/%s'", parallel, strings.Join(tests, "|"), runtime)
}

func expectPasses(t *testing.T, printed string, tests []string) {
	t.Helper()
	for _, name := range tests {
		if !strings.Contains(printed, "--- PASS: "+name+" ") {
			t.Errorf("%s did not pass in the guest", name)
		}
	}
}

func TestGuestWithCgroupV2(t *testing.T) {
	tests := []string{
		"TestRunThrottles", "TestRunTellsAnOOMKillFromAnyOther", "TestRunAppliesEveryLimitBeforeTheCommand", "TestRunNeverRunsUnenforced",
		"TestRunWorksInADelegatedCgroup", "TestRunDoesNotMoveOthersOutOfItsCgroup", "TestWeightsDecideSharesUnderContention",
		"TestAnOOMKillBacksOff", "TestEvictionOrderUnderMemoryPressure", "TestAdoptionAfterAKill", "TestRunBeneathAGivenCgroup",
	}
	guest, command := newGuest(t, "process", tests)
	expectPasses(t, guest.Boot(command+"\npoweroff -f\n"), tests)
}

const startSystemd = `mkdir -p /etc/systemd/system /var
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo ID=guest >/etc/os-release
echo root:x:0:0::/:/bin/sh >/etc/passwd
ln -s /run /var/run
cat >/etc/systemd/system/suite.service <<END
[Unit]
DefaultDependencies=no
[Service]
ExecStart=/bin/sh /suite
Environment=PATH=/bin HOME=/tmp GUEST_DOCKER_HOST=unix:///run/docker.sock
WorkingDirectory=/tmp
StandardOutput=tty
StandardError=tty
END
exec /lib/systemd/systemd --unit=suite.service --log-level=warning --log-target=console --show-status=no
`

const startDockerOnSystemd = `await() { until [ -S $1 ] || ! kill -0 $!; do sleep 0.5; done; }
printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >containerd.toml
containerd --config containerd.toml --address /run/containerd.sock >>docker.log 2>&1 &
await /run/containerd.sock
dockerd --containerd /run/containerd.sock --bridge=none --iptables=false --ip-forward=false --storage-driver vfs \
	--exec-opt native.cgroupdriver=systemd >>docker.log 2>&1 &
await /run/docker.sock
docker import /image.tar ` + image + ` || tail docker.log
`

// This is how most machines are set up. The tests get their cgroup by the command that berth suggests.
func TestGuestWithDockersSystemdDriver(t *testing.T) {
	tests := []string{"TestUpThrottlesAndAChangedLimitReplaces", "TestEachNodeIsACgroupOfItsSize"}
	guest, command := newGuest(t, "docker", tests)
	guest.Install("/lib/systemd/systemd", "/lib/systemd/systemd")
	for _, program := range []string{"systemd-run", "docker", "dockerd", "containerd", "containerd-shim-runc-v2", "runc"} {
		guest.Install(program, "/bin/"+program)
	}
	guest.InstallImage("/image.tar")
	guest.Write("/suite", startDockerOnSystemd+"systemd-run --scope -p Delegate=yes "+command+"\npoweroff -f\n")
	expectPasses(t, guest.Boot(startSystemd), []string{tests[0] + "/docker", tests[1] + "/docker"})
}

func TestRunDoesNotMoveOthersOutOfItsCgroup(t *testing.T) {
	if cgroup.Version() == 1 {
		t.Skip("only cgroup v2 needs berth to have its cgroup to itself; the guest runs this")
	}
	b := processBox(t)
	printed, _ := b.command(b.scope(), "sh", "-c", berth+" run -- echo it ran; echo status $?").CombinedOutput()
	b.contains(string(printed), "other processes share the cgroup", "systemd-run --scope -p Delegate=yes ", "status 125")
}
