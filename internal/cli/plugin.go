package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Main runs a whole command line, program and all. Under the names by which kubectl
// and docker find their plugins, it follows their conventions.
func Main(argv []string, streams Streams) int {
	args := argv[1:]
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl-berth":
		streams.parent = "kubectl"
	case "kubectl_complete-berth":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "docker-berth":
		streams.parent = parentDocker
		if slices.Equal(args, []string{"docker-cli-plugin-metadata"}) {
			return streams.exit(writeDockerMetadata(streams.Out))
		}
		var err error
		args, err = takeDockerFlags(args)
		if err != nil {
			return streams.exit(err)
		}
		if name := len(argv) - len(args) - 1; name > 0 {
			streams.parentFlags = argv[1:name]
		}
	}
	return Run(args, streams)
}

const parentDocker = "docker"

func writeDockerMetadata(out io.Writer) error {
	return json.MarshalWrite(out, struct{ SchemaVersion, Vendor, Version, ShortDescription string }{"0.1.0", "berth", version(), tagline})
}

// takeDockerFlags removes what docker puts before a plugin's own arguments: its global
// flags, which become the variables that mean the same, and the plugin's name.
func takeDockerFlags(args []string) ([]string, error) {
	if len(args) > 1 && args[0] == cobra.ShellCompRequestCmd && args[1] == "berth" {
		return slices.Delete(slices.Clone(args), 1, 2), nil
	}
	flags := pflag.NewFlagSet(parentDocker, pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	host := flags.StringP("host", "H", "", "")
	context := flags.StringP("context", "c", "", "")
	config := flags.String("config", "", "")
	flags.BoolP("debug", "D", false, "")
	flags.StringP("log-level", "l", "", "")
	if !slices.Contains(args, "berth") {
		return args, nil
	}
	if flags.Parse(args) != nil {
		return nil, errors.New("of docker's own flags berth takes --host, --context and --config; for TLS use a context, or DOCKER_TLS_VERIFY and DOCKER_CERT_PATH")
	}
	if flags.Arg(0) != "berth" {
		return args, nil
	}
	var errs []error
	if *context != "" {
		errs = append(errs, os.Setenv("DOCKER_CONTEXT", *context), os.Unsetenv("DOCKER_HOST"))
	}
	if *host != "" {
		errs = append(errs, os.Setenv("DOCKER_HOST", *host))
	}
	if *config != "" {
		errs = append(errs, os.Setenv("DOCKER_CONFIG", *config))
	}
	return flags.Args()[1:], errors.Join(errs...)
}
