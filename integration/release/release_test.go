//go:build integration

// Package release installs an archive as a user would, and runs it through the real kubectl and docker.
package release

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

func TestAnArchiveInstallsAndWorksAsBothPlugins(t *testing.T) {
	home, root := t.TempDir(), "../.."
	build := exec.Command("go", "run", "./tools/release", "-to", home, "-targets", "linux/"+runtime.GOARCH)
	build.Dir = root
	if printed, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	if err := os.CopyFS(filepath.Join(home, "examples"), os.DirFS(filepath.Join(root, "examples"))); err != nil {
		t.Fatal(err)
	}
	other := "unix://" + filepath.Join(home, "other.sock")
	for _, step := range []struct{ script, want string }{
		{"sha256sum -c SHA256SUMS", ": OK"},
		{"mkdir -p bin .docker/cli-plugins && tar -xzf berth_*.tar.gz -C bin && ln -s ~/bin/berth .docker/cli-plugins/docker-berth && cat bin/THIRD-PARTY-NOTICES", "k8s.io/client-go"},
		{"berth version", "linux/" + runtime.GOARCH},
		{"berth plan -f examples/shop", "Everything fits"},
		{"kubectl berth plan -f examples/shop", "Everything fits"},
		{"kubectl berth plan --help", "kubectl berth plan [flags]"},
		{"kubectl __complete berth capacity --survive z", "zone"},
		{"docker --help", "berth*"},
		{"docker berth why report -f examples/swarm-lab; echo status $?", "status 1"},
		{"docker __complete berth che", "check"},
		{"docker -H " + other + " berth plan", "Reading Docker Swarm at " + other},
		{"berth completion bash > completion && . ./completion && complete -p berth", "__start_berth"},
	} {
		command := exec.CommandContext(t.Context(), "bash", "-c", "PATH=~/bin:$PATH; "+step.script)
		command.Dir, command.Env = home, rig.Environment(home)
		if printed, err := command.CombinedOutput(); !strings.Contains(string(printed), step.want) {
			t.Errorf("%s: %v, and no %q in:\n%.2000s", step.script, err, step.want, printed)
		}
	}
	binary, err := elf.Open(filepath.Join(home, "bin", "berth"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = binary.Close() }()
	if binary.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
}
