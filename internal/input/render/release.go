package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Target is what a chart may ask of the cluster that it goes to.
type Target struct {
	Namespace string
	// Version is that of Kubernetes, as in 1.34.3.
	Version string
	// APIs are as in policy/v1 and policy/v1/PodDisruptionBudget. AllAPIs is set if the cluster itself listed them.
	APIs    []string
	AllAPIs bool
	// Releases are those that Helm has installed, as far as the inputs show.
	Releases []Release
}

// Release is one installation of a chart.
type Release struct {
	Namespace, Name string
	// Chart is the label that has its chart's name and version, or "".
	Chart string
}

var chartVersion = regexp.MustCompile(`^-v?\d+(\.|$)`)

func (r Release) isOf(chart string) bool {
	version, found := strings.CutPrefix(r.Chart, chart)
	return found && (version == "" || chartVersion.MatchString(version))
}

// rendering is one chart on its way to documents.
type rendering struct {
	*Chart
	target Target
	helm   *helmRun
	notes  []note.Note
}

// Render runs helm on the chart.
func (c *Chart) Render(ctx context.Context, target Target) (Output, error) {
	r := &rendering{Chart: c, target: target}
	release, err := r.chooseRelease()
	if err != nil {
		return Output{}, err
	}
	r.helm, err = newHelmRun(c, release)
	defer func() { _ = os.RemoveAll(r.helm.scratch) }()
	if err != nil {
		return Output{}, errorIn(c.path, "cannot copy it for helm: %v", err)
	}
	r.describeTarget()
	objects, err := r.renderObjects(ctx)
	if err != nil {
		return Output{}, err
	}
	out := Output{Folder: c.path, Notes: r.notes, Read: slices.Clone(c.read)}
	for _, file := range c.options.Values {
		out.Read = append(out.Read, file.path)
	}
	outlines := map[string][]*field{}
	for _, obj := range objects {
		c.originOf(obj, outlines).attach(obj.doc, c.path, release)
		out.Documents = append(out.Documents, obj.doc)
	}
	return out, nil
}

// CheckHelm fails if there is no program to render the chart with.
func (c *Chart) CheckHelm() error {
	if c.options.Helm == "" {
		return errorIn(c.path, "it is a Helm chart, and the helm program is not on PATH; install it, or leave the chart out of -f")
	}
	return nil
}

func (r *rendering) note(kind *note.Kind, format string, args ...any) {
	r.notes = append(r.notes, kind.New(format, args...).At(model.Source{File: r.path}).About(note.Subject{Kind: "Folder", Name: r.path}))
}

// chooseRelease takes the name that was given, or else that of the cluster's release of the chart, or else the chart's own.
func (r *rendering) chooseRelease() (string, error) {
	if r.options.Release != "" {
		return r.options.Release, nil
	}
	chart := r.name()
	var here, elsewhere []string
	for _, release := range r.target.Releases {
		switch {
		case !release.isOf(chart):
		case release.Namespace == r.target.Namespace:
			here = append(here, release.Name)
		default:
			elsewhere = append(elsewhere, release.Namespace+"/"+release.Name)
		}
	}
	here, elsewhere = slices.Compact(slices.Sorted(slices.Values(here))), slices.Compact(slices.Sorted(slices.Values(elsewhere)))
	switch {
	case len(here) > 1:
		return "", errorIn(r.path, "namespace %s has several releases of this chart, %s; choose one with --release",
			r.target.Namespace, english.Abridge(here, 4))
	case len(here) == 1 && here[0] != chart:
		r.note(note.ReleaseAssumed, "berth assumes that this upgrades the release %s; --release names another", here[0])
		return here[0], nil
	case here == nil && elsewhere != nil:
		r.note(note.ReleaseElsewhere, "it is planned as a new release in namespace %s, but the cluster has it as %s; "+
			"to upgrade that, give its namespace with -n, and for a new release give --release",
			r.target.Namespace, english.Abridge(elsewhere, 3))
	}
	return cmp.Or(chart, "release"), nil
}

// What a template may do that rendering it once, away from the cluster, does not show.
var (
	usesLookup   = inAction(`\blookup\s+["$.(]`)
	usesClock    = inAction(`[\s({|]now[\s)|}]`)
	usesRevision = inAction(`\.Release\.Revision\b`)
	usesUpgrade  = inAction(`\.Release\.Is(Upgrade|Install)\b`)
	usesAPIs     = inAction(`\.APIVersions\b`)
)

var workloadKind = regexp.MustCompile(`(?m)^kind: *"?(Pod|Job|CronJob|Deployment|StatefulSet|DaemonSet)\b`)

func inAction(pattern string) *regexp.Regexp { return regexp.MustCompile(`\{(?:\{[^}]*)?` + pattern) }

func (c *Chart) uses(feature *regexp.Regexp) bool {
	return c.anyFile(func(name string, content []byte) bool {
		return (strings.Contains(name, "templates/") || strings.HasSuffix(name, "values.yaml")) && feature.Match(content)
	}) || slices.ContainsFunc(c.options.Values, func(file ValuesFile) bool { return feature.Match(file.content) })
}

