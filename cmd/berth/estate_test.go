//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/testkit/estate"
)

// BenchmarkEstate measures whole runs on a realistic cluster. Rows are named COMMAND/NODES, such as plan/5000.
func BenchmarkEstate(b *testing.B) {
	binary := build(b)
	root := *keptInputs
	if root == "" {
		root = b.TempDir()
	}
	written := map[estate.Options]bool{}
	for _, row := range []struct {
		name, command, file string
		options             estate.Options
	}{
		{name: "plan", command: "plan", file: estate.ChangeFile},
		{name: "diff", command: "diff", file: estate.ChangeFile},
		{name: "check", command: "check"},
		{name: "why", command: "why", file: estate.WaitingFile},
		{name: "survive-node", command: "capacity --survive node"},
		{name: "survive-zone", command: "capacity --survive zone"},
		{name: "survive-zone-peak", command: "capacity --survive zone --peak"},
		{name: "cost", command: "cost"},
		{name: "upgrade-pool", command: "drain eks.amazonaws.com/nodegroup=large --upgrade"},
		{name: "why-lose-zone", command: "why --lose zone=eu-west-1a"},
		{name: "survive-node-affinity", command: "capacity --survive node", options: estate.Options{Affinity: true}},
		{name: "plan-priorities", command: "plan", file: estate.ChangeFile, options: estate.Options{Priorities: true}},
		{name: "survive-node-priorities", command: "capacity --survive node", options: estate.Options{Priorities: true}},
		{name: "survive-zone-priorities", command: "capacity --survive zone", options: estate.Options{Priorities: true}},
	} {
		for _, row.options.Nodes = range []int{50, 500, 5000} {
			b.Run(fmt.Sprintf("%s/%d", row.name, row.options.Nodes), func(b *testing.B) {
				dir := filepath.Join(root, estateName(row.options))
				if !written[row.options] {
					writeEstate(b, dir, row.options)
					written[row.options] = true
				}
				args := append(strings.Fields(row.command), "-c", filepath.Join(dir, estate.ClusterFile))
				if row.file != "" {
					args = append(args, "-f", filepath.Join(dir, row.file))
				}
				if row.command == "cost" {
					args = append(args, "--prices", filepath.Join(dir, estate.PricesFile))
				}
				measure(b, binary, args, true)
			})
		}
	}
}

func estateName(o estate.Options) string {
	name := fmt.Sprint("estate-", o.Nodes)
	if o.Affinity {
		name += "-affinity"
	}
	if o.Priorities {
		name += "-priorities"
	}
	return name
}

func writeEstate(b *testing.B, dir string, o estate.Options) {
	e, err := estate.New(o)
	if err == nil {
		err = e.WriteFiles(dir)
	}
	if err != nil {
		b.Fatal(err)
	}
}
