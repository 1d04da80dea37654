//go:build integration

package integration

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// place matches the name of a dump, a snapshot or a live cluster, which differs between their plans.
var place = regexp.MustCompile(`<live cluster>|<stdin>(:\d+)?|(testdata)?/[\w/.-]+\.(json|yaml)(:\d+)?`)

// age matches how long a fault has lasted, which grows between two reads of a cluster.
var age = regexp.MustCompile(` for \d+ (second|minute)s?|\s*"seconds": \d+,`)

// wholePlan is every field of a plan, whatever fields there come to be.
func wholePlan(t *testing.T, in invocation, args ...string) string {
	t.Helper()
	r := in.run(t, append([]string{"plan", "-o", "json"}, args...)...)
	if !json.Valid([]byte(r.stdout)) {
		t.Fatalf("berth plan %v printed no plan:\n%s%s", args, r.stdout, r.stderr)
	}
	// A fault that is not a second old has no age, and is told in the present tense.
	text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", " has been ", " is ", " have been ", " are ").Replace(r.stdout)
	return age.ReplaceAllString(place.ReplaceAllString(text, "PLACE"), "")
}

func expectSamePlan(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gives\n%v\nwant\n%v", what, got, want)
	}
}

func saveSnapshot(t *testing.T, args ...string) string {
	t.Helper()
	return rig.WriteFile(t, "snapshot.json", invocation{}.run(t, append([]string{"snapshot"}, args...)...).expect(t, 0).stdout)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func edited(t *testing.T, path, from, to string) string {
	t.Helper()
	return rig.WriteFile(t, "edited.yaml", strings.ReplaceAll(readFile(t, path), from, to))
}

// expectOneAnswer plans a cluster live, dumped and saved: alone, under a file that is changed only where a
// snapshot cannot show it, and under one that is unchanged or has another password.
func expectOneAnswer(t *testing.T, live, dump []string, file string, flags ...string) {
	t.Helper()
	saved := saveSnapshot(t, live...)
	snapshots := map[string]string{
		"the snapshot": saved, "a snapshot of the dump": saveSnapshot(t, dump...), "a snapshot of the snapshot": saveSnapshot(t, "-c", saved),
	}
	planOf := func(cluster []string, files ...string) string {
		return wholePlan(t, invocation{}, slices.Concat(cluster, each("-f", files...), flags)...)
	}
	otherSetting := edited(t, file, "CANARY-setting", "another")
	otherPassword := edited(t, file, "CANARY-environment", "another")
	for _, files := range [][]string{nil, {otherSetting}} {
		want, with := planOf(live, files...), " with "+cmp.Or(strings.Join(files, " "), "no file")
		expectSamePlan(t, "the dump"+with, planOf(dump, files...), want)
		for name, snapshot := range snapshots {
			expectSamePlan(t, name+with, planOf([]string{"-c", snapshot}, files...), want)
		}
	}
	const stuck = `"state": "stuck"`
	unchanged := planOf(live, file)
	if strings.Contains(unchanged, stuck) {
		t.Errorf("the unchanged file gives %s", unchanged)
	}
	expectSamePlan(t, "the dump with the unchanged file", planOf(dump, file), unchanged)
	rig.ExpectMentions(t, planOf(live, otherSetting), stuck)
	rig.ExpectMentions(t, planOf(live, otherPassword), stuck)
	for name, snapshot := range snapshots {
		rightGuess := planOf([]string{"-c", snapshot}, file)
		expectSamePlan(t, name+" with a wrong guess", planOf([]string{"-c", snapshot}, otherPassword), rightGuess)
		expectSamePlan(t, name+" with the unchanged file", workloadsOf(t, rightGuess), workloadsOf(t, unchanged))
		rig.ExpectMentions(t, rightGuess, `"id": "secret-may-roll-out"`, "if a rollout starts, it gets stuck")
	}
}

func workloadsOf(t *testing.T, wholePlan string) string {
	t.Helper()
	var p struct{ Workloads json.RawMessage }
	if err := json.Unmarshal([]byte(wholePlan), &p); err != nil {
		t.Fatal(err)
	}
	return string(p.Workloads)
}

var canary = regexp.MustCompile(`CANARY-[a-z-]+`)

// expectNoCanary looks in a snapshot for the secrets that a manifest put in the cluster.
func expectNoCanary(t *testing.T, saved, manifest string, dumps ...string) {
	t.Helper()
	var dumped strings.Builder
	for _, dump := range dumps {
		dumped.WriteString(readFile(t, dump))
	}
	planted := canary.FindAllString(readFile(t, manifest), -1)
	if planted == nil {
		t.Fatalf("%s holds no secret to look for", manifest)
	}
	rig.ExpectMentions(t, dumped.String(), planted...)
	if leaked := canary.FindAllString(readFile(t, saved), -1); leaked != nil {
		t.Errorf("the snapshot holds %q", leaked)
	}
}

// wiretap passes requests on to a real server, and records them.
type wiretap struct {
	proxy    httputil.ReverseProxy
	lock     sync.Mutex
	requests []*http.Request
}

func (w *wiretap) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	w.lock.Lock()
	w.requests = append(w.requests, request)
	w.lock.Unlock()
	w.proxy.ServeHTTP(out, request)
}

// expectOnlyReads returns the requests so far.
func (w *wiretap) expectOnlyReads(t *testing.T) []*http.Request {
	t.Helper()
	w.lock.Lock()
	defer w.lock.Unlock()
	if len(w.requests) == 0 {
		t.Error("no request came this way")
	}
	for _, r := range w.requests {
		// Of ConfigMaps berth needs the names, and must accept nothing but their metadata.
		wholeObjects := slices.ContainsFunc(strings.Split(r.Header.Get("Accept"), ","), func(accepted string) bool {
			return !strings.Contains(accepted, "as=PartialObjectMetadataList")
		})
		if r.Method != http.MethodGet && r.Method != http.MethodHead || strings.Contains(r.URL.Path, "secrets") || strings.Contains(r.URL.Path, "configmaps") && wholeObjects {
			t.Errorf("berth sent %s %s", r.Method, r.URL)
		}
	}
	return w.requests
}
