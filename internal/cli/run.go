package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/daemon/host/measure"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// exitRunFailed tells berth's own failure from the command's, as docker run does.
const exitRunFailed = 125

func newRun(streams Streams) *cobra.Command {
	options := &measure.Options{Warn: func(message string) { streams.warn([]string{message}) }}
	var reportPath string
	failed := func(err error) error {
		streams.fail(err)
		if command, ok := errors.AsType[*measure.NotRunnable](err); ok {
			return exitStatus(command.Status)
		}
		return exitStatus(exitRunFailed)
	}
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run one command under requests and limits, and report what it needed",
		Long: `Run puts a command in a cgroup, as the kubelet would a container: the CPU request is its
weight, the CPU limit its CFS quota, and the memory limit a hard cap. A limit with no
request is also the request. When the command ends, run says on stderr how much it was
throttled, what it used, whether the OOM killer ended it, and what to ask for instead.

It needs Linux, and root or a delegated cgroup.

Exit status: the command's own; 128 plus the signal that ended it; 125 if berth failed;
126 or 127 if the command cannot be executed or found.`,
		Example: `  berth run --cpu-limit 200m --memory-limit 256Mi -- ./server
  berth run --report usage.json -- make test
  systemd-run --user --scope -p Delegate=yes berth run --memory-limit 64Mi -- python3 job.py`,
		RunE: func(_ *cobra.Command, args []string) error {
			options.Command = args
			status, err := runAndReport(streams, options, reportPath)
			if err != nil {
				return failed(err)
			}
			return exitStatus(status)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.Var(cpuFlag{&options.Requests.CPU}, "cpu-request", "the command's share of the CPU under contention, such as 250m or 2")
	flags.Var(cpuFlag{&options.Limits.CPU}, "cpu-limit", "throttle the command above this, even on an idle machine")
	flags.Var(memoryFlag{&options.Requests.Memory}, "memory-request", "sets its QoS class and OOM score, such as 256Mi")
	flags.Var(memoryFlag{&options.Limits.Memory}, "memory-limit", "OOM-kill the command above this")
	flags.Int64Var(&options.PIDs, "pids-limit", 0, "at most `N` processes and threads")
	flags.Int64Var(&options.Files, "nofile-limit", 0, "at most `N` open files in each process")
	flags.StringVar(&reportPath, "report", "", "also write the report to `FILE`, as JSON")
	flags.StringVar(&options.CgroupParent, "cgroup-parent", "", cgroupParentHelp)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return failed(fmt.Errorf("%w; see `berth run --help`", err)) })
	return command
}

const cgroupParentHelp = "work beneath this delegated cgroup, and not berth's own (a `PATH` under /sys/fs/cgroup)"

func runAndReport(streams Streams, options *measure.Options, reportPath string) (status int, err error) {
	requests, limits := &options.Requests, options.Limits
	requests.CPU, requests.Memory = cmp.Or(requests.CPU, limits.CPU), cmp.Or(requests.Memory, limits.Memory)
	switch {
	case len(options.Command) == 0:
		return 0, errors.New("run needs a command, as in: berth run --memory-limit 256Mi -- ./server")
	case limits.CPU > 0 && requests.CPU > limits.CPU:
		return 0, errors.New("--cpu-request must be no more than --cpu-limit")
	case limits.Memory > 0 && requests.Memory > limits.Memory:
		return 0, errors.New("--memory-request must be no more than --memory-limit")
	case options.PIDs < 0 || options.Files < 0:
		return 0, errors.New("--pids-limit and --nofile-limit cannot be negative")
	}
	// A long run must not be wasted on a report that cannot be written.
	if reportPath != "" {
		if err := checkWritable(reportPath); err != nil {
			return 0, err
		}
	}
	result, err := measure.Run(options)
	if err != nil {
		return 0, err
	}
	if reportPath != "" {
		text, _ := json.MarshalIndent(result, "", "  ") // plain values always encode
		err = os.WriteFile(reportPath, append(text, '\n'), 0o666)
	}
	fmt.Fprint(streams.Err, measure.Text(result))
	return result.ExitCode, err
}

// checkWritable leaves the file as it was, or absent.
func checkWritable(path string) error {
	before, absent := os.Stat(path)
	if absent == nil && before.Mode()&os.ModeNamedPipe != 0 {
		return nil // closing it would end its reader
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	file.Close()
	if absent == nil {
		return nil
	}
	// What was made may be at the end of a link.
	made, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return os.Remove(made)
}

// mostAmount keeps a percentage of any amount from overflowing.
const mostAmount = 1 << 55

// cpuFlag reads a Kubernetes quantity as millicores.
type cpuFlag struct{ value *int64 }

func (cpuFlag) Type() string { return "QUANTITY" }

func (f cpuFlag) String() string { return quantity.Millicores(*f.value) }

func (f cpuFlag) Set(text string) error {
	amount, ok := quantity.Parse(text)
	if !ok || amount.Negative() {
		return errors.New("write it like 250m, 0.5 or 2")
	}
	*f.value = amount.Scaled(1000, mostAmount)
	return nil
}

// memoryFlag reads a Kubernetes quantity as bytes.
type memoryFlag struct{ value *int64 }

func (memoryFlag) Type() string { return "QUANTITY" }

func (f memoryFlag) String() string { return quantity.Bytes(*f.value) }

func (f memoryFlag) Set(text string) error {
	amount, ok := quantity.Parse(text)
	if !ok || amount.Negative() {
		return errors.New("write it like 256Mi or 1G")
	}
	*f.value = amount.Scaled(1, mostAmount)
	if *f.value > 0 && *f.value < 100<<10 {
		return errors.New("no program runs in so little; a plain number is bytes and m is thousandths, so write it like 256Mi")
	}
	return nil
}
