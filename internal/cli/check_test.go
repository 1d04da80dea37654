package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/berth-scheduler/berth/internal/ask/check"
)

func TestTheScriptShowsEveryFinding(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	var scripts strings.Builder
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scripts.Write(script)
	}
	for _, id := range check.IDs() {
		if !strings.Contains(scripts.String(), "\nfinding "+id+" ") {
			t.Errorf("no case expects %s", id)
		}
	}
}

func TestSARIFMeetsItsSchemaAndHoldsEveryFinding(t *testing.T) {
	const lab = "../../examples/swarm-lab"
	report, err := sarif.FromString(berth(t, "check", "-f", lab, "-o", "sarif"))
	if err == nil {
		err = report.Validate()
	}
	var want struct {
		Findings []struct{ ID, Severity, Source string }
	}
	if err != nil || json.Unmarshal([]byte(berth(t, "check", "-f", lab, "-o", "json")), &want) != nil {
		t.Fatal(err)
	}
	run := report.Runs[0]
	if len(run.Results) != len(want.Findings) || len(run.Results) == 0 {
		t.Fatalf("%d results for %d findings", len(run.Results), len(want.Findings))
	}
	for i, f := range want.Findings {
		result := run.Results[i]
		at := result.Locations[0].PhysicalLocation
		line, _ := json.Marshal(at.Region.StartLine)
		if *run.Tool.Driver.Rules[result.RuleIndex].ID != f.ID || result.Level != f.Severity || *at.ArtifactLocation.URI+":"+string(line) != f.Source {
			t.Errorf("result %d does not match %+v", i, f)
		}
	}
}
