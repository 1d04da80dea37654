package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

const karpenterPoolLabel = "karpenter.sh/nodepool"

// karpenterPool is what decides whether a Karpenter NodePool could serve a pod at all.
type karpenterPool struct {
	name string
	// labels has the values that a new node may get for a key. A nil list stands for any.
	labels map[string][]string
	taints []model.Taint
	// room is what its limits leave.
	room corev1.ResourceList
	// open is set if the inputs do not show its template.
	open bool
}

func (r reading) addKarpenterPool() {
	var object struct {
		Spec struct {
			Limits   corev1.ResourceList `json:"limits"`
			Template *struct {
				Metadata metav1.ObjectMeta `json:"metadata"`
				Spec     struct {
					Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
					Taints       []corev1.Taint                   `json:"taints"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
		Status struct {
			Resources corev1.ResourceList `json:"resources"`
		} `json:"status"`
	}
	err := json.Unmarshal(r.doc.JSON, &object, manifest.Lenient)
	own, template := r.ownRef(), object.Spec.Template
	pool := karpenterPool{name: own.name, labels: map[string][]string{karpenterPoolLabel: {own.name}}, open: err != nil || template == nil}
	if !pool.open {
		for _, requirement := range template.Spec.Requirements {
			pool.labels[requirement.Key] = nil
			if requirement.Operator == corev1.NodeSelectorOpIn {
				pool.labels[requirement.Key] = requirement.Values
			}
		}
		for key, value := range template.Metadata.Labels {
			pool.labels[key] = []string{value}
		}
		for _, taint := range template.Spec.Taints {
			pool.taints = append(pool.taints, model.Taint{Key: taint.Key, Value: taint.Value, Effect: model.Effect(taint.Effect)})
		}
		pool.room = object.Spec.Limits
		for name, limit := range pool.room {
			limit.Sub(object.Status.Resources[name])
			pool.room[name] = limit
		}
	}
	r.karpenterPools.put(own, pool)
}

func (p karpenterPool) mayServe(shape *model.Shape) bool {
	for name, left := range p.room {
		if shape.Requests.Of(model.Resource(name)) > max(0, manifest.Amount(name, left)) {
			return false
		}
	}
	if tolerated, _ := (&model.Eligibility{Tolerations: shape.Tolerations}).Suits(&model.Node{Taints: p.taints}); !tolerated {
		return false
	}
	possible := func(term model.Term) bool {
		return !slices.ContainsFunc(term, func(r model.Requirement) bool { return !p.mayMeet(r) })
	}
	return !slices.ContainsFunc(shape.NodeRules, func(rule model.NodeRule) bool { return !slices.ContainsFunc(rule.AnyOf, possible) })
}

func (p karpenterPool) mayMeet(r model.Requirement) bool {
	meets := func(labels map[string]string) bool { return model.Term{r}.MatchesNode(&model.Node{Labels: labels}) }
	values, given := p.labels[r.Key]
	prefix, _, _ := strings.Cut(r.Key, "/")
	// The provider labels each node with its zone, its type and the like.
	provided := strings.Contains(prefix, "karpenter.") || strings.HasSuffix(prefix, "kubernetes.io") || strings.HasPrefix(prefix, "topology.")
	switch {
	case r.Scope == model.InName || r.Key == corev1.LabelHostname:
		return r.Operator != model.In
	case values != nil:
		return slices.ContainsFunc(values, func(value string) bool { return meets(map[string]string{r.Key: value}) })
	}
	return given || provided || p.open || r.Scope == model.InFacts || meets(nil)
}

// nodeAutoscalers finds Karpenter by its pools or its nodes, and cluster-autoscaler by its status or its Deployment.
func (b *builder) nodeAutoscalers(nodes []*model.Node) (all []model.NodeAutoscaler) {
	pools := slices.Clone(b.karpenterPools.values)
	for _, node := range nodes {
		name := node.Labels[karpenterPoolLabel]
		if name != "" && !slices.ContainsFunc(pools, func(p karpenterPool) bool { return p.name == name }) {
			pools = append(pools, karpenterPoolLike(node))
		}
	}
	for _, pool := range pools {
		all = append(all, model.NodeAutoscaler{Name: "Karpenter's NodePool " + pool.name, MayServe: pool.mayServe})
	}
	if b.clusterAutoscaler || slices.ContainsFunc(b.controllers.values, func(c *controller) bool {
		return c.kind == kindDeployment && strings.Contains(c.name, "cluster-autoscaler") && c.desired(0) > 0
	}) {
		all = append(all, model.NodeAutoscaler{Name: "cluster-autoscaler", MayServe: func(shape *model.Shape) bool {
			return slices.ContainsFunc(nodes, func(node *model.Node) bool { return copyCouldServe(node, shape) })
		}})
	}
	return all
}

// karpenterPoolLike stands in for a pool that the inputs know only by a member.
func karpenterPoolLike(node *model.Node) karpenterPool {
	pool := karpenterPool{name: node.Labels[karpenterPoolLabel], labels: map[string][]string{}, taints: lastingTaints(node)}
	for key := range node.Labels {
		pool.labels[key] = nil
	}
	pool.labels[karpenterPoolLabel] = []string{pool.name}
	return pool
}

// lastingTaints leaves out those that come of one node's state.
func lastingTaints(node *model.Node) []model.Taint {
	return slices.DeleteFunc(slices.Clone(node.Taints), func(t model.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/") || strings.HasPrefix(t.Key, "karpenter.sh/") || strings.Contains(t.Key, "ClusterAutoscaler")
	})
}

// copyCouldServe reports whether an empty node like this one would take a replica, its peers aside.
func copyCouldServe(node *model.Node, shape *model.Shape) bool {
	if slices.ContainsFunc(shape.Requests, func(request model.Amount) bool { return request.Value > node.Allocatable.Of(request.Resource) }) {
		return false
	}
	fresh := model.Node{Labels: withLabel(maps.Clone(node.Labels), corev1.LabelHostname, ""), Facts: node.Facts, Taints: lastingTaints(node)}
	gets, _ := (&model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}).Suits(&fresh)
	return gets
}
