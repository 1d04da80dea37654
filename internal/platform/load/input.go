package load

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
)

// Input says what to read. berth.Input documents the fields that it shares.
type Input struct {
	Current, Desired []Source
	Base             []Source
	BaseValues       []render.ValuesFile
	NoPrune          bool
	Fallback         Source
	Namespace, Stack string
	Env, BaseEnv     map[string]string
	Prices           model.PriceList
	KeepDigests      bool
	Peak             bool
	OnObject         func(file string, objects int)
	OnConnect        func(cluster string)
	Render           render.Options
	// Followed is set for up, where a file left with only a comment stops what it held.
	Followed bool
}

// Helm is berth.Helm, which documents the fields.
type Helm struct {
	Program     string
	Env         map[string]string
	Values, Set []string
	Release     string
}

// RenderOptions reads the values files.
func RenderOptions(helm Helm, allowRemote bool) (render.Options, error) {
	values, err := render.ReadValues(helm.Values, helm.Set)
	return render.Options{
		Helm: helm.Program, HelmEnv: helm.Env, Values: values, Set: helm.Set, Release: helm.Release, AllowRemote: allowRemote,
	}, err
}

func (in *Input) stackOf(source Source) string { return cmp.Or(source.stack, in.Stack) }

// checkStackNames refuses, where there are several stacks, a name with no files and files with no name.
func (in *Input) checkStackNames(stacks *swarm.Inputs) error {
	var names []string
	for _, source := range in.Desired {
		if name := in.stackOf(source); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) < 2 {
		return nil
	}
	const rule = "each --stack names the -f files since the one before, as in -f shop.yaml --stack shop -f blog.yaml --stack blog"
	if at, found := stacks.FirstFileOf(""); found {
		return fmt.Errorf("%s is in no stack; %s", at.File, rule)
	}
	for _, name := range names {
		if _, found := stacks.FirstFileOf(name); !found {
			return fmt.Errorf("--stack %s has no stack file; %s", name, rule)
		}
	}
	return nil
}

// Variables returns the given variables, with those of some env files that they lack.
func Variables(given map[string]string, envFiles []string) (map[string]string, error) {
	environment := stackfile.NewEnvironment(given)
	for _, path := range envFiles {
		content, err := os.ReadFile(path)
		if err == nil {
			content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
		}
		if err != nil {
			return nil, fmt.Errorf("--env-file: %w", err)
		}
		if err := environment.AddFile(path, string(content)); err != nil {
			return nil, err
		}
	}
	return environment.Variables(), nil
}
