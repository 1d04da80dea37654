//go:build integration

package host

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
)

func TestRunBeneathAGivenCgroup(t *testing.T) {
	b := processBox(t)
	parent := b.group.Child("scope-given")
	must(t, parent.Apply(cgroup.Limits{Memory: 128 * mebibyte}))
	// By its name or by its folder. Its size is then the machine's, as the OOM score shows.
	for _, given := range []string{parent.Path, parent.String() + "/"} {
		b.contains(b.run("--memory-request 32Mi --cgroup-parent "+given, "cat /proc/self/oom_score_adj /proc/self/cgroup").stdout, "750\n", parent.Path+"/berth-run-")
	}
	printed, err := b.command(b.scope(), berth, "run", "--cgroup-parent", parent.Child("absent").Path, "--", "echo", "it ran").CombinedOutput()
	b.contains(string(printed), "absent does not exist. --cgroup-parent takes a cgroup that")
	if err == nil {
		t.Fatal("it ran")
	}
	own := b.scope()
	printed, _ = b.command(own, berth, "run", "--cgroup-parent", own.Path, "--", "cat", "/proc/self/cgroup").CombinedOutput()
	b.contains(string(printed), own.Path+"/berth-run-")
}

// existing lists the hierarchies that have a group.
func existing(group cgroup.Group) (hierarchies []string) {
	for name, dir := range group.Dirs {
		if _, err := os.Stat(dir); err == nil {
			hierarchies = append(hierarchies, name)
		}
	}
	slices.Sort(hierarchies)
	return hierarchies
}

func TestUpBeneathAGivenCgroup(t *testing.T) {
	bothRuntimes(t, func(b *box) {
		parent := b.scope()
		must(b.T, parent.Apply(cgroup.Limits{CPU: 500, Memory: 128 * mebibyte}))
		// On cgroup v1, Docker makes the way to a container in every other hierarchy too. This much of it is there already.
		if dir, v1 := parent.Dirs["devices"]; v1 {
			must(b.T, os.MkdirAll(dir, 0o755))
		}
		before := existing(parent)
		b.write("files/all.yaml", pod("web", container("app", idle, ""), ""))
		u := b.up("--cgroup-parent", parent.Path)
		u.awaitLog("with 500m CPU and 128Mi of memory")
		u.awaitReady("web", "")
		if used, err := parent.Sample(); err != nil || used.PIDs == 0 || !strings.HasPrefix(u.top, parent.String()+"/") {
			b.Fatalf("it runs in %s, and the parent holds %+v (%v)", u.top, used, err)
		}
		u.stop()
		if !slices.Equal(existing(parent), before) {
			b.Fatalf("the parent was in %q, and is in %q", before, existing(parent))
		}
	})
}
