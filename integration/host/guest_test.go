//go:build integration

package host

import (
	"os"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/host/cgroup"
)

// onV2 are run again in the guest, with the process runtime. onSystemd are run there with Docker.
var (
	onV2 = []string{
		"TestRunThrottles", "TestRunTellsAnOOMKillFromAnyOther", "TestRunAppliesEveryLimitBeforeTheCommand", "TestRunNeverRunsUnenforced",
		"TestRunWorksInADelegatedCgroup", "TestRunDoesNotMoveOthersOutOfItsCgroup", "TestWeightsDecideSharesUnderContention",
		"TestAnOOMKillBacksOff", "TestEvictionOrderUnderMemoryPressure", "TestAdoptionAfterAKill",
	}
	onSystemd = []string{"TestUpThrottlesAndAChangedLimitReplaces", "TestEachNodeIsACgroupOfItsSize"}
)

const firstProcess = `mkdir -p /etc/systemd/system /var
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo ID=guest >/etc/os-release
echo root:x:0:0::/:/bin/sh >/etc/passwd
ln -s /run /var/run
printf '[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/sh /suite\nDelegate=yes\nOOMPolicy=continue\nStandardOutput=tty\nStandardError=tty\n' >/etc/systemd/system/suite.service
exec /lib/systemd/systemd --unit=suite.service --log-level=warning --log-target=console --show-status=no
`

// The tests need their cgroup to themselves, so this shell and the Engine leave it.
const suite = `export PATH=/bin HOME=/tmp GUEST_BERTH=/bin/berth GUEST_DOCKER_HOST=unix:///run/docker.sock
cd /tmp
own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
mkdir $own/shell $own/tests; echo 0 >$own/shell/cgroup.procs; echo +cpu +memory +pids >$own/cgroup.subtree_control
tests() { sh -c 'echo 0 >$0/tests/cgroup.procs; exec /bin/host.test -test.v -test.parallel 2 -test.run "$1"' $own "$1"; }
tests '^(ON_V2)$/process'
await() { until [ -S $1 ] || ! kill -0 $!; do sleep 0.5; done; }
printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >containerd.toml
containerd --config containerd.toml --address /run/containerd.sock >>docker.log 2>&1 &
await /run/containerd.sock
dockerd --containerd /run/containerd.sock --bridge=none --iptables=false --ip-forward=false --storage-driver vfs \
	--exec-opt native.cgroupdriver=systemd >>docker.log 2>&1 &
await /run/docker.sock
docker import /image.tar IMAGE && tests '^(ON_SYSTEMD)$/docker' || tail -n 30 docker.log
systemd-run --scope -p Delegate=yes berth run --memory-limit 16Mi -- dd if=/dev/zero of=/dev/null bs=32M count=1
poweroff -f
`

func TestCgroupV2AndSystemdInAGuest(t *testing.T) {
	t.Parallel()
	guest := rig.NewGuest(t)
	self, err := os.Executable()
	must(t, err)
	guest.Install(self, "/bin/host.test")
	guest.Install(berth, "/bin/berth")
	guest.Install("/lib/systemd/systemd", "/lib/systemd/systemd")
	for _, program := range []string{"systemd-run", "docker", "dockerd", "containerd", "containerd-shim-runc-v2", "runc"} {
		guest.Install(program, "/bin/"+program)
	}
	guest.InstallImage("/image.tar")
	guest.Write("/suite", strings.NewReplacer("ON_V2", strings.Join(onV2, "|"), "ON_SYSTEMD", strings.Join(onSystemd, "|"), "IMAGE", image).Replace(suite))
	printed := guest.Boot(firstProcess)
	expected := []string{"Running scope as unit", "berth: OOMKilled at its memory limit of 16Mi"}
	for _, name := range onV2 {
		expected = append(expected, "--- PASS: "+name+" ")
	}
	for _, name := range onSystemd {
		expected = append(expected, "--- PASS: "+name+"/docker ")
	}
	for _, line := range expected {
		if !strings.Contains(printed, line) {
			t.Errorf("the guest did not print %q", line)
		}
	}
}

func TestRunDoesNotMoveOthersOutOfItsCgroup(t *testing.T) {
	if cgroup.Version() == 1 {
		t.Skip("only cgroup v2 needs berth to have its cgroup to itself; the guest runs this")
	}
	b := processBox(t)
	printed, _ := b.command(b.scope(), "sh", "-c", berth+" run -- echo it ran; echo status $?").CombinedOutput()
	b.contains(string(printed), "other processes share the cgroup", "systemd-run --scope -p Delegate=yes ", "status 125")
}
