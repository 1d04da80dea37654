package report

import (
	"io"
	"net/url"
	"path"
	"path/filepath"

	sarifreport "github.com/owenrumney/go-sarif/v3/pkg/report"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/berth-scheduler/berth/internal/ask/check"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// WriteSARIF writes the findings as SARIF 2.1.0, whose levels have the same names as the severities.
func (r *Findings) WriteSARIF(w io.Writer) error {
	driver := sarif.NewToolComponent().WithName("berth").WithVersion(r.version)
	index := map[*check.Kind]int{}
	for i, kind := range check.Catalogue {
		index[kind] = i
		driver.AddRule(sarif.NewReportingDescriptor().WithID(kind.ID).
			WithShortDescription(sarif.NewMultiformatMessageString().WithText(kind.Summary)).
			WithFullDescription(sarif.NewMultiformatMessageString().WithText(kind.Summary + " " + kind.Consequence)).
			WithHelp(sarif.NewMultiformatMessageString().WithText(kind.Remedy)).
			WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(string(kind.Severity))))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver))
	for _, f := range r.result.Findings {
		run.AddResult(sarif.NewRuleResult(f.ID).WithRuleIndex(index[f.Kind]).WithLevel(string(f.Severity)).
			WithMessage(sarif.NewTextMessage(f.Message())).AddLocation(sarifLocation(f.Source)))
	}
	// An invocation that did not succeed is how SARIF says that the results may not be all there are.
	invocation := sarif.NewInvocation().WithExecutionSuccessful(r.judgement.Verdict != verdict.Unknown)
	levels := map[note.Effect]string{note.Gap: "error", note.Assumption: "note", note.Info: "note"}
	for _, remark := range r.judgement.Notes {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(levels[remark.Effect]).
			WithMessage(sarif.NewTextMessage(remark.ID + ": " + sentenceOf(remark))))
	}
	run.AddInvocation(invocation).WithProperties(sarif.NewPropertyBag().Add("verdict", r.judgement.Verdict))
	document := sarifreport.NewV210Report()
	document.AddRun(run)
	if err := document.PrettyWrite(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func sarifLocation(at model.Source) *sarif.Location {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(at.File))}
	if filepath.IsAbs(at.File) {
		// Without its slash, a Windows drive would be taken for a host.
		uri.Scheme, uri.Path = "file", path.Join("/", uri.Path)
	}
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri.String())).WithRegion(sarif.NewRegion().WithStartLine(max(at.Line, 1))))
}
