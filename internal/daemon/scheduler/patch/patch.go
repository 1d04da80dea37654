// Package patch writes the scheduler's changes to pods and to storage.
package patch

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Patch is a strategic merge patch. The server refuses it if the UID or version is not the object's.
type Patch struct {
	Metadata struct {
		UID         types.UID         `json:"uid,omitzero"`
		Version     string            `json:"resourceVersion,omitzero"`
		Annotations map[string]string `json:"annotations,omitzero"`
	} `json:"metadata"`
	Spec struct {
		ClaimRef *corev1.ObjectReference `json:"claimRef"`
	} `json:"spec,omitzero"`
	Status struct {
		Conditions []Condition `json:"conditions,omitzero"`
		Nominated  *string     `json:"nominatedNodeName,omitzero"`
		// Extended clears the field if it points to nil.
		Extended **corev1.PodExtendedResourceClaimStatus `json:"extendedResourceClaimStatus,omitzero"`
	} `json:"status,omitzero"`
}

// Condition leaves the time as it is when it has none.
type Condition struct {
	Type    corev1.PodConditionType `json:"type"`
	Status  corev1.ConditionStatus  `json:"status"`
	Reason  string                  `json:"reason"`
	Message string                  `json:"message"`
	Since   metav1.Time             `json:"lastTransitionTime,omitzero"`
}

func (p *Patch) encode() []byte {
	text, err := json.Marshal(p)
	if err != nil {
		panic("a patch of plain values does not encode: " + err.Error())
	}
	return text
}

// Pod sets a pod's conditions and, unless that is nil, its nominated node. With no version, it applies to any.
func Pod(uid types.UID, version string, nominated *string, conditions ...Condition) []byte {
	var p Patch
	p.Metadata.UID = uid
	p.Metadata.Version = version
	p.Status.Nominated = nominated
	p.Status.Conditions = conditions
	return p.encode()
}

// ExtendedClaim names the claim for a pod's extended resources or, given nil, none.
func ExtendedClaim(uid types.UID, version string, status *corev1.PodExtendedResourceClaimStatus) []byte {
	var p Patch
	p.Metadata.UID = uid
	p.Metadata.Version = version
	p.Status.Extended = &status
	return p.encode()
}

// Storage annotates a claim or a volume, and can reserve a volume for a claim.
func Storage(version, annotation, value string, claim *corev1.ObjectReference) []byte {
	var p Patch
	p.Metadata.Version = version
	p.Metadata.Annotations = map[string]string{annotation: value}
	p.Spec.ClaimRef = claim
	return p.encode()
}
