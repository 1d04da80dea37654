package berth_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/cli"
	"github.com/berth-scheduler/berth/internal/testkit/estate"
)

func load(t *testing.T, sources ...berth.Source) *berth.Cluster {
	t.Helper()
	cluster, err := berth.Load(t.Context(), berth.Input{Desired: sources})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

// question is one way to ask a cluster something, as the library and as the command put it.
type question struct {
	args string
	ask  func(context.Context, *berth.Cluster, berth.Options) (any, error)
}

var questions = []question{
	{"plan", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) { return c.Plan(ctx, o) }},
	{"why", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) { return c.Why(ctx, "", o) }},
	{"why web", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) { return c.Why(ctx, "web", o) }},
	{"diff --survive node", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) {
		return c.Diff(ctx, berth.DiffOptions{Options: o, Survive: []string{"node"}})
	}},
	{"check", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) {
		return c.Check(ctx, berth.CheckOptions{Options: o})
	}},
	{"capacity --survive node --fit web --surge", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) {
		return c.Capacity(ctx, berth.CapacityOptions{Options: o, Survive: []string{"node"}, Fit: "web", Surge: true})
	}},
	{"drain NODE --upgrade", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) {
		return c.Drain(ctx, berth.DrainOptions{Options: o, Nodes: []string{nodeToDrain[len(o.Lose)]}, Upgrade: true})
	}},
	{"cost --keep", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) {
		return c.Cost(ctx, berth.CostOptions{Options: o, Keep: true})
	}},
	{"rebalance --max-moves 3", func(ctx context.Context, c *berth.Cluster, o berth.Options) (any, error) {
		return c.Rebalance(ctx, berth.RebalanceOptions{Options: o, MaxMoves: 3})
	}},
}

// situations has the node that each example loses, so that there is something to explain.
var situations = map[string]string{"examples/shop": "zone=eu-1a", "examples/swarm-lab": ""}

// nodeToDrain has a node of each example, by how many selectors it loses.
var nodeToDrain = []string{"manager-1", "general-2"}

func optionsFor(lose string) (berth.Options, []string) {
	if lose == "" {
		return berth.Options{Trials: 3}, []string{"--trials", "3"}
	}
	return berth.Options{Trials: 3, Lose: []string{lose}}, []string{"--trials", "3", "--lose", lose}
}

func encode(t *testing.T, answer any) string {
	t.Helper()
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(answer); err != nil {
		t.Error(err)
	}
	return text.String()
}

func TestAnswersEncodeAsTheCommandPrintsThemAndDecodeAgain(t *testing.T) {
	for path, lose := range situations {
		cluster := load(t, berth.Files(path))
		options, flags := optionsFor(lose)
		for _, q := range questions {
			answer, err := q.ask(t.Context(), cluster, options)
			if err != nil {
				t.Fatal(err)
			}
			var printed, complaints bytes.Buffer
			args := strings.Replace(q.args, "NODE", nodeToDrain[len(options.Lose)], 1)
			cli.Run(append(strings.Fields(args+" -o json -f "+path), flags...), cli.Streams{Out: &printed, Err: &complaints})
			if got := encode(t, answer); got != printed.String() {
				t.Errorf("%s of %s: the library gives\n%s\nand the command\n%s%s", q.args, path, got, &printed, &complaints)
			}
			decoded := reflect.New(reflect.TypeOf(answer).Elem()).Interface()
			if err := json.Unmarshal(printed.Bytes(), decoded); err != nil || encode(t, decoded) != printed.String() {
				t.Errorf("%s of %s does not come back from its JSON: %v", q.args, path, err)
			}
		}
	}
}

// .ci/run runs this under the race detector too.
func TestOneClusterAnswersManyGoroutines(t *testing.T) {
	for path, lose := range situations {
		options, _ := optionsFor(lose)
		askSideBySide(t, berth.Input{Desired: []berth.Source{berth.Files(path)}}, options, questions)
	}
}

