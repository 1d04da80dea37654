package explain

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// refusingAllocator refuses every node for one reason.
type refusingAllocator struct {
	model.DeviceAllocator
	refusal  model.DeviceRefusal
	shortage model.DeviceShortage
}

func (a *refusingAllocator) Try(model.DeviceQuery) model.DeviceVerdict {
	return model.DeviceVerdict{Refusal: &a.refusal}
}

func (a *refusingAllocator) Shortage(model.DeviceQuery) *model.DeviceShortage { return &a.shortage }

func (a *refusingAllocator) FailingSelectors([]*model.Node) []model.FailingSelector { return nil }

func TestAnOwnerIsToldNothingOfTheNodesOrTheirDevices(t *testing.T) {
	const secret = "secret"
	claim, device := model.DeviceClaim{Name: "gpus"}, []model.DeviceID{{Driver: "d", Pool: secret, Name: secret}}
	allocators := []*refusingAllocator{
		{refusal: model.DeviceRefusal{Problem: model.InvalidPool, Error: secret}},
		{refusal: model.DeviceRefusal{Problem: model.AllocationFails, Error: secret, Node: secret}},
	}
	for lack := range model.DevicesInUse + 1 {
		allocators = append(allocators, &refusingAllocator{shortage: model.DeviceShortage{
			Lack: lack, EvenIfFree: lack != model.DevicesInUse, Claim: &claim, InTheWay: device,
			Request: model.RequestMatch{Request: "gpu", Class: "gpu", Count: 1, Devices: device},
			Text:    "its own", Values: []string{secret}, Taint: model.Taint{Key: secret}, Pool: secret,
		}})
	}
	causes := map[string]bool{}
	for _, allocator := range allocators {
		// A taint on the node takes the diagnosis another way.
		for _, taints := range [][]model.Taint{nil, {{Key: secret, Effect: model.NoSchedule}}} {
			cluster := engine.New([]*model.Node{{Name: secret, Taints: taints}})
			needs := &model.DeviceNeeds{Claims: []model.DeviceClaim{claim}, Allocator: allocator}
			cause := CauseOfWaiting(sim.NewAttempt(cluster, &model.Shape{Profile: model.DefaultProfile(), Devices: needs}, ""), "")
			if strings.Contains(cause.ForOwner, secret) {
				t.Errorf("the owner is told %q", cause.ForOwner)
			}
			if taints == nil {
				causes[cause.ForOwner] = true
			}
		}
	}
	if len(causes) != len(allocators) {
		t.Errorf("%d troubles have only these causes: %v", len(allocators), causes)
	}
}
