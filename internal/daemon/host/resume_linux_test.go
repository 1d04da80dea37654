package host

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

// restart stops everything as a signal does, and starts another up on the state that is left.
func (r *rehearsal) restart(files string) *rehearsal {
	r.noteVolumeUsers()
	r.state.Replicas = nil
	for _, rep := range r.where(r.keptAfterStop) {
		r.state.Replicas = append(r.state.Replicas, rep.Replica)
	}
	next := rehearse(r.t, r.random.Uint64())
	if err := json.Unmarshal(r.state.Encode(), next.state); err != nil {
		r.t.Fatal(err)
	}
	next.adopt()
	next.apply(files)
	next.resume()
	next.settle()
	return next
}

func (r *rehearsal) places() (places []string) {
	for _, rep := range r.replicas {
		places = append(places, fmt.Sprint(rep.Owner.Name, " ", rep.Phase, " on ", rep.Node))
	}
	slices.Sort(places)
	return places
}

func TestReplicasReturnToTheNodesOfTheirVolumes(t *testing.T) {
	for seed := range uint64(12) {
		r := rehearse(t, seed)
		// Services that come one by one, last name first, are not placed as when they all come at once.
		head, services := pool(2+r.random.IntN(3))+"---\nvolumes: {data: {}}\nservices:\n", ""
		for i := 5; i > 0; i-- {
			services += fmt.Sprintf("  s%d: {image: 'app:${TAG}', volumes: ['data:/data'], deploy: {replicas: %d}}\n",
				i, 1+r.random.IntN(3))
			r.apply(head + withTag(services, "1"))
			r.settle()
		}
		next := r.restart(head + withTag(services, "2"))
		if before, after := r.places(), next.places(); !slices.Equal(before, after) {
			next.fail("seed %d: %q became %q", seed, before, after)
		}
	}
}

func TestAReplicaWhoseNodeNoLongerSuitsItGoesElsewhere(t *testing.T) {
	stack := func(replicas int, node string) string {
		return pool(2) + fmt.Sprintf(`---
volumes: {data: {}}
services: {db: {image: app, volumes: ['data:/data'],
  deploy: {replicas: %d, placement: {constraints: [node.hostname == %s]}}}}`, replicas, node)
	}
	r := rehearse(t, 1)
	r.apply(stack(3, "node-1"))
	r.settle()
	if next := r.restart(stack(1, "node-2")); !slices.Equal(next.places(), []string{"db Running on node-2"}) {
		next.fail("got %q", next.places())
	}
}

func TestAJobCarriesOnFromWhereItWasStopped(t *testing.T) {
	files := pool(1) + `---
{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {completions: 3, parallelism: 3, completionMode: Indexed,
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: 'app:${TAG}'}]}}}}`
	r := rehearse(t, 1)
	r.apply(withTag(files, "1"))
	r.settle()
	r.where(func(rep *replica) bool { return rep.Ordinal == 1 })[0].enter(state.Succeeded)
	for tag, want := range map[string][]int{"1": {0, 2}, "2": {0, 1, 2}} {
		next := r.restart(withTag(files, tag))
		var indexes []int
		for _, rep := range next.holdingRoom() {
			indexes = append(indexes, rep.Ordinal)
		}
		slices.Sort(indexes)
		if !slices.Equal(indexes, want) {
			next.fail("with the tag %s the indexes %v run, want %v", tag, indexes, want)
		}
	}
}

func withTag(files, tag string) string { return strings.ReplaceAll(files, "${TAG}", tag) }
