package swarm

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// SetStack names the stack that the stack files added from now on belong to.
func (in *Inputs) SetStack(name string) { in.stack = name }

// FirstFileOf returns where a stack begins, if the inputs hold any of it.
func (in *Inputs) FirstFileOf(stack string) (at model.Source, found bool) {
	if files := in.only(stack).stackFiles; len(files) > 0 {
		return files[0].doc.Start, true
	}
	return at, false
}

// only returns the inputs with just one stack's files.
func (in *Inputs) only(stack string) *Inputs {
	one := *in
	one.stack = stack
	one.stackFiles = slices.DeleteFunc(slices.Clone(in.stackFiles), func(file stackFile) bool { return file.stack != stack })
	return &one
}

// stacks returns each stack's inputs, in the order in which they were given.
func (in *Inputs) stacks() (all []*Inputs) {
	seen := map[string]bool{}
	for _, file := range in.stackFiles {
		if !seen[file.stack] {
			seen[file.stack] = true
			all = append(all, in.only(file.stack))
		}
	}
	return all
}

// stackOf returns the inputs of the stack that has one of the last Scenario's workloads.
func (in *Inputs) stackOf(w *model.Workload) *Inputs {
	if s := in.planned[w]; s != nil && w.Intended {
		return in.only(s.stack)
	}
	return in
}

// allStackServices converts the services of every stack.
func (b *builder) allStackServices() (all []*service, err error) {
	byName := map[string]*service{}
	for _, stack := range b.stacks() {
		one := &builder{Inputs: stack}
		services, err := one.stackServices()
		if err != nil {
			return nil, err
		}
		b.notes.Add(one.notes.All...)
		for _, s := range services {
			if other := byName[s.name]; other != nil {
				return nil, document.Errorf(s.at(""), "the stacks %s and %s both make a service named %s, and a swarm can have only one", other.stack, s.stack, s.name)
			}
			byName[s.name] = s
		}
		all = append(all, services...)
	}
	return all, nil
}
