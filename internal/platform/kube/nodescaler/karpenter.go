// Package nodescaler reads the objects of Karpenter and of cluster-autoscaler, and turns them into the model's pools.
// Its types hold only the fields that berth uses, so they are also what a snapshot keeps.
package nodescaler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// NodePool is Karpenter's. Its startup taints are left out, since they go before any pod is placed.
type NodePool struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Template *struct {
			Metadata struct {
				Labels map[string]string `json:"labels,omitempty"`
			} `json:"metadata,omitzero"`
			Spec struct {
				NodeClassRef classRef       `json:"nodeClassRef,omitzero"`
				Requirements []requirement  `json:"requirements,omitempty"`
				Taints       []corev1.Taint `json:"taints,omitempty"`
			} `json:"spec"`
		} `json:"template,omitzero"`
		Limits   corev1.ResourceList `json:"limits,omitempty"`
		Weight   *int                `json:"weight,omitzero"`
		Replicas *int                `json:"replicas,omitzero"`
	} `json:"spec,omitzero"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources,omitempty"`
		Conditions []condition         `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

type requirement struct {
	Key       string   `json:"key"`
	Operator  string   `json:"operator"`
	Values    []string `json:"values,omitempty"`
	MinValues int      `json:"minValues,omitzero"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Reason string `json:"reason,omitzero"`
}

// NodeClaim stands for one node that Karpenter has ordered.
type NodeClaim struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Taints []corev1.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
	Status struct {
		NodeName    string              `json:"nodeName,omitzero"`
		Capacity    corev1.ResourceList `json:"capacity,omitempty"`
		Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	} `json:"status,omitzero"`
}

// Pool is one of Karpenter's NodePools as it was read.
type Pool struct {
	// ScaledPool has no members yet. Its limits have the use that its status reports.
	model.ScaledPool
	Doc      *document.Document
	FromFile bool
	// InCluster is false for a pool that only the files hold.
	InCluster bool
	// Class is zero unless it names one of a kind that berth reads.
	Class object.ID
	// hasTemplate is false for a pool that an early snapshot saved by name.
	hasTemplate bool
}

// ReadPool takes the cluster's version of a pool that a file changes, or a zero one.
// With an error, the pool is one of which nothing is known.
func ReadPool(doc *document.Document, name string, fromFile bool, live Pool) (Pool, error) {
	p := Pool{Doc: doc.Clone(), FromFile: fromFile, InCluster: !fromFile || live.InCluster}
	p.PoolID = model.PoolID{Autoscaler: model.Karpenter, Name: name}
	p.Edited = fromFile && (live.Doc == nil || live.Edited || !object.HoldsAll(live.Doc.Value("/spec"), doc.Value("/spec")))
	var obj NodePool
	_, err := manifest.Decode(doc, &obj)
	if err == nil && obj.Spec.Template != nil {
		err = p.setTemplate(doc, &obj)
	}
	if err == nil && fromFile {
		err = validatePool(doc, &obj, live)
	}
	if err != nil {
		p.Unknown, p.Requirements, p.MinValues = "its NodePool cannot be read: "+err.Error(), nil, nil
		return p, err
	}
	p.Weight, p.MinSize = ptr.Deref(obj.Spec.Weight, 0), ptr.Deref(obj.Spec.Replicas, 0)
	used := manifest.Resources(obj.Status.Resources)
	for _, limit := range live.Limits {
		used = used.Union(model.Resources{{Resource: limit.Resource, Value: limit.Used}})
	}
	for _, name := range slices.Sorted(maps.Keys(obj.Spec.Limits)) {
		resource, most := model.Resource(name), manifest.Amount(name, obj.Spec.Limits[name])
		p.Limits = append(p.Limits, model.PoolLimit{Resource: resource, Max: most, Used: used.Of(resource)})
	}
	notReady := slices.IndexFunc(obj.Status.Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status != "True" })
	classNotReady := slices.IndexFunc(obj.Status.Conditions, func(c condition) bool {
		return c.Type == "NodeClassReady" && c.Status == "False"
	})
	switch {
	case obj.DeletionTimestamp != nil:
		p.Stopped = "it is being deleted"
	case obj.Spec.Replicas != nil:
		p.Stopped = "it has a fixed number of nodes, set by spec.replicas"
	case classNotReady >= 0:
		p.Stopped = "its node class is not ready (" + cmp.Or(obj.Status.Conditions[classNotReady].Reason, "no reason is given") + ")"
	case notReady >= 0:
		p.Stopped = "it is not ready (" + cmp.Or(obj.Status.Conditions[notReady].Reason, "no reason is given") + ")"
	case live.Doc != nil && live.Stopped != "" && !live.Doc.Has("/spec/replicas"):
		// Applying a file does not mend what the pool's status reports.
		p.Stopped = live.Stopped
	}
	return p, nil
}

func (p *Pool) setTemplate(doc *document.Document, obj *NodePool) error {
	template := obj.Spec.Template
	for i, given := range template.Spec.Requirements {
		r, problem := given.converted()
		if problem != "" {
			return manifest.ErrorAt(doc, fmt.Sprint("/spec/template/spec/requirements/", i), "%s", problem)
		}
		p.Requirements = append(p.Requirements, r)
		if given.MinValues > 1 {
			p.MinValues = append(p.MinValues, model.MinValues{Key: r.Key, Count: given.MinValues})
		}
	}
	p.Class = template.Spec.NodeClassRef.id()
	p.Labels, p.Taints, p.hasTemplate = template.Metadata.Labels, taintsOf(template.Spec.Taints), true
	return nil
}

