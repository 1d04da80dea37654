package kube

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/policy"
)

type policyObject struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              policy.Spec `json:"spec"`
}

func (r reading) addPolicy() error {
	object, err := read[policyObject](r)
	if err != nil {
		return err
	}
	r.policy, err = r.policies.Add(policy.Document{Name: object.Name, Spec: object.Spec, Document: r.doc.Clone()})
	return err
}

// Policy returns what the Policies among the inputs ask together, or nil if there are none.
func (in *Inputs) Policy() *model.Policy { return in.policy }

// withPolicyZone returns a NodePool's node with its zone also under the label that the policy names for zones.
func (in *Inputs) withPolicyZone(node *model.Node) *model.Node {
	zone, zoned := node.Labels[model.ZoneLabel]
	key := in.labelKeys().Zone
	if _, labelled := node.Labels[key]; labelled || !zoned {
		return node
	}
	relabelled := *node
	relabelled.Labels = withLabel(maps.Clone(node.Labels), key, zone)
	return &relabelled
}

func (in *Inputs) labelKeys() model.LabelKeys { return in.policy.Keys(model.KubernetesLabels) }
