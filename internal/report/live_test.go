package report

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

func TestLiveJSONIsThePlanWithMoreFields(t *testing.T) {
	result, err := sim.Run(t.Context(), &model.Scenario{}, sim.Options{Trials: 3})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := New(result, nil, kube.Wording{}).WriteLiveJSON(&out, &Live{Alerts: []string{"stuck"}}); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Kind    string   `json:"kind"`
		Summary summary  `json:"summary"`
		Alerts  []string `json:"alerts"`
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Kind != "Plan" || got.Summary.Trials != result.Trials || len(got.Alerts) != 1 {
		t.Errorf("got %s, %v", &out, err)
	}
}
