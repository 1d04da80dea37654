package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/run"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/spec"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

// rehearsal is a host with no kernel. The test says when a replica becomes ready, or has stopped.
type rehearsal struct {
	*host
	t      *testing.T
	random *rand.Rand
	log    strings.Builder
	// brokenAt is a CPU request with which no replica ever becomes ready.
	brokenAt int64
}

func rehearse(t *testing.T, seed uint64) *rehearsal {
	r := &rehearsal{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	r.host = newHost(&Options{Runtime: ProcessRuntime, Log: &r.log})
	r.state, r.driver = &state.State{}, driver.Processes{}
	return r
}

func (r *rehearsal) apply(files string) {
	r.t.Helper()
	r.Load = func(spec.Machine) (*Desired, error) {
		own := &config.Set{}
		manifests, stack := read.New("", own), swarm.NewInputs("", nil)
		reader := document.Reader{Visit: func(doc *document.Document) error {
			if taken, err := stack.Add(doc); taken {
				return err
			}
			if config.Is(doc) {
				return own.Add(doc, true)
			}
			return manifests.Add(doc, store.FromFile)
		}}
		err := reader.Read("files", strings.NewReader(files))
		in := &Desired{Wording: kube.Wording{}}
		if _, forSwarm := stack.FirstObject(); err == nil && !forSwarm {
			in.Scenario, err = kube.New(manifests.Store(), nil).Scenario()
			if err == nil {
				in.Set, err = run.NewRunnables(manifests).Set(in.Scenario)
			}
		} else if in.Wording = (swarm.Wording{}); err == nil {
			in.Scenario, err = stack.Scenario(own.Nodes(), nil)
			if err == nil {
				in.Set, err = stack.Runnables(in.Scenario)
			}
		}
		return in, err
	}
	in, err := r.load()
	if err != nil {
		r.t.Fatal(err)
	}
	r.write(files + "\n")
	r.accept(in)
}

func (r *rehearsal) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), r.said())
}

func (r *rehearsal) said() string {
	r.drain(nil)
	return r.log.String()
}

// step reconciles, checks what must always hold, and lets one replica move on. It says whether any could.
func (r *rehearsal) step() bool {
	r.reconcile()
	used, names := map[string]int64{}, map[string]bool{}
	for _, rep := range r.holdingRoom() {
		used[rep.Node] += rep.Resources.Requests.CPU
		if node := r.desired.nodes[rep.Node]; names[rep.Name] || node != nil && used[rep.Node] > sizeOf(node).CPU {
			r.fail("%s runs twice, or overfills %s", rep.Name, rep.Node)
		}
		names[rep.Name] = true
	}
	moving := r.where(func(rep *replica) bool {
		// With no spec there are no probes to pass.
		canPass := rep.pod != nil && (r.brokenAt == 0 || rep.Resources.Requests.CPU != r.brokenAt)
		return rep.Phase == state.Terminating || rep.Phase == state.Running && !rep.ready() && canPass
	})
	if len(moving) == 0 {
		return false
	}
	switch rep := moving[r.random.IntN(len(moving))]; {
	case rep.Phase == state.Running:
		rep.Containers[0].Ready = true
	case rep.KeepAsFailed:
		rep.enter(state.Failed)
	default:
		r.forget(rep)
	}
	return true
}

func (r *rehearsal) settle() {
	for steps := 0; r.step(); steps++ {
		if steps > 1000 {
			r.fail("it never settles")
		}
	}
}

func (r *rehearsal) running() map[string]bool {
	ids := map[string]bool{}
	for _, rep := range r.holdingRoom() {
		ids[rep.ID] = true
	}
	return ids
}

