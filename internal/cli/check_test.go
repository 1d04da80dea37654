package cli_test

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/berth-scheduler/berth/internal/ask/check"
)

// confirmedFindings holds the id of each finding that a script has expected and seen.
var confirmedFindings sync.Map

// expectEveryFindingConfirmed fails unless berth gave each kind of finding in some script. It must run after them all.
func expectEveryFindingConfirmed(t *testing.T) {
	for _, id := range check.IDs() {
		if _, confirmed := confirmedFindings.Load(id); !confirmed {
			t.Errorf("no script makes berth find %s", id)
		}
	}
}

func TestSARIFMeetsItsSchemaAndHoldsEveryFinding(t *testing.T) {
	const lab = "../../examples/swarm-lab"
	report, err := sarif.FromString(berth(t, "check", "-f", lab, "-o", "sarif"))
	if err == nil {
		err = report.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	var want struct {
		Findings []struct{ ID, Severity, Source string }
	}
	if err := json.Unmarshal([]byte(berth(t, "check", "-f", lab, "-o", "json")), &want); err != nil {
		t.Fatal(err)
	}
	run := report.Runs[0]
	if len(run.Results) != len(want.Findings) || len(run.Results) == 0 {
		t.Fatalf("%d results for %d findings", len(run.Results), len(want.Findings))
	}
	for i, f := range want.Findings {
		result := run.Results[i]
		at := result.Locations[0].PhysicalLocation
		source := fmt.Sprintf("%s:%d", *at.ArtifactLocation.URI, *at.Region.StartLine)
		if *run.Tool.Driver.Rules[result.RuleIndex].ID != f.ID || result.Level != f.Severity || source != f.Source {
			t.Errorf("result %d does not match %+v", i, f)
		}
	}
}
