package object

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// BlockAnnotation holds a pod's placement block, and BlockPointer leads to it.
	BlockAnnotation = "berth/placement"
	BlockPointer    = "/metadata/annotations/berth~1placement"
	// OwnScheduler is the name under which `berth schedule` serves unless it is given another.
	OwnScheduler = "berth"
)

// IgnoreAnnotation lists the findings that a workload silences.
const IgnoreAnnotation = "berth/ignore"

// RecreateAnnotation tells berth that an object is deleted before its file is applied.
const RecreateAnnotation = "berth/recreate"

// AppliedFirstAnnotation tells berth that a ResourceQuota is applied before the other files, wherever it comes among them.
const AppliedFirstAnnotation = "berth/applied-first"

// DevicesLikeAnnotation gives a Node that is only planned a copy of the devices of another node, or of a NodePool's.
const DevicesLikeAnnotation = "berth/devices-like"

// IsRecreated knows the annotations with which Helm, Argo CD and Flux replace an object that they cannot change.
func IsRecreated(obj metav1.Object) bool {
	annotations := obj.GetAnnotations()
	return annotations[RecreateAnnotation] == "true" || annotations[HookAnnotation] != "" || annotations["argocd.argoproj.io/hook"] != "" ||
		strings.Contains(annotations["argocd.argoproj.io/sync-options"], "Force=true") ||
		strings.EqualFold(annotations["kustomize.toolkit.fluxcd.io/force"], "enabled")
}

// PlanningOnlyKey marks a document that would do harm in a cluster. Its spaces make it
// an invalid annotation, which the API server refuses, and quotes.
const PlanningOnlyKey = "berth/for planning only"

// AnnotationPointer returns the JSON pointer of one of an object's annotations.
func AnnotationPointer(key string) string {
	return string(jsontext.Pointer("/metadata/annotations").AppendToken(key))
}

// OwnerPointers leads to the objects around a pod template: its controller and, in a CronJob, the job's template.
func OwnerPointers(podPointer string) []string {
	if podPointer == "" {
		return nil
	}
	return slices.Compact([]string{"", strings.TrimSuffix(podPointer, "/spec/template")})
}

// The annotations by which a scheduler and the volume controller talk.
const (
	SelectedNodeAnnotation      = "volume.kubernetes.io/selected-node"
	BoundByControllerAnnotation = "pv.kubernetes.io/bound-by-controller"
	BindCompletedAnnotation     = "pv.kubernetes.io/bind-completed"
)

// The annotations that mark the default StorageClass.
const (
	DefaultClassAnnotation     = "storageclass.kubernetes.io/is-default-class"
	BetaDefaultClassAnnotation = "storageclass.beta.kubernetes.io/is-default-class"
)

// JobLabels are what the API server adds to a Job's template.
var JobLabels = []string{batchv1.JobNameLabel, "job-name", batchv1.ControllerUidLabel, "controller-uid"}
