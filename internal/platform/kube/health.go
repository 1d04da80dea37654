package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// casualty is a pod that failed, which may no longer exist.
type casualty struct {
	kin      *variant
	at       model.Source
	failures []model.ReplicaFailure
}

// casualties files the pods that failed under their top owners.
func (b *builder) casualties(families []*family) map[ownerRef][]casualty {
	all := map[ownerRef][]casualty{}
	adopted := map[*podEntry]ownerRef{}
	for _, f := range families {
		for _, pod := range f.pods {
			if pod.symptoms != nil {
				adopted[pod] = f.ownerRef
			}
		}
	}
	add := func(pod *podEntry, kin *variant, failures []model.ReplicaFailure) {
		owner, running := adopted[pod]
		if !running {
			owner = b.topOwner(&podEntry{name: pod.name, variant: kin}, nil)
		}
		if failures != nil {
			all[owner] = append(all[owner], casualty{kin, pod.at, failures})
		}
	}
	for i := range b.pods.values {
		if pod := &b.pods.values[i]; pod.symptoms != nil {
			kin := &pod.symptoms.kin
			add(pod, kin, pod.symptoms.failures(b.events[ref{kin.namespace, pod.name}]))
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(b.events), func(x, y ref) int { return strings.Compare(x.String(), y.String()) }) {
		pod, _ := b.pods.get(name)
		if failures, owner := b.unlistedEviction(name, &pod), b.likelyOwner(name, &pod); failures != nil && owner.kind != "" {
			add(&podEntry{name: name.name, at: pod.at}, &variant{VariantKey: VariantKey{owner: owner}, namespace: name.namespace}, failures)
		}
	}
	return all
}

// unlistedEviction returns the last eviction that only an event tells of, as its pod has been deleted.
func (b *builder) unlistedEviction(name ref, listed *podEntry) (failures []model.ReplicaFailure) {
	for _, event := range b.events[name] {
		told := listed.symptoms != nil && listed.symptoms.evicted() && listed.symptoms.isSubjectOf(event)
		if isEviction(event.kind) && !told && (failures == nil || event.last > failures[0].At) {
			failures = []model.ReplicaFailure{{Kind: event.kind, Replica: name.name, Node: event.node, Resource: event.resource, At: event.last}}
		}
	}
	return failures
}

// likelyOwner goes by a pod of the same name, or else by the name, which is its controller's with a suffix.
func (b *builder) likelyOwner(name ref, listed *podEntry) ownerRef {
	if listed.variant != nil {
		return cmp.Or(listed.variant.owner, ownerRef{kindPod, name})
	}
	stem := ref{name.namespace, name.name[:max(0, strings.LastIndex(name.name, "-"))]}
	for _, kind := range []string{kindReplicaSet, kindStatefulSet, kindDaemonSet, kindJob, kindReplicationController} {
		if _, found := b.controllers.get(ownerRef{kind, stem}); found {
			return ownerRef{kind, stem}
		}
	}
	deployment := ownerRef{kindDeployment, ref{name.namespace, stem.name[:max(0, strings.LastIndex(stem.name, "-"))]}}
	if _, found := b.controllers.get(deployment); found {
		return deployment
	}
	return ownerRef{}
}

// addFailures gives a workload its failures, each with its place among the revisions.
func (b *builder) addFailures(w *model.Workload, f *family, casualties []casualty) {
	if casualties == nil {
		return
	}
	if f.top == nil || w.Template == nil {
		for _, c := range casualties {
			w.Failures = append(w.Failures, c.failures...)
		}
		return
	}
	// With a file applied, the workload's earlier revision is the very one that fails.
	live, running, before := f.top.inCluster(), w.Template, w.Earlier
	if live != f.top {
		running, before = b.newTemplate(live, live.newPod(), live.selector), b.earlier(live, f)
	}
	for _, c := range casualties {
		superseded := b.superseded(c.kin, live)
		for _, failure := range c.failures {
			if superseded || live.fingerprint != f.top.fingerprint {
				failure.Successor = w.Template
			}
			// Limits that are not the template's came from a resize or a webhook, and not from its edit.
			if !superseded && hasLimitsOf(failure.Containers, running) {
				failure.Before = before
			}
			w.Failures = append(w.Failures, failure)
		}
	}
}

// superseded reports whether a pod is known to be older than its controller's template.
func (b *builder) superseded(pod *variant, live *controller) bool {
	if set, found := b.controllers.get(pod.owner); found && live.kind == kindDeployment {
		return set.fingerprint != live.fingerprint
	}
	revision := pod.labels[live.revisionKey]
	return revision != "" && live.revisionValue != "" && revision != live.revisionValue
}

func hasLimitsOf(containers []model.Container, template *model.Template) bool {
	return !slices.ContainsFunc(template.OwnContainers(), func(wanted model.Container) bool {
		return !slices.ContainsFunc(containers, func(c model.Container) bool { return c.Name == wanted.Name && slices.Equal(c.Limits, wanted.Limits) })
	})
}

// remnants stands in for the owners of which the inputs hold nothing but failed pods.
func remnants(casualties map[ownerRef][]casualty) (workloads []*model.Workload) {
	for owner, pods := range casualties {
		w := &model.Workload{Kind: owner.kind, Namespace: owner.namespace, Name: owner.name, Source: pods[0].at}
		for _, pod := range pods {
			w.Failures = append(w.Failures, pod.failures...)
		}
		workloads = append(workloads, w)
	}
	slices.SortFunc(workloads, func(a, b *model.Workload) int { return strings.Compare(a.String(), b.String()) })
	return workloads
}
