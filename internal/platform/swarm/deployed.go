package swarm

import (
	"encoding/json"
	"fmt"
	"hash/fnv"

	"github.com/go-json-experiment/json/jsontext"
	docker "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/platform"
)

// Written returns a digest of each service of the stack files, as of the last Scenario.
func (in *Inputs) Written() map[api.Object]uint64 {
	written := map[api.Object]uint64{}
	for w, s := range in.planned {
		if s.written == nil {
			continue
		}
		digest := fnv.New64a()
		_ = json.NewEncoder(digest).Encode(s.written.Spec) // every API type can be encoded
		digest.Write(s.block)
		written[w.Object()] = digest.Sum64()
	}
	return written
}

// Deployed returns the service and the tasks that docker inspect would show once a new service of the stack ran on these nodes.
// A job gives none, since it does not run for good.
func (in *Inputs) Deployed(placed platform.Placed) (documents []jsontext.Value, err error) {
	s := in.planned[placed.Workload]
	if s == nil || s.written == nil || in.liveService(s.name) != nil || s.mode.ReplicatedJob != nil || s.mode.GlobalJob != nil {
		return nil, nil
	}
	service := docker.Service{ID: "base-" + s.name, Spec: *s.written.Spec}
	text, err := json.Marshal(service)
	documents = append(documents, text)
	for i := 0; i < len(placed.Nodes) && err == nil; i++ {
		task := docker.Task{
			ID: fmt.Sprint(service.ID, ".", i+1), ServiceID: service.ID, NodeID: in.idOfNode(placed.Nodes[i]), Spec: service.Spec.TaskTemplate,
			DesiredState: docker.TaskStateRunning, Status: docker.TaskStatus{State: docker.TaskStateRunning},
		}
		if !s.global() {
			task.Slot = i + 1
		}
		text, err = json.Marshal(task)
		documents = append(documents, text)
	}
	return documents, err
}

// idOfNode returns the name itself for a NodePool's node, which has no ID.
func (in *Inputs) idOfNode(name string) string {
	for _, n := range in.nodes {
		if n.Name == name && n.id != "" {
			return n.id
		}
	}
	return name
}
