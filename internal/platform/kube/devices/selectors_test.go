package devices

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const oneNode = "{apiVersion: berth/v1, kind: NodePool, metadata: {name: box}, spec: {count: 1, allocatable: {cpu: 1, memory: 1Gi}}}"

func sliceOfOneNode(name string, slicesInPool int, content string) string {
	return fmt.Sprintf("{%s, kind: ResourceSlice, metadata: {name: %s}, spec: {driver: d.io, nodeName: box-1, "+
		"pool: {name: box-1, generation: 1, resourceSliceCount: %d}, %s}}", resourceAPI, name, slicesInPool, content)
}

func templateSelecting(name, expression string) string {
	return fmt.Sprintf("{%s, kind: ResourceClaimTemplate, metadata: {name: %s}, spec: {spec: {devices: {requests: "+
		"[{name: r, exactly: {deviceClassName: any, selectors: [{cel: {expression: %q}}]}}]}}}}", resourceAPI, name, expression)
}

func TestAFailingSelectorIsMended(t *testing.T) {
	devices := sliceOfOneNode("s", 1, `devices: [{name: bare}, {name: a, attributes: {model: {string: a}}},
		{name: big, attributes: {cores: {int: 9}}, capacity: {memory: {value: 8Gi}}}]`)
	short := strings.NewReplacer("A", `device.attributes["d.io"]`, "C", `device.capacity["d.io"]`)
	for _, test := range []struct{ expression, mended, selected string }{
		{`A.model == "a"`, `has(A.model) && A.model == "a"`, "a"},
		{`A["model"] == "a"`, `"model" in A && A["model"] == "a"`, "a"},
		{`!(A.model == "b")`, `has(A.model) && !(A.model == "b")`, "a"},
		{`A.model == "a" || A.cores > 8`, `has(A.model) && A.model == "a" || has(A.cores) && A.cores > 8`, "a big"},
		{`!has(A.model) || A.cores > 8`, `!has(A.model) || has(A.cores) && A.cores > 8`, "bare big"},
		{`C.memory == quantity("8Gi")`, `has(C.memory) && C.memory == quantity("8Gi")`, "big"},
		{`cel.bind(x, A, x.model == "a")`, `cel.bind(x, A, has(x.model) && x.model == "a")`, "a"},
		{`cel.bind(x, A.model, x == "a")`, `has(A.model) && cel.bind(x, A.model, x == "a")`, "a"},
		{`["a"].exists(x, x == A.model)`, `has(A.model) && ["a"].exists(x, x == A.model)`, "a"},
		{`A.modle == "a"`, `has(A.model) && A.model == "a"`, "a"},
		// A guard would turn away the device that passes by the other branch.
		{`has(A.model) ? true : A.cores > 8`, "", ""},
		// These are no matter of a name that some devices lack.
		{`device.attributes["other.io"].model == "a"`, "", ""},
		{`has(A.cores) && A.cores / 0 == 1`, "", ""},
	} {
		f := newFixture(t, oneNode, anyDevice, devices, templateSelecting("t", short.Replace(test.expression)))
		failing := f.shapes[0].Devices.Allocator.FailingSelectors(f.nodes)
		if len(failing) != 1 || failing[0].Mended != short.Replace(test.mended) {
			t.Errorf("%s gives %+v, want it mended as %s", test.expression, failing, test.mended)
			continue
		}
		if test.mended == "" {
			continue
		}
		mended := newFixture(t, oneNode, anyDevice, devices, templateSelecting("t", failing[0].Mended)).shapes[0].Devices.Allocator
		var selected []string
		for _, id := range mended.Matches(f.nodes[0])[0].Devices {
			selected = append(selected, id.Name)
		}
		if strings.Join(selected, " ") != test.selected || mended.FailingSelectors(f.nodes) != nil {
			t.Errorf("%s selects %v, want %s and no error", test.mended, selected, test.selected)
		}
	}
}

// Reports count a partition as free by their own arithmetic. The library must then allocate it, and no other.
func TestAPartitionIsRuledOutJustIfTheLibraryRefusesIt(t *testing.T) {
	const partitions = 6
	ruledOut := 0
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		documents := []string{oneNode, anyDevice, sliceOfOneNode("counters", 2,
			"sharedCounters: [{name: c0, counters: {m: {value: 4}, s: {value: 3}}}, {name: c1, counters: {m: {value: 4}, s: {value: 3}}}]")}
		var devices []string
		for i := range partitions {
			devices = append(devices, fmt.Sprintf("{name: p%d, attributes: {i: {int: %d}}, consumesCounters: "+
				"[{counterSet: c%d, counters: {m: {value: %d}, s: {value: %d}}}]}", i, i, random.IntN(2), 1+random.IntN(4), 1+random.IntN(2)))
			documents = append(documents, templateSelecting(fmt.Sprint("t", i), fmt.Sprintf(`device.attributes["d.io"].i == %d`, i)))
		}
		f := newFixture(t, append(documents, sliceOfOneNode("devices", 2, "devices: ["+strings.Join(devices, ", ")+"]"))...)
		query := model.DeviceQuery{Node: f.nodes[0], Allocated: []*model.DeviceAllocation{nil}}
		for _, i := range random.Perm(partitions) {
			allocator := f.shapes[i].Devices.Allocator
			said := slices.Contains(f.catalog.RuledOut(query), model.DeviceID{Driver: "d.io", Pool: "box-1", Name: fmt.Sprint("p", i)})
			if refused := allocator.Try(query).Refusal != nil; refused != said {
				t.Fatalf("seed %d: partition %d is ruled out: %v, but refused: %v", seed, i, said, refused)
			}
			if said {
				ruledOut++
				if s := allocator.Shortage(query); s.Lack != model.DevicesInUse || len(s.Free) > 0 || len(s.InTheWay) == 0 {
					t.Fatalf("seed %d: the shortage of partition %d is %+v", seed, i, s)
				}
			}
			query.OnNode = append(query.OnNode, allocator.Allocate(query)...)
		}
	}
	if ruledOut == 0 {
		t.Error("no partition was ever ruled out")
	}
}
