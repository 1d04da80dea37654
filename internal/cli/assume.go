package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
)

func registerAssume(command *cobra.Command, given *[]string) {
	command.Flags().StringArrayVar(given, "assume", nil, "accept a gap as an assumption, everywhere or for one object (`ID[:NAMESPACE/NAME]`, repeatable)")
	completeWith(command, "assume", verdict.AcceptableIDs()...)
}

func parseAssume(given []string) (accepted verdict.Acceptances, err error) {
	for _, text := range given {
		acceptance, err := verdict.ParseAcceptance(text)
		if err != nil {
			return nil, fmt.Errorf("--assume %s: %w", text, err)
		}
		accepted = append(accepted, acceptance)
	}
	return accepted, nil
}
