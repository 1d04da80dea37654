package check

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func nodes(millicores int64, names ...string) (all []*model.Node) {
	for _, name := range names {
		size := model.Resources{{Resource: model.Pods, Value: 110}, {Resource: model.CPU, Value: millicores}}
		all = append(all, &model.Node{Name: name, Labels: map[string]string{}, Allocatable: size})
	}
	return all
}

func cluster(nodes []*model.Node, workloads ...*model.Workload) *model.Scenario {
	return &model.Scenario{Nodes: nodes, Workloads: workloads}
}

var profile = &model.Profile{}

// deployment returns a workload of the cluster, with no replicas yet.
func deployment(name string, replicas int, millicores int64) *model.Workload {
	shape := &model.Shape{
		Namespace: "shop", Labels: map[string]string{"app": name}, Profile: profile,
		Requests: model.Resources{{Resource: model.Pods, Value: 1}, {Resource: model.CPU, Value: millicores}},
	}
	return &model.Workload{
		Kind: "Deployment", Namespace: "shop", Name: name, Source: model.Source{File: "cluster.yaml", Line: 1},
		Mode: model.Replicated, Desired: replicas, Template: &model.Template{Shape: shape, QoS: "Burstable"},
	}
}

func inFiles(w *model.Workload) *model.Workload {
	w.Intended = true
	w.Source.File = w.Name + ".yaml"
	return w
}

// running gives a workload a replica on each of some nodes.
func running(w *model.Workload, on ...string) *model.Workload {
	for i, node := range on {
		w.Replicas = append(w.Replicas, model.Replica{Name: fmt.Sprint(w.Name, "-", i), Template: w.Template, Node: node, Ordinal: i})
	}
	return w
}

// requires returns the rule that a node must have a label.
func requires(label string) model.NodeRule {
	has := model.Requirement{Attribute: model.Label(label), Operator: model.In, Values: []string{"yes"}}
	return model.NodeRule{Kind: model.RuleNodeAffinity, AnyOf: []model.Term{{has}}}
}

// plainWording stands in for a platform's.
type plainWording struct{}

func (plainWording) Reason(*model.Shape, *model.Refusal) string                   { return "refused" }
func (plainWording) Pending(*model.Shape, iter.Seq2[[]model.Refusal, int]) string { return "no node" }

func plan(t *testing.T, scenario *model.Scenario, options sim.Options) *sim.Result {
	t.Helper()
	planned, err := sim.Run(t.Context(), scenario, options)
	if err != nil {
		t.Fatal(err)
	}
	return planned
}

func run(t *testing.T, scenario *model.Scenario, options Options) *Result {
	t.Helper()
	return runOn(t, plan(t, scenario, sim.Options{}), options)
}

func runOn(t *testing.T, planned *sim.Result, options Options) *Result {
	t.Helper()
	if options.Authored == nil {
		options.Authored = func(*model.Workload) model.Authored { return model.Authored{} }
	}
	options.Wording = plainWording{}
	options.FailOn = cmp.Or(options.FailOn, Error)
	result, err := Run(t.Context(), planned, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// errorsOf lists each error as its id and its workload's name.
func errorsOf(result *Result) (found []string) {
	for _, f := range result.Findings {
		if f.Severity == Error {
			found = append(found, f.ID+" "+f.Workload.Name)
		}
	}
	return found
}

func expectErrors(t *testing.T, result *Result, want ...string) {
	t.Helper()
	if got := errorsOf(result); !slices.Equal(got, want) {
		t.Fatalf("the errors are %q, want %q", got, want)
	}
}
