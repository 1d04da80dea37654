package devices

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
)

// Each device has a text of two values, and a serial number that no claim reads. The slow twin asks the library about every node.
func TestNodesShareAnAnswerOnlyIfTheyAgreeInWhatIsRead(t *testing.T) {
	const nodes, own = 12, `device.attributes["x.example.com"]`
	selecting := func(expression string) string {
		return fmt.Sprintf("requests: [{name: r, exactly: {deviceClassName: any, selectors: [{cel: {expression: %q}}]}}]", expression)
	}
	const pair = "requests: [{name: r, exactly: {deviceClassName: any, count: 2}}], "
	for claim, shares := range map[string]bool{
		selecting(own + `.origin == "a"`):                                           true,
		selecting(own + `.?origin.orValue("") in ["a"] && device.driver != ""`):     true,
		"requests: [{name: r, exactly: {deviceClassName: of-a}}]":                   true,
		"requests: [{name: r, firstAvailable: [{name: s, deviceClassName: of-a}]}]": true,
		pair + "constraints: [{matchAttribute: x.example.com/origin}]":              true,
		pair + "constraints: [{distinctAttribute: x.example.com/origin}]":           true,
		selecting(own + `.origin + "" == "a"`):                                      false,
		selecting(own + `["ori" + "gin"] == "a"`):                                   false,
		selecting(own + `.exists (k, ` + own + `[k] == "a")`):                       false,
		selecting(`cel.bind(d, ` + own + `, d.origin == "a")`):                      false,
		selecting(`[device].all(d, d.attributes["x.example.com"].origin == "a")`):   false,
	} {
		random := rand.New(rand.NewPCG(1, 0))
		objects := []string{
			anyDevice, nodePool("p", nodes, ""),
			fmt.Sprintf("{%s, kind: DeviceClass, metadata: {name: of-a}, spec: {selectors: [{cel: {expression: %q}}]}}",
				resourceAPI, own+`.origin == "a"`),
			fmt.Sprintf("{%s, kind: ResourceClaimTemplate, metadata: {name: w}, spec: {spec: {devices: {%s}}}}", resourceAPI, claim),
		}
		for _, node := range newFixture(t, objects...).nodes {
			var devices []string
			for i := range 2 {
				devices = append(devices, fmt.Sprintf("{name: d%d, attributes: {origin: {string: %c}, serial: {string: s%d}}}",
					i, 'a'+random.IntN(2), random.Int()))
			}
			const slice = "{%s, kind: ResourceSlice, metadata: {name: %s}, spec: {driver: x.example.com, nodeName: %[2]s, " +
				"pool: {name: %[2]s, generation: 1, resourceSliceCount: 1}, devices: [%s]}}"
			objects = append(objects, fmt.Sprintf(slice, resourceAPI, node.Name, strings.Join(devices, ", ")))
		}
		fast, slow := newFixture(t, objects...), newFixture(t, objects...)
		needs := slow.shapes[0].Devices
		needs.Allocator = forgetful{needs.Allocator.(*Allocator)}
		got, want := engine.New(fast.nodes).Inspect(fast.shapes[0]), engine.New(slow.nodes).Inspect(slow.shapes[0])
		if !reflect.DeepEqual(got, want) {
			t.Errorf("with %s the nodes look like\n%+v, want\n%+v", claim, got, want)
		}
		if fitting := len(engine.New(slow.nodes).TotalScores(slow.shapes[0])); fitting == 0 || fitting == nodes {
			t.Errorf("with %s, %d of %d nodes fit", claim, fitting, nodes)
		}
		if searches := len(fast.catalog.searches.answers); (searches <= 4) != shares {
			t.Errorf("with %s the library was asked about %d nodes", claim, searches)
		}
	}
}