func manifest(kind, fields string, millicores int) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: w%x},
 spec: {%s, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}},
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %dm}}}]}}}}
`, kind, len(kind+fields), fields, millicores)
}

func pool(nodes int) string {
	return fmt.Sprintf("apiVersion: berth/v1\nkind: NodePool\nmetadata: {name: node}\nspec: {count: %d, "+
		"allocatable: {cpu: 1, memory: 1Gi}}\n", nodes)
}

// files has one workload for each way of updating, and says how many replicas they want.
func files(forSwarm bool, nodes, replicas, millicores int) (text string, wanted int) {
	text = pool(nodes)
	count := fmt.Sprint("replicas: ", replicas)
	if !forSwarm {
		return text + manifest("DaemonSet", "minReadySeconds: 0", millicores) + manifest("Deployment", count, millicores) +
				manifest("Deployment", count+", strategy: {type: Recreate}", millicores) + manifest("StatefulSet", count, millicores),
			3*replicas + nodes
	}
	text += "---\nservices:\n"
	for i, deploy := range []string{"mode: global", count, count + ", update_config: {order: start-first}",
		count + ", update_config: {parallelism: 2}"} {
		text += fmt.Sprintf("  s%d: {image: app, deploy: {%s, resources: {reservations: {cpus: '%g'}}}}\n",
			i, deploy, float64(millicores)/1000)
	}
	return text, 3*replicas + nodes
}

func TestAnyEditsInAnyOrderEndAsTheFilesSay(t *testing.T) {
	for seed := range uint64(24) {
		r, forSwarm := rehearse(t, seed), seed%2 == 1
		r.brokenAt = 60
		for range 5 {
			text, _ := files(forSwarm, 1+r.random.IntN(3), r.random.IntN(4), []int{50, 60, 200, 300, 2000}[r.random.IntN(5)])
			r.apply(text)
			for range r.random.IntN(30) {
				r.step()
			}
			if r.random.IntN(3) == 0 {
				// After a kill, only what was stored is known.
				for _, rep := range r.replicas {
					*rep = *newReplica(rep.Replica)
				}
			}
		}
		text, wanted := files(forSwarm, 12, 3, 10)
		r.apply(text)
		r.settle()
		current := r.where(func(rep *replica) bool { return rep.ready() && rep.Resources.Requests.CPU == 10 })
		if len(current) != wanted || len(r.replicas) != wanted {
			r.fail("seed %d: %d of %d replicas are current, want %d", seed, len(current), len(r.replicas), wanted)
		}
		before := r.running()
		text, _ = files(forSwarm, 12, 3, 2000)
		r.apply(text)
		r.settle()
		if !maps.Equal(before, r.running()) {
			r.fail("seed %d: an update that cannot be placed stopped something", seed)
		}
	}
}

func TestAFixReplacesAStatefulSetsBrokenReplica(t *testing.T) {
	r := rehearse(t, 1)
	r.brokenAt = 60
	for _, millicores := range []int{60, 10, 60, 20} {
		r.apply(pool(1) + manifest("StatefulSet", "replicas: 3", millicores))
		r.settle()
		current := r.where(func(rep *replica) bool { return rep.ready() && rep.Resources.Requests.CPU == int64(millicores) })
		if millicores != 60 && len(current) != 3 {
			r.fail("%d replicas are current at %dm", len(current), millicores)
		}
	}
	if broken := strings.Count(r.said(), "and it is not ready"); broken != 2 {
		r.fail("%d were replaced out of turn, want 2", broken)
	}
}

func TestAReplicaAdoptedWithoutItsProbesIsNotWaitedFor(t *testing.T) {
	r := rehearse(t, 1)
	r.apply(pool(1) + barePod("web"))
	r.reconcile()
	adopted := r.replicas[0]
	adopted.pod, adopted.cancel = nil, func() {}
	r.reconcile()
	if adopted.Phase != state.Terminating {
		r.fail("it is still %s", adopted.Phase)
	}
}

func TestAnEvictedBarePodStaysEvicted(t *testing.T) {
	r := rehearse(t, 1)
	nodes, _ := files(false, 2, 0, 10)
	r.apply(nodes + barePod("bare"))
	r.settle()
	isBare := func(rep *replica) bool { return rep.Name == "bare" }
	r.evict(r.where(isBare)[0], state.Failure{Kind: model.PressureEvicted})
	r.settle()
	if len(r.where(isBare)) != 1 || r.where(isBare)[0].Phase != state.Failed {
		r.fail("it came back")
	}
	if page, _ := r.render(); !strings.Contains(page, "bare") {
		r.fail("the page does not show it")
	}
}

func TestNoContainerOfAFinishedReplicaWaits(t *testing.T) {
	r := rehearse(t, 1)
	r.apply(pool(1) + `---
{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {restartPolicy: OnFailure,
  initContainers: [{name: side, image: app, restartPolicy: Always}], containers: [{name: app, image: app}]}}}}`)
	r.reconcile()
	job := r.replicas[0]
	job.waiting["app"] = "CrashLoopBackOff"
	for phase, want := range map[state.Phase]string{
		state.Running: "Waiting CrashLoopBackOff", state.Failed: "Failed Failed", state.Succeeded: "Succeeded Succeeded",
	} {
		job.enter(phase)
		if shown := r.liveReplica(job).Containers; shown[0].State+" "+shown[1].State != want {
			t.Errorf("%s: got %s and %s, want %s", phase, shown[0].State, shown[1].State, want)
		}
	}
}

func TestAWorkloadThatComesBackIsReportedAgain(t *testing.T) {
	r, tooBig := rehearse(t, 1), manifest("Deployment", "replicas: 1", 2000)
	for _, workload := range []string{tooBig, tooBig, "", tooBig} {
		r.apply(pool(1) + workload)
		r.settle()
	}
	if told := strings.Count(r.said(), "has 1 replica waiting"); told != 2 {
		r.fail("it was reported %d times, want 2", told)
	}
}

// A new release of berth must not take the replicas that it adopts for outdated.
func TestStoredReplicasAreStillOfTheirFilesRevision(t *testing.T) {
	for _, sample := range []string{"version-1", "version-1-stack"} {
		r := rehearse(t, 1)
		stored, err := os.ReadFile("state/testdata/" + sample + ".json")
		files, absent := os.ReadFile("state/testdata/" + sample + ".yaml")
		if err := cmp.Or(err, absent, json.Unmarshal(stored, r.state)); err != nil {
			t.Fatal(err)
		}
		r.adopt()
		before := r.running()
		r.apply(string(files))
		r.settle()
		if len(before) != 2 || !maps.Equal(before, r.running()) || strings.Contains(r.said(), "keeps its old") {
			r.fail("those of %s were not adopted as they are", sample)
		}
	}
}
