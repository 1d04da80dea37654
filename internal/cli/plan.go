package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/report"
)

func newPlan(streams Streams) *cobra.Command {
	flags := planningFlags{scaleUpFormats: formats}
	command := &cobra.Command{
		Use:   "plan",
		Short: "Say where a deploy lands, and what is left waiting or refused",
		Long: `Plan applies the -f files over the -c cluster, admits each new pod as the API server
would, and places it as the scheduler would. Nothing is changed anywhere.

Real schedulers break ties at random and replicas arrive in no fixed order, so plan
runs several trials and reports the one that leaves most waiting.`,
		Example: `  berth plan -f examples/shop
  berth plan -c cluster.yaml -f deploy/
  berth plan -c cluster.yaml --lose zone=eu-1a -o html > report.html
  helm template shop ./chart | berth plan -c cluster.yaml -f - -o json`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			w, result, err := flags.plan(command, streams)
			if err != nil {
				return err
			}
			w.noteAssumptions(result)
			judgement := flags.judge(verdict.OfPlan(result))
			r := report.New(result, result.Outcomes, w.wording).Judged(judgement, w.scenario.Refused)
			if flags.output == "html" {
				r.Explain(w, true)
			}
			return flags.print(streams, answer{text: r.WritePlan, json: r.WriteJSON, html: r.WritePlanHTML, judgement: judgement})
		},
	}
	flags.register(command)
	return command
}
