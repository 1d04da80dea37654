//go:build integration

package host

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/testkit/manual"
)

func TestTheManualsCommandsWorkUnderRealCgroups(t *testing.T) {
	t.Parallel()
	for _, args := range manual.Needing(t, "../..", manual.Cgroups) {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			runtime := "docker"
			if args[0] == "run" || slices.Contains(args, "process") {
				runtime = "process"
			}
			b := newBox(t, runtime)
			manual.Furnish(t, "../..", b.dir)
			if args[0] == "run" {
				b.expectToMeasure(args)
			} else {
				b.expectToKeepUp(args)
			}
		})
	}
}

func (b *box) expectToMeasure(args []string) {
	for _, program := range []string{"server", "make"} {
		must(b.T, os.WriteFile(b.path(program), []byte("#!/bin/sh\n"), 0o755))
	}
	command := b.command(b.scope(), append([]string{berth}, args...)...)
	command.Env = append(command.Env, "PATH="+b.dir+":"+applets)
	printed, _ := command.CombinedOutput() // some are meant to be killed
	b.contains(string(printed), "Recommended")
}

// Of a flag that is given twice, the last counts. These keep up off the machine's own ports and folders.
func (b *box) expectToKeepUp(args []string) {
	// The usual stand-in asks for zones, which one machine does not have.
	b.write("stack.yaml", "services: {web: {image: '"+image+"'}}\n")
	own := []string{"--listen", "127.0.0.1:0", "--state-dir", ".berth", "--eviction-hard="}
	b.start(b.command(b.scope(), slices.Concat([]string{berth}, args, own)...)).await("a replica to be ready", func(s *status) bool {
		return slices.ContainsFunc(s.Replicas, func(r api.LiveReplica) bool { return r.Ready })
	})
}
