package load

import (
	"context"
	"errors"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube/compile"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Compiled is the documents that compiling gives, and what it has to say of them.
type Compiled struct {
	Text string
	*platform.Compilation
}

// Compile returns the desired files with placement blocks and the Policy written as native rules.
func Compile(ctx context.Context, in *Input, scheduler string) (Compiled, error) {
	return compileWith(ctx, in, scheduler, func(chosen platform.Platform, c *platform.Compilation, _ *model.Policy) (string, error) {
		return chosen.Compile(c)
	})
}

// CompileAdmission returns the admission policies that make a Kubernetes cluster enforce the Policy of the desired files.
func CompileAdmission(ctx context.Context, in *Input, policies compile.AdmissionPolicies) (Compiled, error) {
	return compileWith(ctx, in, policies.Scheduler, func(_ platform.Platform, _ *platform.Compilation, p *model.Policy) (string, error) {
		if p == nil {
			return "", errors.New("--admission needs a Policy among the files")
		}
		policies.Policy = p
		return policies.YAML()
	})
}

func compileWith(
	ctx context.Context, in *Input, scheduler string, write func(platform.Platform, *platform.Compilation, *model.Policy) (string, error),
) (Compiled, error) {
	c := platform.NewCompilation(scheduler)
	in.Render.Exact = true
	r := &reader{in: in, copy: c.Keep}
	set := newDocumentSet(in)
	add := func(next desired) error {
		if next.doc.Rendered != nil && object.HelmMarksOf(next.doc).OutsideDeploys() {
			// kubectl would run it at once, though it may be meant to delete the release's data.
			c.Warnings.Addf("%s: this %s is left out, since it is a hook that no install or upgrade runs", next.doc.Start, next.doc.Kind)
			return nil
		}
		if next.doc.Rendered != nil {
			c.KeepRendered(next.doc)
		}
		if object.Appliable(next.doc) {
			c.Deployable[next.doc.Start] = true
		}
		return set.addToStack(next)
	}
	err := r.readDesired(ctx, add)
	if err == nil {
		err = r.renderCharts(ctx, set, add)
	}
	if err != nil {
		return Compiled{}, err
	}
	c.Notes = r.notes.All
	sortReadingNotes(c, set.manifests.Store().Notes.All)
	p := set.config.Policy()
	if p != nil && p.Advisory {
		c.Warnings.Addf("%s: capacity: advisory dropped: no default scheduler has it, so requests will be reserved", p.Source)
	}
	text := ""
	chosen, err := set.choosePlatform()
	if err == nil {
		text, err = write(chosen, c, p)
	}
	if err != nil {
		// A file that was skipped is often why there is nothing to compile.
		return Compiled{}, &Error{Err: err, Warnings: note.Messages(c.Notes)}
	}
	return Compiled{text, c}, nil
}

// sortReadingNotes keeps as notes only those that bear on the compiled output.
func sortReadingNotes(c *platform.Compilation, notes []note.Note) {
	for _, n := range notes {
		switch n.Kind {
		case note.NotRendered:
			c.Notes = append(c.Notes, n)
		case note.CustomResource, note.OperatorPods:
			// What an operator will make matters here only if its pods would miss the Policy's rules.
		default:
			c.Warnings.Add(n.Message)
		}
	}
}
