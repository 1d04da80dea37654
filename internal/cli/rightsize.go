package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/input/rewrite"
	"github.com/berth-scheduler/berth/internal/report"
)

type rightsizeFlags struct {
	inputFlags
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
	flags.register(command)
	looksUpNames(command)
	flags.server.register(command)
	flags.rule.register(command)
	flags.registerAnswer(command)
	set := command.Flags()
	set.BoolVar(&flags.write, "write", false, "put the recommended values into the -f files")
	set.BoolVar(&flags.diff, "diff", false, "print the patch to the -f files instead of the report")
	set.BoolVar(&flags.force, "force", false, "with --write, write even if the verdict is not ok")
	return command
}

func (f *rightsizeFlags) check() error {
	switch {
	case (f.write || f.diff) && len(f.files) == 0:
		return errors.New("--write and --diff change manifests or a stack, so give those with -f; berth never changes a cluster's workloads")
	case f.write && slices.Contains(f.files, "-"):
		return errors.New("--write cannot change standard input; use --diff, or name the files")
	case f.diff && f.output != "text":
		return fmt.Errorf("--diff prints a patch, so it cannot go with -o %s", f.output)
	case f.force && !f.write:
		return errors.New("--force goes with --write")
	}
	return nil
}

func (f *rightsizeFlags) run(command *cobra.Command, streams Streams, names []string) error {
	progress := newProgress(streams)
	defer progress.clear()
	options, ruleErr := f.rule.options(command)
	client, serverErr := f.server.client(progress)
	if err := cmp.Or(f.checkAnswer(command), f.check(), serverErr, ruleErr); err != nil {
		return err
	}
	var stdin bytes.Buffer
	if f.diff && slices.Contains(f.files, "-") {
		streams.In = io.TeeReader(streams.In, &stdin)
	}
	w, err := f.loadWorld(command.Context(), streams, progress, false)
	if err != nil {
		return err
	}
	planning := f.planOptions(progress)
	before, err := sim.Run(context.TODO(), w.scenario, planning)
	if err != nil {
		return err
	}
	chosen, err := f.choose(before.Outcomes, names)
	if err != nil {
		return err
	}
	options.Behaviour = w.Scenario.Behaviour
	result, err := rightsize.New(w.Platform.Targets(chosen), options)
	if err != nil {
		return err
	}
	result.Server = client.String()
	for _, query := range result.Queries(w.scenario.Workloads) {
		histories, err := client.ReadHistory(command.Context(), query)
		if err == nil {
			err = result.Advise(query.Namespace, histories)
		}
		if err != nil {
			return err
		}
	}
	result.Notes = w.scenario.Notes
	if err := w.replan(result, before, planning); err != nil {
		return err
	}
	var edited []*rewrite.File
	if f.write || f.diff {
		edited, err = w.editFiles(result, stdin.Bytes())
		if err != nil {
			return err
		}
	}
	progress.clear()
	judgement := f.judge(result.Facts())
	return f.conclude(streams, report.NewRightsizing(result, w.wording, judgement), judgement, edited)
}

// choose returns the named workloads, or else those of the files, or else those of the cluster.
func (f *rightsizeFlags) choose(all []*sim.Outcome, names []string) (chosen []*model.Workload, err error) {
	for _, name := range names {
		found, err := lookUp(all, name, f.namespace)
		if err != nil {
			return nil, err
		}
		if w := found.Whole().Workload; !slices.Contains(chosen, w) {
			chosen = append(chosen, w)
		}
	}
	if len(names) > 0 {
		return chosen, nil
	}
	inFiles := slices.ContainsFunc(all, func(o *sim.Outcome) bool { return o.Workload.Intended })
	for _, o := range inNamespace(all, f.namespace) {
		if o.Workload.Intended == inFiles {
			chosen = append(chosen, o.Workload)
		}
	}
	switch {
	case chosen != nil:
		return chosen, nil
	case f.namespace != "":
		return nil, fmt.Errorf("the inputs hold no workload to size in namespace %s", f.namespace)
	}
	return nil, errors.New("the inputs hold no workload to size")
}

func (f *rightsizeFlags) conclude(streams Streams, r *report.Rightsizing, judgement verdict.Judgement, edited []*rewrite.File) error {
	writing := f.write && (f.force || judgement.Verdict == verdict.OK)
	if writing {
		if err := rewrite.WriteAll(edited); err != nil {
			return err
		}
	}
	a := answer{text: r.WriteText, json: r.WriteJSON, html: r.WriteHTML, judgement: judgement}
	if f.diff {
		// The reasons for a patch should not go unseen, nor into the patch.
		a.text = func(io.Writer, bool) error {
			return errors.Join(r.WriteText(streams.Err, false), printPatches(streams, edited))
		}
	}
	if err := f.show(streams, a); err != nil {
		return err
	}
	switch {
	case !f.write:
	case len(edited) == 0 && judgement.Verdict != verdict.OK:
		fmt.Fprintln(streams.Err, "Nothing was written, since no file has new values")
	case !writing && judgement.Verdict == verdict.Unknown:
		fmt.Fprintln(streams.Err, "Nothing was written, since berth cannot tell whether the new values are safe; accept the gaps with --assume, or use --force")
	case !writing:
		fmt.Fprintln(streams.Err, "Nothing was written, since the new values do not fit; --force writes them all the same")
	case len(edited) == 0:
		fmt.Fprintln(streams.Err, "No file needs a change")
	default:
		for _, file := range edited {
			fmt.Fprintln(streams.Err, "Wrote", report.Printable(file.Name))
		}
	}
	return exitFor(judgement)
}