// stableLabels gives the keys for which Karpenter takes their older forms.
var stableLabels = map[string]string{
	corev1.LabelFailureDomainBetaZone: model.ZoneLabel, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
	model.BetaArchLabel: model.ArchLabel, model.BetaOSLabel: corev1.LabelOSStable, model.BetaInstanceTypeLabel: model.InstanceTypeLabel,
}

// converted writes Gte and Lte as Gt and Lt, since all four compare integers.
func (given requirement) converted() (r model.Requirement, problem string) {
	r = model.Requirement{
		Attribute: model.Label(cmp.Or(stableLabels[given.Key], given.Key)), Operator: model.Operator(given.Operator), Values: given.Values,
	}
	switch given.Operator {
	case "In", "NotIn", "Exists", "DoesNotExist":
		return r, ""
	case "Gt", "Lt", "Gte", "Lte":
	default:
		return r, fmt.Sprintf("%.40q is not an operator; use In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte or Lte", given.Operator)
	}
	bound := -1
	if len(given.Values) == 1 {
		if parsed, err := strconv.Atoi(given.Values[0]); err == nil && parsed < math.MaxInt {
			bound = parsed
		}
	}
	if bound < 0 {
		return r, given.Operator + " takes one whole number, of 0 or more"
	}
	bound += map[string]int{"Gte": -1, "Lte": 1}[given.Operator]
	r.Operator, r.Values = r.Operator[:len("Gt")], []string{strconv.Itoa(bound)}
	return r, ""
}

func taintsOf(given []corev1.Taint) (taints []model.Taint) {
	for _, taint := range given {
		taints = append(taints, model.Taint{Key: taint.Key, Value: taint.Value, Effect: model.Effect(taint.Effect)})
	}
	return taints
}

// Claim is a NodeClaim whose machine the cloud has started, and whose node has not registered.
type Claim struct {
	Node *model.Node
	// Created is in Unix seconds.
	Created int64
}

// ReadClaim returns false for any other NodeClaim. One that has no machine yet is for pods that wait, and berth plans those again.
func ReadClaim(doc *document.Document) (Claim, bool) {
	var obj NodeClaim
	err := json.Unmarshal(doc.JSON, &obj, manifest.Lenient)
	if err != nil || obj.Status.NodeName != "" || len(obj.Status.Allocatable) == 0 || obj.DeletionTimestamp != nil {
		return Claim{}, false
	}
	node := &model.Node{
		Name: obj.Name, Labels: map[string]string{model.HostnameLabel: obj.Name}, Taints: taintsOf(obj.Spec.Taints), Edited: true,
		Allocatable: manifest.Resources(obj.Status.Allocatable), Capacity: manifest.Resources(obj.Status.Capacity), Source: doc.Start,
	}
	maps.Copy(node.Labels, obj.Labels)
	return Claim{node, max(0, obj.CreationTimestamp.Unix())}, true
}

// KarpenterPools returns the pools that were read, and those that only their nodes show. now is the inputs' time, or 0.
func KarpenterPools(read []Pool, claims []Claim, nodes []*model.Node, now int64) (pools []model.ScaledPool) {
	members := map[string][]*model.Node{}
	for _, node := range nodes {
		if name := node.Labels[model.KarpenterPoolLabel]; name != "" {
			members[name] = append(members[name], node)
		}
	}
	read = slices.Clone(read)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.ContainsFunc(read, func(p Pool) bool { return p.Name == name }) {
			read = append(read, Pool{ScaledPool: model.ScaledPool{PoolID: model.PoolID{Autoscaler: model.Karpenter, Name: name}}})
		}
	}
	for _, p := range read {
		pool := p.ScaledPool
		pool.Members = members[pool.Name]
		pool.Stopped = cmp.Or(pool.Stopped, contradiction(&pool))
		if !p.hasTemplate {
			pool.Unknown = cmp.Or(pool.Unknown, "the inputs do not hold the NodePool's spec; add the output of kubectl get nodepools -o yaml")
		}
		if !p.hasTemplate && pool.Members != nil {
			pool.Taints = nodepool.NewNodeLike(pool.Members[0], "").Taints
		}
		counted := slices.Clone(pool.Members)
		for _, claim := range claims {
			if claim.Node.Labels[model.KarpenterPoolLabel] != pool.Name {
				continue
			}
			counted = append(counted, claim.Node)
			if overdue := claim.Created > 0 && now-claim.Created > model.ProvisionWithin; !overdue {
				pool.Launching = append(pool.Launching, claim.Node)
			}
		}
		pool.Limits = withUse(pool.Limits, counted)
		pools = append(pools, pool)
	}
	return pools
}

// withUse raises each limit's use to what some nodes add up to. A status may be absent, and a dump may lack nodes.
func withUse(limits []model.PoolLimit, nodes []*model.Node) []model.PoolLimit {
	limits = slices.Clone(limits)
	for i, limit := range limits {
		var used int64
		for _, node := range nodes {
			used = min(used+node.CapacityOf(limit.Resource), model.MaxAmount)
		}
		limits[i].Used = max(limit.Used, used)
	}
	return limits
}