// A diff and a fix read the kept documents again, over a dump that all goroutines share.
func TestOneDumpAnswersManyGoroutines(t *testing.T) {
	dir := t.TempDir()
	e, err := estate.New(estate.Options{Nodes: estate.MinNodes})
	if err == nil {
		err = e.WriteFiles(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	files := func(name string) []berth.Source { return []berth.Source{berth.Files(filepath.Join(dir, name))} }
	in := berth.Input{Current: files(estate.ClusterFile), Base: files(estate.ChangeFile), Desired: files(estate.WaitingFile)}
	namesNothing := slices.DeleteFunc(slices.Clone(questions), func(q question) bool {
		return strings.Contains(q.args, "web") || strings.Contains(q.args, "NODE")
	})
	askSideBySide(t, in, berth.Options{Trials: 1}, namesNothing)
}

// askSideBySide holds the answers of a shared cluster to those of one that is asked a question at a time.
func askSideBySide(t *testing.T, in berth.Input, options berth.Options, asked []question) {
	t.Helper()
	alone, err := berth.Load(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	shared, err := berth.Load(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	// Questions that start together overlap, and the race detector sees only those that do.
	start := make(chan struct{})
	defer close(start)
	for _, q := range asked {
		want, err := q.ask(t.Context(), alone, options)
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			running.Go(func() {
				<-start
				if got, err := q.ask(t.Context(), shared, options); err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s differs beside other questions: %v", q.args, err)
				}
			})
		}
	}
}

// scribble overwrites every string that can be reached from a value.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("scribbled")
	case reflect.Pointer:
		if !v.IsNil() {
			scribble(v.Elem())
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			scribble(field)
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		v.Clear()
	}
}

func TestChangingAnAnswerLeavesTheClusterAlone(t *testing.T) {
	for path, lose := range situations {
		options, _ := optionsFor(lose)
		cluster := load(t, berth.Files(path))
		for _, q := range questions {
			first, err := q.ask(t.Context(), cluster, options)
			if err != nil {
				t.Fatal(err)
			}
			want := encode(t, first)
			scribble(reflect.ValueOf(first))
			if second, err := q.ask(t.Context(), cluster, options); err != nil || encode(t, second) != want {
				t.Errorf("%s of %s changed: %v", q.args, path, err)
			}
		}
	}
}

func TestWorkStopsWhenItsContextEnds(t *testing.T) {
	cluster := load(t, berth.Files("examples/shop"))
	for _, q := range questions {
		ctx, cancel := context.WithCancel(t.Context())
		steps := 0
		_, err := q.ask(ctx, cluster, berth.Options{Trials: 1000, Lose: []string{"zone=eu-1a"}, OnProgress: func(string, int, int) {
			steps++
			cancel()
		}})
		if !errors.Is(err, context.Canceled) || steps != 1 {
			t.Errorf("%s went on for %d steps, and ended with %v", q.args, steps, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	objects := 0
	_, err := berth.Load(ctx, berth.Input{Desired: []berth.Source{berth.Files("examples/shop")}, OnObject: func(string, int) {
		objects++
		cancel()
	}})
	if !errors.Is(err, context.Canceled) || objects != 1 {
		t.Errorf("loading went on for %d objects, and ended with %v", objects, err)
	}
}

func TestStackVariablesComeOnlyFromTheInput(t *testing.T) {
	t.Setenv("REPLICAS", "7")
	const files = `{apiVersion: berth/v1, kind: NodePool, metadata: {name: node}, spec: {count: 1, allocatable: {cpu: 1, memory: 1Gi}}}
---
services: {web: {image: "web:1", deploy: {replicas: "${REPLICAS:-2}"}}}`
	for want, env := range map[int]map[string]string{2: nil, 3: {"REPLICAS": "3"}} {
		cluster, err := berth.Load(t.Context(), berth.Input{Desired: []berth.Source{berth.Reader("stack", strings.NewReader(files))}, Env: env})
		if err != nil {
			t.Fatal(err)
		}
		if plan, err := cluster.Plan(t.Context(), berth.Options{}); err != nil || plan.Summary.Placed != want || plan.Verdict != api.OK {
			t.Errorf("with %v: want %d placed, got %s, %v", env, want, encode(t, plan), err)
		}
	}
}

func TestQuestionsThatNeedNodesSaySo(t *testing.T) {
	cluster := load(t, berth.Files("examples/shop/storefront.yaml"))
	if _, err := cluster.Plan(t.Context(), berth.Options{}); !errors.Is(err, berth.ErrNoNodes) {
		t.Errorf("got %v", err)
	}
	if check, err := cluster.Check(t.Context(), berth.CheckOptions{}); err != nil || len(check.Skipped) == 0 {
		t.Errorf("got %s, %v", encode(t, check), err)
	}
}