// describeTarget gives helm what it would learn from the cluster, and notes what it cannot be given.
func (r *rendering) describeTarget() {
	r.helm.flags = append(r.helm.flags, "--namespace="+r.target.Namespace, "--kube-version="+r.target.Version)
	// One argument may not be very long.
	for apis := range slices.Chunk(r.target.APIs, 200) {
		r.helm.flags = append(r.helm.flags, "--api-versions="+strings.Join(apis, ","))
	}
	if r.schemaRefersElsewhere() {
		r.helm.flags = append(r.helm.flags, "--skip-schema-validation")
		r.note(note.SchemaSkipped, "a values.schema.json in it refers to another document, or is not JSON, and berth fetches nothing; "+
			"it assumes that the values meet the schema")
	}
	for _, file := range r.options.Values {
		if len(bytes.TrimSpace(file.content)) == 0 {
			empty := note.FileEmpty.New("%s is empty, as a command that failed would leave it", file.path)
			r.notes = append(r.notes, empty.About(note.Subject{Kind: "File", Name: file.path}))
		}
	}
	if r.uses(usesLookup) {
		r.note(note.LookupEmpty, "it can look objects up in the cluster, and is rendered as if it found none")
	}
	if !r.target.AllAPIs && r.uses(usesAPIs) {
		r.note(note.APIsAssumed, "it asks which APIs the cluster has, and the inputs do not list them; "+
			"berth assumes those of Kubernetes itself, and of the CustomResourceDefinitions in the inputs")
	}
}

// renderObjects renders twice where it must find the values that differ.
func (r *rendering) renderObjects(ctx context.Context) ([]object, error) {
	flags, first, err := r.renderFirst(ctx)
	if err != nil || r.options.Exact && r.options.Memory == nil {
		return first, err
	}
	if r.uses(usesClock) {
		// Two renders within a second would show the same time.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	second, err := r.renderOnce(ctx, flags, 1)
	if err != nil {
		return nil, err
	}
	settled, unsettled, err := settle(first, second)
	if r.options.Exact {
		return r.options.Memory.recall(r.real, settled, first), err
	}
	if unsettled != "" {
		r.note(note.RenderVaries, "%s differs from one render to the next in more than a text, and only one render is planned", unsettled)
	}
	return settled, err
}

func (r *rendering) isUpgrade() bool {
	return slices.ContainsFunc(r.target.Releases, func(other Release) bool {
		return other.Namespace == r.target.Namespace && other.Name == r.helm.release
	})
}

// hasWorkloadForUpgrades reports whether the template of some workload asks what kind of deploy this is.
func (c *Chart) hasWorkloadForUpgrades() bool {
	return c.anyFile(func(name string, content []byte) bool {
		return strings.Contains(name, "templates/") && usesUpgrade.Match(content) && workloadKind.Match(content)
	})
}

// renderFirst renders an upgrade if the cluster has the release, and returns the flags that served.
func (r *rendering) renderFirst(ctx context.Context) (flags []string, objects []object, err error) {
	if !r.isUpgrade() {
		objects, err = r.renderOnce(ctx, nil, 0)
		return nil, objects, err
	}
	flags = []string{"--is-upgrade"}
	objects, err = r.renderOnce(ctx, flags, 0)
	// Many charts refuse an upgrade when lookup does not find the password that they made.
	if refusal, refused := errors.AsType[*helmError](err); refused && r.uses(usesLookup) {
		r.note(note.RenderedAsInstall, "as an upgrade it fails at %s, and berth assumes that this is only because lookup finds nothing; "+
			"it is rendered as a first install", refusal.at)
		if r.hasWorkloadForUpgrades() {
			r.note(note.UpgradeNotRendered, "it can be rendered only as a first install, and an upgrade may have other workloads; "+
				"give the value that it asks for at %s with --set", refusal.at)
		}
		objects, err = r.renderOnce(ctx, nil, 0)
		return nil, objects, err
	}
	return flags, objects, err
}

// renderOnce gives each of an upgrade's renders its own revision, as each real upgrade has.
func (r *rendering) renderOnce(ctx context.Context, flags []string, number int) ([]object, error) {
	const firstUpgrade = 2
	if r.isUpgrade() && r.uses(usesRevision) {
		if err := r.helm.setRevision(firstUpgrade + number); err != nil {
			return nil, err
		}
	}
	text, err := r.helm.template(ctx, flags...)
	if err != nil {
		return nil, err
	}
	return r.objectsIn(text)
}

// object is a rendered document, with Helm's name for its template.
type object struct {
	doc    *document.Document
	source string
}

var (
	separator     = regexp.MustCompile(`(?m)^---[ \t\r]*\n`)
	sourceComment = regexp.MustCompile(`^# Source: (.*)\n`)
)

func (c *Chart) objectsIn(text []byte) (objects []object, err error) {
	source := ""
	for _, part := range separator.Split(string(text), -1) {
		if comment := sourceComment.FindStringSubmatch(part); comment != nil {
			source, part = comment[1], part[len(comment[0]):]
		}
		docs, err := readDocuments("", []byte(part))
		if bad, isBad := errors.AsType[*document.Error](err); isBad {
			return nil, errorIn(c.templateNamed(source).shown, "in what it renders, %s", c.secrets().hide(bad.Cause))
		}
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			if doc.Kind == "" {
				return nil, errorIn(c.templateNamed(source).shown, "it renders something that is not a Kubernetes object, since it has no kind")
			}
			objects = append(objects, object{doc, source})
		}
	}
	return objects, nil
}

// originOf adds to outlines, which holds those of the templates so far.
func (c *Chart) originOf(obj object, outlines map[string][]*field) *origin {
	t := c.templateNamed(obj.source)
	if outlines[t.name] == nil {
		outlines[t.name] = outline(t.shown, c.content(t.name), !t.packed)
	}
	o := &origin{rendered: decode(obj.doc.JSON), file: t.shown}
	if written := mostLike(objectsIn(outlines[t.name], obj.doc.Kind), o.rendered); written != nil {
		o.objects = []*field{written}
	}
	o.advise = func(wanted change) string { return c.advise(o, t, wanted) }
	return o
}
