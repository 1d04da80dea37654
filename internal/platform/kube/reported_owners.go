package kube

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
)

const refusedByCluster = "the cluster is refusing its new pods (FailedCreate): "

// lacksDaemons holds too for a DaemonSet whose first pod was refused, since that leaves its status empty.
func lacksDaemons(set *appsv1.DaemonSet) bool {
	return set.Status.DesiredNumberScheduled == 0 || set.Status.UpdatedNumberScheduled < set.Status.DesiredNumberScheduled
}

// noteCondition looks for a ReplicaFailure, which has another reason when it is a deletion that fails.
func (c *controller) noteCondition(status corev1.ConditionStatus, reason, message string, since metav1.Time) {
	if status == corev1.ConditionTrue && reason == reasonFailedCreate || status == corev1.ConditionFalse && reason == reasonSetNotCreated {
		c.cannotCreate = &clusterEvent{reason: reason, message: quotable(message), last: seconds(since)}
	}
}

// noteKubeletRefusal records a pod that its node failed without starting it. Its owner makes another, which may well fare the same.
func (in *Inputs) noteKubeletRefusal(pod *corev1.Pod) {
	reason, owner, at := pod.Status.Reason, ownerOf(pod), seconds(pod.CreationTimestamp)
	if failedBeforeStart(&pod.Status) && owner.kind != "" && at >= in.ownerEvents[owner].last {
		in.ownerEvents[owner] = clusterEvent{reason: reason, message: quotable(reason + " " + pod.Status.Message), last: at}
	}
}

func (e *clusterEvent) byKubelet() bool {
	return e.reason != reasonFailedCreate && e.reason != reasonSetNotCreated
}

// reportedRefusal returns the cluster's word that a family's pods cannot be created, or nil. Only
// some controllers have a condition for that. The others leave an event, which outlasts its cause.
func (b *builder) reportedRefusal(f *family, c *controller) *clusterEvent {
	members := append([]*controller{c.inCluster()}, f.children...)
	for _, member := range members {
		if member.cannotCreate != nil {
			return member.cannotCreate
		}
	}
	for _, member := range members {
		event, found := b.ownerEvents[member.ownerRef]
		hasCondition := member.kind == kindReplicaSet || member.kind == kindReplicationController
		if !found || member.intended || event.uid != "" && member.uid != "" && event.uid != member.uid || hasCondition && member.hasStatus && !event.byKubelet() {
			continue
		}
		active := 0
		createdSince := member.kind == kindCronJob && slices.ContainsFunc(f.children, func(job *controller) bool { return job.created > event.last }) ||
			event.byKubelet() && b.now-event.last > startingFor
		for _, pod := range f.pods {
			if !pod.variant.terminating && pod.variant.owner == member.ownerRef {
				active++
				createdSince = createdSince || event.last > 0 && pod.created > event.last
			}
		}
		if !createdSince && (member.kind == kindDaemonSet && member.lacksDaemons || member.kind != kindDaemonSet && active < member.desired(active)) {
			return &event
		}
	}
	return nil
}

// addReportedRefusal has a workload's new pods refused as the cluster refuses them now, unless the files cure that.
func (b *builder) addReportedRefusal(w *model.Workload, f *family, c *controller) {
	refusal := b.reportedRefusal(f, c)
	if refusal == nil || w.Template == nil {
		return
	}
	said := cmp.Or(refusal.message, document.CommandLine("kubectl", "get", "events", "-n", w.Namespace, "--field-selector", "reason=FailedCreate")+" says why")
	edited := c.fingerprint != c.inCluster().fingerprint
	cured, mayBeCured := false, false
	switch account := missingAccount.FindStringSubmatch(refusal.message); {
	case account != nil:
		cured = b.files("ServiceAccount", ref{w.Namespace, account[1]}) || edited && c.serviceAccount != account[1]
	case missingClass.MatchString(refusal.message):
		// Admission is modelled, so it has the last word on the new pods.
		cured = edited || b.filesAny("", "PriorityClass", "RuntimeClass")
	case violatesSecurity.MatchString(refusal.message) && b.namespacesBefore[w.Namespace].Labels[enforceLabel] != "" && !c.securityNotSaved():
		// The level is in the inputs, so the model has the last word on what the files change.
		cured = edited || b.files("Namespace", ref{name: w.Namespace})
	case overLimit.MatchString(refusal.message):
		mayBeCured = b.filesChangeUse(w.Namespace)
		// The model has the last word only if it sees what refuses the pods.
		seen := b.clusterKinds["LimitRange"]
		if quota := refusingQuota.FindStringSubmatch(refusal.message); quota != nil {
			seen = b.clusterKinds["ResourceQuota"] || b.files("ResourceQuota", ref{w.Namespace, quota[1]})
		}
		cured = mayBeCured && seen
	default:
		mayBeCured = edited || b.files("Namespace", ref{name: w.Namespace}) ||
			b.filesAny("", "ValidatingWebhookConfiguration", kindWebhook, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
		// A snapshot may not say what the cause was.
		mayBeCured = mayBeCured || refusal.message == "" && (b.filesChangeUse(w.Namespace) || b.filesAny(w.Namespace, "ServiceAccount"))
	}
	switch {
	case cured:
	case mayBeCured:
		w.Template.Notes = append(w.Template.Notes, note.FailureMayRecur.New("the cluster is refusing its new pods, and the files may or may not cure that: %s", said))
		for _, own := range w.ByOrdinal {
			own.Notes = append(own.Notes, w.Template.Notes[len(w.Template.Notes)-1])
		}
	default:
		refused := *w.Template
		refused.Rejection, refused.RefusedBy = refusedByCluster+said, model.ByCluster
		if refusal.byKubelet() {
			refused.Rejection = "the kubelet is failing its new pods: " + said
		}
		w.Refused = &refused
	}
}

// filesChangeUse reports whether the files change a namespace's quotas and ranges, or what its workloads take of them.
func (b *builder) filesChangeUse(namespace string) bool {
	return b.filesAny(namespace, "ResourceQuota", "LimitRange") || slices.ContainsFunc(b.controllers.values, func(c *controller) bool {
		return c.namespace == namespace && c.live != nil &&
			(c.fingerprint != c.live.fingerprint || c.desired(0) != c.live.desired(0) || c.rollout.Surge != c.live.rollout.Surge ||
				c.rollout.Unavailable != c.live.rollout.Unavailable || c.rollout.Strategy != c.live.rollout.Strategy)
	})
}
