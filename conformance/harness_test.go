package conformance

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

var effort = flag.Int("effort", 1, "run this many times the usual number of seeds")

// tally counts what the seeds have exercised.
type tally map[string]int

func (t tally) note(what string, happened bool) {
	if happened {
		t[what]++
	}
}

// forSeeds runs a parallel subtest for each seed. If all of them run and pass, it
// then requires that each of the expected things was counted.
func forSeeds(t *testing.T, seeds int, expected []string, test func(*testing.T, generate.Dice, tally)) {
	seeds *= *effort
	var mutex sync.Mutex
	total, passed := tally{}, 0
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(total)) {
			t.Logf("%9d  %s", total[what], what)
		}
		for _, what := range expected {
			if passed == seeds && total[what] == 0 {
				t.Errorf("no seed exercised %q", what)
			}
		}
	})
	for seed := range seeds {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			own := tally{}
			test(t, generate.NewDice(uint64(seed)), own)
			mutex.Lock()
			defer mutex.Unlock()
			passed++
			for what, count := range own {
				total[what] += count
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	check(t, err)
	return text
}

// readScenario gives berth the objects as it would get them from -c and -f.
func readScenario(t *testing.T, cluster, files []runtime.Object) *model.Scenario {
	t.Helper()
	inputs := read.New("", &config.Set{})
	add := func(name string, origin store.Origin, objects []runtime.Object) {
		var text bytes.Buffer
		for _, object := range objects {
			if object.GetObjectKind().GroupVersionKind().Empty() {
				kinds, _, err := scheme.Scheme.ObjectKinds(object)
				check(t, err)
				object.GetObjectKind().SetGroupVersionKind(kinds[0])
			}
			text.Write(append(asJSON(t, object), '\n'))
		}
		reader := document.Reader{
			Visit: func(doc *document.Document) error { return inputs.Add(doc, origin) },
			Note:  func(n note.Note) { t.Error(n.Message) },
		}
		check(t, reader.Read(name, &text))
	}
	add("cluster.json", store.FromCluster, cluster)
	add("files.json", store.FromFile, files)
	scenario, err := kube.New(inputs.Store(), nil).Scenario()
	check(t, err)
	return scenario
}

// unquoted drops the names from a message, so that its like can be counted together.
func unquoted(message string) string {
	pieces := strings.Split(message, `"`)
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = "NAME"
	}
	return strings.Join(pieces, "")
}
