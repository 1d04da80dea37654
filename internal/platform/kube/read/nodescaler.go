package read

import (
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func (r documentReader) addKarpenterPool() {
	own := r.ownID()
	live, _ := r.store.KarpenterPools.Get(own)
	pool, err := nodescaler.ReadPool(r.doc, own.Name, r.origin == store.FromFile, live)
	if err != nil {
		r.refuseFile(err.Error())
	}
	r.store.KarpenterPools.Put(own, pool)
}

func (r documentReader) addNodeClass() {
	own := r.ownID()
	live, _ := r.store.NodeClasses.Get(own)
	class, problem := nodescaler.ReadClass(r.doc, r.origin == store.FromFile, live)
	if problem != "" {
		r.refuseFile(problem)
	}
	if r.origin == store.FromCluster {
		r.store.ListedKinds[own.Kind] = true
	}
	r.store.NodeClasses.Put(own, class)
}

func (r documentReader) addNodeClaim() {
	if claim, launching := nodescaler.ReadClaim(r.doc); launching && r.origin == store.FromCluster {
		r.store.NodeClaims.Put(r.ownID(), claim)
	}
}

// findClusterAutoscaler looks for the ConfigMap in which it keeps its status.
func (r documentReader) findClusterAutoscaler() {
	if r.text("/metadata/name") != nodescaler.StatusName {
		return
	}
	// One that is known only by its name does not replace one that was read.
	if status := nodescaler.ParseStatus(r.text("/data/status")); status != nil || !r.store.ClusterAutoscaler.Runs {
		r.store.ClusterAutoscaler = nodescaler.Report{
			Runs: true, Status: status, Namespace: r.ownID().Namespace, Edited: r.origin == store.FromFile,
		}
	}
}
