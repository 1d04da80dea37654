package cli

import "github.com/spf13/cobra"

func newSchedule(Streams) *cobra.Command { return &cobra.Command{Use: "schedule", Hidden: true} }
