package cli

import (
	"net/url"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/internal/output/html"
)

// pagesFor returns what a page needs in order to suggest a why command on the same inputs.
func pagesFor(command *cobra.Command, streams Streams) html.Invocation {
	in := html.Invocation{Program: []string{"berth"}}
	if streams.parent != "" {
		in.Program = slices.Concat([]string{streams.parent}, streams.parentFlags, in.Program)
	}
	why := newWhy(streams).Flags()
	// The flags are read again, since their order says which stack a file belongs to. They were valid the first time.
	_ = command.Flags().ParseAll(streams.args, func(flag *pflag.Flag, value string) error {
		if why.Lookup(flag.Name) == nil || slices.Contains([]string{"output", "verbose", "fix"}, flag.Name) {
			return nil
		}
		switch flag.Name {
		case "namespace":
			in.Namespace = value
		case "file", "cluster":
			in.ReadsStdin = in.ReadsStdin || value == "-"
		case "set":
			// It may be a password. With no "=", Helm refuses the placeholder, and so cannot render something else.
			value = "YOUR-VALUE"
			in.HidesValues = true
		case "host":
			if address, err := url.Parse(value); err == nil && address.User != nil {
				value = address.Redacted()
			}
		}
		in.Flags = append(in.Flags, wordsOf(flag, value)...)
		return nil
	})
	return in
}

// wordsOf writes a flag as people do.
func wordsOf(flag *pflag.Flag, value string) []string {
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand
	}
	switch flag.NoOptDefVal {
	case "":
		return []string{name, value}
	case value:
		return []string{name}
	}
	return []string{name + "=" + value}
}
