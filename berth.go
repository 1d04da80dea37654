// Package berth says where containers will land on Kubernetes or Docker Swarm, and what will get stuck.
// The berth command calls this package, so the two give the same answers.
//
// [Load] reads some sources into a [Cluster], whose methods each ask one question. The answers
// are the plain data of package api. To read a live cluster, use package connect.
//
// The package reads nothing from the process's environment, and opens no connection of its own unless [Input] allows remote bases.
package berth

import (
	"context"
	"errors"

	"github.com/berth-scheduler/berth/internal/input/prices"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// Input says what to read.
type Input struct {
	// Current is what is there now: dumps, snapshots or a live cluster. It is the command's -c.
	Current []Source
	// Desired is what you intend, and is applied over Current. It is the command's -f.
	Desired []Source
	// Base is what Desired was before a change, for [Cluster.Diff]. It is the command's --base.
	Base []Source
	// NoPrune is set if what only Base has stays in the cluster after the change.
	NoPrune bool
	// Fallback is a live cluster that is read as Current only if no other source is live or holds a node.
	Fallback Source
	// Prices is the path of a CSV file of node types and their prices. It is the command's --prices.
	Prices string

	// Namespace is that of desired objects that name none, and the one in which questions look for workloads.
	Namespace string
	// Stack is the name of the stack, which prefixes its services. [Source.InStack] overrides it.
	Stack string
	// Env fills in the variables of stack files. EnvFiles supply those that it lacks.
	Env      map[string]string
	EnvFiles []string
	// BaseEnvFiles, if there are any, take the place of EnvFiles for Base.
	BaseEnvFiles []string
	// KeepDigests is set if the stack is deployed with --resolve-image changed or never.
	KeepDigests bool

	// Peak has every question asked with each autoscaled workload at its maximum, and each CronJob running.
	Peak bool

	// BaseValues holds the paths of the values files for the charts in Base. By default those are Helm.Values, as the base has them.
	BaseValues []string
	// Helm renders the charts among the desired files.
	Helm Helm
	// AllowRemoteBases lets a kustomization fetch what it names, over HTTP or by running git in the process's environment.
	AllowRemoteBases bool

	// OnObject, if set, is called for each object with its file and the count so far.
	OnObject func(file string, objects int)
	// OnConnect, if set, is given the name of a live cluster before it is read.
	OnConnect func(cluster string)
}

// Helm says how charts are rendered. With no Program, a chart is an error.
type Helm struct {
	// Program is the path of helm, and Env is all of the environment that it runs in.
	Program string
	Env     map[string]string
	// Values holds the paths of values files, and Set holds KEY=VALUE as helm's --set takes it. Every chart gets both.
	Values, Set []string
	// Release names the release of the one chart. By default it is the cluster's release of that chart, or else the chart's name.
	Release string
}

func (in Input) resolve() (*load.Input, error) {
	env, err := load.Variables(in.Env, in.EnvFiles)
	if err != nil {
		return nil, err
	}
	baseEnv := env
	if in.BaseEnvFiles != nil {
		baseEnv, err = load.Variables(in.Env, in.BaseEnvFiles)
	}
	if err != nil {
		return nil, err
	}
	rendering, err := load.RenderOptions(load.Helm(in.Helm), in.AllowRemoteBases)
	if err != nil {
		return nil, err
	}
	baseValues, err := render.ReadValues(in.BaseValues, nil)
	if err != nil {
		return nil, err
	}
	priceList, err := prices.ReadFile(in.Prices)
	if err != nil {
		return nil, err
	}
	return &load.Input{
		Current: loadSources(in.Current), Desired: loadSources(in.Desired), Fallback: load.Source(in.Fallback),
		Base: loadSources(in.Base), BaseValues: baseValues, BaseEnv: baseEnv, NoPrune: in.NoPrune,
		Namespace: in.Namespace, Stack: in.Stack, Env: env, KeepDigests: in.KeepDigests, Peak: in.Peak, Render: rendering, Prices: priceList,
		OnObject: in.OnObject, OnConnect: in.OnConnect,
	}, nil
}

// Cluster is what was loaded. It never changes, and is safe for concurrent use.
type Cluster struct {
	loaded    *load.Cluster
	namespace string
	// onStandIns is set for the questions that can be asked of a cluster whose nodes may not be read.
	onStandIns bool
}

// Load reads the sources. An error in one names the file, the line and the cause.
func Load(ctx context.Context, in Input) (*Cluster, error) {
	resolved, err := in.resolve()
	if err != nil {
		return nil, err
	}
	loaded, err := load.Read(ctx, resolved)
	if err != nil {
		return nil, err
	}
	return &Cluster{loaded: loaded, namespace: in.Namespace}, nil
}

// WarningsOf returns the warnings that came before an error of [Load] or [Compile].
// A file that was empty or skipped is often the cause.
func WarningsOf(err error) []string {
	if failure, found := errors.AsType[*load.Error](err); found {
		return failure.Warnings
	}
	return nil
}

// ErrNoNodes is the error of a question that needs nodes, where the sources hold none.
var ErrNoNodes = errors.New("there are no nodes to place anything on")

// allowingStandIns returns the cluster for a question that is not only about nodes.
func (c *Cluster) allowingStandIns() *Cluster {
	allowing := *c
	allowing.onStandIns = true
	return &allowing
}

func (c *Cluster) requireNodes() error {
	switch scenario := c.loaded.Scenario; {
	case len(scenario.Nodes) > 0, scenario.Autoscales(), scenario.NodesUnread && c.onStandIns:
		return nil
	case scenario.NodesUnread:
		return errors.New("this question needs the cluster's nodes, and berth may not list them; plan, why, diff and check do without")
	case len(scenario.Described) > 0:
		return errors.New("there are no nodes to place anything on; at least one NodePool needs a count or a maxCount above 0")
	}
	return ErrNoNodes
}
