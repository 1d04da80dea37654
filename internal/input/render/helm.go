package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits on one run of helm.
const (
	helmTimeout    = 2 * time.Minute
	maxOutputBytes = 128 << 20
)

// helmRun is a private folder with a copy of a chart and its values, and the arguments that render them.
type helmRun struct {
	chart   *Chart
	scratch string
	flags   []string
	release string
}

// newHelmRun makes the copy. The caller removes scratch, even after an error.
func newHelmRun(c *Chart, release string) (*helmRun, error) {
	h := &helmRun{chart: c, release: release}
	var err error
	h.scratch, err = os.MkdirTemp("", "berth-")
	if err != nil {
		return h, err
	}
	for name, content := range c.files {
		if err := h.write("chart/"+name, content); err != nil {
			return h, err
		}
	}
	for i, values := range c.options.Values {
		name := "values-" + strconv.Itoa(i) + ".yaml"
		if err := h.write(name, values.content); err != nil {
			return h, err
		}
		h.flags = append(h.flags, "--values="+filepath.Join(h.scratch, name))
	}
	for _, setting := range c.options.Set {
		h.flags = append(h.flags, "--set="+setting)
	}
	return h, nil
}

func (h *helmRun) write(name string, content []byte) error {
	file := filepath.Join(h.scratch, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o600)
}

// setRevision changes .Release.Revision, for which helm template has no flag. Helm renders the deepest file first,
// and every template shares the one .Release.
func (h *helmRun) setRevision(revision int) error {
	name := "chart/templates/" + strings.Repeat("z/", 20) + "revision.yaml"
	return h.write(name, fmt.Appendf(nil, `{{- $_ := set .Release "Revision" %d -}}`, revision))
}

// environment keeps helm from any cluster and plugin, and from printing what it rendered with an error.
func (h *helmRun) environment() []string {
	given := h.chart.options.HelmEnv
	entries := []string{"KUBECONFIG=" + os.DevNull, "HELM_PLUGINS=" + filepath.Join(h.scratch, "no-plugins")}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !strings.HasPrefix(name, "HELM_") && !strings.HasPrefix(name, "KUBE") {
			entries = append(entries, name+"="+given[name])
		}
	}
	return entries
}

// template runs helm template. Without flags that ask for it, that updates no dependency, resolves no host, and finds nothing with lookup.
func (h *helmRun) template(ctx context.Context, flags ...string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, helmTimeout)
	defer cancel()
	args := slices.Concat([]string{"template", "--include-crds"}, h.flags, flags)
	args = append(args, "--", h.release, filepath.Join(h.scratch, "chart"))
	stdout, stderr := &limitedBuffer{full: cancel}, &limitedBuffer{full: cancel}
	command := exec.CommandContext(limited, h.chart.options.Helm, args...)
	command.Env, command.Stdout, command.Stderr, command.WaitDelay = h.environment(), stdout, stderr, time.Second
	err := command.Run()
	_, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, errorIn(h.chart.path, "helm took over %.0f minutes or printed over %d MiB, which are berth's limits",
			helmTimeout.Minutes(), maxOutputBytes>>20)
	case ran:
		return nil, h.failure(stderr.text.String(), err)
	case err != nil:
		return nil, errorIn(h.chart.path, "cannot run %s: %v", h.chart.options.Helm, causeOf(err))
	}
	return stdout.text.Bytes(), nil
}

// limitedBuffer calls full in place of growing past the limit.
type limitedBuffer struct {
	text bytes.Buffer
	full func()
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxOutputBytes {
		b.full()
		return len(p), nil
	}
	return b.text.Write(p)
}

const beforePlace = `(?:(?:execution|parse) error at \(|template: |YAML parse error on )?`

var (
	placeInError      = regexp.MustCompile(`([^\s("/]+/(?:charts/[^\s/]+/)*templates/[^\s:")]+)(?::(\d+)(?::\d+)?)?`)
	placeAtStart      = regexp.MustCompile(`^` + beforePlace + placeInError.String() + `\)?:?\s*`)
	missingDependency = regexp.MustCompile(`missing in charts/ directory: (.*)`)
	// quotedByParser is a piece of the rendered text, which may be any part of a value.
	quotedByParser = regexp.MustCompile("'[^']{2,}'|`[^`]*`|\"[^\"]*\"|map\\[.*")
)

// failure words what helm said, at the template that it names and without the values that it may quote.
func (h *helmRun) failure(stderr string, exit error) error {
	c := h.chart
	_, message, found := strings.Cut(stderr, "Error: ")
	if !found {
		return errorIn(c.path, "%s failed with %v, and gave no error of Helm's", c.options.Helm, exit)
	}
	if missing := missingDependency.FindStringSubmatch(message); missing != nil {
		return errorIn(c.path, "its charts folder lacks %s, and berth fetches nothing; run helm dependency build on it first", missing[1])
	}
	message, _, _ = strings.Cut(message, "Use --debug flag")
	message = strings.ReplaceAll(message, filepath.Join(h.scratch, "chart"), c.path)
	at := c.placeOf(placeInError.FindStringSubmatch(message))
	isYAML := strings.HasPrefix(message, "YAML parse error")
	message = c.secrets().hide(placeAtStart.ReplaceAllString(message, ""))
	if isYAML {
		message = "what it renders is not valid: " + quotedByParser.ReplaceAllString(message, hidden)
	}
	return &helmError{at: at, message: shorten(message)}
}

// placeOf takes a match of placeInError, or nil.
func (c *Chart) placeOf(parts []string) string {
	if parts == nil {
		return c.path
	}
	t := c.templateNamed(parts[1])
	switch {
	case t.packed:
		return t.shown + " (" + c.secrets().hide(parts[0]) + ")"
	case parts[2] == "":
		return t.shown
	}
	return t.shown + ":" + parts[2]
}

// helmError is helm's refusal of a chart or its values.
type helmError struct{ at, message string }

func (e *helmError) Error() string { return e.at + ": helm cannot render it: " + e.message }
