package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

type compileFlags struct {
	inputFlags
	admission bool
	assume    []string
	guard     kube.Guard
}

func newCompile(streams Streams) *cobra.Command {
	var flags compileFlags
	command := &cobra.Command{
		Use:   "compile -f PATH",
		Short: "Turn placement blocks and policy into native rules",
		Long: `Compile prints the files with each placement block, and what the Policy asks, written as
selectors, affinities or constraints. Comments and ${VARIABLES} stay as they are, and
berth's own kinds are left out. It never reads a cluster, but takes nodes from its files.

A soft rule that the target cannot express is reported. For a hard one it prints nothing and exits 1.
If it cannot tell that the output is whole and keeps to the Policy, it prints nothing and exits 2.`,
		Example: `  berth compile -f examples/tenants | kubectl apply -f -
  berth compile -f policy.yaml -f stack.yaml --stack acme | docker stack deploy -c - acme
  berth compile -f policy.yaml --admission --admin-group platform | kubectl apply -f -`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return flags.run(streams) },
	}
	flags.registerFiles(command)
	registerAssume(command, &flags.assume)
	set := command.Flags()
	set.BoolVar(&flags.admission, "admission", false, "print ValidatingAdmissionPolicies that make a Kubernetes cluster enforce the Policy")
	set.StringArrayVar(&flags.guard.Groups, "admin-group", []string{"berth:node-admins"},
		"with --admission, a group that may change nodes' tenant and country labels and taints (`GROUP`, repeatable)")
	set.StringArrayVar(&flags.guard.Exempt, "exempt-namespace", []string{"kube-system"}, "with --admission, a namespace whose pods need not be compiled (`NAMESPACE`, repeatable)")
	set.StringVar(&flags.guard.Scheduler, "scheduler-name", kube.OwnScheduler, "the `NAME` under which berth schedules, and so can start gangs")
	return command
}

func (f *compileFlags) run(streams Streams) error {
	if len(f.files) == 0 {
		return errors.New("give the files to compile with -f")
	}
	if err := f.validate(); err != nil {
		return err
	}
	accepted, err := parseAssume(f.assume)
	if err != nil {
		return err
	}
	c := newCompilation(newGathering(f.namespace, f.stack), f.guard.Scheduler)
	err = c.read(streams, f.files)
	text := ""
	switch {
	case err != nil:
	case f.admission:
		text, err = f.admissionPolicies(c.manifests.Policy())
	case c.forSwarm():
		text, err = c.compileStack()
	default:
		text, err = c.compileManifests()
	}
	if err != nil {
		// A file that was skipped is often why there is nothing to compile.
		streams.warn(note.Messages(c.notes))
		return err
	}
	judgement := verdict.Judge(verdict.Facts{Problems: make([]verdict.Problem, len(c.refusals)), Notes: c.notes}, accepted)
	c.report(streams, judgement)
	if err := exitFor(judgement); err != nil {
		return err
	}
	return streams.printDocuments(text)
}

// report writes to standard error, since standard output is for the documents.
func (c *compilation) report(streams Streams, judgement verdict.Judgement) {
	var failures model.Notes
	for _, refusal := range c.refusals {
		failures.Add(refusal.Error())
	}
	for _, remark := range judgement.Notes {
		switch {
		case remark.Effect == note.Gap:
			failures.Addf("%s. Nothing is printed; --assume %s takes it that %s", remark.Message, remark.ID, remark.Assumed)
		case len(remark.Others) > 0:
			c.warnings.Addf("%s (and %d more like it)", remark.Message, len(remark.Others))
		default:
			c.warnings.Add(remark.Message)
		}
	}
	streams.warn(c.warnings.List)
	for _, failure := range failures.List {
		streams.fail(errors.New(failure))
	}
}

func (f *compileFlags) admissionPolicies(p *model.Policy) (string, error) {
	f.guard.Policy = p
	if p == nil {
		return "", errors.New("--admission needs a Policy among the files")
	}
	return f.guard.YAML()
}
