// Package manual gives tests the commands that the docs show, and a folder to run them in.
package manual

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
)

// Pages returns each page's text by its path, given that of the repository.
func Pages(t testing.TB, root string) map[string]string {
	all := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "deploy/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern)) // the pattern is valid
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all[path] = strings.ReplaceAll(string(text), "\r", "")
		}
	}
	return all
}

// Line is one shell command line.
type Line struct {
	Text string
	// Stages has the arguments of each berth in the pipeline, and nil for any other program.
	Stages [][]string
	// Redirect is the file that it writes to, and Shown the output that the page gives.
	Redirect, Shown string
}

var (
	fencedBlock    = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")
	commandInTable = regexp.MustCompile("\\| `((?:sudo )?berth \\w+ -[^`]+)` \\|")
)

// Lines returns those of a page's tables and fenced blocks.
func Lines(t testing.TB, page string) (lines []Line) {
	for _, cell := range commandInTable.FindAllStringSubmatch(page, -1) {
		lines = append(lines, parse(t, strings.ReplaceAll(cell[1], `\|`, "|")))
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", " "), -1) {
		steps := strings.Split(block[2], "\n")
		if block[1] == "console" {
			steps = strings.Split("\n"+block[2], "\n$ ")[1:]
		}
		for _, step := range steps {
			lines = append(lines, parse(t, step))
		}
	}
	return lines
}

func parse(t testing.TB, step string) (line Line) {
	line.Text, line.Shown, _ = strings.Cut(step, "\n")
	words, err := shlex.Split(strings.Replace(line.Text, "go run ./cmd/berth", "berth", 1))
	if err != nil {
		t.Fatalf("%s: %v", line.Text, err)
	}
	if i := slices.Index(words, ">"); i >= 0 {
		words, line.Redirect = words[:i], words[i+1]
	}
	for segment := range strings.SplitSeq(strings.Join(words, "\x00"), "\x00|\x00") {
		var args []string
		if command := strings.Split(strings.TrimPrefix(segment, "sudo\x00"), "\x00"); command[0] == "berth" {
			args = command[1:]
		}
		line.Stages = append(line.Stages, args)
	}
	return line
}

// Need is what a command takes to run. Each has one test.
type Need int

// The needs.
const (
	Files Need = iota
	Servers
	Cgroups
)

// A chart needs helm, which comes with the servers.
var namesServer = regexp.MustCompile(`^(schedule|rightsize|--context|--kubeconfig|--swarm|-H|--host|examples/helm.*)$`)

// NeedOf returns the need of berth with these arguments.
func NeedOf(args []string) Need {
	hasInputs := slices.Contains(args, "-f") || slices.Contains(args, "-c") || args[0] == "version" || args[0] == "completion"
	switch {
	case args[0] == "run" || args[0] == "up":
		return Cgroups
	case !hasInputs || slices.ContainsFunc(args, namesServer.MatchString):
		return Servers
	}
	return Files
}

// Needing returns the arguments of each distinct command with a need, of those that start a line.
func Needing(t testing.TB, root string, need Need) (commands [][]string) {
	distinct := map[string][]string{}
	for _, page := range Pages(t, root) {
		for _, line := range Lines(t, page) {
			if args := line.Stages[0]; args != nil && NeedOf(args) == need {
				distinct[strings.Join(args, " ")] = args
			}
		}
	}
	if len(distinct) == 0 {
		t.Fatal("the manual shows no such command")
	}
	for _, text := range slices.Sorted(maps.Keys(distinct)) {
		commands = append(commands, distinct[text])
	}
	return commands
}
