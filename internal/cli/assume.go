package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
)

func registerAssume(command *cobra.Command, given *[]string) {
	command.Flags().StringArrayVar(given, "assume", nil, "accept a gap as an assumption, everywhere or for one object (`ID[:NAMESPACE/NAME]`, repeatable)")
	completeWith(command, "assume", verdict.AcceptableIDs()...)
}
