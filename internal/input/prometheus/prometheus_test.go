package prometheus

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	kuberand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/berth-scheduler/berth/api"
)

// podName names a pod as its controller and the API server would.
func podName(random *rand.Rand, w *api.QueriedWorkload) string {
	base := w.Name + "-"
	switch w.Kind {
	case "StatefulSet":
		return base + strconv.Itoa(random.IntN(30))
	case "Deployment":
		base += kuberand.SafeEncodeString(strconv.Itoa(100_000+random.IntN(1<<32-100_000))) + "-"
	case "CronJob":
		base += strconv.Itoa(29_000_000+random.IntN(2_000_000)) + "-"
	}
	return base[:min(len(base), longestName-randomLength)] + kuberand.SafeEncodeString(string([]rune{
		random.Int32N(27), random.Int32N(27), random.Int32N(27), random.Int32N(27), random.Int32N(27),
	}))
}

func TestAPodsNameLeadsToItsOwnWorkloadAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all []api.QueriedWorkload
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob"} {
		for _, name := range []string{"web", "web-cache", "web-db", "web-v2", "web-https", "web-backend", "web-redis6", "web-cache-warm"} {
			all = append(all, api.QueriedWorkload{Kind: kind, Name: name})
		}
		for _, length := range []int{46, 50, 52} {
			all = append(all, api.QueriedWorkload{Kind: kind, Name: strings.ToLower(kind) + strings.Repeat("a", length-len(kind))})
		}
	}
	all = append(all, api.QueriedWorkload{Kind: "Deployment", Name: strings.Repeat("e", 57)},
		api.QueriedWorkload{Kind: "DaemonSet", Name: strings.Repeat("o", 60)})
	together := newOwnerIndex(all)
	for range 5000 {
		i := random.IntN(len(all))
		pod := podName(random, &all[i])
		if got := together.matchByName(pod); got != &all[i] {
			t.Fatalf("%s of %v was given to %v", pod, all[i], got)
		}
		if got := newOwnerIndex(slices.Delete(slices.Clone(all), i, i+1)).matchByName(pod); got != nil {
			t.Fatalf("with %v not in the inputs, %s was given to %v", all[i], pod, got)
		}
	}
}

func TestOwnersComeBeforeNames(t *testing.T) {
	all := []api.QueriedWorkload{{Kind: "Deployment", Name: "web"}, {Kind: "CronJob", Name: "nightly"}}
	web, nightly := &all[0], &all[1]
	f := newOwnerIndex(all)
	f.recorded = map[object]object{
		{"Pod", "web-5d4f8b7c9-bbbbb"}: {}, {"Pod", "web-5d4f8b7c9-ccccc"}: {"DaemonSet", "other"},
		{"Pod", "a"}: {"ReplicaSet", "web-5d4f8b7c9"}, {"Pod", "b"}: {"ReplicaSet", "web-cache"},
		{"Pod", "c"}: {"Job", "by-hand"}, {"Job", "by-hand"}: {"CronJob", "nightly"}, {"Pod", "d"}: {"Job", "nightly-29345678"},
	}
	for pod, want := range map[string]*api.QueriedWorkload{
		"web-5d4f8b7c9-bbbbb": nil, "web-5d4f8b7c9-ccccc": nil, "a": web, "b": nil, "c": nightly, "d": nightly,
	} {
		if got, _ := f.workloadOf(pod); got != want {
			t.Errorf("%s was given to %v, want %v", pod, got, want)
		}
	}
}

func TestSelectorsAreWrittenAnew(t *testing.T) {
	for given, want := range map[string]string{
		``: ``, `cluster=prod`: `cluster="prod"`, `{ a != "x,\"}" , b=~'e\d' }`: `a!="x,\"}" b=~"e\\d"`,
		`"k8s.cluster.name"="prod", 'région'!=x`: `"k8s.cluster.name"="prod" "région"!="x"`,
		`k8s.cluster.name=prod`:                  `"k8s.cluster.name"="prod"`,
		`"cluster"=prod`:                         `cluster="prod"`, `"a\"} or up{b"="x"`: `"a\"} or up{b"="x"`, `""="x"`: "error",
		`"\xff"="x"`: "error",
		`prod`:       "error", `a="x"} or up{b="y"`: "error", `a=~"("`: "error",
	} {
		matchers, err := parseSelector(given)
		if err != nil {
			matchers = []string{"error"}
		}
		if got := strings.Join(matchers, " "); got != want {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
}
