package cli

import "github.com/spf13/cobra"

func newRightsize(Streams) *cobra.Command { return &cobra.Command{Use: "rightsize", Hidden: true} }
