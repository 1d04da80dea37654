package object

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// The marks of Helm. It puts ReleaseAnnotation on what it installs, and charts set the others.
const (
	HookAnnotation    = "helm.sh/hook"
	ReleaseAnnotation = "meta.helm.sh/release-name"
	ChartLabel        = "helm.sh/chart"
)

// HelmMarks are what an object's metadata says of Helm.
type HelmMarks struct {
	// Events are those at which Helm creates a hook, as in pre-upgrade. They are nil for any other object.
	Events []string
	// Release is the one that it belongs to, or "" if that is not known.
	Release string
}

// HelmRelease is one installation of a chart.
type HelmRelease struct {
	Namespace, Name string
	// Chart is its chart's name and version, or "" if the chart sets no such label.
	Chart string
}

// HelmReleaseOf returns the release that one of the cluster's objects was installed with, or nil.
func HelmReleaseOf(live metav1.Object) *HelmRelease {
	name, labels := live.GetAnnotations()[ReleaseAnnotation], live.GetLabels()
	if name == "" {
		return nil
	}
	return &HelmRelease{Namespace: live.GetNamespace(), Name: name, Chart: cmp.Or(labels[ChartLabel], labels["chart"])}
}

// HelmMarksOf reads a document's marks.
func HelmMarksOf(doc *document.Document) HelmMarks { return MetadataOf(doc).HelmMarks(doc.Rendered) }

// HelmMarks takes the rendering of the metadata's document, or nil.
func (m Metadata) HelmMarks(rendered *document.Rendering) (marks HelmMarks) {
	// A fix to one of the cluster's hooks is created by hand, whatever its events.
	byHand := rendered == nil && m.Annotation(RecreateAnnotation) == "true"
	if events := m.Annotation(HookAnnotation); events != "" && !byHand {
		for event := range strings.SplitSeq(events, ",") {
			marks.Events = append(marks.Events, strings.ToLower(strings.TrimSpace(event)))
		}
	}
	marks.Release = cmp.Or(m.Annotation(ReleaseAnnotation), m.labels.get("app.kubernetes.io/instance"), m.labels.get("release"))
	if rendered != nil {
		marks.Release = cmp.Or(rendered.Release, marks.Release)
	}
	return marks
}

// RunsAt reports whether a hook has one of some events.
func (m HelmMarks) RunsAt(events ...string) bool {
	return slices.ContainsFunc(m.Events, func(event string) bool { return slices.Contains(events, event) })
}

// The events of a deploy. The others are for tests, deletion and rollback.
const (
	PreInstall  = "pre-install"
	PostInstall = "post-install"
	PreUpgrade  = "pre-upgrade"
	PostUpgrade = "post-upgrade"
)

// OutsideDeploys reports whether an object is a hook that no install or upgrade creates.
func (m HelmMarks) OutsideDeploys() bool {
	return m.Events != nil && !m.RunsAt(PreInstall, PostInstall, PreUpgrade, PostUpgrade)
}
