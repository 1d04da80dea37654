package cli_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-scheduler/berth/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"berth": func() {
		os.Exit(cli.Run(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}})
}

// TestScripts runs what a user would type. $ROOT is the checkout. Besides
// testscript's own commands there are:
//
//	exits STATUS ARG...          run berth, and expect this exit status
//	workload NAME PATH=VALUE...  check a workload in the JSON just printed; ~ for = tests a substring
//	note ID EFFECT TEXT...       expect such a note in the JSON just printed, with each text in its message; with !, none of that id
//	finding ID NAME SOURCE TEXT...  expect such a finding in the JSON just printed, with each text in its message
//	changes NAME:CHANGE:BEFORE:AFTER...  expect exactly these changes in the diff just printed
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var started atomic.Int64
	t.Cleanup(func() {
		// With -run, only some of the scripts have run.
		if started.Load() == int64(len(scripts)) && !t.Failed() {
			expectEveryFindingConfirmed(t)
		}
	})
	testscript.Run(t, testscript.Params{
		Dir:             "testdata",
		ContinueOnError: true,
		UpdateScripts:   os.Getenv("UPDATE_SCRIPTS") != "",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "workload": workload, "finding": finding, "note": noted, "changes": changes,
		},
		Setup: func(env *testscript.Env) error {
			started.Add(1)
			env.Setenv("ROOT", root)
			// A script looks for whole sentences. Wrapping has tests of its own.
			env.Setenv("COLUMNS", "2000")
			env.Setenv("KUBECONFIG", os.DevNull)
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "absent.sock"))
			return nil
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec("berth", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] || strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("berth exited %d, want %s", status, args[0])
	}
}

func workload(ts *testscript.TestScript, _ bool, args []string) {
	var document struct{ Workloads []json.RawMessage }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	at := slices.IndexFunc(document.Workloads, func(w json.RawMessage) bool { return lookUp(w, "name") == args[0] })
	if at < 0 {
		ts.Fatalf("no workload is named %s", args[0])
	}
	for _, check := range args[1:] {
		split := strings.IndexAny(check, "=~")
		got, want := lookUp(document.Workloads[at], check[:split]), check[split+1:]
		if got != want && (check[split] == '=' || !strings.Contains(got, want)) {
			ts.Fatalf("%s is %s, want %s", check[:split], got, want)
		}
	}
}

func finding(ts *testscript.TestScript, _ bool, args []string) {
	type entry struct{ ID, Name, Source, Message string }
	var document struct{ Findings []entry }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	if !slices.ContainsFunc(document.Findings, func(f entry) bool {
		return slices.Equal([]string{f.ID, f.Name, f.Source}, args[:3]) &&
			!slices.ContainsFunc(args[3:], func(text string) bool { return !strings.Contains(f.Message, text) })
	}) {
		ts.Fatalf("no such finding; with that id there are %+v", slices.DeleteFunc(document.Findings, func(f entry) bool { return f.ID != args[0] }))
	}
	confirmedFindings.Store(args[0], true)
}

func noted(ts *testscript.TestScript, negated bool, args []string) {
	type entry struct{ ID, Effect, Message string }
	var document struct{ Notes []entry }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	if negated == slices.ContainsFunc(document.Notes, func(n entry) bool {
		return n.ID == args[0] && (negated || n.Effect == args[1] &&
			!slices.ContainsFunc(args[2:], func(text string) bool { return !strings.Contains(n.Message, text) }))
	}) {
		ts.Fatalf("the notes are %+v", document.Notes)
	}
}

// lookUp follows a dotted path, and returns text as it is and all else as compact JSON.
func lookUp(value json.RawMessage, path string) string {
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &list) == nil && index < len(list) {
			value = list[index]
		} else if json.Unmarshal(value, &object) == nil && object[step] != nil {
			value = object[step]
		} else {
			return ""
		}
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	compact, _ := json.Marshal(value)
	return string(compact)
}
