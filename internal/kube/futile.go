package kube

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/model"
)

// warnOfFutileApply says where the state of the cluster keeps a file's workload from being deployed as planned.
func (b *builder) warnOfFutileApply(w *model.Workload, c *controller) {
	if !w.Intended {
		return
	}
	// The cluster's whole list of namespaces is taken to be there if kube-system is.
	if b.namespaces[w.Namespace] == nil && b.namespaces[metav1.NamespaceSystem] != nil {
		b.warnings.Addf("the cluster has no namespace %s, and will refuse what goes there until it is created", w.Namespace)
	}
	switch {
	case b.endingNamespaces[w.Namespace]:
		b.warnings.Addf("namespace %s is being deleted, and the cluster refuses anything new there; "+
			"what is planned in it holds only once it has gone and been created again", w.Namespace)
	case c == nil || c.live == nil:
	case c.live.deleting:
		b.warnings.Addf("%s: %s is being deleted, so applying this starts no pods; apply it once the old one has gone", c.at, w)
	case c.immutableChange() != "":
		b.warnings.Addf("%s: %s exists and its %s cannot be changed, so the cluster will refuse this; delete it first, or use another name",
			c.at, w, c.immutableChange())
	case c.kind == kindJob && c.fingerprint != c.live.fingerprint:
		b.notModelled.Addf("%s: the change to its template is taken to be accepted, though a suspended Job allows changes only to "+
			"its scheduling directives and resources, and only while it has no pods", w)
	}
}

// immutableChange names a field that a file changes and the API server lets nobody change, or returns "".
func (c *controller) immutableChange() string {
	switch c.kind {
	case kindJob:
		job, live := c.job, c.live.job
		switch {
		case c.fingerprint != c.live.fingerprint && !live.suspended():
			return "template"
		case job.indexed() != live.indexed():
			return "completionMode"
		case !job.indexed() && job.spec.Completions != nil && (live.spec.Completions == nil || *job.spec.Completions != *live.spec.Completions):
			return "completions"
		}
	case kindStatefulSet:
		set, live := c.stateful, c.live.stateful
		switch {
		case set.ServiceName != "" && set.ServiceName != live.ServiceName:
			return "serviceName"
		case set.PodManagementPolicy != "" && set.PodManagementPolicy != cmp.Or(live.PodManagementPolicy, appsv1.OrderedReadyPodManagement):
			return "podManagementPolicy"
		case !slices.EqualFunc(set.VolumeClaimTemplates, live.VolumeClaimTemplates, sameClaimTemplate):
			return "volumeClaimTemplates"
		}
	}
	return ""
}

// sameClaimTemplate compares the fields that have no defaults and that a snapshot keeps.
func sameClaimTemplate(a, b corev1.PersistentVolumeClaim) bool {
	none := new("")
	return a.Name == b.Name && a.Spec.Resources.Requests.Storage().Equal(*b.Spec.Resources.Requests.Storage()) &&
		*cmp.Or(a.Spec.StorageClassName, none) == *cmp.Or(b.Spec.StorageClassName, none) && slices.Equal(a.Spec.AccessModes, b.Spec.AccessModes)
}

// jobLabels are what the API server adds to a Job's template.
var jobLabels = []string{batchv1.JobNameLabel, "job-name", batchv1.ControllerUidLabel, "controller-uid"}

// keepJobLabels gives a file's template the labels that the server gave the cluster's, as applying it leaves them in place.
func keepJobLabels(template *corev1.PodTemplateSpec, live *controller) {
	for _, key := range jobLabels {
		if value := live.template.Labels[key]; value != "" && template.Labels[key] == "" {
			template.Labels = withLabel(template.Labels, key, value)
		}
	}
}
