package reference

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/internal/ask/check"
	"github.com/berth-scheduler/berth/internal/cli"
	"github.com/berth-scheduler/berth/internal/core/note"
)

const generated = "<!-- Generated from the code by: UPDATE_SCRIPTS=1 go test ./internal/testkit/reference -->\n"

// Files returns every generated file by its path in the repository.
func Files() (map[string][]byte, error) {
	s, err := newSchemas()
	if err != nil {
		return nil, err
	}
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	files["docs/reference/fields.md"], files["docs/reference/findings.md"], files["docs/reference/commands.md"] = s.fieldsPage(), findingsPage(), commandsPage()
	files["docs/reference/notes.md"] = notesPage()
	return files, nil
}

func (s schemas) fieldsPage() []byte {
	page := bytes.NewBufferString(generated + `# Fields

Unknown fields are refused. For editors there are JSON Schemas of [Policy, NodePool and WorkloadKind](../../schema/berth.schema.json) and of
[the block](../../schema/placement.schema.json); with the YAML language server, start a file with
` + "`# yaml-language-server: $schema=PATH`.\n")
	section := func(title, intro, prefix string, schema *jsonschema.Schema) {
		fmt.Fprintf(page, "\n## %s\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|\n", title, intro)
		writeFields(page, prefix, schema)
	}
	section("Placement block", "The pod template's annotation `berth/placement`, or a service's `x-placement`.", "", s.block)
	section("Policy", "`apiVersion: berth/v1`, `kind: Policy`.", "spec.", s.policy)
	section("NodePool", "`apiVersion: berth/v1`, `kind: NodePool`.", "spec.", s.nodePool)
	section("WorkloadKind", "`apiVersion: berth/v1`, `kind: WorkloadKind`. See [custom resources](../custom-resources.md#adding-a-kind).",
		"spec.", s.workloadKind)
	return page.Bytes()
}

func writeFields(page *bytes.Buffer, prefix string, schema *jsonschema.Schema) {
	for _, name := range schema.PropertyOrder {
		field := schema.Properties[name]
		kind := typeName(field)
		if slices.Contains(schema.Required, name) {
			kind += ", required"
		}
		fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, name, kind, field.Description)
		if field.Items != nil {
			writeFields(page, prefix+name+"[].", field.Items)
		} else {
			writeFields(page, prefix+name+".", field)
		}
	}
}

func typeName(schema *jsonschema.Schema) string {
	switch {
	case schema.Items != nil:
		return "list"
	case slices.Contains(schema.Types, "string") && slices.Contains(schema.Types, "integer"):
		return "whole number or percentage"
	case schema.Type == "string":
		return "text"
	case schema.Type == "integer" || slices.Contains(schema.Types, "integer"):
		return "whole number"
	}
	return "map"
}

func findingsPage() []byte {
	page := bytes.NewBufferString(generated + "# Findings\n\nWhat [`berth check`](../ci.md) looks for. Ids never change. Those marked † need nodes in the inputs.\n")
	kinds := slices.SortedStableFunc(slices.Values(check.Catalogue), func(a, b *check.Kind) int { return cmp.Compare(a.Topic, b.Topic) })
	for i, kind := range kinds {
		if i == 0 || kind.Topic != kinds[i-1].Topic {
			fmt.Fprintf(page, "\n## %s\n\n| Id | Severity | When | Consequence | Remedy |\n|---|---|---|---|---|\n", kind.Topic)
		}
		mark := ""
		if kind.NeedsNodes {
			mark = " †"
		}
		fmt.Fprintf(page, "| `%s`%s | %s | %s | %s | %s |\n", kind.ID, mark, kind.Severity, kind.Summary, kind.Consequence, kind.Remedy)
	}
	return page.Bytes()
}

func notesPage() []byte {
	page := bytes.NewBufferString(generated + "# Notes\n\nWhat berth says beside an answer. Ids never change. [The verdict](../verdict.md) says what each effect does.\n")
	for _, section := range []struct {
		title  string
		effect note.Effect
	}{{"Gaps", note.Gap}, {"Assumptions", note.Assumption}, {"Information", note.Info}} {
		fmt.Fprintf(page, "\n## %s\n\n| Id | When |\n|---|---|\n", section.title)
		for _, kind := range note.Catalogue() {
			if kind.Effect != section.effect {
				continue
			}
			accepting := ""
			if kind.Assumed != "" {
				accepting = " With `--assume`, berth assumes that " + kind.Assumed + "."
			}
			fmt.Fprintf(page, "| `%s` | %s%s |\n", kind.ID, kind.When, accepting)
		}
	}
	return page.Bytes()
}

func commandsPage() []byte {
	root := cli.NewRoot(cli.Streams{})
	page := bytes.NewBufferString(generated + "# Commands\n\n" + root.Long + "\n")
	for _, command := range root.Commands() {
		fmt.Fprintf(page, "\n## %s\n\n%s.\n\n```sh\n%s\n```\n", command.Name(), command.Short, strings.ReplaceAll("\n"+command.Example, "\n  ", "\n")[1:])
		if command.HasAvailableFlags() {
			page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) { writeFlag(page, flag) })
	}
	return page.Bytes()
}

func writeFlag(page *bytes.Buffer, flag *pflag.Flag) {
	value, usage := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "[]", "0", "0s", "false"}, flag.DefValue) {
		usage += " (default " + strings.Trim(flag.DefValue, "[]") + ")"
	}
	inCell := strings.NewReplacer("|", `\|`)
	fmt.Fprintf(page, "| `%s` | %s |\n", inCell.Replace(name), inCell.Replace(usage))
}
