package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
)

func newSnapshot(streams Streams) *cobra.Command {
	var flags inputFlags
	var path string
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Save a live cluster, without secrets, for offline use",
		Long: `Snapshot saves what placement and diagnosis need of a cluster, for -c to read later. It
reads a live cluster, or with -c the output of kubectl get or docker inspect.

Names, labels, images, sizes, placement rules and states are kept. Environment values,
commands, arguments, Secrets, unknown annotations, driver options and messages that
could hold a container's output are not. Nor is any hash of a value that looks like a
secret, so the pods of a template that has one are renamed.`,
		Example: `  berth snapshot --context prod --to prod.json
  berth snapshot --swarm > swarm.json
  berth snapshot -c dump.yaml --to shareable.json
  berth plan -c prod.json -f deploy/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("snapshot takes no arguments; to write %s, put --to before it", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if path == "" || path == "-" {
				if isTerminal(streams.Out) {
					return errors.New("a snapshot is not for reading on a terminal; give --to FILE, or redirect the output")
				}
				return writeSnapshot(command.Context(), &flags, streams, streams.Out)
			}
			var whole bytes.Buffer
			if err := writeSnapshot(command.Context(), &flags, streams, &whole); err != nil {
				return err
			}
			if err := atomicwriter.WriteFile(path, whole.Bytes(), 0o600); err != nil {
				return fmt.Errorf("cannot write %s: %w", path, err)
			}
			return nil
		},
	}
	flags.registerCluster(command)
	command.Flags().StringVarP(&flags.namespace, "namespace", "n", "", "the `NAMESPACE` to save if you may not list the pods of all")
	command.Flags().StringVar(&path, "to", "", "write to `FILE`, which is replaced only by a whole snapshot (default standard output)")
	return command
}

func writeSnapshot(ctx context.Context, flags *inputFlags, streams Streams, out io.Writer) error {
	progress := newProgress(streams)
	in, err := flags.input(streams, progress)
	if err != nil {
		return err
	}
	warnings, err := berth.Snapshot(ctx, in, out)
	progress.clear()
	streams.warn(warnings)
	return err
}
