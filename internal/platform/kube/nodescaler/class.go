package nodescaler

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// NodeClass is all that berth takes of any cloud's class. The rest, userData above all, may be secret.
type NodeClass struct {
	metav1.TypeMeta

	Metadata struct {
		Name              string       `json:"name"`
		DeletionTimestamp *metav1.Time `json:"deletionTimestamp,omitzero"`
	} `json:"metadata"`
	Spec struct {
		// MaxPods is Azure's, and Kubelet is EC2's.
		MaxPods *int32 `json:"maxPods,omitzero"`
		Kubelet struct {
			MaxPods     *int32 `json:"maxPods,omitzero"`
			PodsPerCore int32  `json:"podsPerCore,omitzero"`
		} `json:"kubelet,omitzero"`
	} `json:"spec,omitzero"`
	Status struct {
		Conditions []condition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

// DecodeClass keeps only the condition Ready. It gives no cause of a failure, since the decoder's could quote a secret.
func DecodeClass(doc *document.Document) (class NodeClass, valid bool) {
	if json.Unmarshal(doc.JSON, &class, manifest.Lenient) != nil {
		return NodeClass{}, false
	}
	class.APIVersion, class.Kind = doc.APIVersion, doc.Kind
	class.Status.Conditions = slices.DeleteFunc(class.Status.Conditions, func(c condition) bool { return c.Type != "Ready" })
	return class, true
}

// classRef is a NodePool's nodeClassRef. Before v1 it had an apiVersion in place of the group.
type classRef struct {
	Group      string `json:"group,omitzero"`
	APIVersion string `json:"apiVersion,omitzero"`
	Kind       string `json:"kind,omitzero"`
	Name       string `json:"name,omitzero"`
}

// id is zero for a kind of class that berth does not read.
func (ref classRef) id() object.ID {
	kind := object.Named(ref.Kind)
	if kind == nil || !slices.Contains([]string{object.EC2NodeClass, object.AKSNodeClass, object.EKSNodeClass}, kind.Name) {
		return object.ID{}
	}
	if group := cmp.Or(ref.Group, object.GroupOf(ref.APIVersion)); group != "" && group != kind.GroupKind().Group {
		return object.ID{}
	}
	return object.NewID(kind.Name, "", ref.Name)
}

// Class is a node class as it was read.
type Class struct {
	Slots model.PodSlots
	// Fault, if set, is what keeps it from giving nodes, as in "is being deleted".
	Fault string
	// Edited is set if a file adds it or changes its slots.
	Edited bool
	// reported is the fault that the cluster reports, which applying a file does not mend.
	reported  string
	inCluster bool
}

// ReadClass takes the cluster's version of a class that a file changes, or a zero one. A problem is why the API server would refuse it.
func ReadClass(doc *document.Document, fromFile bool, live Class) (class Class, problem string) {
	obj, valid := DecodeClass(doc)
	most := cmp.Or(obj.Spec.Kubelet.MaxPods, obj.Spec.MaxPods)
	class = Class{reported: live.reported, inCluster: live.inCluster || !fromFile}
	class.Slots.PerCore = int64(obj.Spec.Kubelet.PodsPerCore)
	if most != nil {
		class.Slots.Max = int64(*most)
	}
	class.Edited = fromFile && (!live.inCluster || live.Edited || live.Slots != class.Slots)
	switch conditions := obj.Status.Conditions; {
	case obj.Metadata.DeletionTimestamp != nil:
		class.reported = "is being deleted"
	case len(conditions) > 0 && conditions[0].Status != "True":
		class.reported = "is not ready (" + cmp.Or(conditions[0].Reason, "no reason is given") + ")"
	}
	class.Fault = class.reported
	switch {
	case !valid || class.Slots.Max < 0 || class.Slots.PerCore < 0:
		class.Fault, problem = "is not valid", "it is not valid; check that maxPods and podsPerCore are whole numbers, of 0 or more"
	case most != nil && *most == 0:
		class.Fault = "has a maxPods of 0"
	}
	return class, problem
}
