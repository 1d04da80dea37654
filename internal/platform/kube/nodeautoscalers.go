package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// scaledPools finds Karpenter by its pools or its nodes, and cluster-autoscaler by its status or its Deployment.
func scaledPools(objects *store.Store, nodes []*model.Node) []model.ScaledPool {
	report := objects.ClusterAutoscaler
	report.Runs = report.Runs || slices.ContainsFunc(objects.Controllers.Values, func(c *store.Controller) bool {
		return c.Kind == object.Deployment && strings.Contains(c.Name, "cluster-autoscaler") && c.Desired(0) > 0
	})
	switchedOff := karpenterIsOff(objects)
	pools := slices.Clone(objects.KarpenterPools.Values)
	for i, pool := range pools {
		applyClass(objects, &pools[i])
		if !pool.InCluster && lacksAPI(objects, object.KarpenterNodePool, pool.Doc.APIVersion) {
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
func applyClass(objects *store.Store, pool *nodescaler.Pool) {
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
	case !objects.ListedKinds[id.Kind] && lacksAPI(objects, id.Kind, ""):
		class.Fault = "is of a kind that the cluster does not serve"
	}
	pool.Slots, pool.Edited = class.Slots, pool.Edited || class.Edited
	if class.Fault != "" {
		pool.Stopped = "its " + id.Kind + " " + id.Name + " " + class.Fault
	}
}

// lacksAPI reports whether a live read shows that the cluster does not serve a kind, and the files do not define it either.
// An empty apiVersion stands for any.
func lacksAPI(objects *store.Store, name, apiVersion string) bool {
	kind := object.Named(name)
	key := kind.GroupKind()
	serves := func(api string) bool {
		return strings.HasPrefix(api, cmp.Or(apiVersion, key.Group)+"/") && strings.HasSuffix(api, "/"+key.Kind)
	}
	defines := func(m store.Manifest) bool {
		return m.Kind == "CustomResourceDefinition" && m.Name == kind.Resource().String()
	}
	return len(objects.ServedAPIs) > 0 && !slices.ContainsFunc(objects.ServedAPIs, serves) &&
		!slices.ContainsFunc(objects.Manifests.Values, defines)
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
