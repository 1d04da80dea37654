// Package sarif writes check's findings as SARIF 2.1.0, whose levels have the same names as the severities.
package sarif

import (
	"io"
	"net/url"
	"path"
	"path/filepath"

	sarifreport "github.com/owenrumney/go-sarif/v3/pkg/report"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/berth-scheduler/berth/api"
)

var noteLevels = map[api.Effect]string{api.Gap: "error", api.Assumption: "note", api.Info: "note"}

// Write writes the findings. The version is berth's.
func Write(w io.Writer, c *api.Check, version string) error {
	driver := sarif.NewToolComponent().WithName("berth").WithVersion(version)
	index := map[string]int{}
	for i, kind := range c.Catalogue {
		index[kind.ID] = i
		driver.AddRule(sarif.NewReportingDescriptor().WithID(kind.ID).
			WithShortDescription(sarif.NewMultiformatMessageString().WithText(kind.Summary)).
			WithFullDescription(sarif.NewMultiformatMessageString().WithText(kind.Summary + " " + kind.Consequence)).
			WithHelp(sarif.NewMultiformatMessageString().WithText(kind.Remedy)).
			WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(string(kind.Severity))))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver))
	for _, f := range c.Findings {
		run.AddResult(sarif.NewRuleResult(f.ID).WithRuleIndex(index[f.ID]).WithLevel(string(f.Severity)).
			WithMessage(sarif.NewTextMessage(f.Message)).AddLocation(location(f.File, f.Line)))
	}
	// An invocation that did not succeed is how SARIF says that the results may not be all there are.
	invocation := sarif.NewInvocation().WithExecutionSuccessful(c.Verdict != api.Unknown)
	for _, note := range c.Notes {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(noteLevels[note.Effect]).
			WithMessage(sarif.NewTextMessage(note.ID + ": " + note.Message)))
	}
	properties := sarif.NewPropertyBag().Add("verdict", c.Verdict)
	if c.Peak != nil {
		properties.Add("peak", c.Peak)
	}
	run.AddInvocation(invocation).WithProperties(properties)
	document := sarifreport.NewV210Report()
	document.AddRun(run)
	if err := document.PrettyWrite(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func location(file string, line int) *sarif.Location {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
		// Without its slash, a Windows drive would be taken for a host.
		uri.Path = path.Join("/", uri.Path)
	}
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri.String())).WithRegion(sarif.NewRegion().WithStartLine(max(line, 1))))
}
