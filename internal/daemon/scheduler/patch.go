package scheduler

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// patch is a strategic merge patch. The server refuses it if the UID or version is not the object's.
type patch struct {
	Metadata struct {
		UID         types.UID         `json:"uid,omitzero"`
		Version     string            `json:"resourceVersion,omitzero"`
		Annotations map[string]string `json:"annotations,omitzero"`
	} `json:"metadata"`
	Spec struct {
		ClaimRef *corev1.ObjectReference `json:"claimRef"`
	} `json:"spec,omitzero"`
	Status struct {
		Conditions []conditionPatch `json:"conditions,omitzero"`
		Nominated  *string          `json:"nominatedNodeName,omitzero"`
	} `json:"status,omitzero"`
}

// conditionPatch leaves the time as it is when it has none.
type conditionPatch struct {
	Type    corev1.PodConditionType `json:"type"`
	Status  corev1.ConditionStatus  `json:"status"`
	Reason  string                  `json:"reason"`
	Message string                  `json:"message"`
	Since   metav1.Time             `json:"lastTransitionTime,omitzero"`
}

func (p *patch) encode() []byte {
	text, err := json.Marshal(p)
	if err != nil {
		panic("a patch of plain values does not encode: " + err.Error())
	}
	return text
}

func podPatch(uid types.UID, version string, nominated *string, conditions ...conditionPatch) []byte {
	var p patch
	p.Metadata.UID = uid
	p.Metadata.Version = version
	p.Status.Nominated = nominated
	p.Status.Conditions = conditions
	return p.encode()
}

func storagePatch(version, annotation, value string, claim *corev1.ObjectReference) []byte {
	var p patch
	p.Metadata.Version = version
	p.Metadata.Annotations = map[string]string{annotation: value}
	p.Spec.ClaimRef = claim
	return p.encode()
}
