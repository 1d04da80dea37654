package kube

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// scaledPools finds Karpenter by its pools or its nodes, and cluster-autoscaler by its status or its Deployment.
func scaledPools(objects *store.Store, applied *dryrun.Result, nodes []*model.Node) []model.ScaledPool {
	report := objects.ClusterAutoscaler
	report.Runs = report.Runs || slices.ContainsFunc(objects.Controllers.Values, func(c *store.Controller) bool {
		return c.Kind == object.Deployment && strings.Contains(c.Name, "cluster-autoscaler") && c.Desired(0) > 0
	})
	switchedOff := karpenterIsOff(objects)
	pools := slices.Clone(objects.KarpenterPools.Values)
	for i, pool := range pools {
		applyClass(objects, applied, &pools[i])
		if !pool.InCluster && applied.LacksAPI(pool.Doc.APIVersion, pool.Doc.Kind) {
			pools[i].Stopped = "the cluster does not serve NodePool in " + pool.Doc.APIVersion + ", so it cannot be applied"
		}
		if slices.Contains(objects.Deleted, object.NewID(object.KarpenterNodePool, "", pool.Name)) {
			pools[i].Stopped = "the change deletes it"
		}
		if switchedOff {
			pools[i].Stopped = "the Deployment karpenter is scaled to zero"
		}
	}
	return slices.Concat(
		nodescaler.KarpenterPools(pools, objects.NodeClaims.Values, nodes, objects.Now),
		report.Groups(nodes, objects.LabelKeys().Zone, objects.Now),
	)
}

// applyClass gives a pool what comes of its node class. One that the inputs say nothing of is taken to be ready.
func applyClass(objects *store.Store, applied *dryrun.Result, pool *nodescaler.Pool) {
	id := pool.Class
	if id.Kind == "" {
		return
	}
	class, found := objects.NodeClasses.Get(id)
	switch {
	case slices.Contains(objects.Deleted, id):
		class.Fault = "is deleted by the change"
	case !found && objects.ListedKinds[id.Kind]:
		class.Fault = "does not exist"
	case !objects.ListedKinds[id.Kind] && applied.LacksKind(object.Named(id.Kind).GroupKind()):
		class.Fault = "is of a kind that the cluster does not serve"
	}
	pool.Slots, pool.Edited = class.Slots, pool.Edited || class.Edited
	if class.Fault != "" {
		pool.Stopped = "its " + id.Kind + " " + id.Name + " " + class.Fault
	}
}

// karpenterIsOff is false if the inputs do not show its Deployment, as where the cloud runs it.
func karpenterIsOff(objects *store.Store) (off bool) {
	for _, c := range objects.Controllers.Values {
		if c.Kind == object.Deployment && c.Name == "karpenter" {
			if c.Desired(0) > 0 {
				return false
			}
			off = true
		}
	}
	return off
}
