package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth"
)

// baseFlags say what the files were before a change.
type baseFlags struct {
	paths, values []string
	root          string
	noPrune       bool
}

func (f *baseFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.paths, "base", nil, "the files before the change: a file, a folder, or - for stdin (`PATH`, repeatable)")
	flags.StringArrayVar(&f.values, "base-values", nil,
		"values for the Helm charts in --base; by default its own versions of the --values files (`FILE`, repeatable)")
	flags.StringVar(&f.root, "base-root", "", "a checkout from before the change, in which to look up -f, --values and --env-file (`DIR`)")
	flags.BoolVar(&f.noPrune, "no-prune", false, "keep what only the base files have, as kubectl apply without --prune does")
}

func (f *baseFlags) validate() error {
	switch {
	case f.root != "" && len(f.paths)+len(f.values) > 0:
		return errors.New("--base-root stands for --base and --base-values; give it or them")
	case f.noPrune && f.root == "" && len(f.paths) == 0:
		return errors.New("--no-prune goes with --base; without that, nothing is deleted")
	case f.root == "":
		return nil
	}
	if _, err := os.ReadDir(f.root); err != nil {
		return fmt.Errorf("--base-root: %w", err)
	}
	return nil
}

// addBase sets the input's base. Its values and env files must be set already.
func (f *inputFlags) addBase(in *berth.Input, streams Streams) error {
	in.NoPrune = f.base.noPrune
	in.BaseValues = f.base.values
	for _, path := range f.base.paths {
		if f.stacks.several() {
			return errors.New("--base goes with one stack; for several, use --base-root")
		}
		in.Base = append(in.Base, berth.Path(path, streams.In).InStack(f.stacks.stackOf(-1)))
	}
	if f.base.root == "" {
		return nil
	}
	for i, path := range f.files {
		if path == "-" || sameFile(path, f.base.lookUp(path)) {
			// With the same file on both sides, any change would look like none.
			return fmt.Errorf("-f %s has no earlier version in --base-root; give a path beneath the current folder, or use --base", path)
		}
		if earlier := f.base.lookUp(path); earlier != os.DevNull {
			in.Base = append(in.Base, berth.Files(earlier).InStack(f.stacks.stackOf(i)))
		}
	}
	if in.Base == nil {
		return nil
	}
	for _, path := range in.Helm.Values {
		in.BaseValues = append(in.BaseValues, f.base.lookUp(path))
	}
	for _, path := range in.EnvFiles {
		in.BaseEnvFiles = append(in.BaseEnvFiles, f.base.lookUp(path))
	}
	return nil
}

// lookUp returns the earlier version of a file, which is empty if the file is new. An absolute path is in neither checkout, and serves both.
func (f *baseFlags) lookUp(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	earlier := filepath.Join(f.root, path)
	if _, err := os.Stat(earlier); errors.Is(err, fs.ErrNotExist) {
		return os.DevNull
	}
	return earlier
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // one that is missing is the same as no other
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
