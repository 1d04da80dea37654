package load

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/spec"
)

func TestOneMachineRunsADeploysHooksWithTheRestAndNoOthers(t *testing.T) {
	hook := func(event string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + event + ", annotations: {helm.sh/hook: " + event + "}}, " +
			"spec: {containers: [{name: c, image: i}]}}"
	}
	in := &Input{Desired: text("files", hook("pre-install"), hook("pre-delete"))}
	local, err := ForMachine(t.Context(), in, spec.Machine{Name: "here", Replicas: 10})
	if err != nil {
		t.Fatal(err)
	}
	if all := local.Scenario.Workloads; len(all) != 1 || all[0].Name != "pre-install" || all[0].Hook.Runs() {
		t.Errorf("the workloads are %v", all)
	}
}
