package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
)

type compileFlags struct {
	inputFlags
	options berth.CompileOptions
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
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command.Context(), streams) },
	}
	flags.registerFiles(command)
	registerAssume(command, &flags.options.Assume)
	set := command.Flags()
	set.BoolVar(&flags.options.Admission, "admission", false, "print ValidatingAdmissionPolicies that make a Kubernetes cluster enforce the Policy")
	set.StringArrayVar(&flags.options.AdminGroups, "admin-group", []string{berth.DefaultAdminGroup},
		"with --admission, a group that may change nodes' tenant and country labels and taints (`GROUP`, repeatable)")
	set.StringArrayVar(&flags.options.ExemptNamespaces, "exempt-namespace", []string{berth.DefaultExemptNamespace},
		"with --admission, a namespace whose pods need not be compiled (`NAMESPACE`, repeatable)")
	set.StringVar(&flags.options.SchedulerName, "scheduler-name", berth.DefaultSchedulerName,
		"the schedulerName of berth schedule, which alone can start a gang (`NAME`)")
	return command
}

func (f *compileFlags) run(ctx context.Context, streams Streams) error {
	if len(f.files) == 0 {
		return errors.New("give the files to compile with -f")
	}
	progress := newProgress(streams)
	in, err := f.input(streams, progress)
	if err != nil {
		return err
	}
	compiled, err := berth.Compile(ctx, in, f.options)
	progress.clear()
	if err != nil {
		return err
	}
	streams.warn(compiled.Warnings)
	for _, message := range compiled.Errors {
		streams.fail(errors.New(message))
	}
	if err := exitFor(compiled.Verdict); err != nil {
		return err
	}
	return streams.printDocuments(compiled.Documents)
}
