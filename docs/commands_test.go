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

	"github.com/berth-scheduler/berth/internal/cli"
	"github.com/berth-scheduler/berth/internal/testkit/manual"
)

// The integration tests run the commands that need more than files.
func TestTheCommandsShownWork(t *testing.T) {
	ran := 0
	for path, text := range manual.Pages(t, "..") {
		t.Run(path, func(t *testing.T) {
			dir := t.TempDir()
			manual.Furnish(t, "..", dir)
			t.Chdir(dir)
			t.Setenv("KUBECONFIG", os.DevNull)
			t.Setenv("KUBERNETES_SERVICE_HOST", "")
			t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "absent.sock"))
			for _, line := range manual.Lines(t, text) {
				printed, didRun := runLine(t, line)
				if !didRun {
					continue
				}
				ran++
				if strings.TrimSpace(line.Shown) != "" && !sameBarEllipses(line.Shown, printed) {
					t.Errorf("%s does not print what is shown, but:\n%s", line.Text, printed)
				}
			}
		})
	}
	if ran < 30 {
		t.Errorf("only %d commands were run", ran)
	}
}

// runLine runs the berth commands of a pipeline that need only files, and parses the rest.
func runLine(t *testing.T, line manual.Line) (printed string, ran bool) {
	for _, args := range line.Stages {
		if args != nil {
			parse(t, line.Text, args)
		}
		if args == nil || manual.NeedOf(args) != manual.Files || slices.Contains(args, "-") && !ran {
			printed, ran = "", false
			continue
		}
		var out, errs bytes.Buffer
		status := cli.Run(manual.WithTrouble(args), cli.Streams{In: strings.NewReader(printed), Out: &out, Err: &errs})
		if want := manual.StatusOf(args); status != want {
			t.Errorf("%s: exit status %d, want %d (see internal/testkit/manual/status.go): %s", line.Text, status, want, &errs)
		}
		if err := manual.CheckOutput(args, status, out.String()); err != nil {
			t.Errorf("%s: %v:\n%s%s", line.Text, err, &out, &errs)
		}
		printed, ran = out.String(), true
	}
	if ran && line.Redirect != "" && filepath.Base(line.Redirect) == line.Redirect {
		if err := os.WriteFile(line.Redirect, []byte(printed), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return printed, ran
}

func parse(t *testing.T, line string, args []string) {
	command, rest, err := cli.NewRoot(cli.Streams{}).Find(args)
	command.InitDefaultHelpFlag()
	if err == nil {
		err = command.ParseFlags(rest)
	}
	if err == nil {
		err = command.ValidateArgs(command.Flags().Args())
	}
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
}

// sameBarEllipses lets a line of … stand for any lines.
func sameBarEllipses(shown, printed string) bool {
	shown = strings.TrimSpace(shown)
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
