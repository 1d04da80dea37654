package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newVersion(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print berth's version",
		Example: "  berth version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			version := "(unknown)"
			if info, built := debug.ReadBuildInfo(); built {
				version = info.Main.Version
			}
			_, err := fmt.Fprintf(streams.Out, "berth %s %s/%s, after kube-scheduler 1.37.2\n", version, runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
