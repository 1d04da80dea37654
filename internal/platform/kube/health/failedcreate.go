package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// RefusedByCluster starts the rejection of pods that the cluster reports it cannot create.
const RefusedByCluster = "the cluster is refusing its new pods (FailedCreate): "

// AddFailedCreate has a workload's new pods refused as the cluster refuses them now, unless the files cure that.
func (h *Checker) AddFailedCreate(w *model.Workload, tree *store.OwnerTree, c *store.Controller) {
	refusal := h.store.FailedCreate(tree, c)
	if refusal == nil || w.Template == nil {
		return
	}
	said := cmp.Or(refusal.Message,
		shell.CommandLine("kubectl", "get", "events", "-n", w.Namespace, "--field-selector", "reason=FailedCreate")+" says why")
	edited := !c.SameTemplate(c.InCluster())
	cured, mayBeCured := false, false
	switch account := podstatus.MissingAccount.FindStringSubmatch(refusal.Message); {
	case account != nil:
		cured = h.store.HasManifest(object.ServiceAccount, object.NewRef(w.Namespace, account[1])) ||
			edited && c.ServiceAccount != account[1]
	case podstatus.MissingClass.MatchString(refusal.Message):
		// Admission is modelled, so it has the last word on the new pods.
		cured = edited || h.hasManifestOfKind("", object.PriorityClass, object.RuntimeClass)
	case podstatus.ViolatesSecurity.MatchString(refusal.Message) &&
		h.store.NamespacesBefore[w.Namespace].Labels[podshape.EnforceLabel] != "" && !c.SecurityNotSaved():
		// The level is in the inputs, so the model has the last word on what the files change.
		cured = edited || h.store.HasManifest(object.Namespace, object.Ref{Name: w.Namespace})
	case podstatus.OverLimit.MatchString(refusal.Message):
		mayBeCured = h.filesChangeUse(w.Namespace)
		// The model has the last word only if it sees what refuses the pods.
		seen := h.store.ListedKinds[object.LimitRange]
		if quota := podstatus.RefusingQuota.FindStringSubmatch(refusal.Message); quota != nil {
			seen = h.store.ListedKinds[object.ResourceQuota] ||
				h.store.HasManifest(object.ResourceQuota, object.NewRef(w.Namespace, quota[1]))
		}
		cured = mayBeCured && seen
	default:
		mayBeCured = edited || h.store.HasManifest(object.Namespace, object.Ref{Name: w.Namespace}) ||
			h.hasManifestOfKind("", "ValidatingWebhookConfiguration",
				object.MutatingWebhookConfiguration, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
		// A snapshot may not say what the cause was.
		mayBeCured = mayBeCured || refusal.Message == "" &&
			(h.filesChangeUse(w.Namespace) || h.hasManifestOfKind(w.Namespace, object.ServiceAccount))
	}
	switch {
	case cured:
	case mayBeCured:
		w.Template.Notes = append(w.Template.Notes,
			note.FailureMayRecur.New("the cluster is refusing its new pods, and the files may or may not cure that: %s", said))
		for _, own := range w.ByOrdinal {
			own.Notes = append(own.Notes, w.Template.Notes[len(w.Template.Notes)-1])
		}
	default:
		refused := *w.Template
		refused.Rejection, refused.RefusedBy = RefusedByCluster+said, model.ByCluster
		if refusal.ByKubelet() {
			refused.Rejection = "the kubelet is failing its new pods: " + said
		}
		w.Refused = &refused
	}
}

// filesChangeUse reports whether the files change a namespace's quotas and ranges, or what its workloads take of them.
func (h *Checker) filesChangeUse(namespace string) bool {
	return h.hasManifestOfKind(namespace, object.ResourceQuota, object.LimitRange) ||
		slices.ContainsFunc(h.store.Controllers.Values, func(c *store.Controller) bool {
			if c.Namespace != namespace || c.Live == nil {
				return false
			}
			now, was := c.Rollout(), c.Live.Rollout()
			return !c.SameTemplate(c.Live) || c.Desired(0) != c.Live.Desired(0) ||
				now.Surge != was.Surge || now.Unavailable != was.Unavailable || now.Strategy != was.Strategy
		})
}

// hasManifestOfKind reports whether the files hold an object of one of some kinds, in a namespace or in none.
func (h *Checker) hasManifestOfKind(namespace string, kinds ...string) bool {
	if h.manifestKinds == nil {
		h.manifestKinds = map[object.ID]bool{}
		for _, obj := range h.store.Manifests.Values {
			h.manifestKinds[object.ID{Kind: obj.Kind, Ref: object.Ref{Namespace: obj.Namespace}}] = true
		}
	}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		return h.manifestKinds[object.ID{Kind: kind, Ref: object.Ref{Namespace: namespace}}] || h.manifestKinds[object.ID{Kind: kind}]
	})
}

// RejectFailedPod shows a bare pod that its kubelet has refused as one that is wanted and cannot be had.
func RejectFailedPod(w *model.Workload, tree *store.OwnerTree) {
	if tree.Kind != object.Pod || tree.Pods[0].KubeletRefusal == "" {
		return
	}
	rejected := *w.Replicas[0].Template
	rejected.Rejection = fmt.Sprintf("its node has failed it (%s), and nothing replaces a bare Pod; delete it and create it again",
		tree.Pods[0].KubeletRefusal)
	rejected.RefusedBy = model.ByCluster
	w.Replicas[0].Template = &rejected
}
