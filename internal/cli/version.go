package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is the tag, or else the commit, that Go recorded when it built berth.
func version() string {
	if info, built := debug.ReadBuildInfo(); built {
		return info.Main.Version
	}
	return "(unknown)"
}

func versionLine() string {
	return fmt.Sprintf("berth %s %s/%s, modelled on kube-scheduler 1.37.2\n", version(), runtime.GOOS, runtime.GOARCH)
}

func newVersion(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print berth's version",
		Example: "  berth version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(streams.Out, versionLine())
			return err
		},
	}
}
