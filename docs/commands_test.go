// Package docs_test holds the manual to the product: it runs the commands shown, and follows the links.
package docs_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/berth-scheduler/berth/internal/cli"
)

// pages returns each page's text by its path from here.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, pattern := range []string{"../README.md", "*.md", "*/*.md", "../deploy/*.md"} {
		paths, _ := filepath.Glob(pattern)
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

// standIns are the files that the manual calls the reader's own.
var standIns = map[string]string{
	"deploy/namespace.yaml": "shop/namespace.yaml", "deploy/storefront.yaml": "shop/storefront.yaml", "deploy/policy.yaml": "tenants/policy.yaml",
	"deploy/cluster.yaml": "shop/cluster.yaml", "dump.yaml": "shop/cluster.yaml",
	"new.yaml": "shop/storefront.yaml", "policy.yaml": "tenants/policy.yaml",
	"cluster.yaml": "shop/cluster.yaml", "cluster.json": "shop/cluster.yaml", "prod.json": "shop/cluster.yaml",
	"stack.yaml": "swarm-lab/stack.yaml", "nodes.json": "swarm-lab/nodes.json",
}

func enterReadersFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../examples")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "absent.sock"))
	for name, example := range standIns {
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.Link(filepath.Join("examples", example), name) != nil {
			t.Fatal("cannot make", name)
		}
	}
}

var (
	fencedBlock    = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")
	commandInTable = regexp.MustCompile("\\| `((?:sudo )?berth \\w+ -[^`]+)` \\|")
	// needsMore marks what takes a cluster, Prometheus or cgroups. The integration tests run those commands.
	needsMore = regexp.MustCompile(`^(schedule|up|run|rightsize|--context|--kubeconfig|--swarm|-H|--host|pod/.*)$`)
)

func TestTheCommandsShownWork(t *testing.T) {
	ran := 0
	for path, text := range pages(t) {
		t.Run(path, func(t *testing.T) {
			enterReadersFolder(t)
			for _, cell := range commandInTable.FindAllStringSubmatch(text, -1) {
				runLine(t, strings.ReplaceAll(cell[1], `\|`, "|"))
			}
			for _, block := range fencedBlock.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
				steps := strings.Split(block[2], "\n")
				if block[1] == "console" {
					steps = strings.Split("\n"+block[2], "\n$ ")[1:]
				}
				for _, step := range steps {
					line, shown, _ := strings.Cut(step, "\n")
					printed, didRun := runLine(t, line)
					if didRun && !sameBarEllipses(shown, printed) {
						t.Errorf("%s does not print what is shown, but:\n%s", line, printed)
					} else if didRun {
						ran++
					}
				}
			}
		})
	}
	if ran < 30 {
		t.Errorf("only %d commands were run", ran)
	}
}

// runLine runs the berth commands of a pipeline that need only files, and parses the rest.
func runLine(t *testing.T, line string) (printed string, ran bool) {
	words, err := shlex.Split(strings.Replace(line, "go run ./cmd/berth", "berth", 1))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	redirect := ""
	if i := slices.Index(words, ">"); i >= 0 {
		words, redirect = words[:i], words[i+1]
	}
	for segment := range strings.SplitSeq(strings.Join(words, "\x00"), "\x00|\x00") {
		command := strings.Split(segment, "\x00")
		start := slices.Index(command, "berth")
		if start != 0 && (start != 1 || command[0] != "sudo") {
			printed, ran = "", false
			continue
		}
		args := command[start+1:]
		parse(t, line, args)
		hasInputs := slices.Contains(args, "-f") || slices.Contains(args, "-c") || args[0] == "version" || args[0] == "completion"
		if !hasInputs || slices.ContainsFunc(args, needsMore.MatchString) || slices.Contains(args, "-") && !ran {
			printed, ran = "", false
			continue
		}
		var out, errs bytes.Buffer
		if status := cli.Run(args, cli.Streams{In: strings.NewReader(printed), Out: &out, Err: &errs}); status > 1 && !namesReadersWorkload(args, errs.String()) {
			t.Errorf("%s: exit status %d: %s", line, status, &errs)
		}
		printed, ran = out.String(), true
	}
	if ran && redirect != "" && filepath.Base(redirect) == redirect {
		if err := os.WriteFile(redirect, []byte(printed), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return printed, ran
}

// namesReadersWorkload excuses a question about the reader's own trouble, which the stand-ins do not have.
func namesReadersWorkload(args []string, complaint string) bool {
	return args[0] == "why" && !strings.Contains(strings.Join(args, " "), "examples/") && (strings.Contains(complaint, "no fix") || strings.Contains(complaint, "no workload"))
}

func parse(t *testing.T, line string, args []string) {
	command, rest, err := cli.NewRoot(cli.Streams{}).Find(args)
	if command.InitDefaultHelpFlag(); err == nil {
		err = command.ParseFlags(rest)
	}
	if err == nil {
		err = command.ValidateArgs(command.Flags().Args())
	}
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
}

// sameBarEllipses lets a line of … stand for any lines. Nothing shown matches anything.
func sameBarEllipses(shown, printed string) bool {
	if shown = strings.TrimSpace(shown); shown == "" {
		return true
	}
	pattern := regexp.MustCompile(`(?m)\s*^ *…$\s*`).ReplaceAllString(regexp.QuoteMeta(shown), `(?s:.*)`)
	return regexp.MustCompile(`^` + pattern + `$`).MatchString(strings.TrimSpace(printed))
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range cli.NewRoot(cli.Streams{}).Commands() {
		if !command.Hidden && !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("the help of %s shows no example", command.CommandPath())
		}
	}
}
