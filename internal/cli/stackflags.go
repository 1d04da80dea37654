package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
)

// stackFlags say what docker stack deploy would be given besides its files.
type stackFlags struct {
	// names holds each --stack, in order.
	names        []stackName
	envFiles     []string
	resolveImage string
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
	registerEnvFile(flags, &f.envFiles)
	flags.StringVar(&f.resolveImage, "resolve-image", resolveImageModes[0], "`WHEN` the deploy looks tags up, as in docker stack deploy: always, changed or never")
}

func registerEnvFile(flags *pflag.FlagSet, paths *[]string) {
	flags.StringArrayVar(paths, "env-file", nil, "variables for stack files, where the environment has none (`FILE`, repeatable)")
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

func (f *stackFlags) validate() error {
	if f.resolveImage != "" && !slices.Contains(resolveImageModes, f.resolveImage) {
		return fmt.Errorf("--resolve-image %s is not a choice; use always, changed or never", f.resolveImage)
	}
	return nil
}

func (f *stackFlags) keepsDigests() bool { return f.resolveImage != resolveImageModes[0] }
