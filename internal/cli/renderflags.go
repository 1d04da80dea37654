package cli

import (
	"os/exec"

	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth"
)

// renderFlags say how to render the charts and kustomizations among the files.
type renderFlags struct {
	helm        berth.Helm
	allowRemote bool
}

func (f *renderFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.helm.Values, "values", nil, "values for the Helm charts in -f (`FILE`, repeatable)")
	flags.StringArrayVar(&f.helm.Set, "set", nil, "a value for the Helm charts in -f, as in helm (`KEY=VALUE`, repeatable)")
	flags.StringVar(&f.helm.Release, "release", "",
		"the `NAME` of the chart's release; by default that of the cluster's release of the chart, or else the chart's own")
	flags.BoolVar(&f.allowRemote, "allow-remote-bases", false, "let kustomizations fetch the repositories and files that they name")
}

// withProgram adds the user's own helm, if there is one, and the environment to run it in.
func (f *renderFlags) withProgram() berth.Helm {
	helm := f.helm
	if path, err := exec.LookPath("helm"); err == nil {
		helm.Program, helm.Env = path, environment()
	}
	return helm
}
