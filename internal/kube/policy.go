package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/policy"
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
	r.policies.put(object.Name, policy.Document{Spec: object.Spec, Document: r.doc.Clone()})
	r.policy, err = policy.Join(r.policies.values)
	return err
}

// Policy returns what the Policies among the inputs ask together, or nil if there are none.
func (in *Inputs) Policy() *model.Policy { return in.policy }

func (in *Inputs) labelKeys() model.LabelKeys { return in.policy.Keys(model.KubernetesLabels) }
