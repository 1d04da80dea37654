package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/html"
	"github.com/berth-scheduler/berth/internal/output/text"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

type rightsizeFlags struct {
	inputs inputFlags
	answerFlags
	server             prometheusFlags
	rule               ruleFlags
	write, diff, force bool
}

func newRightsize(streams Streams) *cobra.Command {
	var flags rightsizeFlags
	command := &cobra.Command{
		Use:   "rightsize [KIND/NAME | NAME]...",
		Short: "Recommend requests and limits from measured use, and check them against the cluster",
		Long: `Rightsize reads what each container used from Prometheus, or any server with its API.
The CPU request is the 90th percentile of 5-minute rates. The memory request and limit
are the peak working set plus 25%. There is no CPU limit unless something needs one.
Nothing is cut where the use may hide the need, or where the program or an autoscaler
depends on the value. The annotation berth/rightsize: "off" leaves a workload alone.

It then plans again with those values, and exits 1 if anything would wait or be refused
that does not now, or 2 if no container can be sized. With no name it sizes the
workloads in -f, or else the cluster's.`,
		Example: `  berth rightsize --prometheus http://localhost:9090 -n shop
  berth rightsize --prometheus http://localhost:9090 -c cluster.json -f deploy/ --diff
  berth rightsize --prometheus http://localhost:9090 -f stack.yaml --stack shop --write
  berth rightsize web --window 14d -o html --prometheus https://mimir.example.com/prometheus \
    --prometheus-header 'X-Scope-OrgID: shop' --prometheus-selector cluster=prod > web.html`,
		RunE: func(command *cobra.Command, names []string) error { return flags.run(command, streams, names) },
	}
	flags.inputs.register(command)
	looksUpNames(command)
	flags.server.register(command)
	flags.rule.register(command)
	flags.register(command)
	set := command.Flags()
	set.BoolVar(&flags.write, "write", false, "put the recommended values into the -f files")
	set.BoolVar(&flags.diff, "diff", false, "print the patch to the -f files instead of the report")
	set.BoolVar(&flags.force, "force", false, "with --write, write even if the verdict is not ok")
	return command
}

func (f *rightsizeFlags) check() error {
	switch {
	case (f.write || f.diff) && len(f.inputs.files) == 0:
		return errors.New("--write and --diff change manifests or a stack, so give those with -f; berth never changes a cluster's workloads")
	case f.write && slices.Contains(f.inputs.files, "-"):
		return errors.New("--write cannot change standard input; use --diff, or name the files")
	case f.diff && f.format != formatText:
		return fmt.Errorf("--diff prints a patch, so it cannot go with -o %s", f.format)
	case f.force && !f.write:
		return errors.New("--force goes with --write")
	}
	return nil
}

func (f *rightsizeFlags) run(command *cobra.Command, streams Streams, names []string) error {
	progress := newProgress(streams)
	defer progress.clear()
	options, ruleErr := f.rule.options(command)
	history, serverErr := f.server.connect(progress)
	if err := cmp.Or(f.validate(command), f.check(), serverErr, ruleErr, options.Validate()); err != nil {
		return err
	}
	options.Options = f.options
	options.OnProgress = progress.step
	options.History = history
	options.Names = names
	var stdin bytes.Buffer
	if f.diff && slices.Contains(f.inputs.files, "-") {
		streams.In = io.TeeReader(streams.In, &stdin)
	}
	cluster, err := f.inputs.loadAsGiven(command.Context(), streams, progress)
	if err != nil {
		return err
	}
	var sizes *api.Rightsize
	var edits *berth.Edits
	if f.write || f.diff {
		sizes, edits, err = cluster.RightsizeFiles(command.Context(), options, stdin.Bytes())
	} else {
		sizes, err = cluster.Rightsize(command.Context(), options)
	}
	if err != nil {
		return err
	}
	progress.clear()
	return f.conclude(streams, sizes, edits)
}

func (f *rightsizeFlags) conclude(streams Streams, sizes *api.Rightsize, edits *berth.Edits) error {
	writing := f.write && (f.force || sizes.Verdict == api.OK)
	if writing {
		if err := edits.Write(); err != nil {
			return err
		}
	}
	formats := writers[api.Rightsize]{text: text.Terminal.Rightsize, html: html.Rightsize}
	if f.diff {
		formats.text = func(text.Terminal, *api.Rightsize) error { return f.printPatch(streams, sizes, edits) }
	}
	if err := formats.show(streams, &f.answerFlags, sizes, &sizes.Answer); err != nil {
		return err
	}
	if f.write {
		for _, line := range whatWasWritten(edits, writing, sizes.Verdict) {
			fmt.Fprintln(streams.Err, printable.Line(line))
		}
	}
	return exitFor(sizes.Verdict)
}

// printPatch sends the report to stderr, since the reasons for a patch should go neither unseen nor into the patch.
func (f *rightsizeFlags) printPatch(streams Streams, sizes *api.Rightsize, edits *berth.Edits) error {
	if err := (text.Terminal{Out: streams.Err, Width: widthOf(streams.Err), Verbose: f.verbose}).Rightsize(sizes); err != nil {
		return err
	}
	patch, err := edits.Patch()
	if err != nil {
		return err
	}
	return streams.printDocuments(patch)
}

func whatWasWritten(edits *berth.Edits, written bool, verdict api.Verdict) (lines []string) {
	files := edits.Files()
	for _, folder := range edits.Rendered() {
		lines = append(lines, "Nothing was written to "+folder+", since it is rendered; the report says what to set")
	}
	switch {
	case len(files) == 0 && lines != nil:
	case len(files) == 0 && verdict != api.OK:
		return []string{"Nothing was written, since no file has new values"}
	case !written && verdict == api.Unknown:
		return []string{"Nothing was written, since berth cannot tell whether the new values are safe; accept the gaps with --assume, or use --force"}
	case !written:
		return []string{"Nothing was written, since the new values do not fit; --force writes them all the same"}
	case len(files) == 0:
		return []string{"No file needs a change"}
	}
	for _, file := range files {
		lines = append(lines, "Wrote "+file)
	}
	return lines
}
