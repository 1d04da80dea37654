package cli

import "github.com/spf13/cobra"

func newUp(Streams) *cobra.Command { return &cobra.Command{Use: "up", Hidden: true} }
