package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler"
	"github.com/berth-scheduler/berth/internal/daemon/serve"
)

type scheduleFlags struct {
	scheduler.Config
	files, assume               []string
	kubeconfig, context, listen string
	rendering                   renderFlags
	leaderElect                 bool
	logFormat, logLevel         string
}

func newSchedule(streams Streams) *cobra.Command {
	var f scheduleFlags
	command := &cobra.Command{
		Use:   "schedule",
		Short: "Be a Kubernetes cluster's scheduler",
		Long: `Schedule binds the pods whose spec.schedulerName is its own, beside kube-scheduler or
in its place. A pod that cannot be placed is told why, and is tried again as soon as
a change could help.

Try it first with --dry-run, which needs only read access and explains the waiting
pods of every scheduler. It serves a live report at /, and /plan.json, /metrics,
/healthz and /readyz.`,
		Example: `  berth schedule --dry-run --context staging
  berth schedule -f policy.yaml
  berth schedule --leader-elect --listen 0.0.0.0:8470`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command, streams) },
	}
	flags := command.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "use the cluster of the kubeconfig at `PATH` (default as in kubectl, else the cluster it runs in)")
	flags.StringVar(&f.context, "context", "", "use the cluster of the kubeconfig context `NAME`")
	flags.StringArrayVarP(&f.files, "file", "f", nil, "a Policy or a KubeSchedulerConfiguration: a file, a folder or - (`PATH`, repeatable)")
	flags.StringVar(&f.Name, "scheduler-name", berth.DefaultSchedulerName, "serve the pods whose spec.schedulerName is `NAME`")
	flags.BoolVar(&f.DryRun, "dry-run", false, "write nothing; explain the waiting pods of every scheduler")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8470", "serve the live report and metrics at `ADDRESS`, on loopback if it has no host")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "bind only while holding a Lease of the scheduler's name, so that replicas can stand by")
	flags.StringVar(&f.LeaseNamespace, "leader-elect-resource-namespace", "kube-system", "keep the Lease in `NAMESPACE`")
	flags.DurationVar(&f.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "take over from a leader that is silent for this `DURATION`")
	flags.Float32Var(&f.QPS, "kube-api-qps", 200, "send at most `N` writes a second, and as many events; bursts may be twice that")
	flags.DurationVar(&f.GangTimeout, "gang-timeout", time.Minute, "hold room for this `DURATION` while a gang lacks members")
	flags.DurationVar(&f.StaleAfter, "stale-after", 20*time.Second, "mark the page as stale, and fail /readyz, once the API server has gone unheard for this `DURATION`")
	flags.BoolVar(&f.BreakBudgets, "break-budgets", false, "as a last resort, preempt pods that a PodDisruptionBudget protects, as kube-scheduler does")
	flags.StringVar(&f.logFormat, "log-format", "json", "`FORMAT`: json or text")
	flags.StringVar(&f.logLevel, "log-level", "info", "`LEVEL`: debug, info, warn or error")
	f.rendering.register(flags)
	registerAssume(command, &f.assume)
	completeWith(command, "log-level", "debug", "info", "warn", "error")
	return command
}

func (f *scheduleFlags) run(command *cobra.Command, streams Streams) error {
	if err := errors.Join(f.Assume(f.assume), f.validate(), f.openLog(streams)); err != nil {
		return err
	}
	helm := scheduler.Helm(f.rendering.withProgram())
	if err := f.ReadSettings(command.Context(), f.files, streams.In, helm, f.rendering.allowRemote); err != nil {
		return err
	}
	if !f.leaderElect {
		f.LeaseNamespace = ""
	}
	host, _ := os.Hostname() // the suffix alone tells replicas apart
	f.Identity = host + "_" + strings.ToLower(rand.Text()[:10])
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scheduler, err := scheduler.Connect(f.Config, f.kubeconfig, f.context)
	if err != nil {
		return err
	}
	server, err := serve.Listen(f.listen, scheduler.Site())
	if err != nil {
		return err
	}
	defer server.Close()
	klog.SetSlogLogger(f.Log)
	f.Log.Info("starting", "cluster", scheduler.Cluster(), "scheduler", f.Name, "dryRun", f.DryRun, "address", server.Address())
	if err := scheduler.Run(ctx); err != nil {
		return err
	}
	f.Log.Info("stopped")
	return nil
}

func (f *scheduleFlags) validate() error {
	switch {
	case len(validation.IsDNS1123Subdomain(f.Name)) > 0 || len(f.Name) > validation.DNS1123LabelMaxLength:
		return fmt.Errorf("--scheduler-name %q must be at most 63 lower-case letters, digits, dashes and dots", f.Name)
	case f.DryRun && f.leaderElect:
		return errors.New("--dry-run writes nothing, not even a Lease; leave out --leader-elect")
	case !(f.QPS >= 1 && f.QPS <= 1e6):
		return errors.New("--kube-api-qps must be from 1 to 1000000")
	case f.GangTimeout <= 0:
		return errors.New("--gang-timeout must be more than 0")
	case f.StaleAfter < 2*time.Second || f.StaleAfter > 5*time.Minute:
		return errors.New("--stale-after must be from 2s to 5m")
	case f.LeaseDuration < time.Second || f.LeaseDuration > time.Hour:
		return errors.New("--leader-elect-lease-duration must be from 1s to 1h")
	case len(validation.IsDNS1123Label(f.LeaseNamespace)) > 0:
		return fmt.Errorf("--leader-elect-resource-namespace %q is not the name of a namespace", f.LeaseNamespace)
	}
	return nil
}

func (f *scheduleFlags) openLog(streams Streams) error {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return fmt.Errorf("--log-level %s is not a level; use debug, info, warn or error", f.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.logFormat {
	case "json":
		f.Log = slog.New(slog.NewJSONHandler(streams.Err, options))
	case "text":
		f.Log = slog.New(slog.NewTextHandler(streams.Err, options))
	default:
		return fmt.Errorf("--log-format %s is not a format; use json or text", f.logFormat)
	}
	return nil
}
