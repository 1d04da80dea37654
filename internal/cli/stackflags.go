package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

// stackFlags say what docker stack deploy would be given besides its files.
type stackFlags struct {
	// names holds each --stack, in order.
	names        []stackName
	envFiles     []string
	resolveImage string
	// environment is read once, since an env file may be a pipe.
	environment []string
}

// stackName is one --stack, with the number of -f flags before it.
type stackName struct {
	name        string
	filesBefore int
}

var resolveImageModes = []string{"always", "changed", "never"}

func (f *stackFlags) register(flags *pflag.FlagSet, files *[]string) {
	flags.Func("stack", "the stack's `NAME`, which prefixes its services; if repeated, each names the -f files since the one before", func(name string) error {
		f.names = append(f.names, stackName{name, len(*files)})
		return nil
	})
	f.registerEnvFile(flags)
	flags.StringVar(&f.resolveImage, "resolve-image", resolveImageModes[0], "`WHEN` the deploy looks tags up, as in docker stack deploy: always, changed or never")
}

func (f *stackFlags) registerEnvFile(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.envFiles, "env-file", nil, "variables for stack files, where the environment has none (`FILE`, repeatable)")
}

// registerOneStack adds --stack to a command that takes no more than one.
func registerOneStack(flags *pflag.FlagSet, stack *string) {
	flags.Func("stack", "the stack's `NAME`, which prefixes its services", func(name string) error {
		if *stack != "" && *stack != name {
			return errors.New("this command takes one stack at a time")
		}
		*stack = name
		return nil
	})
}

func (f *stackFlags) several() bool {
	return slices.ContainsFunc(f.names, func(s stackName) bool { return s.name != f.names[0].name })
}

// stackOf returns the name of the stack that an -f flag belongs to, or "".
func (f *stackFlags) stackOf(file int) string {
	for _, s := range f.names {
		if file < s.filesBefore || !f.several() {
			return s.name
		}
	}
	return ""
}

// newGathering returns one with the variables of the process and of the env files.
func (f *stackFlags) newGathering(namespace, stack string) (*gathering, error) {
	if f.resolveImage != "" && !slices.Contains(resolveImageModes, f.resolveImage) {
		return nil, fmt.Errorf("--resolve-image %s is not a choice; use always, changed or never", f.resolveImage)
	}
	if f.environment == nil {
		environment := swarm.NewEnvironment(os.Environ())
		for _, path := range f.envFiles {
			if err := readEnvFile(environment, path); err != nil {
				return nil, err
			}
		}
		f.environment = environment.Entries()
	}
	g := newGathering(namespace, stack)
	g.stack = swarm.NewInputs(stack, f.environment)
	g.stack.KeepsDigests = f.resolveImage != resolveImageModes[0]
	return g, nil
}

func readEnvFile(environment *swarm.Environment, path string) error {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	if err != nil {
		return fmt.Errorf("--env-file: %w", err)
	}
	return environment.AddFile(path, string(content))
}

// checkNames refuses, where there are several stacks, a name with no files and files with no name.
func (f *stackFlags) checkNames(stacks *swarm.Inputs) error {
	if !f.several() {
		return nil
	}
	const rule = "each --stack names the -f files since the one before, as in -f shop.yaml --stack shop -f blog.yaml --stack blog"
	if at, found := stacks.FirstFileOf(""); found {
		return fmt.Errorf("%s is in no stack; %s", at.File, rule)
	}
	for _, s := range f.names {
		if _, found := stacks.FirstFileOf(s.name); !found {
			return fmt.Errorf("--stack %s has no stack file; %s", s.name, rule)
		}
	}
	return nil
}
