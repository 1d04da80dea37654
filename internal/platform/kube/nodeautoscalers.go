package kube

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func mayServe(p store.KarpenterPool, shape *model.Shape) bool {
	for name, left := range p.Room {
		if shape.Requests.Of(model.Resource(name)) > max(0, manifest.Amount(name, left)) {
			return false
		}
	}
	if tolerated, _ := (&model.Eligibility{Tolerations: shape.Tolerations}).Suits(&model.Node{Taints: p.Taints}); !tolerated {
		return false
	}
	possible := func(term model.Term) bool {
		return !slices.ContainsFunc(term, func(r model.Requirement) bool { return !mayMeet(p, r) })
	}
	return !slices.ContainsFunc(shape.NodeRules, func(rule model.NodeRule) bool { return !slices.ContainsFunc(rule.AnyOf, possible) })
}

func mayMeet(p store.KarpenterPool, r model.Requirement) bool {
	meets := func(labels map[string]string) bool { return model.Term{r}.MatchesNode(&model.Node{Labels: labels}) }
	values, given := p.Labels[r.Key]
	prefix, _, _ := strings.Cut(r.Key, "/")
	// The provider labels each node with its zone, its type and the like.
	provided := strings.Contains(prefix, "karpenter.") || strings.HasSuffix(prefix, "kubernetes.io") ||
		strings.HasPrefix(prefix, "topology.")
	switch {
	case r.Scope == model.InName || r.Key == corev1.LabelHostname:
		return r.Operator != model.In
	case values != nil:
		return slices.ContainsFunc(values, func(value string) bool { return meets(map[string]string{r.Key: value}) })
	}
	return given || provided || p.Open || r.Scope == model.InFacts || meets(nil)
}

// nodeAutoscalers finds Karpenter by its pools or its nodes, and cluster-autoscaler by its status or its Deployment.
func nodeAutoscalers(objects *store.Store, nodes []*model.Node) (all []model.NodeAutoscaler) {
	pools := slices.Clone(objects.KarpenterPools.Values)
	for _, node := range nodes {
		name := node.Labels[store.KarpenterPoolLabel]
		if name != "" && !slices.ContainsFunc(pools, func(p store.KarpenterPool) bool { return p.Name == name }) {
			pools = append(pools, karpenterPoolLike(node))
		}
	}
	for _, pool := range pools {
		serves := func(shape *model.Shape) bool { return mayServe(pool, shape) }
		all = append(all, model.NodeAutoscaler{Name: "Karpenter's NodePool " + pool.Name, MayServe: serves})
	}
	if objects.ClusterAutoscaler || slices.ContainsFunc(objects.Controllers.Values, func(c *store.Controller) bool {
		return c.Kind == object.Deployment && strings.Contains(c.Name, "cluster-autoscaler") && c.Desired(0) > 0
	}) {
		all = append(all, model.NodeAutoscaler{Name: "cluster-autoscaler", MayServe: func(shape *model.Shape) bool {
			return slices.ContainsFunc(nodes, func(node *model.Node) bool { return copyCouldServe(node, shape) })
		}})
	}
	return all
}

// karpenterPoolLike stands in for a pool that the inputs know only by a member.
func karpenterPoolLike(node *model.Node) store.KarpenterPool {
	pool := store.KarpenterPool{Name: node.Labels[store.KarpenterPoolLabel], Labels: map[string][]string{}, Taints: lastingTaints(node)}
	for key := range node.Labels {
		pool.Labels[key] = nil
	}
	pool.Labels[store.KarpenterPoolLabel] = []string{pool.Name}
	return pool
}

// lastingTaints leaves out those that come of one node's state.
func lastingTaints(node *model.Node) []model.Taint {
	return slices.DeleteFunc(slices.Clone(node.Taints), func(t model.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/") || strings.HasPrefix(t.Key, "karpenter.sh/") ||
			strings.Contains(t.Key, "ClusterAutoscaler")
	})
}

// copyCouldServe reports whether an empty node like this one would take a replica, its peers aside.
func copyCouldServe(node *model.Node, shape *model.Shape) bool {
	tooLarge := func(request model.Amount) bool { return request.Value > node.Allocatable.Of(request.Resource) }
	if slices.ContainsFunc(shape.Requests, tooLarge) {
		return false
	}
	fresh := model.Node{
		Labels: object.WithKey(maps.Clone(node.Labels), corev1.LabelHostname, ""), Facts: node.Facts, Taints: lastingTaints(node),
	}
	gets, _ := (&model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}).Suits(&fresh)
	return gets
}
